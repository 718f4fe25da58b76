// The conditions under which two accesses conflict, whatever orders them.
#include "Sync/Prover/Conflicts.h"

namespace kopt {

AccessesByObject groupByObject(const SyncModel &model) {
  AccessesByObject byObject;
  for (const Event &event : model.events)
    if (event.kind == Primitive::Access && !event.guard.isFalse()) {
      assert(event.object && "the lifter gives every access an object");
      byObject[event.object].push_back(&event);
    }
  return byObject;
}

Term areDifferentAgents(const Prover &prover, const Event &a, const Event &b,
                        const SymbolicThread &other, bool isOneBlock) {
  const SyncModel &model = prover.model;
  if (!isOneBlock)
    return ~prover.isSameBlock(prover.self, other);
  // A warp makes a `wmma` or `ldmatrix` access as one agent.
  if (a.flags & b.flags & IsCollective)
    return ~prover.isSameWarp(prover.self, other);
  // A non-coherent read may miss even its own thread's write.
  if ((a.flags | b.flags) & IsNonCoherent)
    return prover.pool.number(1);
  // Each execution of an asynchronous access is an agent of its own, so it can
  // race with the thread that started it.
  Terms identity = model.threadVariables;
  if ((a.flags | b.flags) & InAnyQueue) {
    if (a.position != b.position)
      return prover.pool.number(1);
    for (int loop : model.loopsAround(a))
      identity.push_back(model.loops[loop].counter);
  }
  return ~prover.isSame(prover.self, other, identity);
}

Term isInBounds(const Event &event) {
  const MemoryObject &object = *event.object;
  Term always = event.offset.number(1);
  if (!object.base || event.isRemote ||
      (object.space != Space::Shared && !object.bytes))
    return always;
  return ~less(event.offset, 0) &
         (object.bytes ? lessEqual(event.offset + event.bytes(), *object.bytes)
                       : always);
}

} // namespace kopt
