// `__syncthreads`, named barriers with a thread count, and the grid barrier.
//
// Each arriving thread publishes its clock into the barrier, and those that
// wait leave with the union. A barrier with no count waits for the threads that
// have not exited. One with a count may be used by different warps in turn:
//
//   producers:  fill(tile);  bar.arrive 1, 64;
//   consumers:  bar.sync 1, 64;  use(tile);
//
// Which arrivals meet could then depend on the schedule. So the barrier counts
// its phases in the vector clocks, and an arrival that is not ordered after the
// end of the previous phase is reported as a LoosePhase.
#pragma once

#include "Sync/Ordering/ReleaseAcquire.h"
#include "Sync/Ordering/Scheduler.h"

namespace kopt {

class Barriers {
public:
  Barriers(const MachineSetup &setup, Scheduler &scheduler,
           ThreadClocks &clocks, ReleaseAcquire &fences, HazardLog &hazards)
      : setup(setup), scheduler(scheduler), clocks(clocks), fences(fences),
        hazards(hazards), blockBarriers(setup.blocks),
        isCounted(setup.threadCount()) {}

  /// The thread has blocked at a Barrier or a GridBarrier. It is woken with the
  /// number of threads whose predicate was true.
  void arrive(unsigned thread);
  /// Completes the barriers that waited only for this thread.
  void onExit(unsigned thread);

  /// How many threads the barrier has counted in its current phase.
  int64_t arrivedAt(unsigned block, int64_t id) const;
  /// Appends that count for every barrier of a block that has been used.
  void appendState(std::vector<int64_t> &state) const;

  void summarize(StateSummary &summary) const;

private:
  struct Barrier {
    /// The clocks of this phase's arrivals, and what their fences released.
    VectorClockBuilder published, released;
    SmallVector<unsigned> waiting;
    Participant firstArrival;
    int64_t arrived = 0, truePredicates = 0;
    /// The thread count; 0 for the whole block.
    int64_t expected = 0;
    /// With a count: the end of the last completed phase.
    std::optional<Moment> lastPhase;
  };

  void addArrival(Barrier &barrier, unsigned thread);
  void complete(Barrier &barrier);
  void tryCompleteBlock(unsigned block, Barrier &barrier);
  void tryCompleteGrid();
  void tryCountWarp(unsigned thread);
  bool isWholeWarpAt(unsigned thread, int64_t id) const;

  const MachineSetup &setup;
  Scheduler &scheduler;
  ThreadClocks &clocks;
  ReleaseAcquire &fences;
  HazardLog &hazards;
  /// By block, then by the barrier's id.
  std::vector<std::map<int64_t, Barrier>> blockBarriers;
  Barrier grid;
  /// By thread: the barrier with a count that it waits at has counted it.
  std::vector<bool> isCounted;
};

} // namespace kopt
