// `__syncwarp`, shuffles, votes, matches and reductions. Each waits until every
// lane of its mask has exited, or is at the same kind of operation with the
// same mask. Only `__syncwarp` orders memory; the others exchange registers.
// A ballot that stands for an `.aligned` instruction also needs its lanes at
// one instruction, and for one such as `mma` none of them may have exited.
#pragma once

#include "Sync/Ordering/Scheduler.h"
#include "Sync/Ordering/ThreadClocks.h"

namespace kopt {

class WarpCollectives {
public:
  WarpCollectives(const MachineSetup &setup, Scheduler &scheduler,
                  ThreadClocks &clocks, HazardLog &hazards)
      : setup(setup), scheduler(scheduler), clocks(clocks), hazards(hazards),
        sourceTags(setup.threadCount()) {}

  /// The thread has blocked at a warp collective. The last lane to do so wakes
  /// them all: a shuffle with its source's value, the rest with the ballot.
  void arrive(unsigned thread);
  /// Completes the operations that waited only for this thread.
  void onExit(unsigned thread);
  /// After a shuffle: the tag of the source lane's action, or nothing if that
  /// lane took no part.
  std::optional<unsigned> sourceTag(unsigned thread) const {
    return sourceTags[thread];
  }

private:
  void tryComplete(unsigned thread);
  void checkAlignment(ArrayRef<unsigned> members);

  const MachineSetup &setup;
  Scheduler &scheduler;
  ThreadClocks &clocks;
  HazardLog &hazards;
  std::vector<std::optional<unsigned>> sourceTags;
};

} // namespace kopt
