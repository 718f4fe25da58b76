// Undoes the code generator's expansions of integer arithmetic.
//
// The prover knows that `i / 7` and `i % 7` are the digits of `i`. In PTX the
// division has become a multiplication and some shifts (Granlund and
// Montgomery, "Division by Invariant Integers using Multiplication", 1994),
// which it would take for a hash:
//
//   mul.wide.u32 %rd1, %r1, -858993459;
//   shr.u64      %rd2, %rd1, 34;          // becomes %r1 / 5
//
// Each rewrite checks that the two forms agree for every operand, so none needs
// an assumption.
#include "Import/PTX/Recover.h"

#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/IntrinsicsNVPTX.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/Support/KnownBits.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Local.h"

namespace kopt {

using namespace llvm;
using namespace llvm::PatternMatch;

/// Wide enough for the product of a 65-bit and a 64-bit number.
static constexpr unsigned exactBits = 192;

static unsigned bitsOf(const Value *value) {
  return value->getType()->getIntegerBitWidth();
}

namespace {

/// The value `floor(dividend * factor / 2^shift)`, in exact arithmetic.
struct Scaled {
  Value *dividend = nullptr;
  APInt factor;
  unsigned shift = 0;

  /// The `d` for which that is `dividend / d` for each dividend from 0 to
  /// `most`, or null.
  Value *divisor(const APInt &most, bool mayBeExact) const {
    if (!factor.isStrictlyPositive() || shift > 2 * bitsOf(dividend))
      return nullptr;
    APInt power = APInt::getOneBitSet(exactBits, shift);
    APInt d = APIntOps::RoundingUDiv(power, factor, APInt::Rounding::UP),
          excess = d * factor - power;
    if (d.ule(1) || d.getActiveBits() >= bitsOf(dividend) ||
        (excess.isZero() && !mayBeExact) ||
        (excess * most.zext(exactBits)).uge(power))
      return nullptr;
    return ConstantInt::get(dividend->getType(), d.trunc(bitsOf(dividend)));
  }
};

} // namespace

static APInt largestOf(const Value *value, const DataLayout &layout) {
  return computeKnownBits(value, layout).getMaxValue();
}

/// The high half of a product with a constant, however it is spelled.
static std::optional<Scaled> matchHighHalf(Value *value, bool isSigned) {
  unsigned bits = bitsOf(value);
  Value *x = nullptr, *wide = nullptr;
  const APInt *factor = nullptr;
  if (auto *call = dyn_cast<IntrinsicInst>(value)) {
    StringRef name = call->getCalledFunction()->getName();
    if (!name.consume_front("llvm.nvvm.mulhi.") ||
        name.starts_with("u") == isSigned ||
        !match(call->getArgOperand(1), m_APInt(factor)))
      return std::nullopt;
    x = call->getArgOperand(0);
  } else if (!match(value, m_Trunc(m_Shr(m_Mul(m_Value(wide), m_APInt(factor)),
                                         m_SpecificInt(bits)))) ||
             !(isSigned
                   ? match(wide, m_SExt(m_Value(x))) &&
                         factor->isSignedIntN(bits)
                   : match(wide, m_ZExt(m_Value(x))) && factor->isIntN(bits)) ||
             bitsOf(x) != bits || bitsOf(wide) < 2 * bits) {
    return std::nullopt;
  }
  return Scaled{x, isSigned ? factor->sext(exactBits) : factor->zext(exactBits),
                bits};
}

static std::optional<Scaled> matchUnsigned(Instruction &step) {
  Value *shifted = &step, *x = nullptr, *high = nullptr;
  uint64_t shift = 0;
  if (Value *inner = nullptr;
      match(&step, m_LShr(m_Value(inner), m_ConstantInt(shift))))
    shifted = inner;
  std::optional<Scaled> scaled = matchHighHalf(shifted, /*isSigned=*/false);
  const APInt *factor = nullptr;
  // A factor of one bit more than a register is added back in two halves.
  if (match(shifted, m_c_Add(m_LShr(m_Sub(m_Value(x), m_Value(high)), m_One()),
                             m_Deferred(high)))) {
    scaled = matchHighHalf(high, /*isSigned=*/false);
    if (!scaled || scaled->dividend != x)
      return std::nullopt;
    scaled->factor.setBit(scaled->shift++);
  } else if (shift > 0 && match(shifted, m_Mul(m_Value(x), m_APInt(factor)))) {
    bool overflows = false;
    std::ignore =
        factor->umul_ov(largestOf(x, step.getDataLayout()), overflows);
    if (overflows)
      return std::nullopt;
    scaled = Scaled{x, factor->zext(exactBits)};
  }
  if (scaled)
    scaled->shift += shift;
  return scaled;
}

static Value *recoverUnsigned(Instruction &step, IRBuilderBase &builder) {
  std::optional<Scaled> scaled = matchUnsigned(step);
  Value *divisor =
      scaled
          ? scaled->divisor(largestOf(scaled->dividend, step.getDataLayout()),
                            /*mayBeExact=*/true)
          : nullptr;
  if (!divisor)
    return nullptr;
  // The division is of the narrow value, whose remainder the code may take.
  Value *narrow = nullptr;
  if (!match(scaled->dividend, m_ZExt(m_Value(narrow))) ||
      !cast<ConstantInt>(divisor)->getValue().isIntN(bitsOf(narrow) - 1))
    narrow = scaled->dividend;
  return builder.CreateZExt(
      builder.CreateUDiv(narrow,
                         builder.CreateTrunc(divisor, narrow->getType())),
      step.getType());
}

/// `(h >> s) + (h < 0)`, where `h` is the high half of the product.
static Value *recoverSigned(Instruction &step, IRBuilderBase &builder) {
  unsigned bits = bitsOf(&step);
  Value *high = nullptr, *shifted = nullptr;
  uint64_t shift = 0;
  if (!match(&step, m_c_Add(m_LShr(m_Value(high), m_SpecificInt(bits - 1)),
                            m_Value(shifted))) ||
      (shifted != high &&
       !match(shifted, m_AShr(m_Specific(high), m_ConstantInt(shift)))))
    return nullptr;
  // A factor that does not fit a signed register has the dividend added back.
  Value *added = nullptr;
  if (Value *product = nullptr;
      match(high, m_Add(m_Value(product), m_Value(added))))
    high = product;
  std::optional<Scaled> scaled = matchHighHalf(high, /*isSigned=*/true);
  if (!scaled ||
      (added && (added != scaled->dividend || !scaled->factor.isNegative())))
    return nullptr;
  if (added)
    scaled->factor += APInt::getOneBitSet(exactBits, bits);
  scaled->shift += shift;
  // For a negative dividend, the bound on the excess may be met exactly.
  Value *divisor =
      scaled->divisor(APInt::getSignedMaxValue(bits), /*mayBeExact=*/false);
  if (!divisor || ((cast<ConstantInt>(divisor)->getValue().zext(exactBits) *
                        scaled->factor -
                    APInt::getOneBitSet(exactBits, scaled->shift))
                   << (bits - 1))
                      .ugt(APInt::getOneBitSet(exactBits, scaled->shift)))
    return nullptr;
  return builder.CreateSDiv(scaled->dividend, divisor);
}

/// A signed division by 2^k adds 2^k - 1 to a negative dividend, and then
/// shifts or masks.
static Value *recoverPowerOfTwo(Instruction &step, IRBuilderBase &builder) {
  unsigned bits = bitsOf(&step);
  Value *x = nullptr, *sign = nullptr;
  const APInt *last = nullptr;
  uint64_t rest = 0;
  if (!match(&step, m_BinOp(m_c_Add(m_LShr(m_Value(sign), m_ConstantInt(rest)),
                                    m_Value(x)),
                            m_APInt(last))) ||
      rest < 2 || rest >= bits ||
      !(match(sign, m_AShr(m_Specific(x), m_SpecificInt(bits - 1))) ||
        (sign == x && rest == bits - 1)))
    return nullptr;
  APInt power = APInt::getOneBitSet(bits, bits - rest);
  bool masks = step.getOpcode() == Instruction::And && *last == -power;
  if (!masks && (step.getOpcode() != Instruction::AShr || *last != bits - rest))
    return nullptr;
  Value *quotient = builder.CreateSDiv(x, builder.getInt(power));
  return masks ? builder.CreateMul(quotient, builder.getInt(power)) : quotient;
}

/// `(x << 32) >> 30` extends the sign of the low half, and scales it.
static Value *recoverSignExtension(Instruction &step, IRBuilderBase &builder) {
  Value *x = nullptr;
  uint64_t up = 0, down = 0;
  if (!match(&step, m_AShr(m_Shl(m_Value(x), m_ConstantInt(up)),
                           m_ConstantInt(down))) ||
      down > up || up == 0 || !is_contained({8, 16, 32}, bitsOf(x) - up))
    return nullptr;
  return builder.CreateShl(
      builder.CreateSExt(
          builder.CreateTrunc(x, builder.getIntNTy(bitsOf(x) - up)),
          x->getType()),
      up - down);
}

/// `-bit & constant` is a choice between two constants, of which swizzles are
/// made. The mask may also be a bit that is shifted to the top and back.
static Value *recoverChoice(Instruction &step, IRBuilderBase &builder) {
  Value *mask = nullptr, *bit = nullptr, *x = nullptr;
  ConstantInt *constant = nullptr;
  uint64_t up = 0, top = bitsOf(&step) - 1;
  if (!match(&step, m_And(m_Value(mask), m_ConstantInt(constant))))
    return nullptr;
  if (match(mask,
            m_AShr(m_Shl(m_Value(x), m_ConstantInt(up)), m_SpecificInt(top))))
    bit = builder.CreateAnd(builder.CreateLShr(x, top - up), 1);
  else if (!match(mask, m_Neg(m_Value(bit))) ||
           largestOf(bit, step.getDataLayout()).ugt(1))
    return nullptr;
  return builder.CreateSelect(builder.CreateIsNull(bit),
                              Constant::getNullValue(step.getType()), constant);
}

/// Whether `narrow` is the low half of `wide`, which then has no high half.
static bool isLowHalfOf(Value *narrow, Value *wide, Value *tested,
                        const DataLayout &layout) {
  const APInt *constant = nullptr;
  Value *inner = nullptr;
  bool isSame =
      match(narrow, m_Trunc(m_Specific(wide))) ||
      (match(wide, m_ZExtOrSExt(m_Value(inner))) && inner == narrow) ||
      (match(wide, m_APInt(constant)) &&
       match(narrow, m_SpecificInt(constant->trunc(32))));
  return isSame && bitsOf(narrow) == 32 &&
         (tested == wide ||
          match(tested, m_c_Or(m_Specific(wide), m_Value())) ||
          largestOf(wide, layout).isIntN(32));
}

/// Whether `fast` is the 32-bit form of the quotient or remainder `slow`.
static bool isNarrowForm(Value *fast, Value *slow, Value *tested,
                         const DataLayout &layout) {
  struct Division {
    Value *a = nullptr, *b = nullptr;
    bool isRemainder = true, isSigned = false;
  };
  auto describe = [](Value *value) -> std::optional<Division> {
    Division found;
    Value *quotient = nullptr;
    auto *division = dyn_cast<BinaryOperator>(value);
    if (match(value, m_Sub(m_Value(found.a),
                           m_c_Mul(m_CombineAnd(m_IDiv(m_Deferred(found.a),
                                                       m_Value(found.b)),
                                                m_Value(quotient)),
                                   m_Deferred(found.b))))) {
      found.isSigned = match(quotient, m_SDiv(m_Value(), m_Value()));
      return found;
    }
    if (!division || !division->isIntDivRem())
      return std::nullopt;
    return Division{division->getOperand(0), division->getOperand(1),
                    match(value, m_IRem(m_Value(), m_Value())),
                    is_contained({Instruction::SDiv, Instruction::SRem},
                                 division->getOpcode())};
  };
  if (fast == slow)
    return true;
  if (!match(fast, m_ZExt(m_Value(fast))))
    return false;
  std::optional<Division> narrow = describe(fast), wide = describe(slow);
  return narrow && wide && !narrow->isSigned &&
         narrow->isRemainder == wide->isRemainder &&
         isLowHalfOf(narrow->a, wide->a, tested, layout) &&
         isLowHalfOf(narrow->b, wide->b, tested, layout);
}

/// A 64-bit division branches to a 32-bit one if its operands are small. That
/// branch would look divergent, and its two results unrelated.
static void removeDivisionBypass(BasicBlock &block) {
  CmpPredicate predicate;
  Value *tested = nullptr;
  BasicBlock *fast = nullptr, *slow = nullptr;
  if (!match(block.getTerminator(),
             m_Br(m_ICmp(predicate,
                         m_And(m_Value(tested),
                               m_SpecificInt(APInt::getHighBitsSet(64, 32))),
                         m_Zero()),
                  fast, slow)) ||
      !ICmpInst::isEquality(predicate) || bitsOf(tested) != 64)
    return;
  if (predicate == ICmpInst::ICMP_NE)
    std::swap(fast, slow);
  BasicBlock *join = fast->getSingleSuccessor();
  auto isPlain = [&](const BasicBlock *side) {
    return side->getSinglePredecessor() == &block &&
           side->getSingleSuccessor() == join &&
           none_of(*side, std::mem_fn(&Instruction::mayReadOrWriteMemory));
  };
  if (join && isPlain(fast) && isPlain(slow) &&
      all_of(join->phis(), [&](const PHINode &phi) {
        return isNarrowForm(phi.getIncomingValueForBlock(fast),
                            phi.getIncomingValueForBlock(slow), tested,
                            block.getDataLayout());
      })) {
    auto *branch = cast<BranchInst>(block.getTerminator());
    branch->setCondition(ConstantInt::getBool(block.getContext(),
                                              branch->getSuccessor(0) == slow));
    ConstantFoldTerminator(&block);
  }
}

void recoverArithmetic(Function &function) {
  for (BasicBlock &block : make_early_inc_range(function))
    MergeBlockIntoPredecessor(&block);
  for (BasicBlock &block : function)
    removeDivisionBypass(block);
  EliminateUnreachableBlocks(function);
  // From the end, so that a whole expansion is seen before its parts.
  SmallVector<Instruction *> steps(make_pointer_range(instructions(function)));
  IRBuilder<> builder(function.getContext());
  for (Instruction *step : reverse(steps)) {
    if (!step->getType()->isIntegerTy() || bitsOf(step) > 64 ||
        !isa<BinaryOperator, IntrinsicInst>(step) || step->use_empty())
      continue;
    builder.SetInsertPoint(step);
    for (auto *recover : {recoverSigned, recoverPowerOfTwo, recoverUnsigned,
                          recoverSignExtension, recoverChoice})
      if (Value *plain = recover(*step, builder)) {
        step->replaceAllUsesWith(plain);
        break;
      }
  }
}

} // namespace kopt
