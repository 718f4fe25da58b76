// The cluster barrier, and the lifetime of each block's shared memory.
//
//   cluster.sync();                          // the other block has started
//   x = *cluster.map_shared_rank(tile, 1);
//   cluster.sync();                          // and it has not yet exited
//
// The barrier is split: a thread arrives without blocking, and its next wait
// ends once every thread of the cluster has arrived or exited. A block's shared
// memory exists only from its start until its last thread exits, so a remote
// access must be ordered after the one and before the other. So must a bulk
// copy that the block has started itself.
#pragma once

#include "Sync/Ordering/ShadowMemory.h"

namespace kopt {

class Clusters {
public:
  Clusters(const MachineSetup &setup, Scheduler &scheduler,
           ThreadClocks &clocks, ReleaseAcquire &fences,
           const ShadowMemory &memory, HazardLog &hazards)
      : setup(setup), scheduler(scheduler), clocks(clocks), fences(fences),
        memory(memory), hazards(hazards), threads(setup.threadCount()),
        blocks(setup.blocks), barriers(setup.blocks / setup.clusterBlocks) {}

  /// The thread has blocked at a ClusterArrive, or at a ClusterWait.
  void arrive(unsigned thread);
  void wait(unsigned thread);
  /// Checks that the block that owns the memory has started, and remembers the
  /// access for when that block exits.
  void addRemoteAccess(const AccessRecord &access);
  /// Remembers a copy that uses its own block's shared memory until an
  /// mbarrier's phase ends, for when that block exits.
  void addOwnCopy(const AccessRecord &copy) {
    blocks[setup.blockOf(copy.by.thread)].ownCopies.push_back(copy);
  }
  void onExit(unsigned thread);

  /// The thread's arrivals that it has not yet waited for.
  uint32_t openArrivals(unsigned thread) const {
    return threads[thread].arrivals - threads[thread].waits;
  }

  void summarize(AsyncQueues::Summarizer &tokens) const;

private:
  struct Thread {
    uint32_t arrivals = 0, waits = 0;
  };
  struct RemoteAccess {
    AccessRecord record;
    /// How often its thread had arrived at the cluster barrier before it.
    uint32_t arrivals = 0;
  };
  struct Block {
    /// The accesses of other blocks to this one's shared memory.
    std::vector<RemoteAccess> remoteAccesses;
    std::vector<AccessRecord> ownCopies;
    /// The most waits that any of its threads has finished.
    uint32_t waits = 0;
  };
  /// A thread's n-th arrival and its n-th wait belong to phase n.
  struct Phase {
    /// What the arrivals release, and what a wait acquires once they are all
    /// in. The initialisation of mbarriers travels apart.
    VectorClockBuilder released, releasedInits;
    VectorClock completed, completedInits;
  };
  struct Barrier {
    std::vector<Phase> phases;
    uint32_t completedPhases = 0;
    /// The cluster's threads before this one have arrived or exited.
    unsigned nextToArrive = 0;
  };

  void finishWait(unsigned thread);
  bool tryCompletePhase(unsigned cluster);
  void tryComplete(unsigned cluster);
  void checkLifetime(unsigned lastThread);
  void reportLifetime(const AccessRecord &access, unsigned owningThread,
                      StringRef detail);

  const MachineSetup &setup;
  Scheduler &scheduler;
  ThreadClocks &clocks;
  ReleaseAcquire &fences;
  const ShadowMemory &memory;
  HazardLog &hazards;
  std::vector<Thread> threads;
  std::vector<Block> blocks;
  std::vector<Barrier> barriers;
};

} // namespace kopt
