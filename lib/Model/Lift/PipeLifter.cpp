#include "Model/Lift/PipeLifter.h"

#include "Model/Lift/GivenValues.h"
#include "Semantics/PipeKinds.h"

namespace kopt::lift {

using namespace llvm;

Event &PipeLifter::recordAt(const Place &place, const Instruction &call,
                            ArrayRef<Term> operands) {
  Event &event =
      recorder.record(call, *primitiveOf(call), flagsOf(call), operands);
  event.guard = recorder.guard() & place.condition;
  event.object = place.object;
  event.offset = place.offset;
  return event;
}

SmallVector<Place, 1> PipeLifter::placesOf(Term address) {
  SmallVector<Place, 1> places = pointers.resolve(address);
  mergePlacesByObject(places);
  Term isNull = model.pool.number(1);
  for (const Place &place : places)
    isNull = isNull & ~place.condition;
  if (isNull.isFalse())
    return places;
  if (!nullTensor)
    model.given->nullTensor = nullTensor =
        &pointers.addObject({"memory", Space::Generic});
  places.push_back({isNull, nullTensor, address});
  return places;
}

Term PipeLifter::liftBuffer(const Instruction &call, ArrayRef<Term> operands) {
  // Tensors that the kernel places by hand may overlap, so all of those in one
  // memory share an object. Any other allocation gets a new one.
  bool isPlacedByHand = operands[1].isFalse();
  const Value *memory = call.getOperand(1);
  MemoryObject *object =
      isPlacedByHand ? wholeMemories.lookup(memory) : nullptr;
  if (!object)
    object = &pointers.addObject(
        {"", Space::Shared, model.pool.variable({"&buffer", {}, OnBase})});
  if (isPlacedByHand)
    wholeMemories[memory] = object;
  recordAt({model.pool.number(1), object, model.pool.number(0)}, call,
           operands);
  return object->base;
}

Term PipeLifter::liftAccess(const Instruction &call, ArrayRef<Term> operands) {
  Term address = operands[1], bytes = operands[2];
  Term value = model.pool.number(0);
  if (!call.use_empty() && bytes.constant()) {
    unsigned bits = 8 * std::clamp<int64_t>(bytes->value, 1, 8);
    value = loads.read(call, address, {.offsetBytes = 0, .bits = bits});
  }
  for (const Place &place : placesOf(address)) {
    // A kernel with a write to an unknown place is refused if that can run. The
    // first such write follows only known ones, so it need not spoil any load.
    place.object->isWritten |= !recorder.isDryRun() &&
                               (flagsOf(call) & Writes) &&
                               (place.object->base || place.object->isFamily);
    recordAt(place, call, operands).result = value;
  }
  return value;
}

Term PipeLifter::liftSync(const Instruction &call, ArrayRef<Term> operands) {
  auto operation = static_cast<PipeOp>(operands[0].constant().value_or(0));
  if (familyOf(operation) != PipeOpFamily::Queue) {
    recorder.record(call, Primitive::PipeSync, flagsOf(call), operands);
    return model.pool.number(0);
  }
  // Which of its buffers a queue hands out is left unknown here.
  Term slot = model.pool.number(0);
  if (operation == PipeOp::Take || operation == PipeOp::Dequeue) {
    slot = unknowns.fresh(recorder.counters(), {0, mostQueueBuffers - 1});
    model.slots.insert(slot->symbol);
  }
  Term address = operands[3];
  for (const Place &place : placesOf(address))
    recordAt(place, call, operands).result = slot;
  return address + slot * slotUnit;
}

} // namespace kopt::lift
