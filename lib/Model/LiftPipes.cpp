// The lifter's events for Ascend's primitives. Each on-chip allocation is an
// object, and an event's operands are the primitive's, without the flags.
#include "Lifter.h"

#include "kernel-opt/Semantics/Pipes.h"

namespace kopt {

using namespace llvm;

Term Lifter::liftPipePrimitive(const Instruction &call, Primitive primitive,
                               ArrayRef<Term> in) {
  unsigned flags = flagsOf(call);
  in = in.drop_front();
  auto recordAt = [&](const Place &place) -> Event & {
    Event &event = record(call, primitive, flags, in);
    event.guard = guard & place.condition;
    event.object = place.object;
    event.offset = place.offset;
    return event;
  };

  if (primitive == Primitive::PipeBuffer) {
    // All that is placed by hand in one memory is one object, and each run of
    // any other allocation is a new one.
    Term own, &base = in[1].isFalse() ? bases[call.getOperand(1)] : own;
    if (!base) {
      base = pool.variable({"&buffer", {}, OnBase});
      addObject({"", Space::Shared, base});
    }
    recordAt({pool.number(1), objectAt[base], pool.number(0)});
    return base;
  }

  if (primitive == Primitive::PipeAccess) {
    Term value = pool.number(0);
    if (!call.use_empty() && in[2].constant())
      value = read(call, in[1],
                   {0, static_cast<unsigned>(
                           8 * std::clamp<int64_t>(in[2]->value, 1, 8))});
    for (const Place &place : resolve(in[1])) {
      place.object->isWritten |= !probing && (flags & Writes);
      recordAt(place).result = value;
    }
    return value;
  }

  auto operation = static_cast<PipeOp>(in[0].constant().value_or(0));
  if (operation < PipeOp::Take || operation > PipeOp::Free) {
    record(call, primitive, flags, in);
    return pool.number(0);
  }
  Term slot = pool.number(0);
  if (operation == PipeOp::Take || operation == PipeOp::Dequeue) {
    constexpr int64_t mostBuffers = 64;
    slot = fresh(counters, {0, mostBuffers - 1});
    model.slots.insert(slot->symbol);
  }
  for (const Place &place : resolve(in[3]))
    recordAt(place).result = slot;
  return in[3] + slot * slotUnit;
}

} // namespace kopt
