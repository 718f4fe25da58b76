// The lifter's events: one for each access and each primitive with an effect.
#include "Lifter.h"

#include "kernel-opt/Semantics/Pipes.h"

namespace kopt {

using namespace llvm;

Event &Lifter::record(const Instruction &instruction, Primitive kind,
                      unsigned flags, ArrayRef<Term> operands) {
  if (probing)
    return discarded;
  unsigned position = model.events.size();
  return model.events.emplace_back(Event{kind, flags, scopeOf(instruction),
                                         &instruction, position, currentLoop,
                                         guard, Terms(operands)});
}

/// What the lane `sourceLane` of this warp holds in `value`.
Term Lifter::liftShuffle(Term value, Term sourceLane) {
  if (!value.dependsOn(OnThread | OnProbe))
    return value;
  Term source = floorDiv(model.threadNumber, warpSize) * warpSize + sourceLane;
  constexpr unsigned deepest = 8;
  std::optional<std::array<Term, 3>> ids = model.idsOfThread(source);
  if (!ids || value.dependsOn(OnData | OnProbe) || value->depth > deepest) {
    Terms operands = instanceVariables(/*perThread=*/false);
    operands.push_back(source);
    return fresh(operands, value->range);
  }
  Substitution there;
  for (auto [id, other] : zip(model.threadId, *ids))
    there.set(id, other);
  return there(value);
}

static const Value *withoutCasts(const Value *value) {
  while (isa<BitCastInst, SExtInst, ZExtInst, TruncInst>(value) &&
         cast<CastInst>(value)->getSrcTy()->getPrimitiveSizeInBits() >= 32 &&
         value->getType()->getPrimitiveSizeInBits() >= 32)
    value = cast<CastInst>(value)->getOperand(0);
  return value;
}

/// Two lanes that exchange their values and combine them in a commutative way
/// get one result. After five such steps the whole warp has it.
Term Lifter::liftButterfly(const Instruction &step, Term result) {
  const auto *call = dyn_cast<CallBase>(&step);
  if (!result.dependsOn(OnData) || result.dependsOn(OnProbe) ||
      step.getType()->getPrimitiveSizeInBits() != 32 ||
      !(step.isCommutative() ||
        (call && is_contained({"__nv_fmaxf", "__nv_fminf"},
                              call->getCalledFunction()->getName()))) ||
      (call && call->arg_size() != 2))
    return result;
  for (unsigned side : {0, 1}) {
    const Value *own = step.getOperand(side);
    const auto *shuffle =
        dyn_cast<Instruction>(withoutCasts(step.getOperand(1 - side)));
    if (!shuffle || primitiveOf(*shuffle) != Primitive::Shuffle ||
        withoutCasts(shuffle->getOperand(2)) != withoutCasts(own))
      continue;
    Term flipped = tabulateMask(bitXor(scalarOf(*shuffle->getOperand(3)),
                                       floorMod(model.threadNumber, warpSize)));
    if (!flipped.constant() || !isPowerOf2_64(flipped->value))
      continue;
    int64_t bits = symmetries.lookup(scalarOf(*own)) | flipped->value;
    Terms operands = instanceVariables(/*perThread=*/false);
    operands.push_back(bitAnd(model.threadNumber, pool.number(~bits)));
    result = fresh(operands, Interval::ofSigned(32));
    symmetries[result] = bits;
    break;
  }
  return result;
}

/// `map` of a term that only the lane decides, as a remainder of the lane's
/// number or else as a choice between constants. Null for any other term.
Term Lifter::tabulate(Term term, function_ref<Term(Term)> map) {
  if (term->dependence != OnThread)
    return {};
  Terms byLane;
  for (int64_t number = 0;
       number <= std::min<int64_t>(model.threadNumber->range.high, 1023);
       ++number) {
    std::optional<std::array<Term, 3>> ids =
        model.idsOfThread(pool.number(number));
    if (!ids)
      return {};
    Substitution there;
    for (auto [id, value] : zip(model.threadId, *ids))
      there.set(id, value);
    budget.spend(term->depth);
    Term value = map(there(term));
    if (!value || (number >= warpSize && value != byLane[number % warpSize]))
      return {};
    if (number < warpSize)
      byLane.push_back(value);
  }
  for (int64_t width = 2; width <= warpSize; width *= 2)
    if (all_of(enumerate(byLane), [&](auto entry) {
          return entry.value() == byLane[0] + int64_t(entry.index()) % width;
        }))
      return byLane[0] + floorMod(model.threadNumber, width);
  Term table = byLane.back();
  for (size_t lane = byLane.size() - 1; lane-- > 0;)
    if (byLane[lane] != byLane[lane + 1])
      table = select(lessEqual(floorMod(model.threadNumber, warpSize), lane),
                     byLane[lane], table);
  return table;
}

/// The shifts that make a tile's mask would be hard on the solver.
Term Lifter::tabulateMask(Term mask) {
  Term &table = maskTables[mask];
  if (!table)
    table = tabulate(mask, [](Term value) { return value; });
  return table ? table : table = mask;
}

Term Lifter::liftPrimitive(const Instruction &call, Primitive primitive) {
  Terms in;
  for (const Value *operand : cast<CallBase>(call).args())
    in.push_back(scalarOf(*operand));
  auto perWarp = [&](Term mask) {
    Terms operands = instanceVariables(/*perThread=*/false);
    operands.append({floorDiv(model.threadNumber, warpSize), mask});
    return operands;
  };
  switch (primitive) {
  case Primitive::Register: {
    unsigned axis = in[1]->value;
    if (auto which = static_cast<SpecialRegister>(in[0]->value);
        which == SpecialRegister::BlockId ||
        which == SpecialRegister::ClusterRank)
      readsBlockId[axis] |= !probing;
    return std::array{model.threadId[axis],
                      model.blockSize[axis],
                      model.blockId[axis],
                      model.gridSize[axis],
                      model.clusterRank[axis],
                      pool.number(model.clusterSize[axis]),
                      floorMod(model.threadNumber, warpSize)}[in[0]->value];
  }
  case Primitive::Opaque:
    return opaque("ptx" + Twine(in.size()), in, 64);
  case Primitive::Varying:
    return fresh(instanceVariables(/*perThread=*/true), {});
  case Primitive::ActiveMask:
    return pool.apply(model.activeMask, fresh(instanceVariables(true), {}));
  case Primitive::MapRank:
    return substitute(in[0], model.remoteUnit, pool.number(0)) +
           model.remoteUnit * (in[1] + 1);
  case Primitive::IsSpace: {
    Term holds = pool.number(0);
    for (const Place &place : resolve(in[0])) {
      if (place.object == anywhere ||
          (!in[2].isTrue() && mentions(in[0], model.remoteUnit)))
        return opaque("isspace", in, 1);
      if (static_cast<int64_t>(place.object->space) == in[1]->value)
        holds = holds | place.condition;
    }
    return holds;
  }
  case Primitive::Access:
    access(call, flagsOf(call), in[1], in[2], in[3]);
    return pool.number(0);
  case Primitive::Site:
    if (model.kernel.hasFnAttribute(coreMixAttribute))
      record(call, primitive, 0, in[1]);
    return pool.number(0);
  case Primitive::PipeBuffer:
  case Primitive::PipeAccess:
  case Primitive::PipeSync:
    return liftPipePrimitive(call, primitive, in);
  case Primitive::Accumulate:
    return fresh(instanceVariables(/*perThread=*/true), {});
  default:
    break;
  }
  if (primitive >= Primitive::WarpBarrier &&
      primitive <= Primitive::WarpCombine)
    in[1] = tabulateMask(in[1]);

  Term result = pool.number(0);
  if (primitive == Primitive::Barrier && !call.use_empty())
    result = fresh(instanceVariables(hasFreeSync), {0, INT16_MAX});
  else if (primitive == Primitive::Shuffle)
    result = liftShuffle(in[2], in[3]);
  else if (primitive == Primitive::Ballot)
    result =
        in[2].isFalse() ? in[2] : fresh(perWarp(in[1]), Interval::ofSigned(32));
  else if (primitive == Primitive::WarpCombine)
    result = fresh(flagsOf(call) & IsWarpUniform ? perWarp(in[1])
                                                 : instanceVariables(true),
                   {});
  else if (primitive == Primitive::PhaseArrive ||
           primitive == Primitive::PhaseTest)
    result = fresh(instanceVariables(/*perThread=*/true), {});
  if (primitive == Primitive::Ballot && result->symbol && !probing)
    model.ballots[result->symbol] = model.events.size();
  record(call, primitive, flagsOf(call), ArrayRef(in).drop_front()).result =
      result;
  return result;
}

void Lifter::liftMemoryInstruction(const Instruction &instruction) {
  auto sizeOf = [&](Type *type) {
    return pool.number(layout.getTypeStoreSize(type));
  };
  auto anyValue = [&](unsigned bits) {
    return fresh(instanceVariables(/*perThread=*/true),
                 Interval::ofSigned(bits));
  };
  if (const auto *load = dyn_cast<LoadInst>(&instruction)) {
    Term address = scalarOf(*load->getPointerOperand());
    Leaves loaded;
    for (const Leaf &leaf : leavesOf(load->getType(), layout))
      loaded.push_back(read(instruction, address + leaf.offsetBytes, leaf));
    access(instruction, flagsOf(instruction), address, sizeOf(load->getType()),
           pool.number(0), loaded.empty() ? Term() : loaded.front());
    values[load] = loaded;
  } else if (const auto *store = dyn_cast<StoreInst>(&instruction)) {
    Leaves parts = valueOf(*store->getValueOperand());
    Term value = parts.size() == 1 ? parts[0]
                 : all_of(parts, [](Term part) { return part.isFalse(); })
                     ? pool.number(0)
                     : opaque("parts" + Twine(parts.size()), parts, 64);
    access(instruction, flagsOf(instruction),
           scalarOf(*store->getPointerOperand()),
           sizeOf(store->getValueOperand()->getType()), value);
  } else if (const auto *bulk = dyn_cast<MemIntrinsic>(&instruction)) {
    Term bytes = scalarOf(*bulk->getLength()),
         source = scalarOf(*bulk->getArgOperand(1));
    bool isCopy = isa<MemTransferInst>(bulk);
    if (isCopy)
      access(instruction, Reads, source, bytes, pool.number(0));
    access(instruction, Writes, scalarOf(*bulk->getRawDest()), bytes,
           isCopy             ? read(instruction, source, {0, 64})
           : source.isFalse() ? source
                              : opaque("fill", source, 64));
  } else {
    Type *type = instruction.getOperand(1)->getType();
    const auto *update = dyn_cast<AtomicRMWInst>(&instruction);
    Leaves old;
    for (const Leaf &leaf : leavesOf(instruction.getType(), layout))
      old.push_back(anyValue(leaf.bits));
    Term operand = scalarOf(*instruction.getOperand(update ? 1 : 2)), increment;
    if (update && update->getOperation() == AtomicRMWInst::Add)
      increment = operand;
    if (update && update->getOperation() == AtomicRMWInst::UIncWrap)
      increment = pool.number(1);
    if (!update)
      old.back() = equal(old.front(), scalarOf(*instruction.getOperand(1)));
    access(instruction, flagsOf(instruction),
           scalarOf(*instruction.getOperand(0)), sizeOf(type), operand,
           old.front(), increment);
    values[&instruction] = old;
  }
}

void Lifter::liftInstruction(const Instruction &instruction) {
  const auto *intrinsic = dyn_cast<IntrinsicInst>(&instruction);
  if (std::optional<Primitive> primitive = primitiveOf(instruction)) {
    Term result = liftPrimitive(instruction, *primitive);
    values[&instruction] = {result};
  } else if (isa<LoadInst, StoreInst, MemIntrinsic, AtomicRMWInst,
                 AtomicCmpXchgInst>(instruction)) {
    liftMemoryInstruction(instruction);
  } else if (isa<FenceInst>(instruction)) {
    record(instruction, Primitive::Fence, flagsOf(instruction), {});
  } else if (isa<AllocaInst>(instruction)) {
    Term base = baseOf(instruction);
    values[&instruction] = {base};
  } else if (intrinsic && intrinsic->getIntrinsicID() == Intrinsic::assume) {
    Term condition = scalarOf(*instruction.getOperand(0));
    if (!probing && !condition.dependsOn(OnData) && !condition.isTrue()) {
      model.threadFacts.push_back(implies(guard, condition));
      model.assumptions.insert("the kernel's assertions hold");
    }
  } else if (!instruction.getType()->isVoidTy()) {
    // Long chains are cut, since terms are walked recursively.
    constexpr unsigned shallowest = 24;
    unsigned deepest = steering.contains(&instruction) ? 300 : shallowest;
    Leaves result = liftValue(instruction, instruction.getOpcode());
    for (Term &leaf : result) {
      bool isHash = leaf.is(Term::Kind::BitXor) && leaf.dependsOn(OnData);
      if (leaf->depth <= (isHash ? shallowest : deepest))
        continue;
      forEachPart(leaf, OnVariables, [&](Term) { budget.spend(1); });
      leaf = fresh(variablesOf(leaf), leaf->range);
    }
    if (result.size() == 1)
      result[0] = liftButterfly(instruction, result[0]);
    values[&instruction] = result;
  }
}

} // namespace kopt
