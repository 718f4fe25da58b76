// One run of the model. Thread ids and counters are concrete. A condition on
// anything else that all threads share is decided one way, and the other is
// left for another run; an access under any other condition is taken to happen.
#pragma once

#include "Machine.h"
#include "Periods.h"
#include "llvm/ADT/MapVector.h"

namespace kopt {

using Number = std::optional<int64_t>;
/// The range that a run has settled on for each form.
using Decisions = llvm::MapVector<Term, Interval>;

/// For any term but a variable, a choice, a conjunction and a disjunction.
Number computeArithmetic(Term term, llvm::function_ref<Number(Term)> valueOf);

class ModelRun : public Program {
public:
  ModelRun(SyncModel &model, Periods &periods, Decisions decisions,
           std::deque<Decisions> &others, unsigned threads, Budget &budget);
  void resume(unsigned thread, Machine &machine) override;
  bool isOver() const { return isCut || obstacle; }

  Decisions decisions;
  /// The most iterations that an unbounded loop has made.
  int64_t trips = 0;
  bool isCut = false;
  const Event *obstacle = nullptr;
  /// Accesses whose address the run could not tell.
  SmallVector<const Event *> missed;

private:
  struct Cursor {
    unsigned position = 0;
    SmallVector<std::pair<int, int64_t>, 2> loops;
    /// The phase of its last arrival at each mbarrier.
    llvm::SmallDenseMap<int64_t, int64_t, 2> tokens;
  };

  void enter(unsigned thread, const Cursor &cursor);
  void setCounter(const LoopModel &loop, int64_t iteration);
  void beginLoop(Cursor &cursor, int index);
  void endIteration(Cursor &cursor);
  void noteTrips(int64_t count);

  /// Returns false if the thread must wait.
  bool perform(unsigned thread, const Event &event, Machine &machine);

  /// Accesses are taken to be in bounds, so one that is not does not happen.
  bool isInside(const Event &event, const Action &action) const;

  /// Whether `token` is what an arrival at the same mbarrier in this iteration
  /// has returned.
  bool isOwnToken(Term token, const Event &wait) const;

  /// Whether `known + scale * form` is at most 0.
  Number isAtMostZero(int64_t known, int64_t scale, Term form, bool decides);
  Number compare(Term comparison, bool decides);

  /// The iteration at which a loop ends, for these operands.
  Number runLoop(Term last, const LoopModel &loop, bool decides);
  Number lookUp(Term term, bool decides);
  Number compute(Term term, bool decides);
  Number evaluate(Term term, bool decides);

  SyncModel &model;
  Periods &periods;
  std::deque<Decisions> &others;
  Budget &budget;
  std::vector<Cursor> cursors;
  llvm::SmallDenseMap<Term, int64_t, 16> variables;
  llvm::DenseMap<Term, std::optional<SplitComparison>> splits;
  std::vector<std::pair<uint64_t, Number>> memo;
  uint64_t lastStamp = 0, threadStamp = 0, counterStamp = 0, evaluations = 0;
};

} // namespace kopt
