#include "Sync/Ordering/ThreadClocks.h"

namespace kopt {

ThreadClocks::ThreadClocks(const MachineSetup &setup, Budget &budget)
    : setup(setup), budget(budget), threads(setup.threadCount()),
      blocks(setup.blocks) {
  for (Block &block : blocks)
    block.agents = setup.blockThreads;
}

VectorClock ThreadClocks::publish(unsigned thread) {
  VectorClockBuilder known;
  publish(thread, known);
  return known.take();
}

void ThreadClocks::learn(unsigned thread, const VectorClock &clock) {
  constexpr size_t mostJoins = 4096;
  VectorClock &own = threads[thread].clock;
  if (joins->size() > mostJoins)
    joins->clear();
  auto [entry, isNew] = joins->try_emplace({own.identity(), clock.identity()});
  if (isNew) {
    entry->second = {own, clock, join(own, clock)};
    budget.spend(1 + stepsPerCopy() / 2);
  }
  own = entry->second.result;
}

void ThreadClocks::fenceProxy(unsigned thread, unsigned flags) {
  adopt(thread, publish(thread).fenced(/*inShared=*/!(flags & OnlyGlobal),
                                       /*inGlobal=*/!(flags & OnlyShared)));
  budget.spend(stepsPerCopy());
}

VectorClock ThreadClocks::ofExitedThreads(unsigned block) {
  VectorClockBuilder &exited = blocks[block].exited;
  VectorClock clock = exited.take();
  exited.add(clock);
  return clock;
}

} // namespace kopt
