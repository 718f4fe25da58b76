#include "Sync/Ordering/WarpCollectives.h"

#include "Semantics/PrimitiveKinds.h"

namespace kopt {

static uint32_t maskOf(const Action &action) { return action.operands[0]; }

void WarpCollectives::arrive(unsigned thread) {
  if (maskOf(scheduler.actionOf(thread)) >> setup.laneOf(thread) & 1)
    return tryComplete(thread);
  hazards.report(Hazard::Kind::Mask, scheduler.participant(thread), {thread},
                 "leaves out the calling lane");
  scheduler.abandon(thread);
}

void WarpCollectives::onExit(unsigned thread) {
  auto [first, end] = setup.warpOf(thread);
  for (unsigned other = first; other < end; ++other)
    if (scheduler.isBlocked(other) &&
        isWarpCollective(scheduler.actionOf(other).kind))
      tryComplete(other);
}

/// `members` are about to complete one operation together.
void WarpCollectives::checkAlignment(ArrayRef<unsigned> members) {
  const unsigned *aligned = llvm::find_if(members, [&](unsigned member) {
    const Action &action = scheduler.actionOf(member);
    return action.kind == Primitive::Ballot &&
           (action.flags & (NeedsWholeWarp | IsWarpUniform));
  });
  if (aligned == members.end())
    return;
  Participant self = scheduler.participant(*aligned);
  constexpr StringRef detail = "names a lane that never gets here";
  auto [first, end] = setup.warpOf(self.thread);
  for (unsigned lane = first; lane < end; ++lane) {
    bool hasExited = scheduler.hasExited(lane);
    if (hasExited ? self.flags & NeedsWholeWarp
                  : scheduler.actionOf(lane).site != self.site)
      return hazards.report(Hazard::Kind::Mask, self,
                            hasExited ? Participant{lane}
                                      : scheduler.participant(lane),
                            detail.str());
  }
  if ((self.flags & NeedsWholeWarp) && end - first < warpSize)
    hazards.report(Hazard::Kind::Mask, self, {self.thread}, detail.str());
}

void WarpCollectives::tryComplete(unsigned thread) {
  const Action &action = scheduler.actionOf(thread);
  assert(isWarpCollective(action.kind) && "the action has no mask");
  auto [first, end] = setup.warpOf(thread);
  uint32_t mask = maskOf(action), present = 0, ballot = 0;
  SmallVector<unsigned, warpSize> members;
  // The highest lane usually arrives last, so starting there fails soonest.
  for (unsigned other = end; other-- > first;) {
    unsigned lane = other - first;
    if (!(mask >> lane & 1) || scheduler.hasExited(other))
      continue;
    const Action &theirs = scheduler.actionOf(other);
    if (!scheduler.isBlocked(other) || theirs.kind != action.kind ||
        maskOf(theirs) != mask)
      return;
    members.push_back(other);
    present |= 1U << lane;
    ballot |= (theirs.operands[1] != 0) << lane;
  }

  checkAlignment(members);
  if (action.kind == Primitive::WarpBarrier) {
    VectorClockBuilder published;
    for (unsigned member : members)
      clocks.publish(member, published);
    VectorClock clock = published.take();
    for (unsigned member : members)
      clocks.adopt(member, clock);
  }
  for (unsigned member : members) {
    int64_t result = static_cast<int32_t>(ballot);
    if (action.kind == Primitive::Shuffle) {
      unsigned lane = scheduler.actionOf(member).operands[2] & (warpSize - 1);
      sourceTags[member].reset();
      if (present >> lane & 1) {
        const Action &source = scheduler.actionOf(first + lane);
        result = source.operands[1];
        sourceTags[member] = source.tag;
      }
    }
    scheduler.wake(member, result);
  }
}

} // namespace kopt
