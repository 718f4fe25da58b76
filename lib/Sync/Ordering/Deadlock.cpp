#include "Sync/Ordering/Deadlock.h"

#include "Semantics/PrimitiveKinds.h"
#include "kernel-opt/Support/Text.h"

namespace kopt {

/// A lane in the mask of the thread's warp collective that is blocked at
/// something else. One that waits for an mbarrier might still have come, so
/// that is the mbarrier's fault.
static std::optional<Hazard> findWrongMask(const MachineSetup &setup,
                                           const Scheduler &scheduler,
                                           unsigned thread) {
  const Action &action = scheduler.actionOf(thread);
  if (!isWarpCollective(action.kind))
    return std::nullopt;
  int64_t mask = action.operands[0];
  auto [first, end] = setup.warpOf(thread);
  for (unsigned other = first; other < end; ++other) {
    const Action &theirs = scheduler.actionOf(other);
    if (!scheduler.isBlocked(other) || !(mask >> (other - first) & 1) ||
        theirs.kind == Primitive::MbarrierWait ||
        (theirs.kind == action.kind && theirs.operands[0] == mask))
      continue;
    Hazard hazard{Hazard::Kind::Mask, scheduler.participant(thread),
                  scheduler.participant(other)};
    hazard.detail = theirs.site == action.site
                        ? "names a lane that passes another mask"
                        : "names a lane that never gets here";
    return hazard;
  }
  return std::nullopt;
}

static bool isBarrierWithCount(const Action &action) {
  return action.kind == Primitive::Barrier && action.operands[1] > 0;
}

/// How likely the thread's wait is to be the cause, rather than an effect.
static int suspicionOf(const Scheduler &scheduler, const Mbarriers &mbarriers,
                       unsigned thread) {
  constexpr int wrongBytes = 3, someArrivals = 2, hasCount = 1, other = 0;
  const Action &action = scheduler.actionOf(thread);
  if (action.kind != Primitive::MbarrierWait)
    return isBarrierWithCount(action) ? hasCount : other;
  const MbarrierStatus &status = mbarriers.statusFor(thread);
  if (status.pendingBytes != 0)
    return wrongBytes;
  return status.pendingArrivals != status.expectedArrivals ? someArrivals
                                                           : hasCount;
}

static std::string describeStuckPhase(const MbarrierStatus &status) {
  if (!status.isInitialized)
    return "the mbarrier is not initialised";
  if (status.pendingArrivals == 0 && status.pendingBytes == 0)
    return "no arrival expects the bytes of a tensor copy";
  std::string phase =
      "phase " + std::to_string(status.phase) + " of the mbarrier ";
  if (status.pendingArrivals > 0)
    return phase + "gets " +
           std::to_string(status.expectedArrivals - status.pendingArrivals) +
           " of its " + counted(status.expectedArrivals, "arrival");
  return phase + "expects " + counted(std::abs(status.pendingBytes), "byte") +
         (status.pendingBytes > 0 ? " more" : " fewer") +
         " than its copies bring";
}

Hazard explainDeadlock(const MachineSetup &setup, const Scheduler &scheduler,
                       const Barriers &barriers, const Mbarriers &mbarriers) {
  SmallVector<unsigned> blocked;
  for (unsigned thread = 0; thread < setup.threadCount(); ++thread)
    if (scheduler.isBlocked(thread))
      blocked.push_back(thread);
  assert(!blocked.empty() && "a deadlock has a blocked thread");
  for (unsigned thread : blocked)
    if (std::optional<Hazard> hazard = findWrongMask(setup, scheduler, thread))
      return *hazard;

  unsigned cause = *llvm::max_element(blocked, [&](unsigned a, unsigned b) {
    return suspicionOf(scheduler, mbarriers, a) <
           suspicionOf(scheduler, mbarriers, b);
  });
  const Action &action = scheduler.actionOf(cause);
  Hazard hazard{Hazard::Kind::Deadlock, scheduler.participant(cause), {cause}};
  for (unsigned other : blocked)
    if (scheduler.actionOf(other).site != action.site)
      hazard.second = scheduler.participant(other);

  if (action.kind == Primitive::MbarrierWait) {
    const MbarrierStatus &status = mbarriers.statusFor(cause);
    hazard.detail = describeStuckPhase(status);
    if (status.blamedArrival.site && !hazard.second.site)
      hazard.second = status.blamedArrival;
  } else if (isBarrierWithCount(action)) {
    int64_t id = action.operands[0], count = action.operands[1];
    hazard.detail =
        "barrier " + std::to_string(id) + " gets " +
        std::to_string(barriers.arrivedAt(setup.blockOf(cause), id)) +
        " of its " + counted(count, "thread");
  } else {
    hazard.kind = Hazard::Kind::Divergence;
  }
  return hazard;
}

} // namespace kopt
