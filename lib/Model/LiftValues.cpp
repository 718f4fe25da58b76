// The lifter's arithmetic. An index is taken to fit the signed range of its
// type, so it is a mathematical integer. What is meant to wrap does: narrow
// types, hashes, packed fields, and whatever overflows for some thread id.
#include "Lifter.h"

#include "llvm/IR/Operator.h"

namespace kopt {

using namespace llvm;
using Kind = Term::Kind;

Term Lifter::opaque(const Twine &name, ArrayRef<Term> operands, unsigned bits) {
  const Symbol *&symbol = functions[(name + ":" + Twine(bits)).str()];
  if (!symbol)
    symbol = pool.declare({name.str(), Interval::ofSigned(bits), OnData});
  return pool.apply(symbol, operands);
}

Term Lifter::fresh(ArrayRef<Term> operands, Interval range) {
  return pool.apply(pool.declare({"value", range, OnData}), operands);
}

Terms Lifter::instanceVariables(bool perThread) const {
  Terms variables = model.blockVariables;
  append_range(variables, counters);
  if (perThread)
    append_range(variables, model.threadVariables);
  return variables;
}

static Term wrap(Term value, unsigned bits) {
  if (Interval::ofSigned(bits).contains(value->range))
    return value;
  if (bits == 1)
    return ~equal(floorMod(value, 2), 0);
  int64_t half = int64_t(1) << (bits - 1);
  return floorMod(value + half, 2 * half) - half;
}

/// An argument that is used as unsigned is an index too, so it is not negative.
static bool isNeverNegative(Term term) {
  if (term->range.low >= 0)
    return true;
  if (term.is(Kind::Apply))
    return term->operands.empty() && term->dependence == OnArgument &&
           term->range.low < INT16_MIN;
  ArrayRef<Term> operands = term->operands;
  return term->depth < 16 && term->value >= 0 && !operands.empty() &&
         all_of(
             term->coefficients, [](int64_t factor) { return factor > 0; }) &&
         all_of(operands.drop_front(term.is(Kind::Select)), isNeverNegative);
}

static Term signOf(Term term) {
  return isNeverNegative(term) ? term.number(0) : less(term, 0);
}

static Term asUnsigned(Term term, unsigned bits) {
  if (bits > 1 && bits < 32)
    return floorMod(term, int64_t(1) << bits);
  return bits == 1 || bits > Term::largestExponent
             ? term
             : term + signOf(term) * (int64_t(1) << bits);
}

static Term compare(CmpInst::Predicate predicate, Term a, Term b,
                    unsigned bits) {
  if (ICmpInst::isEquality(predicate))
    return predicate == CmpInst::ICMP_EQ ? equal(a, b) : ~equal(a, b);
  if (ICmpInst::isGT(predicate) || ICmpInst::isLE(predicate))
    std::swap(a, b);
  Term isLess =
      bits == 1 && ICmpInst::isSigned(predicate) ? less(b, a) : less(a, b);
  if (ICmpInst::isUnsigned(predicate))
    isLess = select(signOf(b), ~signOf(a) | isLess, ~signOf(a) & isLess);
  return ICmpInst::isStrictPredicate(predicate) ? isLess : ~isLess;
}

Term Lifter::divide(unsigned opcode, Term a, Term b, unsigned bits) {
  bool isSigned = opcode == Instruction::SDiv || opcode == Instruction::SRem;
  bool isRemainder = opcode == Instruction::URem || opcode == Instruction::SRem;
  Term (*operation)(Term, Term) = floorDiv;
  if (isRemainder)
    operation = floorMod;
  if (b->range.low < 1 && !b.constant() && !b.dependsOn(OnVariables)) {
    if (!probing) {
      model.threadFacts.push_back(implies(guard, less(pool.number(0), b)));
      model.assumptions.insert("a runtime divisor is positive");
    }
  } else if (isSigned) {
    return isRemainder ? truncatedRem(a, b) : truncatedDiv(a, b);
  } else if (!signOf(b).isFalse()) {
    return select(signOf(a) | signOf(b),
                  opaque(Instruction::getOpcodeName(opcode), {a, b}, bits),
                  operation(a, b));
  }
  if (isSigned)
    return select(less(a, 0), operation(a * -1, b) * -1, operation(a, b));
  if (isRemainder && b.constant() && isPowerOf2_64(b->value))
    return operation(a, b);
  if (bits <= Term::largestExponent)
    return b->range.low > 1 || isNeverNegative(a)
               ? operation(asUnsigned(a, bits), b)
               : wrap(operation(asUnsigned(a, bits), b), bits);
  return select(signOf(a),
                opaque(Instruction::getOpcodeName(opcode), {a, b}, bits),
                operation(a, b));
}

/// Whether the author may count on `result`, made from `a` and `b`, to wrap.
static bool isMeantToWrap(const User &user, Term result, Term a, Term b,
                          unsigned bits) {
  auto isHashConstant = [](Term term) {
    return term.constant() && term->value % 2 != 0 &&
           (term->value > 1 << 24 || term->value < -(1 << 24));
  };
  if (bits < 32 || result.constant())
    return true;
  const auto *operation = cast<OverflowingBinaryOperator>(&user);
  if (operation->hasNoSignedWrap())
    return false;
  bool isShift = operation->getOpcode() == Instruction::Shl;
  return (result->dependence == OnThread && result->range.isFinite()) ||
         isHashConstant(a) || isHashConstant(b) ||
         (isShift && (result.dependsOn(OnData) || b->range.low >= 16));
}

Term Lifter::liftBinary(const User &user, unsigned opcode, Term a, Term b,
                        unsigned bits) {
  Term result;
  switch (opcode) {
  case Instruction::And:
    return bits == 1 ? a & b : bitAnd(a, b);
  case Instruction::Or:
    return bits == 1 ? a | b : bitOr(a, b);
  case Instruction::Xor:
    return bits == 1 ? select(a, ~b, ~~b) : bitXor(a, b);
  case Instruction::AShr:
    return b.constant() == 63 ? less(a, 0) * -1 : floorDiv(a, pow2(b));
  case Instruction::LShr:
    // Shifting left and then right cuts out a field.
    if (const auto *left = dyn_cast<ShlOperator>(user.getOperand(0));
        left && b.constant() && bits == 64 && !user.getType()->isVectorTy())
      if (Term up = scalarOf(*left->getOperand(1));
          up.constant() > 1 && up->value <= b->value && b->value < 64)
        return floorDiv(
            floorMod(scalarOf(*left->getOperand(0)), pow2(up * -1 + 64)),
            pow2(b - up));
    return b.constant() == 63 ? less(a, 0)
           : b.isFalse()      ? a
                              : divide(Instruction::UDiv, a, pow2(b), bits);
  case Instruction::Add:
    result = a + b;
    break;
  case Instruction::Sub:
    result = a - b;
    break;
  case Instruction::Mul:
    result = a * b;
    break;
  case Instruction::Shl:
    result = b.constant() == 63 ? a * INT64_MIN : a * pow2(b);
    break;
  default:
    return divide(opcode, a, b, bits);
  }
  if (!isMeantToWrap(user, result, a, b, bits) || result.constant())
    return result.constant() && bits < 64 ? wrap(result, bits) : result;
  if (bits <= Term::largestExponent)
    return wrap(result, bits);
  return result->range.isFinite() ||
                 (result.dependsOn(OnBase) && !result.dependsOn(OnData)) ||
                 opcode == Instruction::Add ||
                 (opcode == Instruction::Shl && b->range.high < 16)
             ? result
             : opaque(Instruction::getOpcodeName(opcode), {a, b}, bits);
}

/// The `bits` bits from `low` on of an integer that members of a struct were
/// packed into. Null if they are not just one member.
Term Lifter::fieldOf(const Value &value, unsigned low, unsigned bits,
                     unsigned depth) {
  constexpr unsigned deepest = 12;
  unsigned width = value.getType()->getIntegerBitWidth();
  if (low == 0 && bits == width)
    return scalarOf(value);
  if (const auto *constant = dyn_cast<ConstantInt>(&value);
      constant && low + bits <= width)
    return pool.number(
        constant->getValue().extractBits(bits, low).getSExtValue());
  if (isa<UndefValue>(value) || low >= width)
    return pool.number(0);
  const auto *step = dyn_cast<Instruction>(&value);
  if (!step || depth == deepest || low + bits > width ||
      step->getNumOperands() == 0)
    return {};
  auto part = [&](unsigned operand, unsigned from) {
    return fieldOf(*step->getOperand(operand), from, bits, depth + 1);
  };
  const auto *amount =
      dyn_cast<ConstantInt>(step->getOperand(step->getNumOperands() - 1));
  unsigned shift = amount ? amount->getLimitedValue(width) : 0;
  switch (step->getOpcode()) {
  case Instruction::ZExt:
  case Instruction::Trunc:
    return part(0, low);
  case Instruction::LShr:
    return amount ? part(0, low + shift) : Term();
  case Instruction::Shl:
    return !amount               ? Term()
           : low + bits <= shift ? pool.number(0)
           : low >= shift        ? part(0, low - shift)
                                 : Term();
  case Instruction::And:
  case Instruction::Or: {
    Term b = part(1, low);
    if (b && b.isFalse() && step->getOpcode() == Instruction::And)
      return b;
    Term a = part(0, low);
    return !a || !b                                ? Term()
           : step->getOpcode() == Instruction::And ? bitAnd(a, b)
                                                   : bitOr(a, b);
  }
  default:
    return {};
  }
}

Term Lifter::liftCast(const User &user, unsigned opcode, Term a,
                      unsigned bits) {
  unsigned from = user.getOperand(0)->getType()->getScalarSizeInBits();
  switch (opcode) {
  case Instruction::SExt:
    return from == 1 ? a * -1 : a;
  case Instruction::ZExt:
    // An index that looked negative would be gigabytes out of bounds.
    if (a.dependsOn(OnBase) ||
        (from >= 32 && !a.constant() &&
         all_of(user.users(), IsaPred<GetElementPtrInst>)))
      return a;
    return asUnsigned(a, from);
  case Instruction::Trunc: {
    if (Term field = user.getType()->isIntegerTy() && bits >= 8 && from <= 64
                         ? fieldOf(*user.getOperand(0), 0, bits)
                         : Term())
      return field;
    Linear sum(a);
    bool isPacked =
        a.dependsOn(OnData) || (a.is(Kind::Apply) && a->range.low < 0) ||
        !isInt<32>(sum.constant) || any_of(sum.parts, [](const auto &part) {
          return !isInt<32>(part.second);
        });
    if (bits > Term::largestExponent)
      return opaque("trunc", a, bits);
    return bits < 32 || (isPacked && !a.dependsOn(OnBase)) ? wrap(a, bits) : a;
  }
  default:
    return a;
  }
}

static Term liftIntrinsic(Intrinsic::ID id, ArrayRef<Term> in, unsigned bits) {
  switch (id) {
  case Intrinsic::smin:
  case Intrinsic::smax:
  case Intrinsic::umin:
  case Intrinsic::umax:
    return select(
        compare(MinMaxIntrinsic::getPredicate(id), in[0], in[1], bits), in[0],
        in[1]);
  case Intrinsic::abs:
    return select(less(in[0], 0), in[0] * -1, in[0]);
  case Intrinsic::expect:
    return in[0];
  case Intrinsic::ptrmask:
    return bitAnd(in[0], in[1]);
  case Intrinsic::bitreverse:
  case Intrinsic::ctpop:
  case Intrinsic::ctlz:
  case Intrinsic::cttz: {
    if (!in[0].constant())
      return {};
    APInt value(bits, in[0]->value, /*isSigned=*/true, /*implicitTrunc=*/true);
    if (id == Intrinsic::bitreverse)
      return in[0].number(value.reverseBits().getSExtValue());
    return in[0].number(id == Intrinsic::ctpop  ? value.popcount()
                        : id == Intrinsic::ctlz ? value.countl_zero()
                                                : value.countr_zero());
  }
  default:
    return {};
  }
}

Term Lifter::liftLeaf(const User &user, unsigned opcode, ArrayRef<Term> in,
                      unsigned bits) {
  Type *operandType = user.getOperand(0)->getType()->getScalarType();
  if (opcode == Instruction::Select)
    return select(in[0], in[1], in[2]);
  if (opcode == Instruction::Freeze || opcode == Instruction::BitCast)
    return in[0];
  std::string name = Instruction::getOpcodeName(opcode);
  if (operandType->isIntOrPtrTy() && bits <= 64 &&
      operandType->getScalarSizeInBits() <= 64 &&
      user.getType()->getScalarType()->isIntOrPtrTy()) {
    if (const auto *comparison = dyn_cast<ICmpInst>(&user))
      return compare(comparison->getPredicate(), in[0], in[1],
                     layout.getTypeSizeInBits(operandType));
    if (Instruction::isBinaryOp(opcode))
      return liftBinary(user, opcode, in[0], in[1], bits);
    if (Instruction::isCast(opcode))
      return liftCast(user, opcode, in[0], bits);
    if (const auto *call = dyn_cast<IntrinsicInst>(&user)) {
      auto apply = [&](ArrayRef<Term> operands) {
        return liftIntrinsic(call->getIntrinsicID(), operands, bits);
      };
      if (Term known = apply(in))
        return known;
      // A tile's size and a lane's rank in it count the bits of a mask.
      if (Term table = call->getIntrinsicID() == Intrinsic::ctpop
                           ? tabulate(in[0], apply)
                           : Term())
        return table;
    }
  }
  if (const auto *call = dyn_cast<CallBase>(&user))
    name = call->getCalledFunction()->getName();
  else if (const auto *comparison = dyn_cast<CmpInst>(&user))
    name = CmpInst::getPredicateName(comparison->getPredicate());
  return opaque(name + "." + Twine(operandType->getTypeID()) + "." +
                    Twine(operandType->getScalarSizeInBits()) + "." +
                    Twine(user.getType()->getScalarType()->getTypeID()),
                in, bits);
}

Term Lifter::liftAddress(const GEPOperator &step) {
  SmallMapVector<Value *, APInt, 4> indices;
  unsigned bits = layout.getIndexSizeInBits(step.getPointerAddressSpace());
  APInt offset(bits, 0);
  step.collectOffset(layout, bits, indices, offset);
  Term address = scalarOf(*step.getPointerOperand()) + offset.getSExtValue();
  for (const auto &[index, scale] : indices)
    address = address + scalarOf(*index) * scale.getSExtValue();
  return address;
}

Leaves Lifter::liftValue(const User &user, unsigned opcode) {
  SmallVector<Leaf, 1> shape = leavesOf(user.getType(), layout);
  if (const auto *step = dyn_cast<GEPOperator>(&user);
      step && !user.getType()->isVectorTy())
    return {liftAddress(*step)};
  SmallVector<Leaves, 3> in;
  for (const Value *operand : user.operand_values())
    if (!isa<Function>(operand) && operand->getType()->isSized())
      in.push_back(valueOf(*operand));

  if (const auto *extract = dyn_cast<ExtractValueInst>(&user))
    return Leaves(
        ArrayRef(in[0]).slice(firstLeafOf(user.getOperand(0)->getType(),
                                          extract->getIndices(), layout),
                              shape.size()));
  if (const auto *insert = dyn_cast<InsertValueInst>(&user)) {
    copy(in[1], in[0].begin() +
                    firstLeafOf(user.getType(), insert->getIndices(), layout));
    return in[0];
  }
  Leaves result;
  if (opcode == Instruction::ExtractElement) {
    result.push_back(in[0][0]);
    for (auto [index, element] : enumerate(in[0]))
      result[0] = select(equal(in[1][0], index), element, result[0]);
    return result;
  }
  const auto *shuffle = dyn_cast<ShuffleVectorInst>(&user);
  bool isElementwise =
      !in.empty() && !user.getType()->isStructTy() &&
      opcode != Instruction::GetElementPtr &&
      all_of(in, [&](const Leaves &operand) {
        return operand.size() == shape.size() ||
               (operand.size() == 1 && opcode != Instruction::BitCast);
      });
  for (auto [index, leaf] : enumerate(shape)) {
    Terms operands;
    if (opcode == Instruction::InsertElement) {
      result.push_back(select(equal(in[2][0], index), in[1][0], in[0][index]));
    } else if (shuffle) {
      size_t source = std::max(shuffle->getMaskValue(index), 0);
      result.push_back(in[source / in[0].size()][source % in[0].size()]);
    } else if (isElementwise || opcode == Instruction::Select) {
      for (const Leaves &operand : in)
        operands.push_back(operand[operand.size() == 1 ? 0 : index]);
      result.push_back(liftLeaf(user, opcode, operands, leaf.bits));
    } else {
      for (const Leaves &operand : in)
        append_range(operands, operand);
      result.push_back(
          fresh(variablesOf(operands), Interval::ofSigned(leaf.bits)));
    }
  }
  return result;
}

Leaves Lifter::valueOf(const Value &value) {
  if (auto known = values.find(&value); known != values.end())
    return known->second;
  SmallVector<Leaf, 1> shape = leavesOf(value.getType(), layout);
  const auto *parameter = dyn_cast<Argument>(&value);
  const auto *constant = dyn_cast<Constant>(&value);
  Leaves result;
  if (parameter && parameters[parameter->getArgNo()]) {
    result = {parameters[parameter->getArgNo()]};
  } else if (isa<Argument, GlobalVariable>(value) &&
             value.getType()->isPointerTy()) {
    result = {baseOf(value)};
  } else if (const auto *expression = dyn_cast<ConstantExpr>(&value)) {
    result = liftValue(*expression, expression->getOpcode());
  } else if (constant && !value.getType()->subtypes().empty()) {
    for (unsigned index = 0; result.size() < shape.size(); ++index)
      append_range(result, valueOf(*constant->getAggregateElement(index)));
  } else {
    const auto *integer = dyn_cast<ConstantInt>(&value);
    const auto *real = dyn_cast<ConstantFP>(&value);
    for (const Leaf &leaf : shape) {
      APInt bits = integer ? integer->getValue()
                   : real  ? real->getValueAPF().bitcastToAPInt()
                           : APInt(1, 0);
      // What is undefined may as well be 0.
      if (constant && !isa<GlobalValue>(value) && leaf.bits <= 64)
        result.push_back(pool.number(bits.getBitWidth() == 1
                                         ? bits.getZExtValue()
                                         : bits.getSExtValue()));
      else
        result.push_back(fresh({}, Interval::ofSigned(leaf.bits)));
    }
  }
  return values[&value] = result;
}

} // namespace kopt
