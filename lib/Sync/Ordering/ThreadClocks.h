// The vector clock of each thread: the moments that happen before its next
// action. Every kind of synchronisation is made of two steps here. One thread
// *publishes* what it knows, and another *learns* it.
#pragma once

#include "Sync/Ordering/MachineSetup.h"
#include "Sync/Ordering/StateSummary.h"
#include "kernel-opt/Symbolic/Solver.h"
#include "llvm/ADT/DenseMap.h"

namespace kopt {

class ThreadClocks {
public:
  ThreadClocks(const MachineSetup &setup, Budget &budget);

  /// The thread's own moments are in its clock only once they come back to it,
  /// which lets the threads that leave a barrier share one clock.
  const VectorClock &of(unsigned thread) const { return threads[thread].clock; }
  uint32_t epochOf(unsigned thread) const { return threads[thread].epoch; }
  Moment momentOf(unsigned thread, uint32_t epoch) const {
    return {setup.blockOf(thread), setup.indexInBlock(thread), epoch};
  }
  Moment now(unsigned thread) const {
    return momentOf(thread, epochOf(thread));
  }

  /// Adds all that the thread has done and learnt to `into`, and starts its
  /// next epoch, so that what it does later is not included.
  void publish(unsigned thread, VectorClockBuilder &into) {
    into.add(of(thread)).add(now(thread));
    ++threads[thread].epoch;
  }
  VectorClock publish(unsigned thread);
  void learn(unsigned thread, const VectorClock &clock);
  /// A faster `learn`, for a clock that the thread has just published into.
  void adopt(unsigned thread, const VectorClock &clock) {
    threads[thread].clock = clock;
  }
  /// `fence.proxy.async`: marks all that the thread knows as visible to the
  /// async proxy, in the spaces that `flags` leave.
  void fenceProxy(unsigned thread, unsigned flags);

  /// Keeps what an exiting thread knows, for the barriers that its exit opens.
  void onExit(unsigned thread) {
    publish(thread, blocks[setup.blockOf(thread)].exited);
  }
  VectorClock ofExitedThreads(unsigned block);

  /// A new entry in the clocks, with which a barrier counts its phases.
  Moment addAgent(unsigned block) {
    return {block, blocks[block].agents++, /*epoch=*/0};
  }
  /// The steps that one pass over a block's entries costs.
  unsigned stepsPerCopy() const {
    constexpr unsigned entriesPerStep = 32;
    return setup.blockThreads / entriesPerStep;
  }

  void summarize(StateSummary &summary) const;

private:
  struct Thread {
    uint32_t epoch = 1;
    VectorClock clock;
  };
  struct Block {
    unsigned agents = 0;
    VectorClockBuilder exited;
  };
  /// The operands are kept alive, so that no other clock gets their identity.
  struct Join {
    VectorClock left, right, result;
  };

  const MachineSetup &setup;
  Budget &budget;
  std::vector<Thread> threads;
  std::vector<Block> blocks;
  /// Threads that share a clock usually learn the same one next, so a cache of
  /// joins, by the operands' identities, lets them share the result too.
  /// Snapshots of the machine share it.
  using Joins = llvm::DenseMap<std::pair<const void *, const void *>, Join>;
  std::shared_ptr<Joins> joins = std::make_shared<Joins>();
};

} // namespace kopt
