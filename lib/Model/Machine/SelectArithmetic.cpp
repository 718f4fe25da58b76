// Instruction selection: arithmetic, with the fusions that ptxas makes (FFMA,
// IMAD, IADD3, LEA and LOP3). A fused operand is still selected by itself, and
// computeLiveness deletes it if nothing else needs it.
#include "Model/Machine/Selector.h"

#include "llvm/IR/Constants.h"

namespace kopt {

using namespace llvm;

/// The instruction that computes `operand`, if it has one of `opcodes` and can
/// be folded into `current`, its only user. Otherwise null.
const Instruction *
Selector::fusable(const Value *operand,
                  std::initializer_list<unsigned> opcodes) const {
  const auto *inner = dyn_cast<Instruction>(operand);
  bool fuses = inner && is_contained(opcodes, inner->getOpcode()) &&
               inner->getParent() == current->getParent() && inner->hasOneUse();
  return fuses ? inner : nullptr;
}

/// One instruction for each element, or for each word of packed elements.
Regs Selector::elementwise(const Operation &operation,
                           ArrayRef<const Value *> operands) {
  unsigned total = wordsOf(current->getType());
  unsigned step = current->getType()->isVectorTy()
                      ? wordsOf(current->getType()->getScalarType())
                      : total;
  Regs result;
  do {
    Regs uses;
    for (const Value *operand : operands) {
      Regs regs = regsOf(operand);
      bool splits = step != total && regs.size() == total;
      append_range(uses, splits ? ArrayRef(regs).slice(result.size(), step)
                                : ArrayRef(regs));
    }
    result.append(emit(operation, step, uses));
  } while (result.size() < total);
  return result;
}

Regs Selector::selectFloat(const Instruction &instruction) {
  const Value *left = instruction.getOperand(0),
              *right = instruction.getOperand(1);
  unsigned bits = left->getType()->getScalarSizeInBits();
  Operation operation{bits > 32    ? Unit::Double
                      : bits == 32 ? Unit::Float
                                   : Unit::Half};
  unsigned opcode = instruction.getOpcode();
  if (opcode == Instruction::FDiv || opcode == Instruction::FRem) {
    if (bits <= 32 && (instruction.hasApproxFunc() || bits < 32))
      operation.unit = Unit::Special;
    else
      operation.expansion =
          bits > 32 ? Expansion::DoubleDivide : Expansion::FloatDivide;
  } else if (opcode == Instruction::FAdd || opcode == Instruction::FSub) {
    for (auto [one, other] : {std::pair(left, right), std::pair(right, left)})
      if (const Instruction *product = fusable(one, {Instruction::FMul}))
        return elementwise(
            operation, {product->getOperand(0), product->getOperand(1), other});
  }
  return elementwise(operation, {left, right});
}

Regs Selector::selectInteger(const Instruction &instruction) {
  const Value *left = instruction.getOperand(0),
              *right = instruction.getOperand(1);
  if (isa<SelectInst>(instruction)) {
    Regs result;
    for (auto [ifTrue, ifFalse] :
         zip(regsOf(right), regsOf(instruction.getOperand(2))))
      result.push_back(
          emit(Unit::Integer, {regsOf(left).front(), ifTrue, ifFalse}));
    return result;
  }
  if (instruction.isIntDivRem()) {
    const auto *divisor = dyn_cast<ConstantInt>(right);
    if (!divisor)
      return elementwise(
          {Unit::Integer, instruction.getType()->getScalarSizeInBits() > 32
                              ? Expansion::Divide64
                              : Expansion::Divide32},
          {left, right});
    // A multiply by the reciprocal, then a correction that reads the dividend.
    Regs uses = emit({Unit::IntegerMultiply}, wordsOf(instruction.getType()),
                     regsOf(left));
    uses.append(regsOf(left));
    return emit({Unit::Integer}, wordsOf(instruction.getType()), uses);
  }
  if (instruction.getType()->isIntegerTy(64))
    return selectWideInteger(instruction);

  unsigned opcode = instruction.getOpcode();
  bool adds = opcode == Instruction::Add || opcode == Instruction::Sub;
  for (auto [one, other] : {std::pair(left, right), std::pair(right, left)}) {
    const Instruction *inner = nullptr;
    if (adds)
      inner =
          fusable(one, {Instruction::Mul, Instruction::Shl, Instruction::Add});
    else if (instruction.isBitwiseLogicOp())
      inner =
          fusable(one, {Instruction::And, Instruction::Or, Instruction::Xor});
    if (inner)
      return elementwise({inner->getOpcode() == Instruction::Mul
                              ? Unit::IntegerMultiply
                              : Unit::Integer},
                         {inner->getOperand(0), inner->getOperand(1), other});
  }
  return elementwise(
      {opcode == Instruction::Mul ? Unit::IntegerMultiply : Unit::Integer},
      {left, right});
}

/// A widening multiply reads the 32-bit source of an extended operand.
Regs Selector::narrowed(const Value *value) const {
  return regsOf(isa<SExtInst, ZExtInst>(value)
                    ? cast<CastInst>(value)->getOperand(0)
                    : value);
}

/// `base + index * scale`, as IMAD.WIDE or a pair of LEAs. Each half is its own
/// instruction, so a high half that nothing reads costs nothing.
Regs Selector::addScaled(Regs base, const Value *index, bool isShift) {
  Regs part = narrowed(index);
  base.resize(2, noReg);
  // IMAD.WIDE takes only one constant operand. If the base is a kernel
  // argument, either it or the scale must go into a register: the base from
  // sm_90 on, and before that the scale, which is kept under the null key.
  if (part.size() == 1 && base[0] == noReg && arch.major() >= 9 &&
      !uniformity.isUniform(*index))
    base = emit({Unit::Constant}, /*results=*/2, /*uses=*/{});
  if (part.size() == 1 && base[0] == noReg && arch.major() < 9) {
    Regs &scale = materializedPointers[nullptr];
    if (scale.empty()) {
      scale = {emit(Unit::Integer, {})};
      kernel.registers[scale[0]].regClass = RegClass::Rematerializable;
    }
    base[0] = scale[0];
  }
  if (part.size() == 1)
    return emit({Unit::IntegerMultiply}, /*results=*/2,
                {part[0], base[0], base[1]});
  Reg low =
      emit(isShift ? Unit::Integer : Unit::IntegerMultiply, {part[0], base[0]});
  return {low, emit(Unit::Integer, {part[0], part[1], base[1]})};
}

/// A 64-bit operation works on two words. A word that is known to be zero is
/// `noReg`, and one that is only moved keeps its register.
Regs Selector::selectWideInteger(const Instruction &instruction) {
  const Value *left = instruction.getOperand(0),
              *right = instruction.getOperand(1);
  Regs a = regsOf(left), b = regsOf(right);
  const auto *constant = dyn_cast<ConstantInt>(right);
  uint64_t value = constant ? constant->getZExtValue() : 0;
  switch (instruction.getOpcode()) {
  case Instruction::Mul: {
    Regs x = narrowed(left), y = narrowed(right);
    Regs product = emit({Unit::IntegerMultiply}, /*results=*/2, {a[0], b[0]});
    if (x.size() == 1 && (y.size() == 1 || constant))
      return product;
    return {product[0],
            emit(Unit::IntegerMultiply, {product[1], a[0], a[1], b[0], b[1]})};
  }
  case Instruction::Shl:
    if (value >= 32)
      return {noReg, value == 32 ? a[0] : emit(Unit::Integer, {a[0]})};
    return {emit(Unit::Integer, {a[0], b[0]}),
            emit(Unit::Integer, {a[0], narrowed(left).back(), b[0]})};
  case Instruction::LShr:
  case Instruction::AShr:
    if (value >= 32) {
      Reg low = value == 32 ? a[1] : emit(Unit::Integer, {a[1]});
      return {low, instruction.getOpcode() == Instruction::LShr
                       ? noReg
                       : emit(Unit::Integer, {a[1]})};
    }
    return {emit(Unit::Integer, {a[0], a[1], b[0]}),
            emit(Unit::Integer, {a[1], b[0]})};
  case Instruction::And:
  case Instruction::Or:
  case Instruction::Xor: {
    bool isAnd = instruction.getOpcode() == Instruction::And;
    Regs result;
    for (unsigned word : {0, 1}) {
      auto bits = static_cast<uint32_t>(value >> (32 * word));
      if (constant && bits == (isAnd ? UINT32_MAX : 0))
        result.push_back(a[word]);
      else
        result.push_back(constant && isAnd && bits == 0
                             ? noReg
                             : emit(Unit::Integer, {a[word], b[word]}));
    }
    return result;
  }
  default: {
    Reg low = emit(Unit::Integer, {a[0], b[0]});
    return {low, emit(Unit::Integer, {a[1], b[1], low})};
  }
  }
}

Regs Selector::selectCast(const CastInst &cast) {
  const Value *source = cast.getOperand(0);
  Regs regs = regsOf(source);
  Type *from = source->getType()->getScalarType(),
       *to = cast.getType()->getScalarType();
  switch (cast.getOpcode()) {
  case Instruction::AddrSpaceCast:
    currentOffsetBytes = values.lookup(source).offsetBytes;
    return regs;
  case Instruction::BitCast:
  case Instruction::PtrToInt:
  case Instruction::IntToPtr:
    return regs;
  case Instruction::Trunc:
  case Instruction::ZExt:
  case Instruction::SExt:
    if (cast.getType()->isVectorTy())
      return elementwise({Unit::Integer}, {source});
    if (from->isIntegerTy(1) || to->isIntegerTy(1))
      return {emit(Unit::Integer, {regs[0]})};
    if (cast.getOpcode() == Instruction::SExt && regs.size() < wordsOf(to) &&
        !cast.getOperand(0)->getType()->isVectorTy())
      regs.push_back(emit(Unit::Integer, {regs.back()}));
    return regs;
  default: {
    bool isFast =
        from->is16bitFPTy() || to->is16bitFPTy() ||
        (arch.capability >= 86 && from->isIntegerTy(32) && to->isFloatTy());
    return elementwise({isFast ? Unit::Half : Unit::Convert}, {source});
  }
  }
}

} // namespace kopt
