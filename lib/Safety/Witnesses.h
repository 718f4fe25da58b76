// Looks for a run in which a question goes wrong, and says how much it shows.
//
// A replay fixes every value that the launch leaves open. Its witness is a
// fault if those values do not matter: there are none, or the question goes
// wrong with small and large, round and ragged ones alike, and with any
// contents of memory. A value that the host limits is taken at its limit, which
// the host can pass. Any other witness is a warning, with the smallest values
// that were found.
#pragma once

#include "Safety/OpenValues.h"
#include "Safety/Replay/Observers.h"

namespace kopt {

class Witnesses {
public:
  Witnesses(Prover &prover, const Kernel &kernel, const Launch &launch)
      : prover(prover), model(prover.model), kernel(kernel), launch(launch),
        open(prover) {}

  /// With `hasValidData`, any contents that pass the kernel's own tests keep
  /// its true indices within their buffers, and so are input that it is meant
  /// for.
  std::optional<Diagnostic> findFault(const Question &question,
                                      bool hasValidData);

  /// A size in bytes that the launch needs of a buffer, and that of its
  /// elements.
  struct Demand {
    Term bytes;
    int64_t elementBytes = 1;
  };
  /// An overflow counts only if each of `demands` is at most `mostBytes`.
  std::optional<Diagnostic> findPossible(const Question &question,
                                         ArrayRef<Demand> demands,
                                         int64_t mostBytes);

  /// Whether the question depends on a value that the launch leaves open.
  bool isOpen(const Question &question) {
    return !open.variablesIn(question.condition()).empty();
  }

private:
  using Choice = OpenValues::Choice;
  enum class Data : uint8_t { AnyContents, ChosenContents };
  struct Run;

  bool canHold(Term condition, const Choice &choice);
  bool mayHaveHiddenRelation(const Question &question);
  std::optional<Choice> findTypicalChoice(const Question &question);
  std::optional<Choice>
  findSmallestChoice(const Question &question,
                     llvm::function_ref<bool(Term)> grows);
  std::optional<Run> solve(const Question &question, const Choice &choice);
  std::optional<Sighting> replay(const Run &run, Contents contents, Data input,
                                 bool isAlone, bool isReversed = false);
  std::optional<Diagnostic> show(const Question &question, const Choice &choice,
                                 Data input);

  Prover &prover;
  SyncModel &model;
  const Kernel &kernel;
  const Launch &launch;
  OpenValues open;
};

} // namespace kopt
