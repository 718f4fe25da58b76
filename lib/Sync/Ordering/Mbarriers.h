// mbarriers, after the PTX manual's "Parallel Synchronization and Communication
// Instructions: mbarrier".
//
//   producer:  mbarrier.arrive.expect_tx [full], 1024;
//              cp.async.bulk [tile], [in], 1024, [full];
//   consumer:  while (!mbarrier.try_wait.parity [full], 0);  use(tile);
//
// A phase completes when its arrivals and its expected bytes are all in. A wait
// then learns the clocks of the arrivals, and the moment at which the phase
// ended, which is when its copies are complete.
//
// One run speaks for every schedule only if each arrival and wait belongs to
// the same phase in all of them. That holds if
//  - an arrival is ordered after the end of the phase before its own,
//  - an `expect_tx` or a `cp.async.mbarrier.arrive`, which the phase does not
//    count, is ordered before something that the phase needs, and
//  - a wait for phase n is ordered after the end of phase n - 1, and before the
//    end of phase n + 1.
// Whatever breaks one of these is reported as a LoosePhase. This order is one
// of time alone, so an arrival that releases nothing gives it too.
#pragma once

#include "Sync/Ordering/AsyncQueues.h"
#include "Sync/Ordering/ReleaseAcquire.h"

namespace kopt {

/// The counters of one mbarrier.
struct MbarrierStatus {
  bool isInitialized = false;
  int64_t expectedArrivals = 0, pendingArrivals = 0;
  /// The manual's tx-count. It is negative while copies are ahead of the
  /// arrival that expects them.
  int64_t pendingBytes = 0;
  /// The number of the current phase, from 0.
  uint32_t phase = 0;
  /// The arrival that a hazard names: the last one, or while bytes are pending
  /// the one that expected them.
  Participant blamedArrival;
};

class Mbarriers {
public:
  static constexpr int64_t objectBytes = 8;

  Mbarriers(const MachineSetup &setup, Scheduler &scheduler,
            ThreadClocks &clocks, ReleaseAcquire &fences, AsyncQueues &queues,
            HazardLog &hazards)
      : setup(setup), scheduler(scheduler), clocks(clocks), fences(fences),
        queues(queues), hazards(hazards) {}

  /// Runs the mbarrier operation at which the thread has blocked. An arrival
  /// gives the number of its phase, and a test whether its phase is over.
  void perform(unsigned thread);
  /// Invalidates the mbarriers that an ordinary store overlaps.
  void overwrite(int64_t start, int64_t bytes);
  /// A tensor copy's size is not known, so once a phase has all its arrivals,
  /// such a copy is taken to have brought the bytes that are still expected.
  /// This is for when no thread can run, and so none can start another copy.
  /// Returns whether that completed any phase.
  bool finishUnsizedCopies();

  /// Of the mbarrier that the thread's current action names.
  const MbarrierStatus &statusFor(unsigned thread) const;
  /// Where the mbarriers are.
  auto locations() const { return llvm::make_first_range(mbarriers); }
  /// The most bytes that one arrival has expected.
  int64_t mostExpectedBytes() const { return mostExpected; }
  /// Appends each mbarrier's counters and parity.
  void appendState(std::vector<int64_t> &state) const;

  void summarize(AsyncQueues::Summarizer &tokens) const;

private:
  struct FinishedWait {
    Participant waiter;
    Moment moment;
    uint32_t nextWgmmaGroup = 0;
  };
  /// The `complete_tx` operations of some copies.
  struct Deliveries {
    int64_t bytes = 0, unsizedCopies = 0;
  };
  /// An operation that gives its phase more to wait for, and is no arrival.
  struct Extension {
    Participant by;
    Moment moment;
    int64_t expectedBytes = 0;
    /// Those of the phase that are ordered after it.
    Deliveries later;
  };
  struct Mbarrier : MbarrierStatus {
    /// Its entry in the vector clocks, if it has ever been initialised.
    std::optional<Moment> agent;
    /// What this phase's arrivals release, and what the last one's did.
    VectorClockBuilder released;
    VectorClock completed;
    /// The clocks of this phase's arrivals that release nothing.
    VectorClockBuilder unreleased;
    /// An arrival from another block, in this phase and in the last one.
    const llvm::Instruction *remoteArrival = nullptr,
                            *completedRemoteArrival = nullptr;
    /// The waits that have seen the last phase complete.
    std::vector<FinishedWait> finishedWaits;
    SmallVector<unsigned> waiting;
    bool hasUnsizedCopy = false;
    /// Of this phase.
    std::vector<Extension> extensions;
    Deliveries delivered;
    int64_t bytesExpectedByArrivals = 0;

    /// The moment at which phase `number` starts, and the one before it ends.
    Moment startOf(uint32_t number) const {
      assert(agent && "only an initialised mbarrier has phases");
      return {agent->block, agent->agent, number};
    }
  };

  uint64_t locationFor(unsigned thread) const {
    return setup.locate(thread, scheduler.actionOf(thread).operands[0]);
  }
  void initialize(Mbarrier &mbarrier, unsigned thread);
  void arrive(Mbarrier &mbarrier, unsigned thread);
  void release(Mbarrier &mbarrier, unsigned thread);
  void tryCompletePhase(Mbarrier &mbarrier);
  void noteDelivery(Mbarrier &mbarrier, unsigned thread);
  void checkExtensions(Mbarrier &mbarrier);
  void checkFinishedWaits(Mbarrier &mbarrier);
  bool tryFinishWait(Mbarrier &mbarrier, unsigned thread);
  void wakeWaiters(Mbarrier &mbarrier);

  const MachineSetup &setup;
  Scheduler &scheduler;
  ThreadClocks &clocks;
  ReleaseAcquire &fences;
  AsyncQueues &queues;
  HazardLog &hazards;
  /// By location.
  std::map<uint64_t, Mbarrier> mbarriers;
  int64_t mostExpected = 0;
};

} // namespace kopt
