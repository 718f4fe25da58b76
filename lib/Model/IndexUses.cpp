#include "Model/IndexUses.h"

#include "kernel-opt/Semantics/Primitive.h"
#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/PatternMatch.h"

namespace kopt {

using namespace llvm;
using namespace PatternMatch;
using I = Instruction;
using Role = IndexUses::Role;

Signedness signednessOf(const Instruction &instruction) {
  if (const auto *test = dyn_cast<ICmpInst>(&instruction))
    return test->isSigned() ? Signedness::Signed : Signedness::Unsigned;
  if (const auto *extreme = dyn_cast<MinMaxIntrinsic>(&instruction))
    return extreme->isSigned() ? Signedness::Signed : Signedness::Unsigned;
  if (match(&instruction, m_Intrinsic<Intrinsic::abs>()))
    return Signedness::Signed;
  switch (instruction.getOpcode()) {
  case I::SExt:
  case I::SDiv:
  case I::SRem:
  case I::AShr:
  case I::GetElementPtr:
    return Signedness::Signed;
  case I::ZExt:
  case I::UDiv:
  case I::URem:
  case I::LShr:
  case I::Xor:
    return Signedness::Unsigned;
  default:
    return Signedness::Modular;
  }
}

static bool isShiftByAtLeast(const Value &value, uint64_t bits) {
  const APInt *amount = nullptr;
  return match(&value, m_Shr(m_Value(), m_APInt(amount))) && amount->uge(bits);
}

bool reducesOperands(const Instruction &instruction) {
  if (const auto *test = dyn_cast<ICmpInst>(&instruction))
    return test->isUnsigned() && any_of(seq(2U), [&](unsigned side) {
             return match(
                 test->getOperand(side),
                 m_c_Add(m_Specific(test->getOperand(1 - side)), m_Value()));
           });
  if (instruction.getType()->isIntegerTy(1))
    return isa<TruncInst>(instruction);
  return is_contained<unsigned>({I::URem, I::Xor}, instruction.getOpcode()) ||
         (instruction.getOpcode() == I::And &&
          !match(&instruction, m_c_And(m_Value(), m_Negative()))) ||
         (isa<TruncInst>(instruction) && !narrowsIndex(instruction) &&
          instruction.getType()->getScalarSizeInBits() < 32) ||
         (instruction.getType()->isIntegerTy(32) &&
          isShiftByAtLeast(instruction, 16)) ||
         match(&instruction, m_Intrinsic<Intrinsic::abs>());
}

bool mayReduceIndex(const Instruction &instruction) {
  if (isa<TruncInst>(instruction))
    return instruction.getType()->isIntegerTy(8) &&
           none_of(instruction.users(), IsaPred<PHINode>);
  return reducesOperands(instruction) &&
         (instruction.isShift() || instruction.getOpcode() == I::Xor ||
          (instruction.getOpcode() == I::URem &&
           !match(instruction.getOperand(1), m_Power2())));
}

bool narrowsIndex(const Instruction &instruction) {
  Type *type = instruction.getType();
  if (!isa<TruncInst>(instruction) ||
      !(type->isIntegerTy(16) || type->isIntegerTy(32)))
    return false;
  const Value *whole = instruction.getOperand(0);
  unsigned bits = type->getIntegerBitWidth();
  return whole->getType()->getIntegerBitWidth() <= 64 &&
         !isa<LoadInst, BitCastInst, PtrToIntInst>(whole) &&
         !(isa<Instruction>(whole) && primitiveOf(*cast<Instruction>(whole))) &&
         !match(whole, m_CombineOr(m_And(m_Value(), m_Value()),
                                   m_Xor(m_Value(), m_Value()))) &&
         !match(whole,
                m_c_Or(m_Value(), m_Shl(m_Value(), m_SpecificInt(bits)))) &&
         // A narrow counter goes round.
         (bits == 32 || none_of(instruction.users(), IsaPred<PHINode>)) &&
         !isShiftByAtLeast(*whole, bits) &&
         none_of(whole->users(), [&](const User *user) {
           return isShiftByAtLeast(*user, bits);
         });
}

/// What the instruction does with this operand by itself.
static Role roleOfOperand(const Instruction &instruction, const Use &operand) {
  constexpr unsigned accessAddress = 1, accessBytes = 2, copiedBytes = 2;
  unsigned index = operand.getOperandNo();
  if (isa<BranchInst>(instruction))
    return Role::Guard;
  if (primitiveOf(instruction) == Primitive::Access)
    return index == accessAddress || index == accessBytes ? Role::Address
                                                          : Role::None;
  bool isAddress =
      isa<MemIntrinsic>(instruction)
          ? operand->getType()->isPointerTy() || index == copiedBytes
          : isa<LoadInst, StoreInst, AtomicRMWInst, AtomicCmpXchgInst>(
                instruction) &&
                index == isa<StoreInst>(instruction);
  return isAddress ? Role::Address : Role::None;
}

void IndexUses::findRoles(const Function &kernel) {
  SmallVector<const Instruction *> work;
  auto raise = [&](const Value *value, Role role) {
    const auto *step = dyn_cast<Instruction>(value);
    if (step && !step->getType()->isFPOrFPVectorTy() && roleOf(*step) < role) {
      roles[step] = role;
      work.push_back(step);
    }
  };
  for (const Instruction &instruction : instructions(kernel))
    for (const Use &operand : instruction.operands()) {
      raise(operand, roleOfOperand(instruction, operand));
      // The lifter forwards a stored value to its loads, so it must be exact.
      if (isa<StoreInst>(instruction) && operand->getType()->isIntOrPtrTy() &&
          !match(operand.get(), m_BitCast(m_Value())))
        raise(operand, Role::Reduced);
    }
  while (!work.empty()) {
    const Instruction &step = *work.pop_back_val();
    if (isa<LoadInst, AtomicRMWInst, AtomicCmpXchgInst>(step))
      continue;
    Role role =
        reducesOperands(step) || isHash(step) ||
                (!hashes.contains(&step) &&
                 !isa<CastInst, GetElementPtrInst>(step) &&
                 any_of(step.operand_values(),
                        [&](const Value *operand) {
                          return hashes.contains(operand);
                        })) ||
                (primitiveOf(step) && primitiveOf(step) != Primitive::Shuffle &&
                 primitiveOf(step) != Primitive::MapRank)
            ? Role::Reduced
            : roleOf(step);
    for (const Value *operand : step.operand_values())
      raise(operand, isa<CmpInst>(step) ? std::min(role, Role::Guard) : role);
  }
}

/// Whether it has a large odd constant, or mixes a value with a shift of
/// itself.
static bool startsHash(const Instruction &step) {
  constexpr int64_t largestStride = 1 << 14;
  const Value *mixed = nullptr;
  if (match(&step,
            m_c_Xor(m_Value(mixed), m_Shift(m_Deferred(mixed), m_Value()))))
    return true;
  return (step.getOpcode() == I::Mul || step.getOpcode() == I::Xor ||
          step.getOpcode() == I::Add) &&
         any_of(step.operand_values(), [&](const Value *operand) {
           const auto *constant = dyn_cast<ConstantInt>(operand);
           // `n + (1 << 24) - 1` rounds up.
           return constant && constant->getValue()[0] &&
                  constant->getValue().abs().ugt(largestStride) &&
                  constant->getValue().popcount() > 4 &&
                  !constant->getValue().isMask();
         });
}

bool IndexUses::isHash(const Value &value) const {
  return hashes.contains(&value) &&
         roleOf(cast<Instruction>(value)) != Role::Address;
}

void IndexUses::findHashes(const Function &kernel) {
  SmallVector<const Instruction *> work;
  for (const Instruction &step : instructions(kernel))
    if (step.getType()->isIntegerTy() && startsHash(step))
      work.push_back(&step);
  while (!work.empty()) {
    const Instruction *step = work.pop_back_val();
    if (!hashes.insert(step).second)
      continue;
    for (const User *user : step->users())
      if (const auto *next = cast<Instruction>(user); is_contained<unsigned>(
              {I::Add, I::Sub, I::Mul, I::Shl, I::Xor, I::Or, I::PHI, I::Trunc},
              next->getOpcode()))
        work.push_back(next);
  }
}

void IndexUses::findBlocks(const Function &kernel,
                           const DominatorTree &dominators) {
  // Apart from phis, a value's users come before it in this order.
  for (const BasicBlock *block : post_order(&kernel))
    for (const Instruction &value : reverse(*block)) {
      if (!roles.contains(&value))
        continue;
      const BasicBlock *common = nullptr;
      for (const Use &use : value.uses()) {
        const auto *user = cast<Instruction>(use.getUser());
        bool isSink = isa<StoreInst>(user) || primitiveOf(*user) ||
                      roleOfOperand(*user, use) != Role::None;
        if (!isSink && !roles.contains(user))
          continue;
        const auto *phi = dyn_cast<PHINode>(user);
        const BasicBlock *own = phi      ? phi->getIncomingBlock(use)
                                : isSink ? user->getParent()
                                         : blocks.lookup_or(user, block);
        common =
            common ? dominators.findNearestCommonDominator(common, own) : own;
      }
      blocks[&value] = common ? common : block;
    }
}

IndexUses::IndexUses(const Function &kernel, const DominatorTree &dominators) {
  findHashes(kernel);
  findRoles(kernel);
  findBlocks(kernel, dominators);
}

} // namespace kopt
