#include "Sync/Replay/ReplayInterpreter.h"

#include "Sync/Replay/ReplayArithmetic.h"
#include "llvm/IR/IntrinsicInst.h"

namespace kopt {

using namespace llvm;
using I = Instruction;
using Trust = Datum::Trust;

ReplayInterpreter::ReplayInterpreter(const SyncModel &model,
                                     const Scenario &scenario,
                                     ReplayMemory &memory, Budget &budget,
                                     ReplayOptions options)
    : model(model), scenario(scenario), memory(memory), budget(budget),
      options(std::move(options)), kernel(model, scenario, memory),
      states(scenario.blocks.size() * scenario.block.count()) {
  constexpr int64_t stepsToDecode = 4;
  budget.spend(stepsToDecode * kernel.instructions().size());
}

// Control flow.

void ReplayInterpreter::resume(unsigned which, HappensBeforeMachine &running) {
  // A thread yields after a time slice, so that one long loop cannot use up the
  // budget before the other threads have run.
  constexpr unsigned timeSlice = 20000;
  constexpr unsigned instructionsPerStep = 3, slotsPerStep = 32;
  constexpr size_t mostSlots = 20'000'000;
  assert(which < states.size() && "the machine runs the scenario's threads");
  machine = &running;
  thread = which;
  state = &states[thread];
  if (options.onlyThread && thread != *options.onlyThread)
    return machine->exit(thread);
  if (!state->frame) {
    liveSlots += kernel.frameSize();
    if (liveSlots > mostSlots)
      return budget.spend(budget.stepsLeft());
    state->frame.emplace(kernel);
    budget.spend((kernel.frameSize() - 1) / slotsPerStep);
  }
  ArrayRef<DecodedInstruction> code = kernel.instructions();
  if (std::exchange(state->isWaiting, false)) {
    finishPrimitive(code[state->next - 1], machine->takeResult(thread));
    if (options.observer)
      options.observer->after(thread, code[state->next - 1], frame());
  }
  Outcome outcome = Outcome::Continue;
  unsigned count = 0;
  for (; outcome == Outcome::Continue && count < timeSlice; ++count)
    outcome = options.observer ? executeObserved(code[state->next++])
                               : execute(code[state->next++]);
  budget.spend(1 + count / instructionsPerStep);
  if (outcome == Outcome::Abandon)
    machine->abandon(thread);
  if (outcome == Outcome::Continue)
    machine->noteProgress();
}

ReplayInterpreter::Outcome
ReplayInterpreter::executeObserved(const DecodedInstruction &step) {
  if (!options.observer->before(thread, step, frame()))
    return Outcome::Abandon;
  Outcome outcome = execute(step);
  if (outcome != Outcome::Abandon && state->frame && !state->isWaiting)
    options.observer->after(thread, step, frame());
  return outcome;
}

ReplayInterpreter::Outcome
ReplayInterpreter::execute(const DecodedInstruction &step) {
  if (step.primitive)
    return callPrimitive(step);
  switch (step.opcode) {
  case I::Br:
    return branch(step);
  case I::Ret:
    liveSlots -= kernel.frameSize();
    state->frame.reset();
    machine->exit(thread);
    return Outcome::Yield;
  case I::Alloca:
    frame().set(step.result,
                {ReplayMemory::localAddress(thread, step.offsetBytes)});
    return Outcome::Continue;
  case I::GetElementPtr:
    frame().computeAddress(step);
    // Past its end, a table in a struct would give another member's pointer.
    if (Datum entry = frame()[step.result];
        step.tableBytes && entry.isExact() &&
        static_cast<uint64_t>(entry.bits) - operand(step, 0).bits >
            static_cast<uint64_t>(step.tableBytes)) {
      hasInvalidThread = true;
      return Outcome::Abandon;
    }
    // A vector of addresses is not modelled.
    return step.leaves.size() == 1 ? Outcome::Continue : Outcome::Abandon;
  case I::Load:
  case I::Store:
  case I::AtomicRMW:
  case I::AtomicCmpXchg:
    return loadOrStore(step);
  case I::Fence:
    machine->perform(thread, {Primitive::Fence, step.flags, step.scope});
    return Outcome::Continue;
  default:
    break;
  }
  if (isa<MemIntrinsic>(step.instruction))
    return copyOrSet(step);
  if (isa<AssumeInst>(step.instruction)) {
    bool isBroken = operand(step, 0).isExact() && !operand(step, 0).bits;
    hasInvalidThread |= isBroken;
    return isBroken ? Outcome::Abandon : Outcome::Continue;
  }
  if (step.instruction->isTerminator())
    return Outcome::Abandon;
  frame().compute(step, [&](const Datum &value) {
    state->accumulators.use(value, {thread, step.instruction}, *machine);
  });
  return Outcome::Continue;
}

ReplayInterpreter::Outcome
ReplayInterpreter::branch(const DecodedInstruction &step) {
  Datum condition = step.edges.size() > 1 ? operand(step, 0) : Datum{1};
  if (condition.trust == Trust::Invented && !options.guesses)
    return Outcome::Abandon;
  state->shuffles.noteBranch(condition);
  const DecodedInstruction::Edge &edge = step.edges[condition.bits ? 0 : 1];
  frame().takeEdge(edge);
  state->next = edge.target;
  return Outcome::Continue;
}

// Memory.

std::optional<uint64_t>
ReplayInterpreter::access(const DecodedInstruction &step, unsigned flags,
                          Datum address, int64_t bytes, Datum value) {
  constexpr int64_t mostBytes = 1 << 20, bytesPerStep = 8;
  uint64_t location = machine->locate(thread, address.bits);
  if (!address.isExact() || bytes > mostBytes ||
      location >= 2 * ReplayMemory::firstLocal)
    return std::nullopt;
  budget.spend(1 + bytes / bytesPerStep);
  if (location < HappensBeforeMachine::firstGlobal && bytes > 0) {
    int64_t offset = location % SharedLayout::remoteUnit;
    const SharedLayout::Variable *variable = model.shared.at(offset);
    if (!variable || variable != model.shared.at(offset + bytes - 1) ||
        address.bits / SharedLayout::remoteUnit > model.clusterSize.count()) {
      hasInvalidThread = true;
      return std::nullopt;
    }
  }
  bool isLocal = location >= ReplayMemory::firstLocal;
  if ((flags & Writes) && !isLocal)
    state->shuffles.checkStore(
        value, {thread, step.instruction, /*tag=*/0, flags}, *machine);
  if (options.onAccess)
    options.onAccess(*step.instruction, flags, location);
  if (!isLocal)
    state->accumulators.use(value, {thread, step.instruction}, *machine);
  if (!options.onlyThread &&
      (options.checksEveryObject ? !isLocal : memory.mayRaceAt(location)))
    machine->perform(thread, {Primitive::Access,
                              flags,
                              step.scope,
                              step.instruction,
                              /*tag=*/frame().visitsOf(step),
                              {address.bits, bytes, value.bits}});
  return location;
}

/// `llvm.memcpy`, `llvm.memmove` or `llvm.memset`.
ReplayInterpreter::Outcome
ReplayInterpreter::copyOrSet(const DecodedInstruction &step) {
  frame().countVisit(step);
  bool isCopy = isa<MemTransferInst>(step.instruction);
  Datum destination = operand(step, 0), source = operand(step, 1),
        length = operand(step, 2);
  int64_t bytes = length.bits;
  std::optional<uint64_t> from =
      isCopy ? access(step, Reads, source, bytes, /*value=*/{}) : 0;
  if (!from || !length.isExact())
    return Outcome::Abandon;
  // The machine compares two stores by one number, here a hash of the bytes.
  Datum value = isCopy ? Datum() : source;
  for (int64_t offset = 0; isCopy && offset < bytes; offset += 4) {
    unsigned bits = 8 * std::min<int64_t>(bytes - offset, 4);
    Datum part = memory.load(*from + offset, {/*offsetBytes=*/0, bits});
    value = {mix(value.bits, part.bits), combine(value.trust, part.trust),
             std::max(value.wgmmaGroup, part.wgmmaGroup)};
  }
  std::optional<uint64_t> to = access(step, Writes, destination, bytes, value);
  if (!to)
    return Outcome::Abandon;
  if (isCopy)
    memory.copy(*to, *from, bytes);
  else
    for (int64_t offset = 0; offset < bytes; ++offset)
      memory.store(*to + offset, /*bytes=*/1, value);
  return Outcome::Continue;
}

/// One number for the leaves that start at `first`. A single leaf stays as it
/// is.
static Datum digest(const Frame &frame, Slot first, size_t leaves) {
  Datum whole;
  for (size_t leaf = 0; leaf < leaves; ++leaf) {
    const Datum &part = frame[first + leaf];
    whole = {mix(whole.bits, part.bits), combine(whole.trust, part.trust),
             std::max(whole.wgmmaGroup, part.wgmmaGroup)};
  }
  return whole;
}

/// A load, a store or an atomic.
ReplayInterpreter::Outcome
ReplayInterpreter::loadOrStore(const DecodedInstruction &step) {
  frame().countVisit(step);
  bool isLoad = step.opcode == I::Load, isStore = step.opcode == I::Store,
       mayPoll = step.flags & (IsAtomic | IsVolatile);
  // The last leaf of a `cmpxchg` says whether it succeeded.
  ArrayRef<Leaf> leaves =
      ArrayRef(step.leaves).drop_back(step.opcode == I::AtomicCmpXchg);
  if (leaves.empty())
    return Outcome::Continue;
  Datum address = operand(step, isStore ? 1 : 0);
  // Leaving out a plain read loses no ordering, so the thread can go on.
  if (isLoad && address.trust == Trust::Invented && !mayPoll) {
    for (size_t leaf = 0; leaf < leaves.size(); ++leaf)
      frame().set(step.result + leaf, invent());
    return Outcome::Continue;
  }
  if (isStore && address.trust == Trust::Invented && options.guesses)
    return Outcome::Continue;
  Slot written = isStore ? step.operands.front() : step.operands.back();
  Datum value = isLoad ? Datum() : digest(frame(), written, leaves.size());
  std::optional<uint64_t> location =
      access(step, step.flags, address,
             leaves.back().offsetBytes + leaves.back().bytes(), value);
  if (!location)
    return Outcome::Abandon;
  if (step.flags & IsAtomic)
    memory.noteAtomicAccess(*location);
  bool isChanged = isStore;
  for (auto [index, leaf] : enumerate(leaves)) {
    uint64_t place = *location + leaf.offsetBytes;
    if (isStore) {
      memory.store(place, leaf.bytes(), frame()[written + index]);
      continue;
    }
    Datum old = memory.load(place, leaf);
    frame().set(step.result + index, old);
    if (!isLoad)
      isChanged |= updateAtomically(step, place, leaf.bytes(), old, value);
  }
  if (isChanged && *location < ReplayMemory::firstLocal)
    machine->noteProgress();
  if (!isChanged && options.endsTurn &&
      options.endsTurn(*step.instruction, *location))
    return Outcome::Yield;
  if (isChanged || !mayPoll)
    return Outcome::Continue;
  // A thread that reads one location again is probably spinning on it, and the
  // thread that it waits for needs a turn.
  bool isSpinning =
      frame().visitsOf(step) > 1 && *location == state->lastPolled;
  state->lastPolled = *location;
  return isSpinning ? Outcome::Yield : Outcome::Continue;
}

bool ReplayInterpreter::updateAtomically(const DecodedInstruction &step,
                                         uint64_t location, unsigned bytes,
                                         Datum old, Datum value) {
  Datum updated{0, combine(old.trust, value.trust)};
  if (step.opcode == I::AtomicCmpXchg) {
    Datum expected = operand(step, 1);
    bool succeeds = old.bits == expected.bits;
    frame().set(step.result + 1,
                {succeeds, combine(old.trust, expected.trust)});
    updated.bits = succeeds ? value.bits : old.bits;
  } else if (std::optional<int64_t> exact =
                 evaluateUpdate(*step.instruction, old.bits, value.bits)) {
    updated.bits = *exact;
  } else {
    updated.trust = Trust::Invented;
  }
  memory.store(location, bytes, updated);
  return updated.bits != old.bits;
}

// Primitives. Primitive.h lists each one's operands.

int64_t ReplayInterpreter::readRegister(SpecialRegister which,
                                        unsigned axis) const {
  switch (which) {
  case SpecialRegister::ThreadId:
    return scenario.threadIdOf(thread)[axis];
  case SpecialRegister::BlockSize:
    return scenario.block[axis];
  case SpecialRegister::BlockId:
    return scenario.blockIdOf(thread)[axis];
  case SpecialRegister::GridSize:
    return scenario.grid[axis];
  case SpecialRegister::ClusterRank:
    return scenario.blockIdOf(thread)[axis] % model.clusterSize[axis];
  case SpecialRegister::ClusterSize:
    return model.clusterSize[axis];
  case SpecialRegister::Lane:
    return thread % scenario.block.count() % warpSize;
  }
  llvm_unreachable("every special register is handled");
}

/// With `includesCluster`, another block's shared memory counts as shared.
static Space spaceOfAddress(uint64_t address, bool includesCluster) {
  if (address >= ReplayMemory::firstLocal)
    return Space::Local;
  if (address >= HappensBeforeMachine::firstGlobal)
    return Space::Global;
  return address < SharedLayout::remoteUnit || includesCluster ? Space::Shared
                                                               : Space::Generic;
}

ReplayInterpreter::Outcome
ReplayInterpreter::callPrimitive(const DecodedInstruction &step) {
  auto in = [&](size_t index) { return operand(step, index); };
  auto give = [&](Datum result) {
    frame().set(step.result, result);
    return Outcome::Continue;
  };
  switch (*step.primitive) {
  case Primitive::Register:
    return give(
        {readRegister(static_cast<SpecialRegister>(in(0).bits), in(1).bits)});
  case Primitive::Opaque: {
    int64_t hash = 0;
    for (Slot slot : step.operands)
      hash = mix(hash, frame()[slot].bits);
    return give({hash, Trust::Invented});
  }
  case Primitive::GroupValue:
    return give({mix(mix(step.result, in(0).bits),
                     readRegister(SpecialRegister::BlockId, /*axis=*/0)),
                 Trust::Invented});
  case Primitive::Varying:
  case Primitive::ActiveMask:
    return give(invent());
  case Primitive::MapRank:
    return give({in(0).bits % SharedLayout::remoteUnit +
                     (in(1).bits + 1) * SharedLayout::remoteUnit,
                 combine(in(0).trust, in(1).trust)});
  case Primitive::IsSpace:
    return give({static_cast<int64_t>(spaceOfAddress(in(0).bits, in(2).bits)) ==
                     in(1).bits,
                 in(0).trust});
  case Primitive::Accumulate: {
    Datum result = invent();
    result.wgmmaGroup =
        state->accumulators.start(in(1), {thread, step.instruction}, *machine);
    return give(result);
  }
  case Primitive::Access: {
    frame().countVisit(step);
    Datum address = in(1), bytes = in(2), value = in(3);
    std::optional<uint64_t> location =
        bytes.isExact() ? access(step, step.flags, address, bytes.bits, value)
                        : std::nullopt;
    if (location && (step.flags & Writes))
      memory.fill(*location, bytes.bits);
    return location ? Outcome::Continue : Outcome::Abandon;
  }
  case Primitive::WgmmaFence:
    state->accumulators.fence();
    break;
  case Primitive::Commit:
    if (step.flags & InWgmmaQueue)
      state->accumulators.commit();
    break;
  case Primitive::WaitGroups:
    if (step.flags & InWgmmaQueue)
      state->accumulators.waitUntilAtMost(in(1).bits);
    break;
  case Primitive::GridWait:
    if (options.stopsAtGridWait && !(step.flags & OnlyArrives))
      return Outcome::Abandon;
    break;
  default:
    break;
  }
  return synchronize(step);
}

ReplayInterpreter::Outcome
ReplayInterpreter::synchronize(const DecodedInstruction &step) {
  Primitive kind = *step.primitive;
  if (options.onlyThread && kind != Primitive::Unknown) {
    frame().set(step.result, invent());
    return Outcome::Continue;
  }
  Action action{kind, step.flags, step.scope, step.instruction};
  assert(step.operands.size() <= action.operands.size() + 1 &&
         "an action has room for the operands after the flags");
  for (size_t index = 1; index < step.operands.size(); ++index) {
    Datum value = operand(step, index);
    action.operands[index - 1] = value.bits;
    // The value that lanes exchange decides nothing here, so it need not be
    // exact. Its trust travels to the receiving lane as the tag.
    if (index == 2 &&
        (kind == Primitive::Shuffle || kind == Primitive::WarpCombine))
      action.tag = static_cast<unsigned>(value.trust);
    else if (!value.isExact() &&
             !(kind == Primitive::Ballot && value.trust == Trust::Undefined))
      return Outcome::Abandon;
  }
  std::optional<int64_t> result = machine->perform(thread, action);
  state->isWaiting = !result;
  if (!result)
    return Outcome::Yield;
  finishPrimitive(step, *result);
  if (kind == Primitive::Barrier && options.yieldsAtBarriers)
    return Outcome::Yield;
  // A test that fails will be retried, once other threads have had a turn.
  return kind == Primitive::MbarrierTest && !*result ? Outcome::Yield
                                                     : Outcome::Continue;
}

void ReplayInterpreter::finishPrimitive(const DecodedInstruction &step,
                                        int64_t result) {
  // The machine synchronises a match or a reduction, but does not compute it.
  Trust trust =
      step.primitive == Primitive::WarpCombine ? Trust::Invented : Trust::Exact;
  if (step.primitive == Primitive::Shuffle) {
    std::optional<unsigned> sourceTag = machine->sourceTag(thread);
    trust = sourceTag ? static_cast<Trust>(*sourceTag) : Trust::Undefined;
    if (trust == Trust::Undefined) {
      int64_t mask = operand(step, 1).bits,
              sourceLane = operand(step, 3).bits % warpSize;
      state->shuffles.noteUndefined({thread, step.instruction},
                                    /*isSourceAbsent=*/!sourceTag,
                                    /*isSourceInMask=*/mask >> sourceLane & 1);
    }
  }
  frame().set(step.result, {result, trust});
}

} // namespace kopt
