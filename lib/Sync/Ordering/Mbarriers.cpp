#include "Sync/Ordering/Mbarriers.h"

#include "Semantics/PrimitiveKinds.h"
#include "llvm/ADT/DenseSet.h"

namespace kopt {

bool Mbarriers::tryFinishWait(Mbarrier &mbarrier, unsigned thread) {
  const Action &wait = scheduler.actionOf(thread);
  // Like the hardware, this tells phases apart only by their parity.
  if (!mbarrier.isInitialized || (wait.operands[1] & 1) == (mbarrier.phase & 1))
    return false;
  if (mbarrier.phase > 0 &&
      !clocks.of(thread).isAfter(mbarrier.startOf(mbarrier.phase - 1)))
    hazards.report(Hazard::Kind::LoosePhase, scheduler.participant(thread),
                   mbarrier.blamedArrival);
  bool isRelaxed = wait.flags & IsRelaxed;
  fences.finishWait(thread, isRelaxed, mbarrier.completed);
  if (mbarrier.completedRemoteArrival && (wait.flags & HasBlockScope))
    hazards.note({FormalFault::Kind::NarrowMbarrierScope, wait.site,
                  mbarrier.completedRemoteArrival});
  mbarrier.finishedWaits.push_back({scheduler.participant(thread),
                                    clocks.now(thread),
                                    queues.nextWgmmaGroup(thread)});
  scheduler.wake(thread, /*result=*/1);
  return true;
}

void Mbarriers::wakeWaiters(Mbarrier &mbarrier) {
  llvm::erase_if(mbarrier.waiting, [&](unsigned thread) {
    return tryFinishWait(mbarrier, thread);
  });
}

/// Checks that the waits for the previous phase are ordered before the end of
/// the one that has just completed. A later one would see the parity flip back.
void Mbarriers::checkFinishedWaits(Mbarrier &mbarrier) {
  // A wgmma needs its whole warpgroup, so one that is complete shows that each
  // of those threads is past the waits before it. That lets one thread release
  // a stage for its warpgroup.
  llvm::SmallDenseSet<std::pair<unsigned, uint32_t>> completeGroups;
  for (const auto &[waiter, moment, group] :
       std::exchange(mbarrier.finishedWaits, {})) {
    std::pair key(queues.wgmmaOwnerOf(waiter.thread), group);
    if (mbarrier.completed.isAfter(moment) || completeGroups.contains(key))
      continue;
    if (!queues.isAfterWgmmaGroup(mbarrier.completed, waiter.thread, group))
      return hazards.report(Hazard::Kind::LoosePhase, waiter,
                            mbarrier.blamedArrival);
    completeGroups.insert(key);
  }
}

void Mbarriers::noteDelivery(Mbarrier &mbarrier, unsigned thread) {
  const Action &action = scheduler.actionOf(thread);
  auto addTo = [&](Deliveries &deliveries) {
    deliveries.bytes += action.operands[1];
    deliveries.unsizedCopies += (action.flags & IsUnsized) != 0;
  };
  addTo(mbarrier.delivered);
  for (Extension &extension : mbarrier.extensions)
    if (extension.by.thread == thread ||
        clocks.of(thread).isAfter(extension.moment))
      addTo(extension.later);
}

/// Checks that the phase which has just completed could not have done so before
/// one of its extensions. Each must be ordered before an arrival, or before a
/// copy without which the bytes that are surely expected cannot be in.
void Mbarriers::checkExtensions(Mbarrier &mbarrier) {
  std::vector<Extension> open = std::exchange(mbarrier.extensions, {});
  Deliveries all = std::exchange(mbarrier.delivered, {});
  int64_t sureBytes = std::exchange(mbarrier.bytesExpectedByArrivals, 0);
  auto isInTime = [&](const Extension &extension) {
    if (!mbarrier.completed.isAfter(extension.moment) &&
        (all.unsizedCopies > extension.later.unsizedCopies ||
         all.bytes - extension.later.bytes >= sureBytes))
      return false;
    sureBytes += extension.expectedBytes;
    return true;
  };
  for (size_t before = SIZE_MAX; before != open.size();) {
    before = open.size();
    llvm::erase_if(open, isInTime);
  }
  if (!open.empty())
    hazards.report(Hazard::Kind::LoosePhase, open.front().by,
                   mbarrier.blamedArrival);
}

void Mbarriers::tryCompletePhase(Mbarrier &mbarrier) {
  if (mbarrier.pendingArrivals != 0 || mbarrier.pendingBytes != 0 ||
      mbarrier.hasUnsizedCopy)
    return;
  ++mbarrier.phase;
  mbarrier.pendingArrivals = mbarrier.expectedArrivals;
  mbarrier.completed =
      mbarrier.released.add(mbarrier.unreleased.take().withoutVisibility())
          .add(mbarrier.startOf(mbarrier.phase))
          .take();
  mbarrier.completedRemoteArrival =
      std::exchange(mbarrier.remoteArrival, nullptr);
  checkExtensions(mbarrier);
  checkFinishedWaits(mbarrier);
  wakeWaiters(mbarrier);
}

/// Adds what an arrival passes on to the waits for its phase.
void Mbarriers::release(Mbarrier &mbarrier, unsigned thread) {
  const Action &action = scheduler.actionOf(thread);
  bool isRelaxed = action.flags & IsRelaxed;
  // The arrival of `cp.async.mbarrier.arrive.noinc` is made by the copies, and
  // so releases nothing else that the thread has done.
  bool isByCopies = action.kind == Primitive::MbarrierArriveAfterCopies &&
                    !isInTensorCore(action.flags);
  if (isRelaxed || isByCopies)
    clocks.publish(thread, mbarrier.unreleased);
  if (!isByCopies)
    fences.arrive(thread, isRelaxed, mbarrier.released);
  if (MachineSetup::ownerOf(locationFor(thread)) == setup.blockOf(thread))
    return;
  mbarrier.remoteArrival = action.site;
  if (action.flags & HasBlockScope)
    hazards.note({FormalFault::Kind::NarrowMbarrierScope, action.site});
}

/// Any operation that counts arrivals or bytes.
void Mbarriers::arrive(Mbarrier &mbarrier, unsigned thread) {
  const Action &action = scheduler.actionOf(thread);
  Participant self = scheduler.participant(thread);
  if (!clocks.of(thread).isAfter(mbarrier.startOf(mbarrier.phase)))
    hazards.report(Hazard::Kind::LoosePhase, self, mbarrier.blamedArrival);

  Moment endOfPhase = mbarrier.startOf(mbarrier.phase + 1);
  int64_t arrivals = 0, expectedBytes = action.operands[2];
  if (action.kind == Primitive::MbarrierCompleteTx) {
    queues.completeTransactionAt(thread, endOfPhase);
    noteDelivery(mbarrier, thread);
    mbarrier.pendingBytes -= action.operands[1];
    mbarrier.hasUnsizedCopy |= (action.flags & IsUnsized) != 0;
  } else if (action.kind == Primitive::MbarrierArriveAfterCopies) {
    queues.completeCopiesAt(thread, endOfPhase, action.flags);
    arrivals = action.flags & IsExtra ? 0 : 1;
  } else {
    arrivals = action.operands[1];
    mbarrier.pendingBytes += expectedBytes;
    mostExpected = std::max(mostExpected, expectedBytes);
  }
  if (arrivals > mbarrier.pendingArrivals) {
    hazards.report(Hazard::Kind::Deadlock, self, mbarrier.blamedArrival,
                   "phase " + std::to_string(mbarrier.phase) +
                       " of the mbarrier gets more than its " +
                       std::to_string(mbarrier.expectedArrivals) + " arrivals");
    return scheduler.abandon(thread);
  }

  if (arrivals > 0) {
    release(mbarrier, thread);
    mbarrier.bytesExpectedByArrivals += expectedBytes;
  } else if (expectedBytes != 0 || (action.flags & IsExtra)) {
    mbarrier.extensions.push_back(
        {self, clocks.now(thread), expectedBytes, /*later=*/{}});
  }
  mbarrier.pendingArrivals -= arrivals;
  if (action.flags & Drops)
    mbarrier.expectedArrivals -= arrivals;
  if (expectedBytes != 0 || mbarrier.pendingBytes == 0 ||
      !mbarrier.blamedArrival.site)
    mbarrier.blamedArrival = self;
  scheduler.wake(thread, mbarrier.phase);
  tryCompletePhase(mbarrier);
}

void Mbarriers::initialize(Mbarrier &mbarrier, unsigned thread) {
  Mbarrier fresh;
  fresh.isInitialized = true;
  fresh.expectedArrivals = fresh.pendingArrivals =
      scheduler.actionOf(thread).operands[1];
  fresh.agent = clocks.addAgent(MachineSetup::ownerOf(locationFor(thread)));
  // A wait that came too early stays. The shadow memory reports its race with
  // this initialisation.
  fresh.waiting = std::move(mbarrier.waiting);
  mbarrier = std::move(fresh);
  wakeWaiters(mbarrier);
  scheduler.wake(thread);
}

void Mbarriers::perform(unsigned thread) {
  Primitive kind = scheduler.actionOf(thread).kind;
  assert(isMbarrierOperation(kind) && "the action names no mbarrier");
  // The hardware has mbarriers only in shared memory.
  if (!MachineSetup::isShared(locationFor(thread)))
    return scheduler.abandon(thread);
  Mbarrier &mbarrier = mbarriers[locationFor(thread)];
  if (kind == Primitive::MbarrierInit) {
    initialize(mbarrier, thread);
  } else if (kind == Primitive::MbarrierTest) {
    if (!tryFinishWait(mbarrier, thread))
      scheduler.proceed(thread, /*result=*/0);
  } else if (kind == Primitive::MbarrierWait) {
    if (!tryFinishWait(mbarrier, thread))
      mbarrier.waiting.push_back(thread);
  } else if (mbarrier.isInitialized) {
    arrive(mbarrier, thread);
  } else {
    if (mbarrier.agent)
      hazards.report(Hazard::Kind::Deadlock, scheduler.participant(thread),
                     {thread},
                     "the mbarrier has been invalidated or overwritten");
    scheduler.abandon(thread);
  }
}

void Mbarriers::overwrite(int64_t start, int64_t bytes) {
  for (auto each = mbarriers.upper_bound(start - objectBytes);
       each != mbarriers.end() &&
       each->first < static_cast<uint64_t>(start + bytes);
       ++each)
    each->second.isInitialized = false;
}

bool Mbarriers::finishUnsizedCopies() {
  bool hasFinished = false;
  auto isReady = [](const Mbarrier &mbarrier) {
    return mbarrier.hasUnsizedCopy && mbarrier.pendingArrivals == 0 &&
           mbarrier.pendingBytes > 0;
  };
  // A phase that nobody waits for may have further copies to come.
  bool isAnyAwaited = llvm::any_of(
      llvm::make_second_range(mbarriers), [&](const Mbarrier &mbarrier) {
        return isReady(mbarrier) && !mbarrier.waiting.empty();
      });
  for (Mbarrier &mbarrier : llvm::make_second_range(mbarriers)) {
    if (!isReady(mbarrier) || (isAnyAwaited && mbarrier.waiting.empty()))
      continue;
    mbarrier.hasUnsizedCopy = false;
    mbarrier.pendingBytes = 0;
    tryCompletePhase(mbarrier);
    hasFinished = true;
  }
  return hasFinished;
}

const MbarrierStatus &Mbarriers::statusFor(unsigned thread) const {
  auto found = mbarriers.find(locationFor(thread));
  assert(found != mbarriers.end() && "the action has not been performed");
  return found->second;
}

void Mbarriers::appendState(std::vector<int64_t> &state) const {
  for (const Mbarrier &mbarrier : llvm::make_second_range(mbarriers))
    state.insert(state.end(),
                 {mbarrier.expectedArrivals, mbarrier.pendingArrivals,
                  mbarrier.pendingBytes, mbarrier.phase % 2});
}

} // namespace kopt
