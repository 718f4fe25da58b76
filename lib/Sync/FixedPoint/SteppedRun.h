// Runs a SteppedModel's events for every thread, as a program of the
// HappensBeforeMachine. A thread that needs a fork stops before its action, so
// that either side can resume it.
#pragma once

#include "Sync/FixedPoint/SteppedEvaluator.h"
#include "Sync/Induction/EventActions.h"
#include "Sync/Ordering/HappensBeforeMachine.h"

namespace kopt {

/// All that a path knows, apart from the machine.
struct PathState {
  struct Thread {
    /// Of its next event.
    unsigned position = 0;
    /// The innermost loop that it is in, or -1.
    int loop = -1;
    /// The loops before this one are behind it in the current iteration.
    int nextLoop = 0;
    /// The outermost loop around it that may really have ended, or -1.
    int guessedLoop = -1;
    SlotValues slots;
    PhaseTokens tokens;
  };

  std::vector<Thread> threads;
  Decisions decided;
};

class SteppedRun : public ThreadProgram {
public:
  SteppedRun(const StepPlan &plan, SteppedEvaluator &evaluator, PathState &path,
             Budget &budget)
      : plan(plan), model(plan.model), evaluator(evaluator), path(path),
        budget(budget), actions(model), unplaced(model.events.size()) {}

  void resume(unsigned thread, HappensBeforeMachine &machine) override;

  bool isStopped() const { return evaluator.fork || foundObstacle; }
  /// Synchronisation whose guard, operands or loop has no value, or null.
  const Event *obstacle() const { return foundObstacle; }
  /// By position, the accesses whose address or size has had no value.
  const llvm::BitVector &unplacedAccesses() const { return unplaced; }

private:
  void beginLoop(unsigned thread, int index);
  /// Returns whether the thread has taken the back edge.
  bool endIteration(unsigned thread);
  void assignSlots(unsigned thread, int loop, bool isFirst);
  void forgetSlots(unsigned thread, int loop, bool includesOwn);
  /// Returns false if the thread must wait.
  bool perform(unsigned thread, const Event &event,
               HappensBeforeMachine &machine);

  const StepPlan &plan;
  const SyncModel &model;
  SteppedEvaluator &evaluator;
  PathState &path;
  Budget &budget;
  ActionBuilder actions;
  llvm::BitVector unplaced;
  const Event *foundObstacle = nullptr;
};

} // namespace kopt
