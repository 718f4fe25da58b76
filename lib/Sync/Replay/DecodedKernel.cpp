#include "Sync/Replay/DecodedKernel.h"

#include "Semantics/PrimitiveKinds.h"
#include "Sync/Replay/ReplayArithmetic.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Operator.h"

namespace kopt {

using namespace llvm;
using Trust = Datum::Trust;

DecodedKernel::DecodedKernel(const SyncModel &model, const Scenario &scenario,
                             ReplayMemory &memory)
    : model(model), scenario(scenario), memory(memory),
      layout(model.kernel.getDataLayout()) {
  constexpr uint64_t localAlignment = 64, dynamicAllocaBytes = UINT16_MAX;
  DominatorTree dominators(const_cast<Function &>(model.kernel));
  LoopInfo loops(dominators);
  DenseMap<const BasicBlock *, unsigned> starts;
  uint64_t localBytes = 0;
  for (const Instruction &instruction : llvm::instructions(model.kernel)) {
    starts.try_emplace(instruction.getParent(), code.size());
    if (isa<PHINode>(instruction))
      continue;
    DecodedInstruction &step = code.emplace_back(decode(instruction));
    if (const auto *local = dyn_cast<AllocaInst>(&instruction)) {
      step.offsetBytes = localBytes;
      localBytes += alignTo(local->getAllocationSize(layout).value_or(
                                TypeSize::getFixed(dynamicAllocaBytes)),
                            localAlignment);
    }
    // In NVIDIA's own "last block reduces" pattern, a block takes a ticket with
    // an atomic and then reads the other blocks' results with no fence. So that
    // this is not reported, an atomic outside a loop is taken to acquire.
    if (isa<AtomicRMWInst>(instruction) &&
        !loops.getLoopFor(instruction.getParent()))
      step.flags |= Acquires;
  }
  // A volatile access beside a flag is atomic only if the launch lets it touch
  // the flag, which the lifter has worked out.
  DenseMap<const Instruction *, bool> touchesFlag;
  for (const Event &event : model.events)
    if (event.kind == Primitive::Access && event.has(IsVolatile))
      touchesFlag[event.instruction] |= event.has(IsAtomic);
  for (DecodedInstruction &step : code) {
    if (step.opcode == Instruction::Br)
      addEdges(step, starts);
    if (!touchesFlag.lookup_or(step.instruction, true))
      step.flags &= ~IsAtomic;
  }
}

DecodedInstruction DecodedKernel::decode(const Instruction &instruction) {
  DecodedInstruction step{&instruction, instruction.getOpcode(),
                          primitiveOf(instruction), slotOf(instruction)};
  const auto *store = dyn_cast<StoreInst>(&instruction);
  step.leaves = leavesOf(store ? store->getValueOperand()->getType()
                               : instruction.getType(),
                         layout);
  if (const auto *address = dyn_cast<GEPOperator>(&instruction)) {
    SmallMapVector<Value *, APInt, 4> indices;
    unsigned bits =
        layout.getIndexSizeInBits(address->getPointerAddressSpace());
    APInt offset(bits, 0);
    address->collectOffset(layout, bits, indices, offset);
    step.operands.push_back(slotOf(*address->getPointerOperand()));
    step.scales.push_back(1);
    for (const auto &[index, scale] : indices) {
      step.operands.push_back(slotOf(*index));
      step.scales.push_back(scale.getSExtValue());
    }
    step.offsetBytes = offset.getSExtValue();
    if (auto *table = dyn_cast<ArrayType>(address->getSourceElementType());
        table && table->getElementType()->isPointerTy() &&
        table->getNumElements() > 1 && address->getNumIndices() > 1)
      step.tableBytes = layout.getTypeAllocSize(table);
    return step;
  }
  for (const Value *operand : instruction.operand_values())
    if (operand->getType()->isSized() &&
        !(isa<CallBase>(instruction) && isa<Function>(operand))) {
      step.operands.push_back(slotOf(*operand));
      step.leafCounts.push_back(leavesOf(operand->getType(), layout).size());
    }
  if (hasEffects(step.primitive) ||
      isa<LoadInst, StoreInst, FenceInst, AtomicRMWInst, AtomicCmpXchgInst>(
          instruction))
    step.flags = flagsOf(instruction);
  if (instruction.mayReadOrWriteMemory()) {
    step.scope = scopeOf(instruction);
    step.visits = usedSlots++;
  }
  return step;
}

void DecodedKernel::addEdges(
    DecodedInstruction &branch,
    const DenseMap<const BasicBlock *, unsigned> &starts) {
  const BasicBlock *block = branch.instruction->getParent();
  for (const BasicBlock *target : successors(block)) {
    DecodedInstruction::Edge &edge = branch.edges.emplace_back();
    edge.target = starts.at(target);
    for (const PHINode &phi : target->phis())
      for (size_t leaf = leavesOf(phi.getType(), layout).size(); leaf-- > 0;)
        edge.moves.emplace_back(slotOf(phi) + leaf,
                                slotOf(*phi.getIncomingValueForBlock(block)) +
                                    leaf);
  }
}

Slot DecodedKernel::slotOf(const Value &value) {
  auto [entry, isNew] = slots.try_emplace(&value);
  if (isNew && isa<Instruction>(value)) {
    entry->second = usedSlots;
    usedSlots += leavesOf(value.getType(), layout).size();
  } else if (isNew) {
    entry->second = firstConstant + constantValues.size();
    append_range(constantValues, evaluateConstant(value));
  }
  return entry->second;
}

SmallVector<Datum, 1>
DecodedKernel::evaluateArgument(const Argument &parameter) const {
  for (auto [input, given] : zip(model.inputs, scenario.inputs))
    if (input.parameter == parameter.getArgNo())
      return {{given}};
  // The model has no real arguments, so any value will do. Each gets another.
  Type *type = parameter.getType();
  if (type->isFloatingPointTy())
    return {{bitsOfReal(0.25 * (parameter.getArgNo() + 1), *type)}};
  return SmallVector<Datum, 1>(leavesOf(type, layout).size(),
                               {1, Trust::Invented});
}

SmallVector<Datum, 1> DecodedKernel::evaluateConstant(const Value &value) {
  if (isa<Argument, GlobalVariable>(value) && value.getType()->isPointerTy())
    return {{memory.addressOf(value)}};
  if (const auto *parameter = dyn_cast<Argument>(&value))
    return evaluateArgument(*parameter);
  SmallVector<Leaf, 1> leaves = leavesOf(value.getType(), layout);
  const auto &constant = cast<Constant>(value);
  SmallVector<Datum, 1> result;
  if (const auto *expression = dyn_cast<ConstantExpr>(&value)) {
    SmallVector<int64_t> in;
    for (const Value *operand : expression->operand_values())
      in.push_back(evaluateConstant(*operand).front().bits);
    const auto *address = dyn_cast<GEPOperator>(expression);
    APInt offset(
        address ? layout.getIndexTypeSizeInBits(address->getType()) : 64, 0);
    std::optional<int64_t> bits =
        !address ? evaluateLeaf(*expression, expression->getOpcode(), in)
        : address->accumulateConstantOffset(layout, offset)
            ? std::optional(in[0] + offset.getSExtValue())
            : std::nullopt;
    result.assign(leaves.size(),
                  bits ? Datum{*bits} : Datum{0, Trust::Invented});
  } else if (!value.getType()->subtypes().empty()) {
    for (unsigned index = 0; result.size() < leaves.size(); ++index)
      append_range(result,
                   evaluateConstant(*constant.getAggregateElement(index)));
  } else if (isa<ConstantInt, ConstantFP>(value) && leaves[0].bits <= 64) {
    APInt bits = isa<ConstantInt>(value)
                     ? constant.getUniqueInteger()
                     : cast<ConstantFP>(value).getValueAPF().bitcastToAPInt();
    result.push_back(
        {leaves[0].bits == 1 ? bits.isOne() : bits.getSExtValue()});
  } else {
    result.assign(leaves.size(),
                  {0, constant.isNullValue() ? Trust::Exact : Trust::Invented});
  }
  return result;
}

} // namespace kopt
