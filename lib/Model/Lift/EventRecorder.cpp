#include "Model/Lift/EventRecorder.h"

#include "Model/Assumptions.h"

namespace kopt::lift {

void EventRecorder::enterLoop(Term counter) {
  loopCounters.push_back(counter);
  if (isDryRun()) {
    openLoops.push_back(currentLoop());
    return;
  }
  openLoops.push_back(model.loops.size());
  model.loops.emplace_back();
}

void EventRecorder::leaveLoop() {
  assert(!loopCounters.empty() && "no loop was entered");
  loopCounters.pop_back();
  openLoops.pop_back();
}

Event &EventRecorder::record(const llvm::Instruction &instruction,
                             Primitive kind, unsigned flags,
                             ArrayRef<Term> operands) {
  assert(currentGuard && "a block gets its guard before it is lifted");
  if (isDryRun())
    return scratch;
  unsigned position = model.events.size();
  return model.events.emplace_back(Event{kind, flags, scopeOf(instruction),
                                         &instruction, position, currentLoop(),
                                         currentGuard, Terms(operands)});
}

void EventRecorder::stopThreads(Term condition) {
  assert(!isDryRun() && loopCounters.empty() &&
         "a guard outside a loop cannot name its counter");
  survives = survives ? survives & ~condition : ~condition;
  setGuard(currentGuard);
}

void EventRecorder::assume(Term condition, Assumption assumption) {
  assert(!isDryRun() && "a dry run's terms mean nothing in the model");
  model.threadFacts.push_back(implies(currentGuard, condition));
  relyOn(model, assumption);
}

} // namespace kopt::lift
