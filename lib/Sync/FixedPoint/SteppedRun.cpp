#include "Sync/FixedPoint/SteppedRun.h"

namespace kopt {

using Forks = SteppedEvaluator::Forks;

/// The next loop inside `parent`, from `first` on, that starts at `position`. A
/// loop that only computes a value has no event to find it by.
static int loopStartingAt(const SyncModel &model, int parent, int first,
                          unsigned position) {
  for (int index = first;
       index < std::ssize(model.loops) && model.loops[index].begin <= position;
       ++index)
    if (model.loops[index].parent == parent &&
        model.loops[index].begin == position)
      return index;
  return -1;
}

void SteppedRun::resume(unsigned thread, HappensBeforeMachine &machine) {
  PathState::Thread &self = path.threads[thread];
  evaluator.setThread(thread, self.slots);
  while (!isStopped() && budget.stepsLeft() > 0) {
    int loop = self.loop;
    if (int inner = loopStartingAt(model, loop, self.nextLoop, self.position);
        inner >= 0) {
      beginLoop(thread, inner);
    } else if (loop >= 0 && self.position == model.loops[loop].end) {
      if (endIteration(thread) && plan.loops[loop].pauses)
        return machine.pause(thread);
    } else if (self.position == model.events.size()) {
      return machine.exit(thread);
    } else if (!plan.guards[self.position]) {
      ++self.position;
    } else if (!perform(thread, model.events[self.position], machine)) {
      return;
    }
  }
}

/// The number of the first loop after `index` and those inside it.
static int loopAfter(const SyncModel &model, int index) {
  int next = index + 1;
  while (next < std::ssize(model.loops) && model.loops[next].parent >= index)
    ++next;
  return next;
}

void SteppedRun::forgetSlots(unsigned thread, int loop, bool includesOwn) {
  SlotValues &values = path.threads[thread].slots;
  for (int each = loop + !includesOwn, end = loopAfter(model, loop); each < end;
       ++each)
    for (unsigned slot : plan.loops[each].slots)
      values[slot] = {};
  evaluator.setThread(thread, values);
}

void SteppedRun::assignSlots(unsigned thread, int loop, bool isFirst) {
  SlotValues &values = path.threads[thread].slots;
  Terms assigned;
  for (unsigned number : plan.loops[loop].slots) {
    const StepPlan::Slot &slot = plan.slots[number];
    assigned.push_back(
        evaluator.valueToKeep(isFirst ? slot.initial : slot.next));
  }
  if (isStopped())
    return;
  for (auto [number, value] : llvm::zip(plan.loops[loop].slots, assigned))
    values[number] = value;
  forgetSlots(thread, loop, /*includesOwn=*/false);
  PathState::Thread &self = path.threads[thread];
  self.loop = loop;
  self.nextLoop = loop + 1;
  self.position = model.loops[loop].begin;
}

void SteppedRun::beginLoop(unsigned thread, int index) {
  const StepPlan::Loop &own = plan.loops[index];
  PathState::Thread &self = path.threads[thread];
  TermValue enters =
      own.isVisited
          ? evaluator.evaluate(own.entry, own.synchronizes
                                              ? Forks::Always
                                              : Forks::IfSameInAllThreads)
          : 0;
  if (isStopped())
    return;
  if (enters == 0) {
    self.position = model.loops[index].end;
    self.nextLoop = loopAfter(model, index);
  } else if (!enters && own.synchronizes) {
    foundObstacle = &model.events[self.position];
  } else {
    assignSlots(thread, index, /*isFirst=*/true);
    if (!enters && !isStopped() && self.guessedLoop < 0)
      self.guessedLoop = index;
  }
}

bool SteppedRun::endIteration(unsigned thread) {
  PathState::Thread &self = path.threads[thread];
  int index = self.loop;
  const LoopModel &loop = model.loops[index];
  const StepPlan::Loop &own = plan.loops[index];
  TermValue continues = evaluator.evaluate(
      loop.continues, own.synchronizes ? Forks::Always : Forks::Never);
  if (!continues && own.synchronizes && !isStopped())
    foundObstacle = &model.events[loop.begin];
  if (isStopped())
    return false;
  Term counter = self.slots[own.slots.front()];
  if (continues != 0 &&
      (own.pauses || counter.constant() != loop.counter->range.high)) {
    assignSlots(thread, index, /*isFirst=*/false);
    // A loop of accesses alone, whose test has no value, is taken to go on.
    if (!continues && !isStopped() && self.guessedLoop < 0)
      self.guessedLoop = index;
    return !isStopped();
  }
  // It may really have ended in any iteration.
  if (self.guessedLoop >= 0)
    forgetSlots(thread, index, /*includesOwn=*/true);
  if (self.guessedLoop == index)
    self.guessedLoop = -1;
  self.loop = loop.parent;
  self.nextLoop = loopAfter(model, index);
  return false;
}

bool SteppedRun::perform(unsigned thread, const Event &event,
                         HappensBeforeMachine &machine) {
  PathState::Thread &self = path.threads[thread];
  budget.spend(1);
  std::optional<ActionBuilder::Result> built = actions.build(
      event, plan.guards[event.position],
      /*isPlaced=*/true, self.tokens, [&](Term term, bool mayFork) {
        return evaluator.evaluate(term, mayFork ? Forks::Always
                                                : Forks::IfSameInAllThreads);
      });
  if (isStopped())
    return false;
  ++self.position;
  if (!built)
    return true;
  Action &action = built->action;
  if (event.kind == Primitive::Access) {
    action.isCertain &= self.guessedLoop < 0;
    if (!built->hasOperands) {
      unplaced.set(event.position);
      machine.accessAnywhere(thread, action, /*isShared=*/true, event.isRemote);
    } else if (isInBounds(event, action.operands[0])) {
      machine.access(thread, action);
    }
    return true;
  }
  if (!built->hasOperands) {
    foundObstacle = &event;
    return false;
  }
  std::optional<int64_t> result = machine.perform(thread, action);
  ActionBuilder::noteResult(action, result, self.tokens);
  return result.has_value();
}

} // namespace kopt
