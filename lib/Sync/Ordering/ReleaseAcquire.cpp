#include "Sync/Ordering/ReleaseAcquire.h"

#include "Semantics/PrimitiveKinds.h"

namespace kopt {

/// The scopes of more than one thread that `outer` includes, narrowest first.
static auto scopesWithin(Scope outer) {
  static constexpr std::array scopes{Scope::Block, Scope::Cluster,
                                     Scope::Device};
  return llvm::make_filter_range(
      scopes, [outer](Scope inner) { return includes(outer, inner); });
}

VectorClock &ReleaseAcquire::ClocksByScope::operator[](Scope scope) {
  assert(scope != Scope::Thread && "a thread needs no clock to order itself");
  return scope == Scope::Block     ? block
         : scope == Scope::Cluster ? cluster
                                   : device;
}

void ReleaseAcquire::fence(unsigned thread, unsigned flags, Scope scope) {
  Thread &self = threads[thread];
  if (flags & Acquires)
    for (Scope each : scopesWithin(scope))
      if (!self.observed[each].isEmpty())
        clocks.learn(thread, std::exchange(self.observed[each], {}));
  if (!(flags & (Releases | OnlyInits)))
    return;
  VectorClock known = clocks.publish(thread);
  if (flags & OnlyInits)
    self.releasedInits = known;
  else
    for (Scope each : scopesWithin(scope))
      self.released[each] = known;
  budget.spend(clocks.stepsPerCopy());
}

void ReleaseAcquire::read(unsigned thread, const Action &action,
                          uint64_t location) {
  auto here = stored.find(location);
  if (here == stored.end())
    return;
  for (Scope each : scopesWithin(effectiveScope(action))) {
    auto found = here->second.find({each, setup.scopeInstance(thread, each)});
    if (found == here->second.end())
      continue;
    VectorClock &observed = threads[thread].observed[each];
    if (setup.assumesFences || (action.flags & Acquires))
      clocks.learn(thread, found->second);
    else
      observed = join(observed, found->second);
  }
}

void ReleaseAcquire::write(unsigned thread, const Action &action,
                           uint64_t location) {
  // A read-modify-write continues a release sequence, and a store ends it.
  if (!(action.flags & Reads))
    stored.erase(location);
  bool isRelease = setup.assumesFences || (action.flags & Releases);
  VectorClock known = isRelease ? clocks.publish(thread) : VectorClock();
  for (Scope each : scopesWithin(effectiveScope(action))) {
    const VectorClock &given =
        isRelease ? known : threads[thread].released[each];
    if (given.isEmpty())
      continue;
    VectorClock &there =
        stored[location][{each, setup.scopeInstance(thread, each)}];
    there = join(there, given);
    // The join copies one block's entries, and a pointer for each other block.
    constexpr unsigned lookUpSteps = 4, blocksPerStep = 4;
    budget.spend(lookUpSteps + clocks.stepsPerCopy() +
                 setup.blocks / blocksPerStep);
  }
}

void ReleaseAcquire::arrive(unsigned thread, bool isRelaxed,
                            VectorClockBuilder &into) {
  if (isRelaxed)
    into.add(threads[thread].released.cluster);
  else
    clocks.publish(thread, into);
}

void ReleaseAcquire::finishWait(unsigned thread, bool isRelaxed,
                                const VectorClock &clock) {
  VectorClock &observed = threads[thread].observed.block;
  if (isRelaxed)
    observed = join(observed, clock);
  else
    clocks.learn(thread, clock);
}

} // namespace kopt
