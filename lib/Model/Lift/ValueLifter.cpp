#include "Model/Lift/ValueLifter.h"

#include "Model/Lift/Addresses.h"
#include "Model/Lift/GivenValues.h"
#include "llvm/IR/GlobalVariable.h"
#include "llvm/IR/IntrinsicInst.h"

namespace kopt::lift {

using namespace llvm;

ValueLifter::ValueLifter(SyncModel &model, std::vector<Term> parameters,
                         KnownLaunch &launch, EventRecorder &recorder,
                         UnknownValues &unknowns, PointerResolver &pointers,
                         LaneTables &laneTables)
    : model(model), pool(model.pool), layout(model.kernel.getDataLayout()),
      unknowns(unknowns), pointers(pointers), laneTables(laneTables),
      arithmetic(model, launch, recorder, unknowns),
      parameters(std::move(parameters)) {
  assert(this->parameters.size() == model.kernel.arg_size() &&
         "each parameter has an entry");
}

void ValueLifter::replaceParameter(const Argument &argument, Term term) {
  assert(parameter(argument) && "only an integer parameter has a term");
  parameters[argument.getArgNo()] = term;
  define(argument, {term});
}

/// Clang passes a small struct as one integer, which it builds with shifts and
/// `or`. This finds the member that takes up `bits` bits from bit `low` on, so
/// that its term stays simple. Null if those bits are not just one member.
Term ValueLifter::packedFieldOf(const Value &value, unsigned low, unsigned bits,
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
    return packedFieldOf(*step->getOperand(operand), from, bits, depth + 1);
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
    bool isAnd = step->getOpcode() == Instruction::And;
    Term b = part(1, low);
    if (b && b.isFalse() && isAnd)
      return b;
    Term a = part(0, low);
    if (!a || !b)
      return {};
    return isAnd ? bitAnd(a, b) : bitOr(a, b);
  }
  default:
    return {};
  }
}

/// `(x << up) >> amount` in 64 bits extracts a bit field. The left shift alone
/// has no exact term, but the pair has. Null for any other instruction.
Term ValueLifter::liftShiftPair(const User &user, Term amount, unsigned bits) {
  const auto *left = dyn_cast<ShlOperator>(user.getOperand(0));
  if (!isa<LShrOperator>(user) || !left || !amount.constant() || bits != 64 ||
      user.getType()->isVectorTy())
    return {};
  Term up = scalarOf(*left->getOperand(1));
  if (up.constant().value_or(0) <= 1 || up->value > amount->value ||
      amount->value >= 64)
    return {};
  return floorDiv(floorMod(scalarOf(*left->getOperand(0)), pow2(up * -1 + 64)),
                  pow2(amount - up));
}

/// Whether `term` is a constant near the ends of the signed 32-bit range.
static bool isNearWrap(Term term) {
  constexpr int64_t farthest = 1 << 30;
  return term.constant() && (term->value > farthest || term->value < -farthest);
}

/// Whether `value`, which a comparison reads, is no index: it is made from each
/// thread's own data, or has steps so large that few of them fit in 32 bits.
static bool isNoIndex(Term value) {
  constexpr int64_t largestStep = 1 << 24, beyondRounding = int64_t(3) << 30;
  return !Interval{-beyondRounding, beyondRounding}.contains(value->range) &&
         any_of(Linear(value).parts, [](const auto &part) {
           auto [term, factor] = part;
           return (term.dependsOn(OnData) && term.dependsOn(OnThread)) ||
                  (!term.dependsOn(OnCounter | OnProbe) &&
                   (factor > largestStep || factor < -largestStep));
         });
}

/// Unsigned arithmetic is left unwrapped in case it is an index. Here it wraps
/// after all if the comparison shows that it is none, as `a + b < a` does.
Term ValueLifter::liftComparison(const ICmpInst &comparison,
                                 ArrayRef<Term> operands) {
  unsigned bits = layout.getTypeSizeInBits(
      comparison.getOperand(0)->getType()->getScalarType());
  Terms sides(operands);
  for (unsigned side : {0, 1}) {
    Term value = operands[side], other = operands[1 - side];
    const auto *step =
        dyn_cast<OverflowingBinaryOperator>(comparison.getOperand(side));
    if (value.constant() || holdsAddress(value))
      continue;
    bool mayWrap = step && !step->hasNoSignedWrap();
    bool testsCarry =
        mayWrap && comparison.isRelational() &&
        is_contained(step->operand_values(), comparison.getOperand(1 - side));
    if (bits == 64 && testsCarry && !value->range.isFinite())
      sides[side] = unknowns.named("wrap", value, bits);
    else if (bits == 32 &&
             (testsCarry ||
              (isNearWrap(other) && (mayWrap || comparison.isUnsigned())) ||
              (mayWrap && !other.dependsOn(OnCounter | OnProbe) &&
               isNoIndex(value))))
      sides[side] = wrapToSigned(value, bits);
  }
  return arithmetic.compare(comparison.getPredicate(), sides[0], sides[1],
                            bits);
}

/// Whether `user` looks at bit 31 of its 64-bit operand, or at those around it.
static bool readsBit31(const User *user) {
  constexpr unsigned lowest = 24;
  const auto *constant = isa<ICmpInst, BinaryOperator>(user)
                             ? dyn_cast<ConstantInt>(user->getOperand(1))
                             : nullptr;
  return constant && (isa<LShrOperator, AShrOperator>(user)
                          ? constant->uge(lowest)
                          : isa<ICmpInst>(user) && constant->uge(INT32_MAX));
}

Term ValueLifter::liftCast(const User &user, Term operand, unsigned bits) {
  unsigned from = user.getOperand(0)->getType()->getScalarSizeInBits();
  switch (Operator::getOpcode(&user)) {
  case Instruction::SExt:
    return from == 1 ? operand * -1 : operand;
  case Instruction::ZExt:
    // An unsigned index with its sign bit set would be gigabytes out of bounds,
    // so that case is left out.
    if ((from >= 32 && holdsAddress(operand)) ||
        (from >= 32 && !operand.constant() && operand->range.high >= 0 &&
         all_of(user.users(), IsaPred<GetElementPtrInst>)))
      return operand;
    return any_of(user.users(), readsBit31)
               ? asUnsigned(operand, from)
               : arithmetic.zeroExtend(operand, from);
  case Instruction::Trunc:
    if (user.getType()->isIntegerTy() && bits >= 8 && from <= 64)
      if (Term field = packedFieldOf(*user.getOperand(0), /*low=*/0, bits))
        return field;
    return arithmetic.truncate(operand, bits);
  default:
    return operand;
  }
}

/// Null if the operation is not modelled.
Term ValueLifter::liftIntegerLeaf(const User &user, ArrayRef<Term> operands,
                                  unsigned bits) {
  unsigned opcode = Operator::getOpcode(&user);
  if (const auto *comparison = dyn_cast<ICmpInst>(&user))
    return liftComparison(*comparison, operands);
  if (Instruction::isBinaryOp(opcode)) {
    if (Term field = liftShiftPair(user, operands[1], bits))
      return field;
    const auto *overflowing = dyn_cast<OverflowingBinaryOperator>(&user);
    bool hasNoSignedWrap = overflowing && overflowing->hasNoSignedWrap();
    // A widened unsigned value is not negative, whatever its term's range says.
    if ((opcode == Instruction::SDiv || opcode == Instruction::SRem) &&
        isa<ZExtInst>(user.getOperand(0)) && operands[1]->range.low > 0)
      return opcode == Instruction::SDiv ? floorDiv(operands[0], operands[1])
                                         : floorMod(operands[0], operands[1]);
    return arithmetic.binary(opcode, operands[0], operands[1], bits,
                             hasNoSignedWrap);
  }
  if (Instruction::isCast(opcode))
    return liftCast(user, operands[0], bits);
  const auto *call = dyn_cast<IntrinsicInst>(&user);
  if (!call)
    return {};
  if (const auto *extreme = dyn_cast<MinMaxIntrinsic>(call))
    return select(arithmetic.compare(extreme->getPredicate(), operands[0],
                                     operands[1], bits),
                  operands[0], operands[1]);
  auto apply = [&](ArrayRef<Term> arguments) {
    return liftIntegerIntrinsic(call->getIntrinsicID(), arguments, bits);
  };
  if (Term known = apply(operands))
    return known;
  // Cooperative groups count the bits of a mask to get a tile's size, and a
  // lane's rank in the tile.
  return call->getIntrinsicID() == Intrinsic::ctpop
             ? laneTables.tabulate(operands[0], apply)
             : Term();
}

Term ValueLifter::liftLeaf(const User &user, ArrayRef<Term> operands,
                           unsigned bits) {
  unsigned opcode = Operator::getOpcode(&user);
  if (opcode == Instruction::Select)
    return select(operands[0], operands[1], operands[2]);
  if (opcode == Instruction::Freeze || opcode == Instruction::BitCast)
    return operands[0];
  if (Term known = foldGiven(model, user, operands))
    return known;
  Type *operandType = user.getOperand(0)->getType()->getScalarType();
  Type *resultType = user.getType()->getScalarType();
  if (operandType->isIntOrPtrTy() && resultType->isIntOrPtrTy() && bits <= 64 &&
      operandType->getScalarSizeInBits() <= 64)
    if (Term known = liftIntegerLeaf(user, operands, bits))
      return known;

  // The name holds the types, since equal bits mean different numbers as a
  // half and as a bfloat.
  StringRef name = Instruction::getOpcodeName(opcode);
  if (const auto *call = dyn_cast<CallBase>(&user))
    name = call->getCalledFunction()->getName();
  else if (const auto *comparison = dyn_cast<CmpInst>(&user))
    name = CmpInst::getPredicateName(comparison->getPredicate());
  return unknowns.named(name + "." + Twine(operandType->getTypeID()) + "." +
                            Twine(operandType->getScalarSizeInBits()) + "." +
                            Twine(resultType->getTypeID()),
                        operands, bits);
}

Term ValueLifter::liftAddress(const GEPOperator &step) {
  SmallMapVector<Value *, APInt, 4> indices;
  unsigned bits = layout.getIndexSizeInBits(step.getPointerAddressSpace());
  APInt offset(bits, 0);
  step.collectOffset(layout, bits, indices, offset);
  Term address = scalarOf(*step.getPointerOperand()) + offset.getSExtValue();
  for (const auto &[index, scale] : indices)
    address = address + scalarOf(*index) * scale.getSExtValue();
  return address;
}

Leaves ValueLifter::compute(const User &user) {
  unsigned opcode = Operator::getOpcode(&user);
  SmallVector<Leaf, 1> shape = leavesOf(user.getType(), layout);
  if (const auto *step = dyn_cast<GEPOperator>(&user);
      step && !user.getType()->isVectorTy())
    return {liftAddress(*step)};
  SmallVector<Leaves, 3> inputs;
  for (const Value *operand : user.operand_values())
    if (!isa<Function>(operand) && operand->getType()->isSized())
      inputs.push_back(valueOf(*operand));

  if (const auto *extract = dyn_cast<ExtractValueInst>(&user)) {
    unsigned first = firstLeafOf(user.getOperand(0)->getType(),
                                 extract->getIndices(), layout);
    return Leaves(ArrayRef(inputs[0]).slice(first, shape.size()));
  }
  if (const auto *insert = dyn_cast<InsertValueInst>(&user)) {
    unsigned first = firstLeafOf(user.getType(), insert->getIndices(), layout);
    copy(inputs[1], inputs[0].begin() + first);
    return inputs[0];
  }
  if (opcode == Instruction::ExtractElement) {
    Term chosen = inputs[0][0];
    for (auto [index, element] : enumerate(inputs[0]))
      chosen = select(equal(inputs[1][0], index), element, chosen);
    return {chosen};
  }

  const auto *shuffle = dyn_cast<ShuffleVectorInst>(&user);
  bool isElementwise =
      !inputs.empty() && !user.getType()->isStructTy() &&
      opcode != Instruction::GetElementPtr &&
      all_of(inputs, [&](const Leaves &input) {
        return input.size() == shape.size() ||
               (input.size() == 1 && opcode != Instruction::BitCast);
      });
  Leaves result;
  for (auto [index, leaf] : enumerate(shape)) {
    Terms operands;
    if (opcode == Instruction::InsertElement) {
      result.push_back(
          select(equal(inputs[2][0], index), inputs[1][0], inputs[0][index]));
    } else if (shuffle) {
      size_t source = std::max(shuffle->getMaskValue(index), 0);
      size_t width = inputs[0].size();
      result.push_back(inputs[source / width][source % width]);
    } else if (isElementwise || opcode == Instruction::Select) {
      for (const Leaves &input : inputs)
        operands.push_back(input[input.size() == 1 ? 0 : index]);
      result.push_back(liftLeaf(user, operands, leaf.bits));
    } else {
      for (const Leaves &input : inputs)
        append_range(operands, input);
      result.push_back(
          unknowns.fresh(variablesOf(operands), Interval::ofSigned(leaf.bits)));
    }
  }
  return result;
}

Leaves ValueLifter::liftConstantOrParameter(const Value &value) {
  if (const auto *argument = dyn_cast<Argument>(&value);
      argument && parameter(*argument))
    return {parameter(*argument)};
  if (isa<Argument, GlobalVariable>(value) && value.getType()->isPointerTy())
    return {pointers.baseOf(value)};
  if (const auto *expression = dyn_cast<ConstantExpr>(&value))
    return compute(*expression);

  SmallVector<Leaf, 1> shape = leavesOf(value.getType(), layout);
  const auto *constant = dyn_cast<Constant>(&value);
  Leaves result;
  if (constant && !value.getType()->subtypes().empty()) {
    for (unsigned index = 0; result.size() < shape.size(); ++index)
      append_range(result, valueOf(*constant->getAggregateElement(index)));
    return result;
  }
  // A null pointer is 0, and `undef` and `poison` are taken as 0 too. A proof
  // lists that where an address or a branch depends on one.
  APInt bits(/*numBits=*/1, 0);
  if (const auto *integer = dyn_cast<ConstantInt>(&value))
    bits = integer->getValue();
  else if (const auto *real = dyn_cast<ConstantFP>(&value))
    bits = real->getValueAPF().bitcastToAPInt();
  for (const Leaf &leaf : shape)
    if (constant && !isa<GlobalValue>(value) && leaf.bits <= 64)
      result.push_back(pool.number(
          bits.getBitWidth() == 1 ? bits.getZExtValue() : bits.getSExtValue()));
    else
      result.push_back(unknowns.fresh({}, Interval::ofSigned(leaf.bits)));
  return result;
}

Leaves ValueLifter::valueOf(const Value &value) {
  if (auto known = values.find(&value); known != values.end())
    return known->second;
  Leaves result = liftConstantOrParameter(value);
  define(value, result);
  return result;
}

} // namespace kopt::lift
