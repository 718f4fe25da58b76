// The interpreter's frames, values and control flow.
#include "Interpreter.h"

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Operator.h"

namespace kopt {

using namespace llvm;
using I = Instruction;
using Trust = Datum::Trust;

/// Slots from here on are the same for every thread.
static constexpr unsigned firstConstant = 1U << 31;

Interpreter::Interpreter(const SyncModel &model, const Scenario &scenario,
                         Contents contents, Budget &budget)
    : memory(model, scenario, contents), model(model), scenario(scenario),
      layout(model.kernel.getDataLayout()), budget(budget),
      frames(scenario.blocks.size() * scenario.block.count()) {
  compile();
}

SmallVector<Datum, 1> Interpreter::evaluateConstant(const Value &value) {
  SmallVector<Leaf, 1> leaves = leavesOf(value.getType(), layout);
  if (isa<Argument, GlobalVariable>(value) && value.getType()->isPointerTy())
    return {{memory.addressOf(value)}};
  if (const auto *parameter = dyn_cast<Argument>(&value)) {
    for (auto [input, given] : zip(model.inputs, scenario.inputs))
      if (input.parameter == parameter->getArgNo())
        return {{given}};
    if (value.getType()->isFloatingPointTy())
      return {
          {bitsOfReal(0.25 * (parameter->getArgNo() + 1), *value.getType())}};
    return SmallVector<Datum, 1>(leaves.size(), {1, Trust::Invented});
  }
  const auto &constant = cast<Constant>(value);
  SmallVector<Datum, 1> result;
  if (const auto *expression = dyn_cast<ConstantExpr>(&value)) {
    SmallVector<int64_t> in;
    for (const Value *operand : expression->operand_values())
      in.push_back(evaluateConstant(*operand).front().bits);
    const auto *step = dyn_cast<GEPOperator>(expression);
    APInt offset(step ? layout.getIndexTypeSizeInBits(step->getType()) : 64, 0);
    std::optional<int64_t> bits =
        !step ? evaluateLeaf(*expression, expression->getOpcode(), in)
        : step->accumulateConstantOffset(layout, offset)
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

unsigned Interpreter::slotOf(const Value &value) {
  auto [entry, isNew] = slots.try_emplace(&value);
  if (isNew && isa<Instruction>(value)) {
    entry->second = frameSize;
    frameSize += leavesOf(value.getType(), layout).size();
  } else if (isNew) {
    entry->second = firstConstant + constants.size();
    append_range(constants, evaluateConstant(value));
  }
  return entry->second;
}

Interpreter::Step Interpreter::compileStep(const Instruction &instruction) {
  Step step{&instruction, instruction.getOpcode(), primitiveOf(instruction),
            slotOf(instruction)};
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
    step.numbers.push_back(1);
    for (const auto &[index, scale] : indices) {
      step.operands.push_back(slotOf(*index));
      step.numbers.push_back(scale.getSExtValue());
    }
    step.numbers.push_back(offset.getSExtValue());
    return step;
  }
  for (const Value *operand : instruction.operand_values())
    if (operand->getType()->isSized() &&
        !(isa<CallBase>(instruction) && isa<Function>(operand))) {
      step.operands.push_back(slotOf(*operand));
      step.numbers.push_back(leavesOf(operand->getType(), layout).size());
    }
  if (step.primitive >= Primitive::Access ||
      isa<LoadInst, StoreInst, FenceInst, AtomicRMWInst, AtomicCmpXchgInst>(
          instruction))
    step.flags = flagsOf(instruction);
  if (instruction.mayReadOrWriteMemory()) {
    step.scope = scopeOf(instruction);
    step.visits = frameSize++;
  }
  return step;
}

void Interpreter::compile() {
  constexpr uint64_t localAlignment = 64;
  DominatorTree dominators(const_cast<Function &>(model.kernel));
  LoopInfo loops(dominators);
  DenseMap<const BasicBlock *, unsigned> starts;
  uint64_t localBytes = 0;
  for (const Instruction &instruction : instructions(model.kernel)) {
    starts.try_emplace(instruction.getParent(), steps.size());
    if (isa<PHINode>(instruction))
      continue;
    Step &step = steps.emplace_back(compileStep(instruction));
    if (const auto *local = dyn_cast<AllocaInst>(&instruction)) {
      step.numbers = {static_cast<int64_t>(localBytes)};
      localBytes += alignTo(local->getAllocationSize(layout).value_or(
                                TypeSize::getFixed(UINT16_MAX)),
                            localAlignment);
    }
    // NVIDIA's own last-block code has no fence after it takes its ticket, so
    // the lack of one there is not called a fault.
    if (isa<AtomicRMWInst>(instruction) &&
        !loops.getLoopFor(instruction.getParent()))
      step.flags |= Acquires;
  }
  for (Step &step : steps) {
    if (step.opcode != I::Br)
      continue;
    const BasicBlock *block = step.instruction->getParent();
    for (const BasicBlock *target : successors(block)) {
      Step::Edge &edge = step.edges.emplace_back(Step::Edge{starts[target]});
      for (const PHINode &phi : target->phis())
        for (size_t leaf = leavesOf(phi.getType(), layout).size(); leaf-- > 0;)
          edge.moves.emplace_back(slotOf(phi) + leaf,
                                  slotOf(*phi.getIncomingValueForBlock(block)) +
                                      leaf);
    }
  }
  budget.spend(4 * steps.size());
}

Datum &Interpreter::at(unsigned slot) {
  return slot >= firstConstant ? constants[slot - firstConstant]
                               : frame->slots[slot];
}

/// A bit cast between values with different numbers of leaves.
void Interpreter::reinterpret(const Step &step) {
  SmallVector<Leaf, 1> from =
      leavesOf(step.instruction->getOperand(0)->getType(), layout);
  APInt whole(from.size() * from[0].bits, 0);
  Trust trust = std::max(from[0].bits, step.leaves[0].bits) > 64
                    ? Trust::Invented
                    : Trust::Exact;
  for (auto [index, leaf] : enumerate(from)) {
    const Datum &part = at(step.operands[0] + index);
    whole.insertBits(APInt(64, part.bits).sextOrTrunc(leaf.bits),
                     index * leaf.bits);
    trust = std::max(trust, part.trust);
  }
  for (auto [index, leaf] : enumerate(step.leaves)) {
    APInt part = whole.extractBits(std::min(leaf.bits, 64U), index * leaf.bits);
    at(step.result +
       index) = {leaf.bits == 1 ? part.isOne() : part.getSExtValue(), trust};
  }
}

void Interpreter::compute(const Step &step) {
  const Instruction &instruction = *step.instruction;
  auto in = [&](size_t operand, size_t leaf) {
    return at(step.operands[operand] +
              std::min<size_t>(leaf, step.numbers[operand] - 1));
  };
  size_t first = 0;
  if (const auto *extract = dyn_cast<ExtractValueInst>(&instruction))
    first = firstLeafOf(extract->getOperand(0)->getType(),
                        extract->getIndices(), layout);
  if (const auto *insert = dyn_cast<InsertValueInst>(&instruction))
    first = firstLeafOf(insert->getType(), insert->getIndices(), layout);
  if (step.opcode == I::InsertElement || step.opcode == I::ExtractElement)
    first = at(step.operands.back()).bits;
  for (size_t leaf = 0; leaf < step.leaves.size(); ++leaf) {
    Datum result;
    if (step.opcode == I::ExtractValue || step.opcode == I::ExtractElement) {
      result = in(0, first + leaf);
    } else if (step.opcode == I::InsertValue ||
               step.opcode == I::InsertElement) {
      result = leaf - first < static_cast<size_t>(step.numbers[1])
                   ? in(1, leaf - first)
                   : in(0, leaf);
    } else if (const auto *shuffle =
                   dyn_cast<ShuffleVectorInst>(&instruction)) {
      int source = std::max(shuffle->getMaskValue(leaf), 0);
      result = in(source / step.numbers[0], source % step.numbers[0]);
    } else if (step.opcode == I::Select) {
      result = in(in(0, leaf).bits ? 1 : 2, leaf);
      result.trust = std::max(result.trust, in(0, leaf).trust);
    } else {
      SmallVector<int64_t, 4> bits;
      uint64_t mixed = step.opcode + leaf;
      bool isElementwise = true;
      for (size_t operand = 0; operand < step.operands.size(); ++operand) {
        bits.push_back(in(operand, leaf).bits);
        mixed = mixed * 0x9E3779B1 + bits.back();
        result.trust = std::max(result.trust, in(operand, leaf).trust);
        if (step.opcode == I::BitCast || step.opcode == I::Trunc ||
            step.opcode == I::SExt)
          result.group = in(operand, leaf).group;
        else
          use(step, in(operand, leaf));
        isElementwise &=
            step.numbers[operand] <= static_cast<int64_t>(step.leaves.size());
      }
      std::optional<int64_t> exact =
          isElementwise ? evaluateLeaf(instruction, step.opcode, bits)
                        : std::nullopt;
      result.bits = exact.value_or(mixed);
      if (!exact)
        result.trust = std::max(result.trust, Trust::Invented);
    }
    at(step.result + leaf) = result;
  }
}

Interpreter::Outcome Interpreter::branch(const Step &step) {
  Datum condition = step.edges.size() > 1 ? at(step.operands[0]) : Datum{1};
  if (condition.trust == Trust::Invented && !guesses)
    return Outcome::IsLost;
  frame->isAstray |= condition.trust == Trust::Undefined;
  const Step::Edge &edge = step.edges[condition.bits ? 0 : 1];
  SmallVector<Datum, 8> moved;
  for (auto [to, from] : edge.moves)
    moved.push_back(at(from));
  for (auto [move, value] : zip(edge.moves, moved))
    at(move.first) = value;
  frame->next = edge.target;
  return Outcome::GoesOn;
}

Interpreter::Outcome Interpreter::execute(const Step &step) {
  constexpr unsigned localShift = 32;
  if (step.primitive)
    return callPrimitive(step);
  switch (step.opcode) {
  case I::Br:
    return branch(step);
  case I::Ret:
    liveSlots -= std::exchange(frame->slots, {}).size();
    machine->exit(thread);
    return Outcome::Pauses;
  case I::Alloca:
    at(step.result) = {static_cast<int64_t>(ReplayMemory::firstLocal +
                                            (uint64_t(thread) << localShift) +
                                            step.numbers[0])};
    return Outcome::GoesOn;
  case I::GetElementPtr: {
    Datum address{step.numbers.back()};
    for (auto [slot, scale] : zip(step.operands, step.numbers))
      address = {
          static_cast<int64_t>(address.bits +
                               static_cast<uint64_t>(at(slot).bits) * scale),
          std::max(address.trust, at(slot).trust)};
    at(step.result) = address;
    return step.leaves.size() == 1 ? Outcome::GoesOn : Outcome::IsLost;
  }
  case I::Load:
  case I::Store:
  case I::AtomicRMW:
  case I::AtomicCmpXchg:
    return accessMemory(step);
  case I::Fence:
    machine->perform(thread, {Primitive::Fence, step.flags, step.scope});
    return Outcome::GoesOn;
  default:
    break;
  }
  if (isa<MemIntrinsic>(step.instruction))
    return accessMemory(step);
  if (isa<AssumeInst>(step.instruction)) {
    const Datum &holds = at(step.operands[0]);
    isInvalid |= !holds.bits && holds.trust == Trust::Exact;
    return holds.bits || holds.trust != Trust::Exact ? Outcome::GoesOn
                                                     : Outcome::IsLost;
  }
  if (step.instruction->isTerminator())
    return Outcome::IsLost;
  if (step.opcode == I::BitCast &&
      step.numbers[0] != static_cast<int64_t>(step.leaves.size()))
    reinterpret(step);
  else
    compute(step);
  return Outcome::GoesOn;
}

void Interpreter::resume(unsigned which, Machine &running) {
  // A thread gives way now and then, so that a long loop hides nothing.
  constexpr unsigned quantum = 20000, stepsPerUnit = 3;
  constexpr size_t mostSlots = 20'000'000;
  machine = &running;
  thread = which;
  frame = &frames[thread];
  if (frame->slots.empty()) {
    liveSlots += frameSize + 1;
    if (liveSlots > mostSlots)
      return budget.spend(budget.stepsLeft());
    frame->slots.resize(frameSize + 1);
    budget.spend(frameSize / 32);
  }
  if (std::exchange(frame->isWaiting, false))
    finishPrimitive(steps[frame->next - 1], machine->takeResult(thread));
  Outcome outcome = Outcome::GoesOn;
  unsigned count = 0;
  for (; outcome == Outcome::GoesOn && count < quantum; ++count)
    outcome = execute(steps[frame->next++]);
  budget.spend(1 + count / stepsPerUnit);
  if (outcome == Outcome::IsLost)
    machine->abandon(thread);
  if (outcome == Outcome::GoesOn)
    machine->noteProgress();
}

} // namespace kopt
