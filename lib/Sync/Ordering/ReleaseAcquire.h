// The order that atomics and fences give, after the release and acquire
// patterns in the PTX manual's "Memory Consistency Model".
//
//   producer:  data = 1;  __threadfence();  atomicExch(&flag, 1);
//   consumer:  while (!atomicAdd(&flag, 0));  __threadfence();  use(data);
//
// The producer's clock travels in four steps. Its fence *releases* the clock,
// the atomic write *stores* it at the flag, the atomic read *observes* it, and
// the consumer's fence *acquires* it. An atomic that is itself a release or an
// acquire takes two steps at once. Each step is kept apart for each scope, so a
// block-scope fence or atomic orders nothing between blocks.
#pragma once

#include "Sync/Ordering/ThreadClocks.h"

namespace kopt {

class ReleaseAcquire {
public:
  ReleaseAcquire(const MachineSetup &setup, Budget &budget,
                 ThreadClocks &clocks)
      : setup(setup), budget(budget), clocks(clocks),
        threads(setup.threadCount()) {}

  void fence(unsigned thread, unsigned flags, Scope scope);

  /// Whether an access with these flags can carry a clock between threads.
  bool synchronizes(unsigned flags) const {
    return setup.ordersByAtomics &&
           ((flags & IsAtomic) ||
            (setup.assumesFences && (flags & IsVolatile)));
  }
  /// The two halves of an access that `synchronizes`.
  void read(unsigned thread, const Action &action, uint64_t location);
  void write(unsigned thread, const Action &action, uint64_t location);

  /// Adds what an arrival at an mbarrier or a cluster barrier releases. For a
  /// relaxed one, that is only what an earlier fence has released.
  void arrive(unsigned thread, bool isRelaxed, VectorClockBuilder &into);
  /// The end of a wait for an mbarrier. A relaxed one needs a later fence.
  void finishWait(unsigned thread, bool isRelaxed, const VectorClock &clock);

  /// What the thread's next atomic write carries to the whole device. A barrier
  /// pools these, so one thread may raise a flag for what the others fenced.
  const VectorClock &releasedToDevice(unsigned thread) const {
    return threads[thread].released.device;
  }
  void setReleasedToDevice(unsigned thread, const VectorClock &clock) {
    threads[thread].released.device = clock;
  }
  /// Whether the thread has observed the moment through a flag, but not yet
  /// acquired it. In a proof's run, only a relaxed wait leaves such a moment.
  bool hasObserved(unsigned thread, const Moment &moment) const {
    const ClocksByScope &observed = threads[thread].observed;
    return observed.device.knows(moment) ||
           (setup.ordersByAtomics && observed.block.knows(moment));
  }

  /// `fence.mbarrier_init` releases only the initialisation of mbarriers, and a
  /// cluster barrier acquires it, so that order has clocks of its own.
  const VectorClock &releasedInits(unsigned thread) const {
    return threads[thread].releasedInits;
  }
  const VectorClock &acquiredInits(unsigned thread) const {
    return threads[thread].acquiredInits;
  }
  void acquireInits(unsigned thread, const VectorClock &clock) {
    threads[thread].acquiredInits = clock;
  }

  void summarize(StateSummary &summary) const;

private:
  /// A clock for each scope that has more than one thread.
  struct ClocksByScope {
    VectorClock block, cluster, device;
    VectorClock &operator[](Scope scope);
  };
  struct Thread {
    ClocksByScope released, observed;
    VectorClock releasedInits, acquiredInits;
  };
  /// By scope, and by the block or cluster that the scope stands for.
  using StoredClocks = std::map<std::pair<Scope, unsigned>, VectorClock>;

  Scope effectiveScope(const Action &action) const {
    return setup.assumesFences ? Scope::Device : action.scope;
  }

  const MachineSetup &setup;
  Budget &budget;
  ThreadClocks &clocks;
  std::vector<Thread> threads;
  /// By the location of the atomic.
  std::map<uint64_t, StoredClocks> stored;
};

} // namespace kopt
