#include "Model/Lift/FlagAccesses.h"

#include "Model/Normalize/Steps.h"
#include "llvm/IR/Instruction.h"

namespace kopt::lift {

static bool isOnlyBesideFlag(const Event &event) {
  return event.instruction->hasMetadata(besideFlagMetadata);
}

void narrowFlagAccesses(SyncModel &model, KnownLaunch &launch) {
  // The two accesses are by any two threads, in any iterations.
  Substitution inOther;
  llvm::DenseSet<Term> renamed;
  llvm::DenseMap<const MemoryObject *, SmallVector<const Event *>> flags;
  SmallVector<Event *> candidates;
  for (Event &event : model.events) {
    if (event.kind != Primitive::Access || !event.has(IsAtomic))
      continue;
    if (isOnlyBesideFlag(event))
      candidates.push_back(&event);
    else if (!event.instruction->use_empty())
      flags[event.object].push_back(&event);
  }
  for (const Event *event : candidates)
    for (Term variable : variablesOf({event->offset, event->guard}))
      if (renamed.insert(variable).second)
        inOther.set(variable, model.pool.variable(*variable->symbol));

  for (Event *event : candidates) {
    Terms ways;
    for (const Event *flag : flags[event->object]) {
      Term distance = inOther(event->offset) - flag->offset;
      ways.push_back(flag->guard & less(distance, flag->bytes()) &
                     less(distance * -1, event->bytes()));
    }
    // In `v[63 - t]` only one thread reads the flag, and the others read data.
    bool readsData =
        !event->has(Writes) && event->offset.dependsOn(OnThread) &&
        llvm::none_of(flags[event->object], [&](const Event *flag) {
          return flag->offset == event->offset;
        });
    if (readsData ||
        !launch.canHold(inOther(event->guard) & anyOf(model.pool, ways)))
      event->flags &= ~IsAtomic;
  }
}

} // namespace kopt::lift
