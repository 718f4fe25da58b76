#include "Model/Lift/IntegerArithmetic.h"

#include "Model/Assumptions.h"
#include "Model/Lift/Addresses.h"
#include "Model/Lift/GivenValues.h"
#include "Model/Lift/Remainders.h"
#include "llvm/IR/IntrinsicInst.h"

namespace kopt::lift {

using namespace llvm;
using Kind = Term::Kind;

/// A left shift by this much or more packs a field, and does not scale an
/// index.
static constexpr int64_t packingShift = 16;

Term wrapToSigned(Term value, unsigned bits) {
  if (Interval::ofSigned(bits).contains(value->range))
    return value;
  if (bits == 1)
    return ~equal(floorMod(value, 2), 0);
  int64_t half = int64_t(1) << (bits - 1);
  return floorMod(value + half, 2 * half) - half;
}

/// Whether `term` is not negative if the kernel's arguments of more than 16
/// bits are not. Adds those that matter to `arguments`.
static bool hasSignOfArguments(Term term, Terms &arguments) {
  constexpr unsigned deepest = 16;
  if (term->range.low >= 0)
    return true;
  if (term.is(Kind::Apply)) {
    arguments.push_back(term);
    return term->operands.empty() && term->dependence == OnArgument &&
           term->range.low < INT16_MIN;
  }
  ArrayRef<Term> operands = term->operands;
  return term->depth < deepest && term->value >= 0 && !operands.empty() &&
         all_of(
             term->coefficients, [](int64_t factor) { return factor > 0; }) &&
         all_of(
             operands.drop_front(term.is(Kind::Select)),
             [&](Term operand) {
               return hasSignOfArguments(operand, arguments);
             });
}

Term IntegerArithmetic::signBitOf(Term term) {
  Terms arguments;
  bool isClear =
      hasSignOfArguments(term, arguments) &&
      none_of(arguments,
              [&](Term argument) {
                return launch.hostShows(argument, less(argument, 0)) ||
                       launch.rulesOut(~less(argument, 0), recorder.guard());
              }) &&
      all_of(arguments, [&](Term argument) {
        return assume(model, Assumption::TopBitIsClear, argument->symbol->name);
      });
  if (!isClear)
    return less(term, 0);
  if (!arguments.empty() && !recorder.isDryRun()) {
    // A question about an iteration says itself that the iteration runs.
    Terms guard = conjunctsOf(recorder.guard());
    erase_if(guard, [](Term test) { return test->dependence == OnProbe; });
    for (Term argument : arguments)
      model.given->unsignedUses.insert({argument, allOf(model.pool, guard)});
  }
  return term.number(0);
}

Term asUnsigned(Term term, unsigned bits) {
  if (bits > 1 && bits < 32)
    return floorMod(term, int64_t(1) << bits);
  return bits == 1 || bits > Term::largestExponent
             ? term
             : term + less(term, 0) * (int64_t(1) << bits);
}

Term IntegerArithmetic::zeroExtend(Term term, unsigned bits) {
  return bits >= 32 && bits <= Term::largestExponent &&
                 signBitOf(term).isFalse()
             ? term
             : asUnsigned(term, bits);
}

static Term compareWithSigns(CmpInst::Predicate predicate, Term a, Term b,
                             unsigned bits,
                             function_ref<Term(Term)> signBitOf) {
  if (ICmpInst::isEquality(predicate))
    return predicate == CmpInst::ICMP_EQ ? equal(a, b) : ~equal(a, b);
  if (ICmpInst::isGT(predicate) || ICmpInst::isLE(predicate))
    std::swap(a, b);
  // The term of a true i1 is 1, but its signed value is -1.
  Term isLess =
      bits == 1 && ICmpInst::isSigned(predicate) ? less(b, a) : less(a, b);
  if (ICmpInst::isUnsigned(predicate)) {
    Term isHigh = signBitOf(b), isLow = ~signBitOf(a);
    isLess = select(isHigh, isLow | isLess, isLow & isLess);
  }
  return ICmpInst::isStrictPredicate(predicate) ? isLess : ~isLess;
}

Term compareIntegers(CmpInst::Predicate predicate, Term a, Term b,
                     unsigned bits) {
  return compareWithSigns(predicate, a, b, bits,
                          [](Term term) { return less(term, 0); });
}

Term IntegerArithmetic::compare(CmpInst::Predicate predicate, Term a, Term b,
                                unsigned bits) {
  // A comparison with such a constant is a test of the top bits.
  auto isHigh = [&](Term term) {
    return term.constant() &&
           (term->value < 0 ||
            (bits >= 32 && term->value > int64_t(1) << (bits - 2)));
  };
  if (isHigh(a) || isHigh(b))
    return compareIntegers(predicate, a, b, bits);
  return compareWithSigns(predicate, a, b, bits,
                          [&](Term term) { return signBitOf(term); });
}

Term liftIntegerIntrinsic(Intrinsic::ID id, ArrayRef<Term> operands,
                          unsigned bits) {
  switch (id) {
  case Intrinsic::abs:
    return select(less(operands[0], 0), operands[0] * -1, operands[0]);
  case Intrinsic::expect:
    return operands[0];
  case Intrinsic::ptrmask:
    return bitAnd(operands[0], operands[1]);
  case Intrinsic::bitreverse:
  case Intrinsic::ctpop:
  case Intrinsic::ctlz:
  case Intrinsic::cttz: {
    Term operand = operands[0];
    if (!operand.constant())
      return {};
    APInt value(bits, operand->value, /*isSigned=*/true,
                /*implicitTrunc=*/true);
    if (id == Intrinsic::bitreverse)
      return operand.number(value.reverseBits().getSExtValue());
    return operand.number(id == Intrinsic::ctpop  ? value.popcount()
                          : id == Intrinsic::ctlz ? value.countl_zero()
                                                  : value.countr_zero());
  }
  default:
    return {};
  }
}

/// Takes a divisor that all threads share to be positive, where the current
/// instruction runs. Returns whether that is granted.
bool IntegerArithmetic::assumePositive(Term divisor) {
  Term isPositive = less(divisor.number(0), divisor);
  if (launch.rulesOut(isPositive, recorder.guard()) ||
      launch.isTestedByKernel(isPositive) ||
      launch.hostShows(divisor, less(divisor, 0)) ||
      !assume(model, Assumption::PositiveDivisor))
    return false;
  if (!recorder.isDryRun()) {
    model.threadFacts.push_back(implies(recorder.guard(), isPositive));
    launch.noteAssumed(isPositive, recorder.guard());
  }
  return true;
}

/// A term's division rounds down and needs a positive divisor, so each of
/// LLVM's four operations is split into cases by the operands' signs.
Term IntegerArithmetic::divide(unsigned opcode, Term a, Term b, unsigned bits) {
  assert(Instruction::isIntDivRem(opcode) && "not a division");
  bool isSigned = opcode == Instruction::SDiv || opcode == Instruction::SRem;
  bool isRemainder = opcode == Instruction::URem || opcode == Instruction::SRem;
  Term (*operation)(Term, Term) = floorDiv;
  if (isRemainder)
    operation = floorMod;
  auto unknownResult = [&] {
    return unknowns.named(Instruction::getOpcodeName(opcode), {a, b}, bits);
  };

  if (b->range.low > 0 || b.constant() || b.dependsOn(OnVariables) ||
      !assumePositive(b)) {
    if (isSigned)
      return isRemainder ? truncatedRem(a, b) : truncatedDiv(a, b);
    if (!signBitOf(b).isFalse())
      return select(less(a, 0) | less(b, 0), unknownResult(), operation(a, b));
  }

  // From here on the divisor is not negative.
  if (isSigned)
    return select(less(a, 0), operation(a * -1, b) * -1, operation(a, b));
  if (isRemainder && b.constant() && isPowerOf2_64(b->value))
    return operation(a, b);
  // A quotient by so much is the field at the top of the dividend.
  constexpr unsigned topFieldBits = 16;
  bool readsTopBits =
      bits >= 32 && b->range.low >= int64_t(1) << (bits - topFieldBits);
  Term isHigh = readsTopBits ? less(a, 0) : signBitOf(a);
  if (bits >= 32 && isHigh.isFalse())
    return operation(a, b);
  if (bits > Term::largestExponent)
    return select(isHigh, unknownResult(), operation(a, b));
  Term result = operation(asUnsigned(a, bits), b);
  return b->range.low > 1 ? result : wrapToSigned(result, bits);
}

/// A large odd constant, such as a multiplicative hash has.
static bool isHashConstant(Term term) {
  constexpr int64_t largestStride = 1 << 24;
  return term.constant() && term->value % 2 != 0 &&
         (term->value > largestStride || term->value < -largestStride);
}

/// Whether `value` may lie outside a signed integer of this width.
static bool mayOverflow(Term value, unsigned bits) {
  return bits < 64 ? !Interval::ofSigned(bits).contains(value->range)
                   : !value->range.isFinite();
}

/// Whether `result` overflows as soon as one of its parts is 2.
static bool hasHugeFactor(Term result, unsigned bits) {
  return bits < 64 &&
         any_of(
             result->coefficients,
             [&](int64_t factor) { return !isIntN(bits, factor); });
}

/// Whether `result`, made from `a` and `b`, is a hash or packs a field.
static bool isBitManipulation(unsigned opcode, Term result, Term a, Term b) {
  return isHashConstant(a) || isHashConstant(b) ||
         (opcode == Instruction::Shl &&
          (result.dependsOn(OnData) || b->range.low >= packingShift));
}

/// The low bits of a dynamic shared array's address are not the kernel's to
/// choose, so code that reads them counts on where the array is put.
void IntegerArithmetic::noteUseOfAddressBits(Term value) {
  if (!value.dependsOn(OnBase))
    return;
  for (const MemoryObject &object : model.objects)
    if (object.space == Space::Shared && object.value && !object.bytes &&
        mentions(value, object.base))
      relyOn(model, Assumption::SharedMemoryLayout);
}

Term IntegerArithmetic::binary(unsigned opcode, Term a, Term b, unsigned bits,
                               bool hasNoSignedWrap) {
  assert(bits <= 64 && "wider integers are unknown values");
  // 2^63 is no term's value, so shifts by 63 have cases of their own.
  bool shiftsBy63 = b.constant() == 63;
  // A shift by a lane or a thread id may be one by 63 too.
  if (constexpr Interval threadIds{0, 1023};
      bits == 64 && Instruction::isShift(opcode) && !b.constant() &&
      b->range.high >= 63 && threadIds.contains(b->range))
    return select(equal(b, 63),
                  binary(opcode, a, b.number(63), bits, hasNoSignedWrap),
                  binary(opcode, a, floorMod(b, 63), bits, hasNoSignedWrap));
  if (!is_contained<unsigned>({Instruction::Add, Instruction::Sub}, opcode))
    for (Term operand : {a, b})
      noteUseOfAddressBits(operand);
  Term result;
  switch (opcode) {
  case Instruction::And:
    return bits == 1 ? a & b : bitAnd(a, b);
  case Instruction::Or:
    return bits == 1 ? a | b : bitOr(a, b);
  case Instruction::Xor:
    return bits == 1 ? select(a, ~b, ~~b) : bitXor(a, b);
  case Instruction::AShr:
    return shiftsBy63 ? less(a, 0) * -1 : floorDiv(a, pow2(b));
  case Instruction::LShr:
    return shiftsBy63    ? less(a, 0)
           : b.isFalse() ? a
                         : divide(Instruction::UDiv, a, pow2(b), bits);
  case Instruction::Add:
    result = foldRemainders(a + b);
    break;
  case Instruction::Sub:
    result = foldRemainders(a - b);
    break;
  case Instruction::Mul:
    result = a * b;
    break;
  case Instruction::Shl:
    result = shiftsBy63 ? a * INT64_MIN : a * pow2(b);
    break;
  default:
    return divide(opcode, a, b, bits);
  }

  if (recorder.isForSafety && bits == 32)
    return result;
  if (result.constant())
    return bits < 64 ? wrapToSigned(result, bits) : result;
  if (!mayOverflow(result, bits))
    return result;
  bool wraps = bits < 32 ||
               (!hasNoSignedWrap &&
                (isBitManipulation(opcode, result, a, b) ||
                 hasHugeFactor(result, bits) || launch.isDetermined(result)));
  if (!wraps)
    return result;
  if (bits <= Term::largestExponent)
    return wrapToSigned(result, bits);
  // No term can wrap at 2^64. What may be an address stays as it is, and the
  // rest becomes unknown.
  bool mayBeAddress =
      (holdsAddress(result) && !result.dependsOn(OnData)) ||
      opcode == Instruction::Add ||
      (opcode == Instruction::Shl && b->range.high < packingShift);
  return mayBeAddress
             ? result
             : unknowns.named(Instruction::getOpcodeName(opcode), {a, b}, bits);
}

Term IntegerArithmetic::truncate(Term value, unsigned bits) {
  if (bits > Term::largestExponent)
    return unknowns.named("trunc", value, bits);
  Linear sum(value);
  if (bits < 32)
    noteUseOfAddressBits(value);
  bool mayUseHighBits =
      value.dependsOn(OnData) ||
      (mayOverflow(value, bits) && launch.isDetermined(value)) ||
      (value.is(Kind::Apply) && value->range.low < 0) ||
      !isInt<32>(sum.constant) || any_of(sum.parts, [](const auto &part) {
        return !isInt<32>(part.second);
      });
  // An address of shared memory fits, and one of global memory does not.
  bool cutsPointer = value.dependsOn(OnBase) &&
                     any_of(model.objects, [&](const MemoryObject &object) {
                       return object.space == Space::Global && object.base &&
                              mentions(value, object.base);
                     });
  return bits < 32 || cutsPointer || (mayUseHighBits && !holdsAddress(value))
             ? wrapToSigned(value, bits)
             : value;
}

} // namespace kopt::lift
