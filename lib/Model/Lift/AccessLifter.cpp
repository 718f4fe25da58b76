#include "Model/Lift/AccessLifter.h"

#include "Model/Lift/SafetyModel.h"

namespace kopt::lift {

/// Rewrites `(i / n) * n * c + (i % n) * c`, which splits an index only to put
/// it together again, as `i * c`.
static Term undoDivisions(Term offset) {
  for (auto [part, factor] : Linear(offset).parts) {
    Terms factors = part.is(Term::Kind::Product)
                        ? Terms(ArrayRef(part->operands))
                        : Terms{part};
    for (auto [index, remainder] : llvm::enumerate(factors)) {
      if (!remainder.is(Term::Kind::Mod))
        continue;
      Term scale = offset.number(factor);
      for (auto [position, other] : llvm::enumerate(factors))
        scale = position == index ? scale : scale * other;
      Term dividend = remainder->operands[0], divisor = remainder->operands[1],
           quotient = floorDiv(dividend, divisor);
      Term whole = offset + (dividend - quotient * divisor - remainder) * scale;
      if (quotient.is(Term::Kind::Div) && !divisor.constant() &&
          !mentions(whole, quotient) && !mentions(whole, remainder))
        return undoDivisions(whole);
    }
  }
  return offset;
}

using namespace llvm;

/// Only integers and pointers go into addresses, so only they are forwarded.
static bool isForwardable(const Instruction &instruction) {
  const auto *store = dyn_cast<StoreInst>(&instruction);
  return store && !store->isAtomic() &&
         store->getValueOperand()->getType()->isIntOrPtrTy();
}

void AccessLifter::record(const Instruction &instruction,
                          const MemoryEffect &effect) {
  bool writes = effect.flags & Writes;
  SmallVector<Place, 1> places = pointers.resolve(effect.address);
  if (recorder.isForSafety) {
    Term isNull = less(model.pool.number(0), effect.bytes);
    for (const Place &place : places)
      isNull = isNull & ~place.condition;
    if (!isNull.isFalse())
      recorder.record(instruction, nullAccessEvent, /*flags=*/0, isNull);
  }
  for (Place &place : places) {
    // A matrix descriptor or a tensor copy's tile can be in no other memory.
    if ((effect.flags & IsUnsized) && place.object == &pointers.anyMemory())
      place.object = &pointers.anyShared();
    MemoryObject &object = *place.object;
    bool isPrivate = object.space == Space::Local ||
                     (object.space == Space::Constant && !writes);
    if (isPrivate && !recorder.isForSafety)
      continue;
    if (writes && !isPrivate)
      forwarding.noteWrite(place, effect.bytes);
    // In a dry run a pointer that the loop carries has no object yet, and its
    // write would count against all of memory.
    if (writes && !isPrivate && !recorder.isDryRun()) {
      object.isWritten = true;
      storedPointers.noteWrite(place, effect.bytes,
                               isForwardable(instruction) ? effect.value
                                                          : Term());
      if (isForwardable(instruction))
        forwarding.noteStore(place, *effect.bytes.constant(), effect.value,
                             recorder.guard(),
                             handshakes.followsWait(instruction));
    }
    Term address = object.base ? object.base + place.offset : place.offset;
    Event &event = recorder.record(instruction, Primitive::Access, effect.flags,
                                   {address, effect.bytes, effect.value});
    event.guard = recorder.guard() & place.condition;
    event.object = &object;
    event.offset = undoDivisions(place.offset);
    event.isRemote = mentions(place.offset, model.remoteUnit);
    event.result = effect.result;
    event.increment = effect.increment;
  }
}

Term AccessLifter::sizeOf(Type *type) {
  return model.pool.number(model.kernel.getDataLayout().getTypeStoreSize(type));
}

void AccessLifter::liftLoad(const LoadInst &load) {
  Term address = values.scalarOf(*load.getPointerOperand());
  Leaves loaded;
  for (const Leaf &leaf : leavesOf(load.getType(), load.getDataLayout()))
    loaded.push_back(loads.read(load, address + leaf.offsetBytes, leaf));
  record(load, {.flags = flagsOf(load),
                .address = address,
                .bytes = sizeOf(load.getType()),
                .value = model.pool.number(0),
                .result = loaded.empty() ? Term() : loaded.front()});
  values.define(load, loaded);
}

void AccessLifter::liftStore(const StoreInst &store) {
  Leaves parts = values.valueOf(*store.getValueOperand());
  Term value;
  if (parts.size() == 1)
    value = parts[0];
  else if (all_of(parts, [](Term part) { return part.isFalse(); }))
    value = model.pool.number(0);
  else
    value = unknowns.named("parts" + Twine(parts.size()), parts, /*bits=*/64);
  record(store, {.flags = flagsOf(store),
                 .address = values.scalarOf(*store.getPointerOperand()),
                 .bytes = sizeOf(store.getValueOperand()->getType()),
                 .value = value});
}

void AccessLifter::liftMemIntrinsic(const MemIntrinsic &call) {
  Term bytes = values.scalarOf(*call.getLength());
  // The address that `memcpy` reads, or the byte that `memset` writes.
  Term source = values.scalarOf(*call.getArgOperand(1));
  bool isCopy = isa<MemTransferInst>(call);
  if (isCopy)
    record(call, {.flags = Reads,
                  .address = source,
                  .bytes = bytes,
                  .value = model.pool.number(0)});
  Term destination = values.scalarOf(*call.getRawDest());
  Term value = source;
  if (isCopy) {
    // Two copies are equal if they agree at an offset that may be any.
    Term anywhere = unknowns.named("offset in a copy", {}, /*bits=*/32);
    value = loads.read(call, bytes.constant() == 8 ? source : source + anywhere,
                       {.offsetBytes = 0, .bits = 64});
  } else if (!source.isFalse()) {
    value = unknowns.named("fill", source, /*bits=*/64);
  }
  record(call, {.flags = Writes,
                .address = destination,
                .bytes = bytes,
                .value = value});
}

/// An `atomicrmw` or a `cmpxchg`. The old value may be anything.
void AccessLifter::liftReadModifyWrite(const Instruction &atomic) {
  const auto *update = dyn_cast<AtomicRMWInst>(&atomic);
  const auto *exchange = dyn_cast<AtomicCmpXchgInst>(&atomic);
  assert((update || exchange) && "not a read-modify-write");
  Leaves result;
  for (const Leaf &leaf : leavesOf(atomic.getType(), atomic.getDataLayout()))
    result.push_back(unknowns.perThread(Interval::ofSigned(leaf.bits)));
  const Value &operand =
      update ? *update->getValOperand() : *exchange->getNewValOperand();
  Term value = values.scalarOf(operand), increment;
  if (exchange)
    result.back() =
        equal(result.front(), values.scalarOf(*exchange->getCompareOperand()));
  else if (update->getOperation() == AtomicRMWInst::Add)
    increment = value;
  else if (update->getOperation() == AtomicRMWInst::UIncWrap)
    increment = model.pool.number(1);
  record(atomic, {.flags = flagsOf(atomic),
                  .address = values.scalarOf(*atomic.getOperand(0)),
                  .bytes = sizeOf(operand.getType()),
                  .value = value,
                  .result = result.front(),
                  .increment = increment});
  values.define(atomic, result);
}

bool AccessLifter::isAccess(const Instruction &instruction) {
  return isa<LoadInst, StoreInst, MemIntrinsic, AtomicRMWInst,
             AtomicCmpXchgInst>(instruction);
}

void AccessLifter::lift(const Instruction &instruction) {
  if (const auto *load = dyn_cast<LoadInst>(&instruction))
    liftLoad(*load);
  else if (const auto *store = dyn_cast<StoreInst>(&instruction))
    liftStore(*store);
  else if (const auto *call = dyn_cast<MemIntrinsic>(&instruction))
    liftMemIntrinsic(*call);
  else
    liftReadModifyWrite(instruction);
}

} // namespace kopt::lift
