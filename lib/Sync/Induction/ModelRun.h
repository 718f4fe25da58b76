// Runs a model's events for every thread, along one path, as a program of the
// HappensBeforeMachine.
#pragma once

#include "Sync/Induction/EventActions.h"
#include "Sync/Induction/PathEvaluator.h"
#include "Sync/Induction/UnplacedAccesses.h"
#include "llvm/ADT/SetVector.h"

namespace kopt {

class ModelRun : public ThreadProgram {
public:
  /// `unplaced` may be null.
  ModelRun(const SyncModel &model, const Periods &periods, PathEvaluator &path,
           UnplacedAccesses *unplaced, unsigned threads, Budget &budget);

  /// Each action's tag is the position of its event.
  void resume(unsigned thread, HappensBeforeMachine &machine) override;

  bool isOver() const { return path.isPastCutOff() || foundObstacle; }
  /// Synchronisation whose guard, operands or loop has no value, or null.
  const Event *obstacle() const { return foundObstacle; }
  /// The accesses that were not checked, because their address or size has no
  /// value.
  ArrayRef<const Event *> skippedAccesses() const {
    return skipped.getArrayRef();
  }

private:
  /// Where a thread is.
  struct Cursor {
    /// Of its next event.
    unsigned position = 0;
    /// The loops that it is in, outermost first, each with its iteration.
    SmallVector<std::pair<int, int64_t>, 2> loops;
    PhaseTokens tokens;

    int innermostLoop() const {
      return loops.empty() ? -1 : loops.back().first;
    }
  };

  void beginLoop(Cursor &cursor, int index);
  void endIteration(Cursor &cursor);
  /// Returns false if the thread must wait.
  bool perform(unsigned thread, const Event &event,
               HappensBeforeMachine &machine);
  /// `isPlaced` says that the action has its address and its size.
  void access(unsigned thread, const Event &event, const Action &action,
              bool isPlaced, HappensBeforeMachine &machine);
  /// The first and last byte of its object that the access may touch.
  Interval boundsOf(const Event &access);

  const SyncModel &model;
  const Periods &periods;
  PathEvaluator &path;
  UnplacedAccesses *unplaced;
  Budget &budget;
  ActionBuilder actions;
  std::vector<Cursor> cursors;
  const Event *foundObstacle = nullptr;
  llvm::SetVector<const Event *> skipped;
};

} // namespace kopt
