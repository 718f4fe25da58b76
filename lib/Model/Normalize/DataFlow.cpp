// Two questions about where a kernel's values come from, which decide how much
// effort the normaliser and the lifter spend on them.
#include "kernel-opt/Model/Normalize.h"

#include "Semantics/PrimitiveKinds.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Operator.h"

namespace kopt {

using namespace llvm;

const Value *objectBehind(const Value *address) {
  // Inline PTX takes its address as an integer, so look through those too.
  while (true) {
    address = getUnderlyingObject(address, /*MaxLookup=*/0);
    const auto *step = dyn_cast<Operator>(address);
    if (!step ||
        !(isa<PtrToIntOperator>(step) ||
          is_contained<unsigned>({Instruction::IntToPtr, Instruction::Add,
                                  Instruction::Trunc, Instruction::SExt,
                                  Instruction::ZExt},
                                 step->getOpcode())))
      return address;
    address = step->getOperand(0);
  }
}

static const Value *underlyingObjectOf(const Value *pointer) {
  return getUnderlyingObject(pointer, /*MaxLookup=*/0);
}

/// Whether a primitive only moves this operand from one place to another.
static bool isPayload(Primitive primitive, const Use &operand) {
  constexpr unsigned storedValue = 3, shuffledValue = 2;
  unsigned index = operand.getOperandNo();
  return primitive == Primitive::Accumulate ||
         (primitive == Primitive::Access && index == storedValue) ||
         (primitive == Primitive::Shuffle && index == shuffledValue);
}

DenseSet<const Value *> findSteeringValues(const Function &kernel) {
  SmallVector<const Value *> work;
  DenseMap<const Value *, SmallVector<const Value *>> storedInto;
  for (const Instruction &instruction : instructions(kernel)) {
    std::optional<Primitive> primitive = primitiveOf(instruction);
    if (const auto *store = dyn_cast<StoreInst>(&instruction))
      storedInto[underlyingObjectOf(store->getPointerOperand())].push_back(
          store->getValueOperand());
    if (const auto *copy = dyn_cast<MemTransferInst>(&instruction))
      storedInto[underlyingObjectOf(copy->getDest())].push_back(
          underlyingObjectOf(copy->getSource()));
    for (const Use &operand : instruction.operands()) {
      bool isAddress = instruction.mayReadOrWriteMemory() &&
                       operand->getType()->isPointerTy() &&
                       !isa<AllocaInst>(underlyingObjectOf(operand));
      if (isAddress || isa<BranchInst>(instruction) ||
          (hasEffects(primitive) && !isPayload(*primitive, operand)))
        work.push_back(operand);
    }
  }
  // Follow those values back, through local variables too.
  DenseSet<const Value *> found;
  while (!work.empty()) {
    const auto *value = dyn_cast<Instruction>(work.pop_back_val());
    if (!value || value->getType()->isFPOrFPVectorTy() ||
        !found.insert(value).second)
      continue;
    if (isa<AllocaInst>(value))
      append_range(work, storedInto.lookup(value));
    append_range(work, value->operand_values());
  }
  return found;
}

} // namespace kopt
