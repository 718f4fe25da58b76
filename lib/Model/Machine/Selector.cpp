// Instruction selection: register classes, aggregates, and the dispatch on an
// IR instruction's opcode. Selector.h explains the whole.
#include "Model/Machine/Selector.h"

#include "llvm/IR/Constants.h"
#include "llvm/IR/Module.h"

namespace kopt {

using namespace llvm;

/// Larger aggregates live in memory whatever their users do.
static constexpr unsigned mostWords = 1024;

MachineKernel selectInstructions(Function &function, const Arch &arch) {
  return Selector(function, arch).run();
}

Selector::Selector(Function &function, const Arch &arch)
    : arch(arch), layout(function.getDataLayout()), dominators(function),
      loops(dominators), uniformity(function, dominators, loops) {
  kernel.function = &function;
}

unsigned Selector::wordsOf(Type *type) const {
  uint64_t words = 0;
  if (type->isStructTy()) {
    for (Type *field : type->subtypes())
      words += wordsOf(field);
  } else if (type->isArrayTy()) {
    words = std::min<uint64_t>(type->getArrayNumElements(), mostWords) *
            wordsOf(type->getArrayElementType());
  } else if (type->isSized()) {
    words = divideCeil(layout.getTypeSizeInBits(type).getKnownMinValue(), 32);
  }
  return std::min<uint64_t>(words, mostWords);
}

Regs Selector::regsOf(const Value *value) const {
  auto found = values.find(value);
  Regs regs = found == values.end() ? Regs() : found->second.regs;
  regs.resize(wordsOf(value->getType()), noReg);
  return regs;
}

Regs Selector::regsOfOperands(User::const_op_range operands) const {
  Regs regs;
  for (const Value *operand : operands)
    regs.append(regsOf(operand));
  return regs;
}

RegClass Selector::vectorClassOf(const Value &source) const {
  Type *type = source.getType();
  if (type->is16bitFPTy() || type->isIntegerTy(16))
    return RegClass::Half;
  bool isNarrow =
      type->isIntegerTy() ||
      (type->isPointerTy() && spaceOfPointer(source) != Space::Global);
  return wordsOf(type) > 1 && !isNarrow ? RegClass::Paired : RegClass::Vector;
}

Reg Selector::newReg(const Value &source) {
  Type *type = source.getType()->getScalarType();
  MachineRegister reg{vectorClassOf(source), blockIndex, &source};
  if (type->isIntegerTy(1))
    reg.regClass = RegClass::Predicate;
  else if (arch.hasUniformRegisters() && type->isIntOrPtrTy() &&
           uniformity.isUniform(source) &&
           uniformity.isConvergent(*kernel.blocks[blockIndex].source))
    reg.regClass = RegClass::Uniform;
  kernel.registers.push_back(reg);
  return kernel.registers.size() - 1;
}

Regs Selector::emit(const Operation &operation, unsigned results,
                    ArrayRef<Reg> uses) {
  MachineInstruction instruction{operation};
  instruction.source = current;
  for (Reg use : uses)
    if (use != noReg && !is_contained(instruction.uses, use))
      instruction.uses.push_back(use);
  if (guard != noReg && (operation.reads || operation.writes) &&
      !is_contained(instruction.uses, guard))
    instruction.uses.push_back(guard);
  auto isCheap = [&](Reg use) {
    return kernel.registers[use].regClass == RegClass::Rematerializable;
  };
  auto isScalar = [&](Reg use) {
    return kernel.registers[use].regClass == RegClass::Uniform ||
           kernel.registers[use].regClass == RegClass::Predicate;
  };
  bool isPlain = (operation.unit == Unit::Integer ||
                  operation.unit == Unit::IntegerMultiply) &&
                 operation.expansion == Expansion::None;
  for (unsigned result = 0; result < results; ++result) {
    instruction.defs.push_back(newReg(*current));
    RegClass &regClass = kernel.registers.back().regClass;
    // The uniform datapath has integer instructions only, on uniform operands.
    if (regClass == RegClass::Uniform &&
        !((isPlain || operation.unit == Unit::Constant) &&
          all_of(instruction.uses, isScalar)))
      regClass = vectorClassOf(*current);
    // A chain of simple integer operations on a special register or a constant
    // is as cheap to compute again as to keep.
    if (regClass == RegClass::Vector && isPlain &&
        (instruction.uses.empty() ||
         (instruction.uses.size() == 1 && isCheap(instruction.uses[0]))))
      regClass = RegClass::Rematerializable;
  }
  kernel.blocks[blockIndex].instructions.push_back(std::move(instruction));
  return Regs(ArrayRef<Reg>(lastEmitted().defs));
}

/// Building and taking apart vectors and structs only renames registers,
/// except where several elements share one.
Regs Selector::selectAggregate(const Instruction &instruction) {
  const Value *whole = instruction.getOperand(0);
  Regs regs = regsOf(whole);
  unsigned first = 0;
  bool isPacked = false;
  bool inserts = isa<InsertValueInst, InsertElementInst>(instruction);
  if (whole->getType()->isVectorTy()) {
    const auto *index =
        dyn_cast<ConstantInt>(instruction.getOperand(inserts ? 2 : 1));
    if (!index)
      return emit({Unit::Integer}, wordsOf(instruction.getType()),
                  regsOfOperands(instruction.operands()));
    uint64_t bits = layout.getTypeSizeInBits(whole->getType()->getScalarType());
    first = index->getLimitedValue(mostWords) * bits / 32;
    isPacked = bits < 32;
  } else {
    Type *type = whole->getType();
    for (unsigned index :
         inserts ? cast<InsertValueInst>(instruction).getIndices()
                 : cast<ExtractValueInst>(instruction).getIndices()) {
      for (unsigned before = 0; before < std::min(index, mostWords); ++before)
        first += wordsOf(ExtractValueInst::getIndexedType(type, before));
      type = ExtractValueInst::getIndexedType(type, index);
    }
  }
  if (first >= regs.size())
    return inserts ? regs : Regs();
  if (!inserts)
    return Regs(ArrayRef(regs).drop_front(first).take_front(
        wordsOf(instruction.getType())));
  Regs part = regsOf(instruction.getOperand(1));
  if (isPacked && regs[first] != noReg && regs[first] != part[0])
    part = {emit(Unit::Integer, {regs[first], part[0]})};
  copy(ArrayRef(part).take_front(regs.size() - first), regs.begin() + first);
  return regs;
}

Regs Selector::select(const Instruction &instruction) {
  switch (instruction.getOpcode()) {
  case Instruction::Alloca:
    return {};
  case Instruction::PHI:
    return selectJoin(cast<PHINode>(instruction));
  case Instruction::Freeze:
  case Instruction::FNeg:
    return regsOf(instruction.getOperand(0));
  case Instruction::ExtractElement:
  case Instruction::InsertElement:
  case Instruction::ExtractValue:
  case Instruction::InsertValue:
    return selectAggregate(instruction);
  case Instruction::GetElementPtr:
    return selectAddress(cast<GetElementPtrInst>(instruction));
  case Instruction::Load:
    return selectAccess(*instruction.getOperand(0), instruction.getType(),
                        /*stored=*/nullptr, /*reads=*/true);
  case Instruction::Store:
    return selectAccess(*instruction.getOperand(1),
                        instruction.getOperand(0)->getType(),
                        instruction.getOperand(0), /*reads=*/false);
  case Instruction::AtomicRMW:
  case Instruction::AtomicCmpXchg:
    return selectAccess(*instruction.getOperand(0),
                        instruction.getOperand(1)->getType(),
                        instruction.getOperand(1), /*reads=*/true);
  case Instruction::Fence:
    return emit(*describePtx("fence"), /*results=*/0, /*uses=*/{});
  case Instruction::Call:
    return selectCall(cast<CallBase>(instruction));
  case Instruction::ICmp:
    return emit({Unit::Integer}, /*results=*/1,
                regsOfOperands(instruction.operands()));
  case Instruction::Select:
    return selectInteger(instruction);
  default:
    break;
  }
  if (const auto *conversion = dyn_cast<CastInst>(&instruction))
    return selectCast(*conversion);
  if (instruction.isTerminator()) {
    if (instruction.getNumSuccessors() > 1)
      emit({Unit::Branch}, /*results=*/0, regsOf(instruction.getOperand(0)));
    return {};
  }
  if (isa<BinaryOperator, FCmpInst>(instruction))
    return instruction.getOperand(0)->getType()->isFPOrFPVectorTy()
               ? selectFloat(instruction)
               : selectInteger(instruction);
  return emit({Unit::Integer}, wordsOf(instruction.getType()),
              regsOfOperands(instruction.operands()));
}

} // namespace kopt
