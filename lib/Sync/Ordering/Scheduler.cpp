#include "Sync/Ordering/Scheduler.h"

#include <numeric>

namespace kopt {

Scheduler::Scheduler(const MachineSetup &setup, Budget &budget)
    : setup(setup), budget(budget), threads(setup.threadCount()),
      blocks(setup.blocks, Block{setup.blockThreads}) {}

void Scheduler::exit(unsigned thread) {
  assert(!hasExited(thread) && "a thread exits once");
  threads[thread].state = State::Exited;
  noteProgress();
  Block &block = blocks[setup.blockOf(thread)];
  --block.live;
  block.lastToExit = thread;
}

Scheduler::Outcome
Scheduler::run(llvm::function_ref<void(unsigned)> resume,
               llvm::function_ref<bool(bool)> finishBackgroundWork,
               llvm::function_ref<bool()> isDone) {
  // A thread that polls gets this many rounds to see a change.
  constexpr unsigned mostIdleRounds = 8;
  constexpr unsigned threadsPerStep = 32;
  std::vector<unsigned> order(threads.size());
  std::iota(order.begin(), order.end(), 0);
  if (setup.isReversed)
    std::reverse(order.begin(), order.end());
  // Each thread has one turn in a round, so the first ones stay in their order
  // after a barrier too.
  for (unsigned thread : setup.firstThreads)
    llvm::erase(order, thread);
  order.insert(order.begin(), setup.firstThreads.begin(),
               setup.firstThreads.end());

  for (unsigned idleRounds = 0; idleRounds < mostIdleRounds;) {
    hasProgressed = false;
    bool hasRun = false;
    for (unsigned thread : order) {
      if (!isReady(thread))
        continue;
      hasRun = true;
      resume(thread);
      if (budget.stepsLeft() <= 0 || (isDone && isDone()))
        return Outcome::Unfinished;
    }
    budget.spend(order.size() / threadsPerStep);
    if (budget.isSpent())
      return Outcome::Unfinished;
    if (!finishBackgroundWork(/*isIdle=*/!hasProgressed) && !hasRun)
      break;
    idleRounds = hasProgressed ? 0 : idleRounds + 1;
  }

  isStalled = isAny(State::Ready) && !isAny(State::Abandoned);
  if (isAny(State::Ready) || isAny(State::Abandoned) || hasPaused())
    return Outcome::Unfinished;
  return isAny(State::Blocked) ? Outcome::Deadlocked : Outcome::AllExited;
}

} // namespace kopt
