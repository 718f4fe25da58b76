#include "Sync/Induction/UncheckedAccesses.h"

#include "Semantics/TensorMemory.h"
#include "Sync/Ordering/Mbarriers.h"
#include "Sync/Prover/BarrierOrder.h"

namespace kopt {

/// Whether every thread is past `write` for good when `init` runs.
static bool isCleared(const SyncModel &model, const Event &write,
                      const Event &init) {
  return write.position < init.position &&
         llvm::any_of(
             ArrayRef(model.events)
                 .slice(write.position, init.position - write.position),
             [&](const Event &event) {
               return isWholeBarrier(event) && !event.has(AtAnySite) &&
                      event.loop < 0 && event.guard.isTrue() &&
                      !write.has(InAnyQueue) && !write.isRemote;
             });
}

std::optional<PotentialFault> findUncheckedAccess(Prover &prover,
                                                  const Settled &settled) {
  const SyncModel &model = prover.model;
  const SymbolicThread &other = prover.addThread(
      prover.addThread(prover.self, Prover::NewThread), Prover::NewCounters);
  auto fail = [&](const Event &access, Term condition, const char *reason) {
    return PotentialFault{PotentialFault::Kind::Execution,
                          &access,
                          nullptr,
                          condition,
                          {},
                          &other,
                          reason};
  };
  for (const Event &access : model.events) {
    if (access.kind != Primitive::Access ||
        access.object->space == Space::Global ||
        settled.accesses[access.position])
      continue;
    if (usesTensorMemory(access.flags))
      return fail(access, access.guard,
                  "which columns of tensor memory this uses is not known");
    if (!access.has(Writes) || access.has(IsUnsized))
      continue;
    for (const Event &init : model.events) {
      if (init.kind != Primitive::MbarrierInit ||
          isCleared(model, access, init) ||
          (access.object->base &&
           !mentions(init.operands[0], access.object->base)))
        continue;
      Term start = access.isRemote
                       ? substitute(access.address(), model.remoteUnit,
                                    prover.pool.number(0))
                       : access.address();
      Term distance = other(init.operands[0]) - start;
      Term overlaps =
          access.guard & other(init.guard) & less(distance, access.bytes()) &
          less(prover.pool.number(-Mbarriers::objectBytes), distance);
      if (prover.canHold(overlaps, {distance}) != Solver::Answer::No)
        return fail(access, overlaps, "this may overwrite an mbarrier");
    }
  }
  return std::nullopt;
}

} // namespace kopt
