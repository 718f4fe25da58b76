// Replaces a path's state by a more general one, of which there are few.
//
//   k = 7, and the path has decided n >= 8
//
// A loop's counter never repeats. But what a run asks of it is its remainder by
// the number of stages, say 4, and how it compares with `n`. So this becomes
//
//   k = 4 * v + 3 for some v >= 1, and n - 4 * v >= 4
//
// which is also what the state at `k = 11` becomes. The old state is an
// instance of the new one, whatever is chosen here: a value is only ever
// replaced by a variable that could have it, and a decision is only ever
// weakened.
#pragma once

#include "Sync/FixedPoint/SteppedRun.h"

namespace kopt {

class Widening {
public:
  Widening(StepPlan &plan, SteppedEvaluator &evaluator, PathState &path,
           TermPool &pool, Budget &budget)
      : plan(plan), evaluator(evaluator), path(path), pool(pool),
        budget(budget) {}

  /// Widens the slots and decisions of the threads that have not exited.
  void widen(const Scheduler &states, unsigned blockThreads);

private:
  /// Threads of one block with the same position and slots.
  struct Role {
    SmallVector<unsigned> threads;
    SlotValues before, after;
    /// The comparisons and remainders that they may still evaluate.
    Terms tests;
  };

  bool isAhead(const StepPlan::Use &use, const PathState::Thread &self,
               int &reassigned) const;
  void findLiveSlots(Role &role);
  void renameSlots(llvm::MutableArrayRef<Role> roles);
  Term variableFor(unsigned number, bool isPositive);
  Decisions carryOverDecisions(ArrayRef<Role> roles);

  StepPlan &plan;
  SteppedEvaluator &evaluator;
  PathState &path;
  TermPool &pool;
  Budget &budget;
  /// Each widening uses the same variables, so that equal states look equal.
  llvm::DenseMap<std::pair<unsigned, unsigned>, Term> variables;
};

} // namespace kopt
