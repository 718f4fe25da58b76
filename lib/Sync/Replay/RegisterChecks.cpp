#include "Sync/Replay/RegisterChecks.h"

namespace kopt {

void AccumulatorCheck::waitUntilAtMost(int64_t groupsInFlight) {
  completed = std::max<int64_t>(completed, committed - groupsInFlight);
}

uint32_t AccumulatorCheck::start(const Datum &accumulator,
                                 const Participant &at,
                                 HappensBeforeMachine &machine) {
  // One wgmma may pass its accumulators straight on to the next.
  if (!isFenced && accumulator.wgmmaGroup == 0)
    machine.report({Hazard::Kind::UnfencedAccumulator, at, {at.thread}});
  lastWgmma = at.site;
  return committed + 1;
}

void AccumulatorCheck::use(const Datum &value, const Participant &at,
                           HappensBeforeMachine &machine) {
  isFenced &= value.wgmmaGroup == 0;
  if (value.wgmmaGroup > completed)
    machine.report({Hazard::Kind::Accumulator, at, {at.thread, lastWgmma}});
}

void ShuffleCheck::noteUndefined(const Participant &at, bool isSourceAbsent,
                                 bool isSourceInMask) {
  // A shuffle that only passes such a value on is blamed if no other can be.
  if (!isSourceAbsent && origin.site)
    return;
  origin = at;
  readsOutsideMask = !isSourceInMask;
}

void ShuffleCheck::checkStore(const Datum &value, const Participant &at,
                              HappensBeforeMachine &machine) const {
  if (!origin.site || (!hasBranched && value.trust != Datum::Trust::Undefined))
    return;
  Hazard hazard{Hazard::Kind::Mask, origin, at};
  hazard.detail = readsOutsideMask
                      ? "leaves out a lane that the shuffle reads, and that "
                        "value is used"
                      : "names a lane that does not run it, and the value "
                        "read from that lane is used";
  machine.report(std::move(hazard));
}

} // namespace kopt
