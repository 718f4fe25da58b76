// Runs the threads of a few blocks under one schedule, and finds the races and
// deadlocks among the actions that they perform.
//
//   tile[t] = in[t];
//   // __syncthreads() is missing
//   out[t] = tile[63 - t];
//
// Whether thread 0's read comes before or after thread 63's write is an
// accident of the schedule, so the machine does not look at that. It tracks,
// with vector clocks, which actions *must* come before which: the order that
// barriers, mbarriers, waits and fences give. Two conflicting accesses that
// this happens-before order leaves unordered are a hazard, whichever ran first.
//
// A run with no hazard speaks for every schedule of the same actions, provided
// that the order is the same in all of them. For a barrier of a whole block it
// always is. For named barriers and mbarriers the machine checks it (see
// Mbarriers.h). For atomics it is the order of this run only, so a proof does
// without it (MachineSetup::ordersByAtomics).
//
// The machine holds no data and reads no IR. A ThreadProgram says what each
// thread does: the replay interprets the IR, and the induction the model. This
// class only hands each action to the part that models it:
//
//   Scheduler        which thread runs next, and which are blocked
//   ThreadClocks     each thread's vector clock
//   ReleaseAcquire   the order that atomics and fences give
//   AsyncQueues      when `cp.async`, bulk copies and wgmma are complete
//   ShadowMemory     the earlier accesses to each byte, and races with them
//   WarpCollectives  `__syncwarp`, shuffles and votes
//   Warpgroups       who runs a wgmma, and the registers of `setmaxnreg`
//   Barriers         block, named and grid barriers
//   Clusters         the cluster barrier, and how long shared memory lasts
//   Mbarriers        phases, arrivals and expected bytes
//   TensorColumns    the allocations of Blackwell's tensor memory
//   TileSizes        the sizes that tensor maps and descriptors hide
//
// A part uses only those above it in this list.
#pragma once

#include "Sync/Ordering/Barriers.h"
#include "Sync/Ordering/Clusters.h"
#include "Sync/Ordering/Hazard.h"
#include "Sync/Ordering/Mbarriers.h"
#include "Sync/Ordering/ShadowMemory.h"
#include "Sync/Ordering/TensorColumns.h"
#include "Sync/Ordering/TileSizes.h"
#include "Sync/Ordering/WarpCollectives.h"
#include "Sync/Ordering/Warpgroups.h"

namespace kopt {

class HappensBeforeMachine;

/// What the threads do.
class ThreadProgram {
public:
  virtual ~ThreadProgram() = default;
  /// Runs `thread` until the machine blocks it, it yields or it exits.
  virtual void resume(unsigned thread, HappensBeforeMachine &machine) = 0;
};

class HappensBeforeMachine {
public:
  /// Addresses below this are in shared memory.
  static constexpr uint64_t firstGlobal = MachineSetup::firstGlobal;

  HappensBeforeMachine(MachineSetup setup, Budget &budget);
  /// The parts refer to each other.
  HappensBeforeMachine(const HappensBeforeMachine &) = delete;
  HappensBeforeMachine &operator=(const HappensBeforeMachine &) = delete;

  /// Returns whether the run came to its end: every thread has exited, or is in
  /// a deadlock that is now among the hazards. If not, there may be more
  /// hazards than were found. `isDone` can stop the run early.
  bool run(ThreadProgram &program, llvm::function_ref<bool()> isDone = nullptr);

  /// Returns the action's result, or nothing if the thread must wait. The
  /// program then returns from `resume`, and calls `takeResult` in the next.
  std::optional<int64_t> perform(unsigned thread, const Action &action);
  /// As `perform`, for an access. Returns nothing if it touches no byte.
  std::optional<AccessRecord> access(unsigned thread, const Action &action);
  /// Makes an access whose bytes are not known. It joins its queue, and no
  /// block whose shared memory it may use must exit before it is complete. But
  /// it is not checked for races.
  AccessRecord accessAnywhere(unsigned thread, const Action &action,
                              bool isShared, bool isRemote);
  /// Whether the access just made, `added`, is safe to overlap `old`.
  bool isOrdered(const AccessRecord &old, const AccessRecord &added) const {
    return memory.happensBefore(old, added.by.thread) &&
           !memory.lacksProxyFence(old, added);
  }
  int64_t takeResult(unsigned thread) const {
    return scheduler.resultOf(thread);
  }
  /// After a shuffle: the tag of the source lane's action, or nothing if that
  /// lane took no part.
  std::optional<unsigned> sourceTag(unsigned thread) const {
    return warps.sourceTag(thread);
  }
  void exit(unsigned thread);
  /// The program cannot follow this thread any further.
  void abandon(unsigned thread) { scheduler.abandon(thread); }
  /// `run` returns once all threads are paused, blocked or gone.
  void pause(unsigned thread) { scheduler.pause(thread); }
  void unpause(unsigned thread) { scheduler.unpause(thread); }
  /// Something has changed that a polling thread may be waiting for.
  void noteProgress() { scheduler.noteProgress(); }
  /// Adds a hazard that the program has found itself.
  void report(Hazard hazard) { log.report(std::move(hazard)); }

  ArrayRef<FormalFault> formalFaults() const { return log.formalFaults(); }

  /// Which threads are ready, blocked or gone.
  const Scheduler &threadStates() const { return scheduler; }
  /// One number for a byte, whichever thread names it.
  uint64_t locate(unsigned thread, int64_t address) const {
    return setup.locate(thread, address);
  }
  /// The counters that the threads leave behind in barriers and queues. The
  /// induction compares those of two runs that are a period apart.
  std::vector<int64_t> finalState() const;
  /// MachineSetup::extents for the next run; see TileSizes::infer.
  void surveyTiles(TileSurvey &survey) const {
    tiles.addTo(survey);
    llvm::copy(mbarriers.locations(),
               std::inserter(survey.mbarriers, survey.mbarriers.end()));
    survey.mostExpectedBytes =
        std::max(survey.mostExpectedBytes, mbarriers.mostExpectedBytes());
  }

  /// The parts of a snapshot refer to those of the machine that made it, so it
  /// is good only for `restore` on that machine.
  using Snapshot =
      std::tuple<HazardLog, Scheduler, ThreadClocks, ReleaseAcquire,
                 AsyncQueues, ShadowMemory, WarpCollectives, Warpgroups,
                 Barriers, Clusters, Mbarriers, TensorColumns, TileSizes>;
  Snapshot snapshot();
  /// Moves the snapshot's state into the machine.
  void restore(Snapshot &snapshot);
  /// No wait leaves more than `deepestWait` groups in flight. Without
  /// `includesAccesses`, the summary has only counters.
  void summarize(StateSummary &summary, int64_t deepestWait,
                 bool includesAccesses);

private:
  auto parts() {
    return std::tie(log, scheduler, clocks, fences, queues, memory, warps,
                    warpgroups, barriers, clusters, mbarriers, tensorColumns,
                    tiles);
  }
  void checkLifetimeOf(const AccessRecord &record);
  void accessMbarrier(unsigned thread, const Action &action);
  void dispatch(unsigned thread, const Action &action);

  const MachineSetup setup;
  Budget &budget;
  HazardLog log{setup, budget};
  Scheduler scheduler{setup, budget};
  ThreadClocks clocks{setup, budget};
  ReleaseAcquire fences{setup, budget, clocks};
  AsyncQueues queues{setup, scheduler, clocks, log};
  ShadowMemory memory{setup, budget, clocks, fences, queues, log};
  WarpCollectives warps{setup, scheduler, clocks, log};
  Warpgroups warpgroups{setup, scheduler, clocks, log};
  Barriers barriers{setup, scheduler, clocks, fences, log};
  Clusters clusters{setup, scheduler, clocks, fences, memory, log};
  Mbarriers mbarriers{setup, scheduler, clocks, fences, queues, log};
  TensorColumns tensorColumns{setup, scheduler, log};
  TileSizes tiles{setup};

public:
  /// What has been found so far, in that order.
  const std::vector<Hazard> &hazards = log.all();
};

} // namespace kopt
