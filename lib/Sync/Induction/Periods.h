// Finds which of a model's events can be checked by running it, and how many
// iterations the runs must make.
//
//   for (int k = 0; k < n; ++k) {
//     if (k + 2 < n) cp_async(tile[(k + 2) % 3], ...);
//     ...
//
// The address repeats every 3 iterations. The guard does not repeat, but it is
// linear in `k`, and is constant except in the last 2 iterations. If every
// address, operand and condition is of one of those two sorts, then the middle
// of a long loop is periodic, and a run that is one period longer has no pair
// of events that the shorter one lacks. The cut-off leaves room for both ends
// of the loop, the commit groups in flight and two periods.
//
// Any other comparison is taken to go either way. An access whose address does
// not repeat is unplaced (UnplacedAccesses.h). Synchronisation that does not
// repeat is an obstacle, and there is then no proof.
#pragma once

#include "Sync/Induction/Decisions.h"
#include "kernel-opt/Model/SyncModel.h"
#include "llvm/ADT/BitVector.h"

namespace kopt {

class Periods {
public:
  /// With `runsCluster`, a run has all blocks of a cluster and knows their
  /// ranks. A loop that synchronises, and whose length is a constant of at most
  /// `longestRunInFull`, is run to its end. Only a run of a pipeline makes
  /// unplaced accesses. `exchanges` are the warp operations that it needs.
  Periods(SyncModel &model, bool runsCluster, int64_t longestRunInFull,
          bool isPipeline = false, const llvm::BitVector &exchanges = {});
  Periods(const Periods &) = delete;

  /// How a run treats a loop.
  struct LoopPlan {
    /// It holds an event that is run. Other loops are skipped.
    bool isVisited = false;
    /// It holds an event that is run and is not an access.
    bool synchronizes = false;
    /// An unbounded loop that does not synchronise is run for one period,
    /// whatever its exit test says, since further iterations repeat the same
    /// accesses. If one of them is asynchronous it is run for two, since the
    /// access can then race with its own thread's next iterations. This is that
    /// number of iterations, and 0 for other loops.
    int64_t sampledTrips = 0;
  };

  int64_t period() const { return commonPeriod; }
  /// A run stops when an unbounded loop makes more iterations than this.
  int64_t cutOff() const { return mostTrips; }
  /// A run in which a loop reaches this iteration is long enough to stand for
  /// all longer ones. It is below the cut-off, as another loop may be longer.
  int64_t shortestStandIn() const {
    return mostTrips - reach - commonPeriod + 1;
  }
  /// An event that synchronises in a way that does not repeat, or null.
  const Event *obstacle() const { return foundObstacle; }
  /// By position, the events that a run makes.
  const llvm::BitVector &eventsToRun() const { return isRun; }
  /// Whether a run makes this access without its address, which is in global
  /// memory or does not repeat.
  bool isUnplaced(const Event &access) const {
    return unplacedGuards.contains(access.position);
  }
  /// The event's guard, without what does not repeat.
  Term guardToRun(const Event &event) const {
    return unplacedGuards.lookup_or(event.position, event.guard);
  }
  /// Whether a run may compute this summand of an unplaced access's offset.
  bool isRepeatingPart(Term part) const {
    return repeatingParts.contains(part);
  }
  const LoopPlan &planOf(int loop) const { return plans[loop]; }

  /// Whether the loop may be too long to run to its end.
  bool isUnbounded(const LoopModel &loop) const;
  /// Whether the exit test of an unbounded loop that synchronises has this
  /// uniform part, as `n` in `k < n`.
  bool isLoopBound(Term uniform) const { return loopBounds.contains(uniform); }
  /// The uniform parts of the loop's exit test.
  Terms boundsOf(const LoopModel &loop);
  /// Whether a growing counter is compared with this uniform part.
  bool isComparedWithCounter(Term uniform) const {
    return rates.contains(uniform);
  }
  /// The values over which the paths divide `uniform`.
  Interval rangeToRun(Term uniform) const;
  /// Whether a run can give `term` a value, if need be by forking.
  bool isComputable(Term term);
  /// Nothing if the comparison is to be taken as going either way.
  std::optional<SplitComparison> split(Term comparison);

private:
  void chooseEvents(const llvm::BitVector &exchanges);
  void addUnplacedShared(const Event &access);
  void addGlobalAccesses();
  void classifyLoops(int64_t longestRunInFull);
  /// Makes the common period cover that of `term`. False if it cannot.
  bool include(Term term);
  /// The same for an event's guard, and for those operands that a run computes.
  bool include(const Event &event);
  /// Whether `part` grows with the length of a run: it is the counter or the
  /// trip count of an unbounded loop.
  bool grows(Term part) const;
  int64_t periodOfComparison(Term comparison);
  void noteTestOfLoopBound(Term comparison, const SplitComparison &parts);
  int64_t periodOfLinearComparison(Term comparison,
                                   const SplitComparison &parts);

  SyncModel &model;
  bool runsCluster;
  PeriodFinder finder;

  llvm::BitVector isRun;
  /// By position.
  llvm::DenseMap<unsigned, Term> unplacedGuards;
  llvm::DenseSet<Term> repeatingParts;
  std::vector<LoopPlan> plans;
  int64_t commonPeriod = 1, mostTrips = 0;
  const Event *foundObstacle = nullptr;

  llvm::DenseSet<Term> unboundedCounters, sampledCounters, loopBounds;
  /// The counters of long loops that are nevertheless run to their end.
  llvm::DenseSet<Term> countersRunInFull;
  /// The comparisons that are taken to go either way.
  llvm::DenseSet<Term> undecidable;
  llvm::DenseMap<Term, bool> computable;
  /// For each uniform that a counter is compared with, how much it must grow to
  /// allow one more iteration, as a fraction. `32 * k < n` gives 32 / 1 for
  /// `n`.
  llvm::DenseMap<Term, std::pair<int64_t, int64_t>> rates;
  /// How many iterations from a loop's ends a comparison can change.
  int64_t reach = 0;
  /// The longest trip count that a condition such as `n > 8` singles out.
  int64_t longestTested = 0;
};

} // namespace kopt
