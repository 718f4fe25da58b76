// The interpreter's accesses and primitives, which the machine must hear of.
#include "Interpreter.h"

#include "llvm/IR/IntrinsicInst.h"

namespace kopt {

using namespace llvm;
using Trust = Datum::Trust;

void Interpreter::use(const Step &step, const Datum &value) {
  frame->isFenced &= value.group == 0;
  if (value.group > frame->completed)
    machine->report({Hazard::Kind::Accumulator,
                     {thread, step.instruction},
                     {thread, frame->product}});
}

std::optional<uint64_t> Interpreter::touch(const Step &step, unsigned flags,
                                           Datum address, int64_t bytes,
                                           Datum value) {
  constexpr int64_t mostBytes = 1 << 20;
  uint64_t location = machine->locate(thread, address.bits);
  if (address.trust != Trust::Exact || bytes > mostBytes ||
      location >= 2 * ReplayMemory::firstLocal)
    return std::nullopt;
  budget.spend(1 + bytes / 8);
  if (location < Machine::firstGlobal && bytes > 0) {
    int64_t offset = location % SharedLayout::remoteUnit;
    const SharedLayout::Variable *variable = model.shared.at(offset);
    if (!variable || variable != model.shared.at(offset + bytes - 1) ||
        address.bits / SharedLayout::remoteUnit > model.clusterSize.count()) {
      isInvalid = true;
      return std::nullopt;
    }
  }
  if ((flags & Writes) && location < ReplayMemory::firstLocal &&
      (frame->isAstray || value.trust == Trust::Undefined) &&
      frame->undefinedFrom.site)
    machine->report({Hazard::Kind::Mask,
                     frame->undefinedFrom,
                     {thread, step.instruction, 0, flags},
                     0,
                     0,
                     frame->readsOutsideMask
                         ? "leaves out a lane that the shuffle reads, and that "
                           "value is used"
                         : "names a lane that does not run it, and the value "
                           "read from that lane is used"});
  if (onAccess)
    onAccess(*step.instruction, flags, location);
  if (location < ReplayMemory::firstLocal)
    use(step, value);
  if (memory.isWatched(location))
    machine->perform(thread, {Primitive::Access,
                              flags,
                              step.scope,
                              step.instruction,
                              static_cast<unsigned>(at(step.visits).bits),
                              {address.bits, bytes, value.bits}});
  return location;
}

Interpreter::Outcome Interpreter::accessMemory(const Step &step) {
  const Instruction &instruction = *step.instruction;
  ++at(step.visits).bits;
  auto in = [&](size_t operand) { return at(step.operands[operand]); };
  if (isa<MemIntrinsic>(instruction)) {
    bool isCopy = isa<MemTransferInst>(instruction);
    int64_t bytes = in(2).bits;
    std::optional<uint64_t> from =
        isCopy ? touch(step, Reads, in(1), bytes, {}) : 0;
    if (!from || in(2).trust != Trust::Exact)
      return Outcome::IsLost;
    Datum value =
        isCopy ? memory.load(*from, {0, bytes < 8 ? 8U : 64U}) : in(1);
    std::optional<uint64_t> to = touch(step, Writes, in(0), bytes, value);
    if (to && isCopy)
      memory.copy(*to, *from, bytes);
    for (int64_t offset = 0; to && !isCopy && offset < bytes; ++offset)
      memory.store(*to + offset, 1, value);
    return to ? Outcome::GoesOn : Outcome::IsLost;
  }

  bool isStore = step.opcode == Instruction::Store,
       isSwap = step.opcode == Instruction::AtomicCmpXchg;
  ArrayRef<Leaf> leaves = ArrayRef(step.leaves).drop_back(isSwap);
  if (leaves.empty())
    return Outcome::GoesOn;
  // What a lookup by an unknown index gives is unknown, and no more than that.
  if (step.opcode == Instruction::Load && in(0).trust == Trust::Invented &&
      !(step.flags & (IsAtomic | IsVolatile))) {
    for (size_t leaf = 0; leaf < leaves.size(); ++leaf)
      at(step.result + leaf) = {++invented, Trust::Invented};
    return Outcome::GoesOn;
  }
  if (isStore && in(1).trust == Trust::Invented && guesses)
    return Outcome::GoesOn;
  Datum value;
  for (size_t leaf = 0;
       step.opcode != Instruction::Load && leaf < leaves.size(); ++leaf) {
    Datum part = at((isStore ? step.operands[0] : step.operands.back()) + leaf);
    value = {
        static_cast<int64_t>(value.bits * uint64_t(0x9E3779B1) + part.bits),
        std::max(value.trust, part.trust), std::max(value.group, part.group)};
  }
  std::optional<uint64_t> location =
      touch(step, step.flags, in(isStore),
            leaves.back().offsetBytes + leaves.back().bytes(), value);
  if (!location)
    return Outcome::IsLost;
  bool isChanged = false;
  for (auto [index, leaf] : enumerate(leaves)) {
    uint64_t place = *location + leaf.offsetBytes;
    if (isStore) {
      memory.store(place, leaf.bytes(), at(step.operands[0] + index));
      isChanged = true;
      continue;
    }
    Datum old = at(step.result + index) = memory.load(place, leaf);
    if (step.opcode == Instruction::Load)
      continue;
    Datum updated{0, std::max(old.trust, value.trust)};
    if (isSwap) {
      at(step.result + 1) = {old.bits == in(1).bits,
                             std::max(old.trust, in(1).trust)};
      updated.bits = old.bits == in(1).bits ? value.bits : old.bits;
    } else if (auto exact = evaluateUpdate(instruction, old.bits, value.bits)) {
      updated.bits = *exact;
    } else {
      updated.trust = Trust::Invented;
    }
    memory.store(place, leaf.bytes(), updated);
    isChanged |= updated.bits != old.bits;
  }
  if (isChanged && *location < ReplayMemory::firstLocal)
    machine->noteProgress();
  // It may be polling, so the others get their turn.
  bool isAgain = at(step.visits).bits > 1 && *location == frame->lastPolled;
  if (isChanged || !(step.flags & (IsAtomic | IsVolatile)))
    return Outcome::GoesOn;
  frame->lastPolled = *location;
  return isAgain ? Outcome::Pauses : Outcome::GoesOn;
}

int64_t Interpreter::readRegister(SpecialRegister which, unsigned axis) const {
  int64_t count = scenario.block.count(), number = thread % count;
  const Dim3 &block = scenario.block, &id = scenario.blocks[thread / count];
  Dim3 ids(number % block[0], number / block[0] % block[1],
           number / block[0] / block[1]);
  return std::array<int64_t, 7>{ids[axis],
                                block[axis],
                                id[axis],
                                scenario.grid[axis],
                                id[axis] % model.clusterSize[axis],
                                model.clusterSize[axis],
                                number % warpSize}[static_cast<size_t>(which)];
}

void Interpreter::finishPrimitive(const Step &step, int64_t result) {
  Datum &slot = at(step.result) = {result};
  if (step.primitive == Primitive::WarpCombine)
    slot.trust = Trust::Invented;
  if (step.primitive != Primitive::Shuffle)
    return;
  std::optional<unsigned> trust = machine->sourceTag(thread);
  slot.trust = trust ? static_cast<Trust>(*trust) : Trust::Undefined;
  if (trust && (slot.trust != Trust::Undefined || frame->undefinedFrom.site))
    return;
  frame->undefinedFrom = {thread, step.instruction};
  frame->readsOutsideMask = !(
      at(step.operands[1]).bits >> (at(step.operands[3]).bits % warpSize) & 1);
}

Interpreter::Outcome Interpreter::callPrimitive(const Step &step) {
  auto in = [&](size_t operand) { return at(step.operands[operand]); };
  Datum &result = at(step.result);
  switch (*step.primitive) {
  case Primitive::Register:
    result = {
        readRegister(static_cast<SpecialRegister>(in(0).bits), in(1).bits)};
    return Outcome::GoesOn;
  case Primitive::Opaque:
    result = {0, Trust::Invented};
    for (unsigned slot : step.operands)
      result.bits = result.bits * uint64_t(0x9E3779B1) + at(slot).bits;
    return Outcome::GoesOn;
  case Primitive::Varying:
  case Primitive::ActiveMask:
    result = {++invented, Trust::Invented};
    return Outcome::GoesOn;
  case Primitive::Accumulate:
    if (!frame->isFenced && in(1).group == 0)
      machine->report({Hazard::Kind::UnfencedAccumulator,
                       {thread, step.instruction},
                       {thread}});
    result = {++invented, Trust::Invented, frame->committed + 1};
    frame->product = step.instruction;
    return Outcome::GoesOn;
  case Primitive::MmaFence:
    frame->isFenced = true;
    break;
  case Primitive::Commit:
    frame->committed += (step.flags & InMmaQueue) != 0;
    break;
  case Primitive::WaitGroups:
    if (step.flags & InMmaQueue)
      frame->completed =
          std::max<int64_t>(frame->completed, frame->committed - in(1).bits);
    break;
  case Primitive::GridWait:
    if (stopsAtGridWait)
      return Outcome::IsLost;
    break;
  case Primitive::MapRank:
    result = {in(0).bits % SharedLayout::remoteUnit +
                  (in(1).bits + 1) * SharedLayout::remoteUnit,
              std::max(in(0).trust, in(1).trust)};
    return Outcome::GoesOn;
  case Primitive::IsSpace: {
    uint64_t address = in(0).bits;
    Space space = address >= ReplayMemory::firstLocal ? Space::Local
                  : address >= Machine::firstGlobal   ? Space::Global
                  : address < SharedLayout::remoteUnit || in(2).bits
                      ? Space::Shared
                      : Space::Generic;
    result = {static_cast<int64_t>(space) == in(1).bits, in(0).trust};
    return Outcome::GoesOn;
  }
  case Primitive::Access: {
    ++at(step.visits).bits;
    std::optional<uint64_t> location =
        in(2).trust == Trust::Exact
            ? touch(step, step.flags, in(1), in(2).bits, in(3))
            : std::nullopt;
    if (location && (step.flags & Writes))
      memory.fill(*location, in(2).bits);
    return location ? Outcome::GoesOn : Outcome::IsLost;
  }
  default:
    break;
  }

  Action action{*step.primitive, step.flags, step.scope, step.instruction};
  bool isVote = step.primitive == Primitive::Ballot;
  for (size_t index = 1; index < step.operands.size(); ++index) {
    action.operands[index - 1] = in(index).bits;
    bool isData = index == 2 && (step.primitive == Primitive::Shuffle ||
                                 step.primitive == Primitive::WarpCombine);
    if (isData)
      action.tag = static_cast<unsigned>(in(index).trust);
    else if (in(index).trust != Trust::Exact &&
             !(isVote && in(index).trust == Trust::Undefined))
      return Outcome::IsLost;
  }
  std::optional<int64_t> given = machine->perform(thread, action);
  frame->isWaiting = !given;
  if (given)
    finishPrimitive(step, *given);
  return !given || (step.primitive == Primitive::PhaseTest && !*given)
             ? Outcome::Pauses
             : Outcome::GoesOn;
}

} // namespace kopt
