// Relations between symbolic threads: equal values, lanes and lane masks.
#include "Sync/Prover/SymbolicThread.h"

namespace kopt {

Term haveSameValues(TermPool &pool, const SymbolicThread &a,
                    const SymbolicThread &b, ArrayRef<Term> terms) {
  Terms equalities;
  for (Term term : terms)
    equalities.push_back(equal(a(term), b(term)));
  return allOf(pool, equalities);
}

std::optional<SymbolicThread> soleThreadRunning(const SyncModel &model,
                                                const Event &event,
                                                const SymbolicThread &thread) {
  std::optional<Substitution> ids = model.soleThreadOf(event.guard);
  if (!ids)
    return std::nullopt;
  SymbolicThread sole = thread.copy();
  for (auto [id, extent] : llvm::zip(model.threadId, model.blockSize)) {
    Term fixed = (*ids)(id);
    if (!(less(fixed, extent) & ~less(fixed, 0)).isTrue())
      return std::nullopt;
    sole.set(id, fixed);
  }
  return sole;
}

Term laneOf(const SyncModel &model, const SymbolicThread &thread) {
  return thread(floorMod(model.threadNumber, warpSize));
}

/// The ballot whose result `mask` is, if it is one.
static const Event *ballotBehind(const SyncModel &model, Term mask) {
  // A cast between signed and unsigned may have added a multiple of 2^32.
  Term source = mask;
  forEachPart(mask, OnData, [&](Term part) {
    if (model.ballots.contains(part->symbol) &&
        floorMod(mask - part, int64_t(1) << warpSize).isFalse())
      source = part;
  });
  auto found = model.ballots.find(source->symbol);
  return found != model.ballots.end() &&
                 source == model.events[found->second].result
             ? &model.events[found->second]
             : nullptr;
}

Term maskNamesLane(const SyncModel &model, Term mask,
                   const SymbolicThread &caller, const SymbolicThread &member) {
  if (mask.is(Term::Kind::Select))
    return select(caller(mask->operands[0]),
                  maskNamesLane(model, mask->operands[1], caller, member),
                  maskNamesLane(model, mask->operands[2], caller, member));
  // A lane's bit in a ballot is that lane's predicate.
  if (const Event *ballot = ballotBehind(model, mask)) {
    SymbolicThread voter = caller.copy();
    for (Term id : model.threadVariables)
      voter.set(id, member(id));
    return voter(ballot->guard) & voter(ballot->operands[1]) &
           maskNamesLane(model, ballot->operands[0], caller, member);
  }
  if (!mask.constant())
    return ~equal(
        floorMod(floorDiv(caller(mask), pow2(laneOf(model, member))), 2), 0);
  // Each run of set bits is a range of lanes, which the solver takes easily.
  Terms ranges;
  uint32_t left = mask->value;
  while (left != 0) {
    unsigned first = llvm::countr_zero(left),
             end = first + llvm::countr_one(left >> first);
    ranges.push_back(within(laneOf(model, member), first, end - 1));
    left &= ~llvm::maskTrailingOnes<uint32_t>(end);
  }
  return anyOf(*mask->pool, ranges);
}

} // namespace kopt
