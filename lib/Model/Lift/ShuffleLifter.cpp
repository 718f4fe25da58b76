#include "Model/Lift/ShuffleLifter.h"

#include "llvm/IR/Instructions.h"

namespace kopt::lift {

using namespace llvm;

Term ShuffleLifter::valueInLane(Term value, Term sourceLane) {
  constexpr unsigned deepest = 8;
  if (!value.dependsOn(OnThread | OnProbe))
    return value;
  Term source = floorDiv(model.threadNumber, warpSize) * warpSize + sourceLane;
  std::optional<std::array<Term, 3>> ids = model.idsOfThread(source);
  if (!ids || value.dependsOn(OnData | OnProbe) || value->depth > deepest)
    return unknowns.perBlock(value->range, source);
  Substitution inSource;
  for (auto [id, sourceId] : zip(model.threadId, *ids))
    inSource.set(id, sourceId);
  return inSource(value);
}

/// Looks through the casts to and from a primitive's 64-bit operands, which
/// keep the low 32 bits.
static const Value *withoutCasts(const Value *value) {
  while (isa<BitCastInst, SExtInst, ZExtInst, TruncInst>(value) &&
         cast<CastInst>(value)->getSrcTy()->getPrimitiveSizeInBits() >= 32 &&
         value->getType()->getPrimitiveSizeInBits() >= 32)
    value = cast<CastInst>(value)->getOperand(0);
  return value;
}

static bool isCommutativeBinary(const Instruction &step) {
  const auto *call = dyn_cast<CallBase>(&step);
  if (!call)
    return step.isCommutative();
  return (step.isCommutative() ||
          is_contained({"__nv_fmaxf", "__nv_fminf"},
                       call->getCalledFunction()->getName())) &&
         call->arg_size() == 2;
}

Term ShuffleLifter::refineButterflyStep(const Instruction &step, Term result) {
  constexpr unsigned valueOperand = 2, sourceLaneOperand = 3;
  if (!result.dependsOn(OnData) || result.dependsOn(OnProbe) ||
      step.getType()->getPrimitiveSizeInBits() != 32 ||
      !isCommutativeBinary(step))
    return result;
  for (unsigned side : {0, 1}) {
    const Value *own = step.getOperand(side);
    const auto *shuffle =
        dyn_cast<Instruction>(withoutCasts(step.getOperand(1 - side)));
    if (!shuffle || primitiveOf(*shuffle) != Primitive::Shuffle ||
        withoutCasts(shuffle->getOperand(valueOperand)) != withoutCasts(own))
      continue;
    Term sourceLane = values.scalarOf(*shuffle->getOperand(sourceLaneOperand));
    Term flippedBit = laneTables.simplifyMask(
        bitXor(sourceLane, floorMod(model.threadNumber, warpSize)));
    if (!flippedBit.constant() || !isPowerOf2_64(flippedBit->value))
      continue;
    int64_t ignored =
        ignoredLaneBits.lookup(values.scalarOf(*own)) | flippedBit->value;
    Term agreed = unknowns.perBlock(
        Interval::ofSigned(32),
        bitAnd(model.threadNumber, model.pool.number(~ignored)));
    ignoredLaneBits[agreed] = ignored;
    return agreed;
  }
  return result;
}

} // namespace kopt::lift
