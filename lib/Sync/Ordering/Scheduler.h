// Which threads can run, and the order in which they do: round-robin, each
// until it blocks, yields or exits. The scheduler knows nothing of barriers. A
// thread blocks at each synchronising action, and the part of the machine that
// handles the action wakes it, at once or when other threads have done theirs.
#pragma once

#include "Sync/Ordering/Hazard.h"
#include "Sync/Ordering/StateSummary.h"

namespace kopt {

class Scheduler {
public:
  enum class Outcome {
    AllExited,
    /// Some threads are blocked, and all the others have exited.
    Deadlocked,
    /// The budget ran out, the caller stopped the run, a thread was abandoned
    /// or paused, or one polls for something that never changes.
    Unfinished,
  };

  Scheduler(const MachineSetup &setup, Budget &budget);

  /// Calls `resume` for each ready thread, round after round. After a round,
  /// `finishBackgroundWork` returns whether any asynchronous work completed.
  /// `isDone`, which may be null, stops the run early.
  Outcome run(llvm::function_ref<void(unsigned)> resume,
              llvm::function_ref<bool(bool isIdle)> finishBackgroundWork,
              llvm::function_ref<bool()> isDone);

  void block(unsigned thread, const Action &action) {
    assert(!hasExited(thread) && "a thread that has exited runs nothing");
    threads[thread].state = State::Blocked;
    threads[thread].action = action;
  }
  /// Completes the thread's action with `result`, which counts as progress.
  void wake(unsigned thread, int64_t result = 0) {
    proceed(thread, result);
    noteProgress();
  }
  /// Completes an action that no other thread waits for. This is no progress,
  /// so a thread that polls for ever does not keep the run alive.
  void proceed(unsigned thread, int64_t result = 0) {
    assert(isBlocked(thread) && "only a blocked thread has an action to end");
    threads[thread].state = State::Ready;
    threads[thread].result = result;
  }
  void exit(unsigned thread);
  /// Stops a thread whose behaviour is not known from here on.
  void abandon(unsigned thread) { threads[thread].state = State::Abandoned; }
  /// A paused thread waits for the caller of `run`, and not for another thread.
  void pause(unsigned thread) { threads[thread].state = State::Paused; }
  void unpause(unsigned thread) { threads[thread].state = State::Ready; }
  void noteProgress() { hasProgressed = true; }

  bool isReady(unsigned thread) const { return isIn(thread, State::Ready); }
  bool isBlocked(unsigned thread) const { return isIn(thread, State::Blocked); }
  bool isPaused(unsigned thread) const { return isIn(thread, State::Paused); }
  bool hasPaused() const { return isAny(State::Paused); }
  bool hasExited(unsigned thread) const { return isIn(thread, State::Exited); }
  /// Whether `run` ended because the ready threads no longer change anything,
  /// with no thread abandoned.
  bool hasStalled() const { return isStalled; }
  /// The action at which the thread is blocked, or last was.
  const Action &actionOf(unsigned thread) const {
    return threads[thread].action;
  }
  Participant participant(unsigned thread) const {
    return participantOf(thread, actionOf(thread));
  }
  int64_t resultOf(unsigned thread) const { return threads[thread].result; }

  /// How many of the block's threads have not exited.
  unsigned liveThreads(unsigned block) const { return blocks[block].live; }
  unsigned lastToExit(unsigned block) const { return blocks[block].lastToExit; }

  void summarize(StateSummary &summary) const;

private:
  enum class State : uint8_t { Ready, Blocked, Paused, Exited, Abandoned };
  struct Thread {
    State state = State::Ready;
    Action action;
    int64_t result = 0;
  };
  struct Block {
    unsigned live = 0, lastToExit = 0;
  };

  bool isAny(State state) const {
    return llvm::any_of(
        threads, [&](const Thread &each) { return each.state == state; });
  }
  bool isIn(unsigned thread, State state) const {
    return threads[thread].state == state;
  }

  const MachineSetup &setup;
  Budget &budget;
  std::vector<Thread> threads;
  std::vector<Block> blocks;
  bool hasProgressed = false, isStalled = false;
};

} // namespace kopt
