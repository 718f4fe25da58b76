#include "Sync/Induction/BlockingExchanges.h"

#include "Semantics/PrimitiveKinds.h"
#include "Sync/Prover/BarrierOrder.h"

namespace kopt {

/// Divergence at a barrier of the whole block is the convergence check's.
static bool waitsForOtherWarps(const Event &event) {
  return event.kind == Primitive::MbarrierWait ||
         event.kind == Primitive::ClusterWait ||
         (event.kind == Primitive::Barrier && !isWholeBarrier(event));
}

/// Whether a lane that has passed `wait` meets all the others at `event`.
static bool rejoinsWarp(const SyncModel &model, const Event &wait,
                        const Event &event) {
  bool hasAllLanes =
      isWholeBarrier(event) ||
      (isWarpCollective(event.kind) &&
       static_cast<int32_t>(event.operands[0].constant().value_or(0)) == -1);
  return hasAllLanes && plainlyImplies(wait.guard, event.guard) &&
         (event.loop < 0 ||
          llvm::is_contained(model.loopsAround(wait), event.loop));
}

/// The warp operations that may come after `wait`, until the warp has met.
static SmallVector<const Event *> findExchangesAfter(const SyncModel &model,
                                                     const Event &wait) {
  SmallVector<int, 4> loops = model.loopsAround(wait);
  unsigned begin = wait.position, end = wait.position;
  int meetingLoop = -1;
  while (end < model.events.size())
    if (const Event &event = model.events[end++];
        rejoinsWarp(model, wait, event)) {
      meetingLoop = event.loop;
      break;
    }
  // The loops inside the one in which the warp meets go round before it does.
  for (int loop : llvm::reverse(loops)) {
    if (loop == meetingLoop)
      break;
    begin = model.loops[loop].begin;
  }
  SmallVector<const Event *> exchanges;
  for (const Event &event : ArrayRef(model.events).slice(begin, end - begin))
    if (isWarpCollective(event.kind) &&
        (!model.activeMask || event.operands[0]->symbol != model.activeMask))
      exchanges.push_back(&event);
  return exchanges;
}

llvm::BitVector findBlockingExchanges(Prover &prover) {
  const SyncModel &model = prover.model;
  const SymbolicThread &lane = prover.addThread(prover.self, Prover::NewThread),
                       &laneLater = prover.addThread(lane, Prover::NewCounters);
  llvm::DenseMap<Term, bool> answers;
  auto canHoldInWarp = [&](Term condition) {
    auto [answer, isNew] = answers.try_emplace(condition);
    if (isNew)
      answer->second =
          !condition.isFalse() &&
          prover.canHold(condition & prover.isSameWarp(prover.self, lane)) !=
              Solver::Answer::No;
    return answer->second;
  };
  llvm::BitVector blocking(model.events.size());
  for (const Event &wait : model.events) {
    if (!waitsForOtherWarps(wait))
      continue;
    // The last operand is a predicate, or the lane's own token.
    ArrayRef<Term> operands =
        ArrayRef(wait.operands)
            .drop_back(wait.kind != Primitive::ClusterWait &&
                       !wait.has(ByParity));
    Term differs = wait.guard & ~(lane(wait.guard) &
                                  prover.isSame(prover.self, lane, operands));
    if (differs.isFalse())
      continue;
    for (const Event *exchange : findExchangesAfter(model, wait)) {
      if (!canHoldInWarp(differs))
        break;
      if (canHoldInWarp(wait.guard & laneLater(exchange->guard)))
        blocking.set(exchange->position);
    }
  }
  return blocking;
}

} // namespace kopt
