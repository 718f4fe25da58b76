#include "Model/Lift/PrimitiveLifter.h"

#include "Semantics/PrimitiveKinds.h"
#include "kernel-opt/Semantics/Pipes.h"

namespace kopt::lift {

using namespace llvm;

static constexpr Interval anyValue{};

PrimitiveLifter::PrimitiveLifter(SyncModel &model, EventRecorder &recorder,
                                 UnknownValues &unknowns,
                                 PointerResolver &pointers, ValueLifter &values,
                                 LaneTables &laneTables, AccessLifter &accesses,
                                 ShuffleLifter &shuffles, PipeLifter &pipes,
                                 bool mayRunOutOfStep)
    : model(model), recorder(recorder), unknowns(unknowns), pointers(pointers),
      values(values), laneTables(laneTables), accesses(accesses),
      shuffles(shuffles), pipes(pipes), mayRunOutOfStep(mayRunOutOfStep) {
  model.activeMask =
      model.pool.declare({"activemask", Interval::ofSigned(32), OnData});
}

Term PrimitiveLifter::readRegister(SpecialRegister which, unsigned axis) {
  assert(axis < 3 && "a special register has three axes");
  Term clusterSize = model.pool.number(model.clusterSize[axis]);
  Term lane = floorMod(model.threadNumber, warpSize);
  switch (which) {
  case SpecialRegister::ThreadId:
    return model.threadId[axis];
  case SpecialRegister::BlockSize:
    return model.blockSize[axis];
  case SpecialRegister::BlockId:
    readsBlockId[axis] |= !recorder.isDryRun();
    return model.blockId[axis];
  case SpecialRegister::GridSize:
    readsBlockId[axis] |= axis == 0 && !recorder.isDryRun();
    return model.gridSize[axis];
  case SpecialRegister::ClusterRank:
    readsBlockId[axis] |= !recorder.isDryRun();
    return model.clusterRank[axis];
  case SpecialRegister::ClusterSize:
    return clusterSize;
  case SpecialRegister::Lane:
    return lane;
  }
  llvm_unreachable("every special register is handled");
}

Term PrimitiveLifter::liftSpaceTest(ArrayRef<Term> operands) {
  Term address = operands[0];
  bool includesOtherBlocks = operands[2].isTrue();
  Term holds = model.pool.number(0);
  for (const Place &place : pointers.resolve(address)) {
    if (place.object == &pointers.anyMemory() ||
        (!includesOtherBlocks && mentions(address, model.remoteUnit)))
      return unknowns.named("isspace", operands, /*bits=*/1);
    if (static_cast<int64_t>(place.object->space) == operands[1]->value)
      holds = holds | place.condition;
  }
  return holds;
}

/// Whether a ballot of all lanes asks each warp the same question, so that they
/// all get one answer. That needs every lane to take part.
bool PrimitiveLifter::isSameInEveryWarp(const CallBase &call,
                                        ArrayRef<Term> operands) const {
  std::optional<Dim3> block = model.constantBlock();
  Term predicate = operands[2];
  return block && block->count() % warpSize == 0 && !mayRunOutOfStep &&
         flagsOf(call) == 0 && operands[1].constant() == -1 &&
         predicate.dependsOn(OnData) && !predicate.dependsOn(OnProbe) &&
         !recorder.guard().dependsOn(OnThread) &&
         !substitute(predicate, floorMod(model.threadNumber, warpSize),
                     model.pool.variable({"lane", {0, warpSize - 1}, OnProbe}))
              .dependsOn(OnThread);
}

/// Of a primitive that synchronises. 0 if it returns nothing.
Term PrimitiveLifter::resultOf(const CallBase &call, Primitive primitive,
                               ArrayRef<Term> operands) {
  // The lanes of a warp that pass the same mask get the same result.
  auto perWarp = [&](Interval range) {
    return unknowns.perBlock(
        range, {floorDiv(model.threadNumber, warpSize), operands[1]});
  };
  Term none = model.pool.number(0);
  switch (primitive) {
  case Primitive::Barrier: {
    constexpr Interval threadCount{0, INT16_MAX};
    if (call.use_empty())
      return none;
    return mayRunOutOfStep ? unknowns.perThread(threadCount)
                           : unknowns.perBlock(threadCount);
  }
  case Primitive::Shuffle:
    return shuffles.valueInLane(operands[2], operands[3]);
  case Primitive::Ballot:
    if (isSameInEveryWarp(call, operands))
      return unknowns.perBlock(Interval::ofSigned(32));
    return operands[2].isFalse() ? none : perWarp(Interval::ofSigned(32));
  case Primitive::WarpCombine:
    return flagsOf(call) & IsWarpUniform ? perWarp(anyValue)
                                         : unknowns.perThread(anyValue);
  case Primitive::MbarrierArrive:
  case Primitive::MbarrierTest:
    return unknowns.perThread(anyValue);
  default:
    return none;
  }
}

/// The result of `__activemask()` names the lanes that run an operation only
/// until they may have parted. After that it is a mask like any other.
Term PrimitiveLifter::distrustIfStale(Term mask) {
  if (mask->symbol != model.activeMask)
    return mask;
  Term then = maskGuards.lookup(mask), now = recorder.guard();
  bool isFresh = then && plainlyImplies(now, then) &&
                 all_of(conjunctsOf(now), [&](Term test) {
                   return !test.dependsOn(OnThread | OnProbe) ||
                          plainlyImplies(then, test);
                 });
  return isFresh ? mask : unknowns.perThread(Interval::ofSigned(32));
}

Term PrimitiveLifter::liftSynchronization(const CallBase &call,
                                          Primitive primitive, Terms operands) {
  assert(hasEffects(primitive) && "a primitive with no effects has no event");
  if (isWarpCollective(primitive))
    operands[1] = laneTables.simplifyMask(distrustIfStale(operands[1]));
  Term result = resultOf(call, primitive, operands);
  if (primitive == Primitive::Ballot && result->symbol && !recorder.isDryRun())
    model.ballots[result->symbol] = model.events.size();
  Event &event = recorder.record(call, primitive, flagsOf(call),
                                 ArrayRef(operands).drop_front());
  event.result = result;
  if (primitive == Primitive::Ballot && isSameInEveryWarp(call, operands))
    event.flags |= NeedsWholeWarp;
  return result;
}

Term PrimitiveLifter::lift(const CallBase &call, Primitive primitive) {
  Terms operands;
  for (const Value *operand : call.args())
    operands.push_back(values.scalarOf(*operand));
  switch (primitive) {
  case Primitive::Register:
    return readRegister(static_cast<SpecialRegister>(operands[0]->value),
                        operands[1]->value);
  case Primitive::Opaque:
    return unknowns.named("ptx" + Twine(operands.size()), operands,
                          /*bits=*/64);
  case Primitive::Varying:
  case Primitive::Accumulate:
    return unknowns.perThread(anyValue);
  case Primitive::GroupValue:
    return unknowns.perBlock(anyValue, operands);
  case Primitive::ActiveMask: {
    Term mask =
        model.pool.apply(model.activeMask, unknowns.perThread(anyValue));
    maskGuards[mask] = recorder.guard();
    return mask;
  }
  case Primitive::MapRank:
    // The address may already be in another block, whose rank is dropped.
    return substitute(operands[0], model.remoteUnit, model.pool.number(0)) +
           model.remoteUnit * (operands[1] + 1);
  case Primitive::IsSpace:
    return liftSpaceTest(operands);
  case Primitive::Access:
    accesses.record(call, {.flags = flagsOf(call),
                           .address = operands[1],
                           .bytes = operands[2],
                           .value = operands[3]});
    return model.pool.number(0);
  case Primitive::Site:
    // Only the repair of an Ascend kernel looks for its sites in the model.
    if (model.kernel.hasFnAttribute(coreMixAttribute))
      recorder.record(call, primitive, /*flags=*/0, operands[1]);
    return model.pool.number(0);
  case Primitive::PipeBuffer:
    return pipes.liftBuffer(call, ArrayRef(operands).drop_front());
  case Primitive::PipeAccess:
    return pipes.liftAccess(call, ArrayRef(operands).drop_front());
  case Primitive::PipeSync:
    return pipes.liftSync(call, ArrayRef(operands).drop_front());
  default:
    return liftSynchronization(call, primitive, std::move(operands));
  }
}

} // namespace kopt::lift
