#include "Sync/Ascend/Proof/InFlight.h"

namespace kopt::pipes {

using Do = Effect::Kind;

/// These say that an access to GM, to UB or to the cube core's memories
/// completes no earlier than the operation.
static constexpr unsigned globalAccessBit = pipeCount,
                          unifiedAccessBit = pipeCount + 1,
                          cubeAccessBit = pipeCount + 2;
static constexpr unsigned firstObjectBit = pipeCount + 3,
                          bitCount = sizeof(InFlight::Bits) * CHAR_BIT;

static InFlight::Bits bit(unsigned index) { return InFlight::Bits(1) << index; }
static InFlight::Bits bit(Pipe pipe) {
  return bit(static_cast<unsigned>(pipe));
}

InFlightTracker::InFlightTracker(LiftedKernel &lifted, ArrayRef<Step> steps)
    : lifted(lifted), hasDataBarriers(llvm::any_of(steps, [](const Step &step) {
        return step.is(PipeOp::DataBarrier);
      })) {
  // Every other call that signals another core drains this one first.
  bool signalsFromPipe = llvm::any_of(steps, [](const Step &step) {
    return step.is(PipeOp::CrossSet) || step.is(PipeOp::StartTask);
  });
  int64_t lastGeneration = 0;
  for (const Step &step : steps) {
    if (step.is(PipeOp::ResetBuffers))
      lastGeneration = step.x->value;
    for (const Access *access : step.accesses)
      stepOf[access] = &step;
  }
  for (const Access &access : lifted.accesses) {
    Bits &own = conflictingPipes[&access];
    if (lastGeneration > 0 && !access.isGlobal() &&
        lifted.bufferOf(*access.event).generation < lastGeneration)
      own = bit(Pipe::S);
    if (signalsFromPipe && access.isGlobal() &&
        (access.event->object->isWritten || lifted.isStrict))
      own = bit(Pipe::S);
    for (const Access &other : lifted.accesses)
      own |= mayConflict(access, other) ? bit(other.pipe) : 0;
  }
  constexpr size_t pairsPerStep = 16;
  lifted.prover.budget.spend(lifted.accesses.size() * lifted.accesses.size() /
                             pairsPerStep);
}

bool InFlightTracker::mayConflict(const Access &a, const Access &b) const {
  if (lifted.comparesAllPipes)
    return a.pipe != b.pipe && a.pipe != Pipe::S && b.pipe != Pipe::S;
  if (lifted.skipsGlobalRaces && a.isGlobal())
    return false;
  return (a.event->object == b.event->object ||
          (lifted.isStrict && a.isGlobal() && b.isGlobal())) &&
         (a.writes() || b.writes()) &&
         isImplicitlyOrdered(a, b, lifted) != true;
}

bool InFlightTracker::needsTracking(const Access &access) const {
  return conflictingPipes.at(&access) != 0 && !access.isScalarRead();
}

InFlight InFlightTracker::startAccess(const Access &access, Term offset,
                                      int64_t atomicMode) {
  auto [entry, isNew] = accessNumbers.try_emplace({&access, offset, atomicMode},
                                                  operations.size());
  if (isNew)
    operations.push_back({&access, offset, atomicMode});
  return {entry->second, memoryBitOf(access)};
}

InFlight InFlightTracker::startWait(const Step &wait) {
  auto [entry, isNew] = waitNumbers.try_emplace(&wait, operations.size());
  if (isNew)
    operations.push_back({nullptr, {}, 0, &wait});
  return {entry->second, bit(wait.pipe)};
}

const InFlightTracker::Operation &
InFlightTracker::operationOf(const InFlight &inFlight) const {
  assert(inFlight && "this state tracks no operation");
  return operations[inFlight.number];
}

bool InFlightTracker::precedesWorkOf(const InFlight &inFlight, Pipe pipe) {
  return inFlight.orderedAfter & bit(pipe);
}

bool InFlightTracker::completesWith(const InFlight &inFlight, Pipe pipe) const {
  Pipe own = operationOf(inFlight).pipe();
  // Matmul works on another core, which no drain of this one waits for.
  return pipe == own || (pipe == Pipe::All && !isMatmul(own)) ||
         precedesWorkOf(inFlight, pipe);
}

/// Whether `access` touches the byte at `distance` from its start, whenever
/// `running`, of the same instruction, touches anything.
bool InFlightTracker::certainlyTouches(const Access &access, Term distance,
                                       const Access &running) {
  if (!distance.constant() || distance->value < 0)
    return false;
  auto [entry, isNew] = touches.try_emplace({&access, distance, &running});
  if (!isNew)
    return entry->second;
  auto runs = [](const Access &each) {
    return each.event->guard & ~less(each.bytes, 1) & ~less(each.rows, 1);
  };
  // A copy that touches anything touches its first byte.
  Term reaches = access.pipe != Pipe::V && distance.isFalse()
                     ? distance.number(1)
                     : less(distance, access.certainBytes);
  return entry->second =
             lifted.prover.canHold(runs(running) & ~(runs(access) & reaches)) ==
             Solver::Answer::No;
}

bool InFlightTracker::isAwaitedBy(const InFlight &inFlight, const Access &later,
                                  Term offset) {
  const Operation &operation = operationOf(inFlight);
  if (!operation.access || later.pipe != Pipe::S || !later.rows.isTrue() ||
      lifted.comparesAllPipes)
    return false;
  return llvm::any_of(
      stepOf.at(operation.access)->accesses, [&](const Access *each) {
        // A `DataSyncBarrier` can finish one end of a copy alone. The compiler
        // then has no reason to wait for the other.
        if (each != operation.access && hasDataBarriers)
          return false;
        // Only of the operation's own access is the queue's buffer known.
        Term start = each == operation.access
                         ? operation.offset
                         : lifted.earlier(each->event->offset);
        return isAwaitedIfOverlapping(*each, later, lifted) == true &&
               (each == operation.access || !start.dependsOn(OnData)) &&
               certainlyTouches(*each, offset - start, *operation.access);
      });
}

InFlight::Bits InFlightTracker::memoryBitOf(const Access &access) const {
  if (isMatmul(access.pipe))
    return 0;
  if (access.isGlobal())
    return bit(globalAccessBit);
  return lifted.bufferOf(*access.event).store == Store::UB
             ? bit(unifiedAccessBit)
             : bit(cubeAccessBit);
}

void InFlightTracker::noteOrderedAccess(InFlight &inFlight,
                                        const Access &access) const {
  // Bits that nothing reads would only keep equal states apart.
  if (hasDataBarriers)
    inFlight.orderedAfter |= memoryBitOf(access);
}

InFlight::Bits InFlightTracker::bitOf(const SyncObject &object) {
  auto entry =
      objectBits.try_emplace(object, firstObjectBit + objectBits.size()).first;
  // Once the bits run out, further objects order nothing, which is safe.
  return entry->second < bitCount ? bit(entry->second) : 0;
}

bool InFlightTracker::apply(const Effect &effect, InFlight &inFlight) {
  Bits &after = inFlight.orderedAfter;
  bool isComplete = completesWith(inFlight, effect.pipe);
  switch (effect.kind) {
  case Do::Signal:
    after |= isComplete ? bitOf(effect.object) : 0;
    break;
  case Do::Await:
    after |= after & bitOf(effect.object) ? bit(effect.pipe) : 0;
    after &= ~bitOf(effect.object);
    break;
  case Do::Hold:
    after |= isComplete ? bit(effect.pipe) : 0;
    break;
  case Do::Drain:
    return !isComplete;
  case Do::DrainGlobal:
    return !(after & bit(globalAccessBit));
  case Do::DrainUnified:
    return !(after & bit(unifiedAccessBit));
  case Do::DrainCube:
    return !(after & bit(cubeAccessBit));
  case Do::Send:
  case Do::Receive:
  case Do::ReleaseTask:
    break;
  }
  const Access *access = operationOf(inFlight).access;
  return !precedesWorkOf(inFlight, Pipe::S) &&
         (!access || (conflictingPipes.at(access) & ~after));
}

} // namespace kopt::pipes
