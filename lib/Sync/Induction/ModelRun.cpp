#include "Sync/Induction/ModelRun.h"

namespace kopt {

ModelRun::ModelRun(const SyncModel &model, const Periods &periods,
                   PathEvaluator &path, UnplacedAccesses *unplaced,
                   unsigned threads, Budget &budget)
    : model(model), periods(periods), path(path), unplaced(unplaced),
      budget(budget), actions(model), cursors(threads) {}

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

bool ModelRun::perform(unsigned thread, const Event &event,
                       HappensBeforeMachine &machine) {
  budget.spend(1);
  PhaseTokens &tokens = cursors[thread].tokens;
  std::optional<ActionBuilder::Result> built = actions.build(
      event, periods.guardToRun(event), !periods.isUnplaced(event), tokens,
      [&](Term term, bool mayFork) { return path.evaluate(term, mayFork); });
  if (!built)
    return true;
  if (event.kind == Primitive::Access) {
    access(thread, event, built->action, built->hasOperands, machine);
    return true;
  }
  if (!built->hasOperands) {
    foundObstacle = &event;
    return true;
  }
  std::optional<int64_t> result = machine.perform(thread, built->action);
  ActionBuilder::noteResult(built->action, result, tokens);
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

} // namespace kopt
