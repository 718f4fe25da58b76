#include "Sync/Ascend/Repair/Sites.h"

#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/Instruction.h"

namespace kopt::pipes {

bool isInScopeOf(const Event &site, const Event &event) {
  const llvm::DILocation *own = site.instruction->getDebugLoc().get(),
                         *call = own ? own->getInlinedAt() : nullptr;
  for (const llvm::DILocation *frame = event.instruction->getDebugLoc().get();
       frame && call; frame = frame->getInlinedAt())
    if (frame == call)
      return true;
  return !call;
}

bool isWorkOf(const Event &event, Pipe pipe) {
  return event.kind == Primitive::PipeAccess &&
         (pipe == Pipe::S || Pipe(event.operands[0]->value) == pipe);
}

/// Whether `outer` is in a caller of the function of `inner`, with nothing that
/// the verifier sees between the two.
static bool isJustOutside(const Event &outer, const Event &inner) {
  auto [first, last] = std::minmax({&outer, &inner});
  return outer.guard == inner.guard && outer.loop == inner.loop &&
         !isInScopeOf(inner, outer) &&
         std::all_of(first, last, [](const Event &event) {
           return event.kind == Primitive::Site || event.guard.isFalse();
         });
}

Sites::Sites(const SyncModel &model) : model(model) {
  for (const Event &event : model.events)
    if (event.kind == Primitive::Site && !event.guard.isFalse()) {
      all.push_back(&event);
      numbers.insert(numberOf(event));
    }
}

SmallVector<const Event *> Sites::near(const Event &event, bool isAfter) const {
  constexpr size_t most = 4;
  SmallVector<const Event *> found;
  size_t count = all.size();
  for (size_t step = 0; step < count && found.size() < most; ++step) {
    const Event &site = *all[isAfter ? step : count - 1 - step];
    if ((isAfter ? site.position < event.position
                 : site.position > event.position) ||
        !plainlyImplies(event.guard, site.guard) || !isInScopeOf(site, event) ||
        depthOf(site) > depthOf(event))
      continue;
    if (!found.empty() && isJustOutside(site, *found.back()))
      found.back() = &site;
    else if (found.empty() || (site.guard != found.back()->guard &&
                               plainlyImplies(found.back()->guard, site.guard)))
      found.push_back(&site);
  }
  return found;
}

SmallVector<const Event *> Sites::past(const Event &from, Pipe pipe,
                                       bool isAfter, bool wraps) const {
  SmallVector<const Event *> found;
  const std::vector<Event> &events = model.events;
  bool hasWork = false;
  for (size_t step = 0; step < events.size(); ++step) {
    const Event &event = events[isAfter ? step : events.size() - 1 - step];
    if ((isAfter ? event.position > from.position
                 : event.position < from.position) == wraps ||
        (wraps && !llvm::is_contained(model.loopsAround(event), from.loop)))
      continue;
    if (isWorkOf(event, pipe))
      hasWork = true;
    else if (event.kind == Primitive::Site && event.guard == from.guard &&
             event.loop == from.loop && isInScopeOf(event, from) &&
             std::exchange(hasWork, false))
      found.push_back(&event);
  }
  return found;
}

} // namespace kopt::pipes
