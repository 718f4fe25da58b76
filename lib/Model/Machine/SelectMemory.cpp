// Instruction selection: addresses, accesses, intrinsics and inline PTX.
//
// A machine access has the form `[register + constant]`, so neighbouring
// elements of an array share one address register. An address is therefore kept
// as its registers and a constant offset, and the addition is emitted only for
// a user that cannot take an offset.
#include "Model/Machine/Selector.h"

#include "kernel-opt/Semantics/InlinePtx.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/GetElementPtrTypeIterator.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/IntrinsicInst.h"

namespace kopt {

using namespace llvm;

Space spaceOfPointer(const Value &pointer) {
  if (Space space =
          spaceOfAddressSpace(pointer.getType()->getPointerAddressSpace());
      space != Space::Generic)
    return space;
  const Value *object = getUnderlyingObjectAggressive(&pointer);
  if (isa<AllocaInst>(object))
    return Space::Local;
  if (const auto *argument = dyn_cast<Argument>(object);
      argument && argument->hasByValAttr())
    return Space::Constant;
  Space space =
      object->getType()->isPointerTy()
          ? spaceOfAddressSpace(object->getType()->getPointerAddressSpace())
          : Space::Generic;
  return space == Space::Generic ? Space::Global : space;
}

/// Whether every user can take a constant offset as part of its address.
static bool foldsIntoUsers(const Value &pointer, bool throughPhis) {
  return all_of(pointer.uses(), [&](const Use &use) {
    const User *user = use.getUser();
    if (isa<StoreInst>(user))
      return use.getOperandNo() == 1;
    return isa<LoadInst, GetElementPtrInst, AtomicRMWInst, AddrSpaceCastInst,
               IntrinsicInst>(user) ||
           (throughPhis && isa<PHINode, ICmpInst>(user));
  });
}

Regs Selector::selectAddress(const GetElementPtrInst &address) {
  if (address.getType()->isVectorTy())
    return emit({Unit::Integer}, wordsOf(address.getType()),
                regsOfOperands(address.operands()));
  Regs regs = regsOf(address.getPointerOperand());
  auto offset = static_cast<uint64_t>(
      values.lookup(address.getPointerOperand()).offsetBytes);
  // Only global addresses have 64 bits.
  bool isWide = spaceOfPointer(address) == Space::Global;
  for (auto step = gep_type_begin(address); step != gep_type_end(address);
       ++step) {
    const Value *index = step.getOperand();
    const auto *constant = dyn_cast<ConstantInt>(index);
    if (StructType *record = step.getStructTypeOrNull()) {
      offset += layout.getStructLayout(record)->getElementOffset(
          constant->getZExtValue());
      continue;
    }
    uint64_t stride =
        step.getSequentialElementStride(layout).getKnownMinValue();
    if (constant) {
      offset += constant->getLimitedValue() * stride;
      continue;
    }
    // A byte offset that was scaled by a shift or a multiply fuses as well.
    if (const auto *scaled = dyn_cast<BinaryOperator>(index);
        scaled && scaled->hasOneUse() &&
        isa<ConstantInt>(scaled->getOperand(1)) &&
        (scaled->getOpcode() == Instruction::Shl ||
         scaled->getOpcode() == Instruction::Mul))
      index = scaled->getOperand(0);
    if (!isWide) {
      regs = {emit(Unit::Integer, {regs[0], regsOf(index)[0]})};
      continue;
    }
    bool isFromArgument = regs[0] == noReg;
    regs = addScaled(regs, index, /*isShift=*/isPowerOf2_64(stride));
    for (Reg reg : regs)
      if (RegClass &regClass = kernel.registers[reg].regClass;
          isFromArgument && regClass == RegClass::Paired)
        regClass = RegClass::Address;
  }
  bool isConstant = all_of(regs, [](Reg reg) { return reg == noReg; });
  if (offset == 0 || isConstant ||
      foldsIntoUsers(address, /*throughPhis=*/!isLastCopy)) {
    currentOffsetBytes = static_cast<int64_t>(offset);
    return regs;
  }
  Reg low = emit(Unit::Integer, {regs[0]});
  return isWide ? Regs{low, emit(Unit::Integer, {regs.back(), low})}
                : Regs{low};
}

/// Copies constants and uniform registers into per-thread registers, since
/// memory and tensor instructions can read only those.
Regs Selector::materialized(Regs regs) {
  for (Reg &reg : regs) {
    if (reg != noReg && kernel.registers[reg].regClass != RegClass::Uniform)
      continue;
    reg = emit(Unit::Integer, {reg});
    kernel.registers[reg].regClass = RegClass::Vector;
  }
  return regs;
}

/// Selects a load, a store or an atomic of `type`. `stored` is null for a load,
/// and `reads` is false for a store.
Regs Selector::selectAccess(const Value &pointer, Type *type,
                            const Value *stored, bool reads) {
  Space space = spaceOfPointer(pointer);
  Regs uses = regsOf(&pointer);
  Reg base = uses[0];
  const Value *object = getUnderlyingObject(&pointer);
  // A constant at a fixed address is an operand of its users, not a load.
  if (space == Space::Constant && base == noReg)
    return {};
  if (space != Space::Global) {
    uses.truncate(1);
  } else if (base == noReg) {
    Regs &built = materializedPointers[object];
    if (built.empty())
      built = materialized(uses);
    uses = built;
  } else {
    uses = materialized(uses);
  }

  Regs data;
  if (stored &&
      !(isa<Constant>(stored) && cast<Constant>(stored)->isNullValue()))
    data = materialized(regsOf(stored));
  if (const auto *exchange = dyn_cast<AtomicCmpXchgInst>(current))
    data.append(materialized(regsOf(exchange->getNewValOperand())));

  Operation operation{space == Space::Shared     ? Unit::Shared
                      : space == Space::Constant ? Unit::Constant
                                                 : Unit::Memory,
                      Expansion::None, space, reads, stored != nullptr};
  operation.orders = current->isVolatile();
  const auto *argument = dyn_cast<Argument>(object);
  bool isInvariant =
      space == Space::Constant ||
      current->hasMetadata(LLVMContext::MD_invariant_load) ||
      (argument && argument->hasNoAliasAttr() && argument->onlyReadsMemory());

  // One instruction moves at most four words, and no more than its alignment.
  int64_t bytes = layout.getTypeStoreSize(type).getKnownMinValue();
  unsigned words = wordsOf(type), step = std::max(words, 1U);
  if (isa<LoadInst, StoreInst>(current))
    step =
        std::clamp<unsigned>(getLoadStoreAlignment(current).value() / 4, 1, 4);
  Regs result;
  for (unsigned first = 0; first < words; first += step) {
    unsigned count = std::min(step, words - first);
    Regs operands = uses;
    append_range(operands, reads ? ArrayRef(data)
                                 : ArrayRef(data)
                                       .drop_front(data.empty() ? 0 : first)
                                       .take_front(count));
    result.append(
        emit(operation, reads && !current->use_empty() ? count : 0, operands));
    MachineInstruction &access = lastEmitted();
    access.object = object;
    access.base = base;
    access.offsetBytes = values.lookup(&pointer).offsetBytes + 4 * first;
    access.bytes = std::min<int64_t>(bytes, 4 * count);
    access.isInvariant = isInvariant;
  }
  return result;
}

/// Selects an intrinsic or inline PTX that the Semantics table describes as
/// `operation`.
Regs Selector::selectOperation(const CallBase &call, Operation operation) {
  bool isAccess = operation.reads || operation.writes;
  if (!isAccess && !operation.orders && operation.unit != Unit::Mma &&
      !call.isInlineAsm()) {
    SmallVector<const Value *> operands(call.args());
    return elementwise(operation, operands);
  }
  Regs uses;
  int64_t dataWords = wordsOf(call.getType());
  for (const Value *argument : call.args()) {
    Regs regs = regsOf(argument);
    if (argument->getType()->isPointerTy()) {
      Space space = spaceOfPointer(*argument);
      regs.truncate(space == Space::Global ? regs.size() : 1);
      if (isAccess && operation.space == Space::Generic) {
        operation.space = space;
        operation.unit = space == Space::Shared ? Unit::Shared : Unit::Memory;
      }
    } else if (operation.writes && !operation.reads &&
               argument != call.getArgOperand(0)) {
      dataWords += regs.size();
    }
    uses.append(operation.unit == Unit::Mma ? materialized(regs) : regs);
  }
  Regs result = emit(operation, wordsOf(call.getType()), uses);
  // An asynchronous copy names no data; 16 bytes is its usual size.
  lastEmitted().bytes = operation.isAsync ? 16
                        : isAccess        ? 4 * std::max<int64_t>(dataWords, 1)
                                          : 0;
  lastEmitted().isInvariant =
      operation.reads && !operation.writes &&
      (call.doesNotAccessMemory() ||
       (!call.isInlineAsm() && operation.space == Space::Global));
  return result;
}

/// A block of inline PTX becomes its slowest instruction, with all its effects.
Regs Selector::selectInlinePtx(const CallBase &call) {
  Timing timing = timingOf(arch);
  auto cost = [&](const Operation &operation) {
    return timing[operation.unit].latency +
           10.0 * fastPathOf(operation.expansion).size();
  };
  std::vector<PtxInstruction> instructions =
      parseInlinePtx(cast<InlineAsm>(call.getCalledOperand())->getAsmString());
  std::optional<Operation> slowest;
  bool orders = false, onlyMoves = true;
  for (const PtxInstruction &instruction : instructions) {
    std::optional<Operation> operation = describePtx(instruction.mnemonic);
    orders |= !operation || operation->orders;
    onlyMoves &= StringRef(instruction.mnemonic).starts_with("mov.");
    if (operation && (!slowest || cost(*operation) > cost(*slowest)))
      slowest = operation;
  }
  if (onlyMoves && call.arg_size() == 1 &&
      wordsOf(call.getType()) <= wordsOf(call.getArgOperand(0)->getType()))
    return regsOf(call.getArgOperand(0));
  if (instructions.empty())
    return regsOfOperands(call.args());
  Operation operation = slowest.value_or(Operation());
  operation.orders = orders;
  return selectOperation(call, operation);
}

Regs Selector::selectCall(const CallBase &call) {
  if (StringRef special = specialRegisterOf(call); !special.empty()) {
    // The launch's extents lie in the constant bank.
    if (special.starts_with("ntid") || special.starts_with("nctaid") ||
        special == "warpsize")
      return {};
    return emit({Unit::Integer}, wordsOf(call.getType()), {});
  }
  if (call.isInlineAsm())
    return selectInlinePtx(call);

  StringRef name = call.getCalledOperand()->getName();
  if (const auto *intrinsic = dyn_cast<IntrinsicInst>(&call)) {
    if (intrinsic->isAssumeLikeIntrinsic())
      return {};
    // Absolute values are operand modifiers, and doubles are register pairs.
    if (name.starts_with("llvm.fabs") || name.starts_with("llvm.nvvm.fabs") ||
        name == "llvm.nvvm.lohi.i2d" || name == "llvm.nvvm.d2i.lo")
      return regsOfOperands(call.args());
    if (name == "llvm.nvvm.d2i.hi")
      return {regsOf(call.getArgOperand(0)).back()};
    if (isa<MemIntrinsic>(call)) {
      // A copy or fill of unknown length is a loop over bytes.
      Regs uses = regsOfOperands(call.args());
      uses.append(emit({Unit::Integer}, /*results=*/4, uses));
      return emit(*describePtx("st"), /*results=*/0, uses);
    }
    Operation operation = describeIntrinsic(name).value_or(
        Operation{.orders = call.mayWriteToMemory()});
    if (operation.expansion == Expansion::FloatRoot &&
        isa<FPMathOperator>(call) && call.hasApproxFunc())
      operation = {Unit::Special};
    return selectOperation(call, operation);
  }
  if (name.starts_with("__nv_"))
    return selectOperation(
        call, {call.getType()->isDoubleTy() ? Unit::Double : Unit::Float,
               Expansion::Math});
  return emit(
      {.unit = Unit::Branch, .expansion = Expansion::Call, .orders = true},
      wordsOf(call.getType()), regsOfOperands(call.operands()));
}

} // namespace kopt
