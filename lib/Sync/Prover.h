// Questions about two or three symbolic threads of a model.
#pragma once

#include "kernel-opt/Model/SyncModel.h"
#include "llvm/ADT/BitVector.h"

namespace kopt {

/// A thread, as a renaming of the model's variables.
class View {
public:
  void set(Term from, Term to) {
    pairs.emplace_back(from, to);
    renaming.set(from, to);
  }
  Term operator()(Term term) const { return renaming(term); }
  auto renamed() const { return llvm::make_second_range(pairs); }
  /// The same renaming, to add to.
  View copy() const {
    View other;
    for (auto [from, to] : pairs)
      other.set(from, to);
    return other;
  }

private:
  SmallVector<std::pair<Term, Term>, 8> pairs;
  mutable Substitution renaming;
};

/// One thread's run of an event, in the iterations that its view gives.
struct Instance {
  const Event &event;
  const View &view;

  Term runs() const { return view(event.guard); }
};

/// Something that could not be proved, and how it might go wrong.
struct Doubt {
  enum class Kind {
    Race,
    Divergence,
    Mask,
    /// From running the model: any fault that a replay shows will do.
    Execution,
  };

  Kind kind = Kind::Race;
  const Event *first = nullptr, *second = nullptr;
  /// When it goes wrong. Null if there is nothing to replay.
  Term condition;
  Terms differences;
  /// The thread of `second`; that of `first` has the model's own variables.
  const View *other = nullptr;
  /// For the verdict, if no replay confirms it.
  std::string reason, remedy;
  /// Odd arguments may be all that it needs, so the solver's will not do.
  bool needsUsualSizes = false;
};

/// Takes a doubt, and returns whether to look for more.
using DoubtSink = llvm::function_ref<bool(const Doubt &)>;

class Prover {
  std::deque<View> views{1};

public:
  enum Renames : unsigned {
    NewThread = OnThread,
    NewBlock = OnBlock,
    NewCounters = OnCounter,
  };

  Prover(SyncModel &model, Budget &budget, bool isLockstep);

  /// `base` with variables of its own for what `renames` names.
  const View &addView(const View &base, unsigned renames);

  /// `condition`, and what is known of the loops and counters in it.
  /// `isNear` leaves out the facts that name other variables of the host.
  Term complete(Term condition, bool isNear = false);
  Solver::Answer canHold(Term condition, ArrayRef<Term> differences = {},
                         bool isQuick = false);
  /// As `complete`, with the facts that share no variable with it too.
  Term withAllFacts(Term condition);

  Term isSame(const View &a, const View &b, ArrayRef<Term> terms) const;
  Term isSameThread(const View &a, const View &b) const {
    return isSame(a, b, model.threadVariables);
  }
  Term isSameBlock(const View &a, const View &b) const {
    return isSame(a, b, model.blockVariables);
  }
  Term isSameWarp(const View &a, const View &b) const {
    return isSame(a, b, floorDiv(model.threadNumber, warpSize));
  }
  Term laneOf(const View &view) const {
    return view(floorMod(model.threadNumber, warpSize));
  }
  /// Whether `mask`, as `caller` has it, names the lane of `member`.
  Term names(Term mask, const View &caller, const View &member) const;

  // Ordering.cpp
  /// In program order, were one thread to run both.
  Term precedes(const Instance &a, const Instance &b) const;
  /// Whether a barrier, or for one thread the program, puts `a` before `b`. It
  /// may be false when they are ordered, and never true when they are not.
  Term isOrdered(const Instance &a, const Instance &b);
  /// Whether barriers plainly part every two runs of these in one block.
  bool areParted(const Event &a, const Event &b) const;
  /// Finds the barriers that are fit to order accesses.
  void findBarriers(llvm::function_ref<bool(const Event &)> isConvergent);
  bool hasWideBarrier() const;

  // Signals.cpp
  /// What follows if no flag or ticket orders `a` before `b`.
  Term isNotSignalled(const Instance &a, const Instance &b);
  /// That different runs of one atomic addition take different tickets.
  Term ticketsDiffer(Term condition) const;
  /// `view`'s block, and the one thread of it that can run `event`.
  std::optional<View> soleRunner(const Event &event, const View &view) const;
  bool hasSignals() const { return !observations.empty(); }

  SyncModel &model;
  TermPool &pool;
  Budget &budget;
  Solver solver;
  const bool isLockstep;
  /// As in VerifyOptions.
  bool isStrict = false, ordersAtomics = false;
  /// Every doubt is wanted, and no reason for any.
  bool listsAll = false;
  /// The model's own thread, another of its block and one of another block.
  const View &self, &peer, &stranger;
  std::set<std::string> assumptions;

private:
  struct Barrier {
    /// They are the same event unless the barrier is split.
    const Event *arrive, *wait;
    Scope scope;
  };

  Term describeLoopEnd(Term last, const LoopModel &loop,
                       ArrayRef<const View *> threads);
  Term separates(const Barrier &barrier, const Instance &a, const Instance &b,
                 ArrayRef<Term> counters);
  Term isDrainedBefore(const Instance &a, const Instance &b);
  void findSignals();

  Term isReleased(const Instance &a, const Instance &signal, Scope scope);
  Term isAcquired(const Instance &observation, const Instance &b, Scope scope);

  std::vector<Barrier> barriers;
  /// For each event, the last barrier before it and the first after it that
  /// every thread runs that runs the event; -1 for none.
  std::vector<int> barrierBefore, barrierAfter;

  std::vector<const Event *> observations, fences;
  llvm::DenseMap<const MemoryObject *, SmallVector<const Event *>> writers;
  llvm::DenseMap<const Symbol *, const Event *> tickets;
  SmallVector<const View *> signallers;
};

/// Whether every thread of the block takes part in a Barrier event.
bool isWholeBarrier(const Event &event);

/// Checks that the threads that a barrier or a warp operation needs all run it.
/// Returns false if the sink has had enough. `needsExecution` is set for what
/// only running the model can check.
bool checkConvergence(Prover &prover, DoubtSink sink, bool &needsExecution);

/// Checks the pairs of accesses, but for those whose events are both `settled`.
bool checkRaces(Prover &prover, const llvm::BitVector &settled, DoubtSink sink);

/// How many questions checkRaces would ask about shared memory, roughly.
size_t countSharedPairs(Prover &prover);

/// Gives each of `variables` in turn a value with which `condition` can still
/// hold: its wish, or else a small one. `condition` has them put in.
std::optional<Substitution>
pinVariables(Prover &prover, Term &condition, ArrayRef<Term> differences,
             ArrayRef<std::pair<Term, int64_t>> wishes);

/// Whether a race can be avoided by the choice of arguments or of the grid,
/// with both accesses still made.
bool dependsOnArguments(Prover &prover, Term bothRun, const Doubt &race);

inline constexpr StringRef pitchAssumption =
    "a runtime pitch is at least the range of the index added to it";

/// That two offsets a `difference` apart are in one row of each runtime pitch.
Term isInSameRow(Term difference);

/// Whether the launch leaves a pitch in `difference` free to be large. If the
/// host names a small range, it means every value in it.
bool hasOpenPitch(Prover &prover, Term difference);

/// A path on which a warpgroup product's result is used before it is complete.
std::optional<Doubt> checkAccumulators(const SyncModel &model);

struct ExecutionProof {
  /// The accesses between which there is no race.
  llvm::BitVector settled;
  /// Why the kernel is not shown to be free of deadlocks, if it is not.
  std::optional<Doubt> doubt;
};

/// Runs every thread of a block or cluster on the model, for as many trip
/// counts as an induction needs. Only shared memory is checked.
ExecutionProof proveByExecution(Prover &prover, bool isPipeline);

} // namespace kopt
