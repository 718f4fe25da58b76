#include "Sync/Induction/ModelRun.h"

#include "Semantics/PrimitiveKinds.h"

namespace kopt {

ModelRun::ModelRun(const SyncModel &model, const Periods &periods,
                   PathEvaluator &path, UnplacedAccesses *unplaced,
                   unsigned threads, Budget &budget)
    : model(model), periods(periods), path(path), unplaced(unplaced),
      budget(budget), cursors(threads) {}

void ModelRun::resume(unsigned thread, HappensBeforeMachine &machine) {
  Cursor &cursor = cursors[thread];
  path.setThread(thread);
  for (auto [loop, iteration] : cursor.loops)
    path.setCounter(model.loops[loop], iteration);
  while (!isOver() && budget.stepsLeft() > 0) {
    int loop = cursor.innermostLoop();
    if (loop >= 0 && cursor.position == model.loops[loop].end) {
      endIteration(cursor);
      continue;
    }
    if (cursor.position == model.events.size())
      return machine.exit(thread);
    const Event &event = model.events[cursor.position];
    if (event.loop != loop) {
      beginLoop(cursor, model.loopsAround(event)[cursor.loops.size()]);
      continue;
    }
    ++cursor.position;
    if (periods.eventsToRun()[event.position] &&
        !perform(thread, event, machine))
      return;
  }
}

void ModelRun::beginLoop(Cursor &cursor, int index) {
  const LoopModel &loop = model.loops[index];
  const Periods::LoopPlan &plan = periods.planOf(index);
  if (!plan.isVisited ||
      path.evaluate(loop.entry, /*mayFork=*/plan.synchronizes) == 0) {
    cursor.position = loop.end;
    return;
  }
  cursor.loops.emplace_back(index, 0);
  path.setCounter(loop, /*iteration=*/0);
}

void ModelRun::endIteration(Cursor &cursor) {
  auto &[index, iteration] = cursor.loops.back();
  const LoopModel &loop = model.loops[index];
  const Periods::LoopPlan &plan = periods.planOf(index);
  TermValue continues =
      plan.sampledTrips
          ? iteration + 1 < plan.sampledTrips
          : path.evaluate(loop.continues, /*mayFork=*/plan.synchronizes);
  // A loop of accesses alone, whose test has no value, is taken to go on.
  if (!continues && plan.synchronizes)
    foundObstacle = &model.events[loop.begin];
  if (continues == 0 || iteration == loop.counter->range.high) {
    cursor.loops.pop_back();
    return;
  }
  path.setCounter(loop, ++iteration);
  cursor.position = loop.begin;
  if (plan.synchronizes && periods.isUnbounded(loop))
    path.noteTrips(loop, iteration);
}

/// Whether the access starts inside its variable.
static bool isInBounds(const Event &access, int64_t address) {
  int64_t offset = address % SharedLayout::remoteUnit - access.object->address;
  return !access.object->base ||
         (offset >= 0 && offset < access.object->bytes.value_or(INT64_MAX));
}

bool ModelRun::perform(unsigned thread, const Event &event,
                       HappensBeforeMachine &machine) {
  bool isAccess = event.kind == Primitive::Access;
  budget.spend(1);
  TermValue runs =
      path.evaluate(periods.guardToRun(event), /*mayFork=*/!isAccess);
  Cursor &cursor = cursors[thread];
  if (event.kind == Primitive::MbarrierArrive)
    cursor.tokens.erase(event.position);
  if (runs == 0)
    return true;
  Action action{event.kind, event.flags, event.scope, event.instruction,
                /*tag=*/event.position};
  size_t operandCount = event.operands.size();
  assert(operandCount <= action.operands.size() &&
         "an action has room for an event's operands");
  // All that matters of a shuffle or a vote is that it waits for its mask.
  if (isWarpExchange(event.kind)) {
    action.kind = Primitive::Ballot;
    action.flags = 0;
    operandCount = 1;
  }
  action.isCertain = runs.has_value();
  bool isKnown = isAccess ? !periods.isUnplaced(event) : runs.has_value();
  for (size_t index = 0; isKnown && index < operandCount; ++index) {
    TermValue value = valueOfOperand(cursor, event, index);
    isKnown = value.has_value();
    action.operands[index] = value.value_or(0);
  }
  if (isAccess) {
    access(thread, event, action, isKnown, machine);
    return true;
  }
  if (!isKnown) {
    foundObstacle = &event;
    return true;
  }
  std::optional<int64_t> result = machine.perform(thread, action);
  if (result && event.kind == Primitive::MbarrierArrive &&
      action.operands[1] > 0)
    cursor.tokens[event.position] = *result;
  return result.has_value();
}

void ModelRun::access(unsigned thread, const Event &event, const Action &action,
                      bool isPlaced, HappensBeforeMachine &machine) {
  bool isWatched = unplaced && unplaced->isWatched(event);
  if (!isPlaced) {
    skipped.insert(&event);
    AccessRecord record = machine.accessAnywhere(
        thread, action, event.object->space == Space::Shared, event.isRemote);
    if (isWatched)
      unplaced->add(event, record, boundsOf(event), machine);
    return;
  }
  // The verifier assumes that accesses are in bounds, so one that is not must
  // be under a guard that is false. One that only ends outside its variable is
  // made in full.
  if (!isInBounds(event, action.operands[0]))
    return;
  std::optional<AccessRecord> record = machine.access(thread, action);
  if (!record || !isWatched)
    return;
  int64_t offset =
      record->start % SharedLayout::remoteUnit - event.object->address;
  unplaced->add(event, *record, {offset, offset + record->bytes - 1}, machine);
}

Interval ModelRun::boundsOf(const Event &access) {
  if (access.isRemote || access.object->space != Space::Shared)
    return {};
  // No shared offset comes near this, and sums of it do not overflow.
  constexpr int64_t far = int64_t(1) << 28;
  auto isFar = [](int64_t value) { return value <= -far || value >= far; };
  Linear offset(access.offset);
  if (isFar(offset.constant))
    return {};
  int64_t low = offset.constant, high = low;
  bool hasLow = true,
       hasHigh = !access.has(IsUnsized) && !isFar(access.bytes()->range.high);
  for (auto [part, factor] : offset.parts) {
    if (isFar(factor))
      return {};
    Interval range = part->range;
    if (!periods.isUnplaced(access) || periods.isRepeatingPart(part))
      if (TermValue value = path.evaluate(part, /*mayFork=*/false))
        range = {*value, *value};
    if (factor < 0)
      std::swap(range.low, range.high);
    hasLow &= !isFar(range.low);
    hasHigh &= !isFar(range.high);
    low += hasLow ? factor * range.low : 0;
    high += hasHigh ? factor * range.high : 0;
  }
  return {hasLow ? low : INT64_MIN,
          hasHigh ? high + access.bytes()->range.high - 1 : INT64_MAX};
}

TermValue ModelRun::valueOfOperand(const Cursor &cursor, const Event &event,
                                   size_t index) {
  constexpr int64_t mostUnknownBytes = 1024;
  bool isAccess = event.kind == Primitive::Access;
  Term operand = event.operands[index];
  // Of a stored value or a barrier's predicate, all that matters is whether two
  // are equal. They surely are if they are one term that is fixed for a launch.
  if (index == 2 && (isAccess || event.kind == Primitive::Barrier))
    return operand.dependsOn(OnVariables) ? path.uniqueValue() : operand->id;
  if (index == 1 && event.kind == Primitive::MbarrierWait &&
      !event.has(ByParity)) {
    SmallVector<int64_t, 2> phases;
    return findPhases(cursor, operand, event, phases) && !phases.empty() &&
                   llvm::all_equal(phases)
               ? TermValue(phases.front())
               : std::nullopt;
  }
  TermValue value = path.evaluate(operand, /*mayFork=*/!isAccess);
  // An access of unknown size is taken to be as large as it can be.
  if (!value && isAccess && index == 1 &&
      operand->range.high <= mostUnknownBytes)
    return operand->range.high;
  return value;
}

bool ModelRun::findPhases(const Cursor &cursor, Term token, const Event &wait,
                          llvm::SmallVectorImpl<int64_t> &phases) const {
  if (token.is(Term::Kind::Select))
    return findPhases(cursor, token->operands[1], wait, phases) &&
           findPhases(cursor, token->operands[2], wait, phases);
  for (const Event &event :
       llvm::reverse(ArrayRef(model.events).take_front(wait.position))) {
    if (event.kind != Primitive::MbarrierArrive || event.result != token)
      continue;
    if (auto phase = cursor.tokens.find(event.position);
        phase != cursor.tokens.end())
      phases.push_back(phase->second);
    return event.operands[0] == wait.operands[0] && event.loop == wait.loop;
  }
  return false;
}

} // namespace kopt
