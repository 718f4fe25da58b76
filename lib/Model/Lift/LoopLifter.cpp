#include "Model/Lift/LoopLifter.h"

#include "Model/Assumptions.h"
#include "Model/Lift/Wraparound.h"
#include "kernel-opt/Model/SourceInfo.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Instructions.h"

namespace kopt::lift {

using namespace llvm;

static constexpr int64_t noBound = INT64_MAX;

std::optional<int64_t> boundOfMonotoneCondition(Term condition, Term counter) {
  if (!mentions(condition, counter))
    return noBound;
  bool isNegated = condition.is(Term::Kind::Not);
  Term comparison = isNegated ? condition->operands[0] : condition;
  if (!comparison.is(Term::Kind::NonPositive))
    return std::nullopt;
  // Bring the condition into the form `start + counter * slope <= 0`.
  Term sum = comparison->operands[0];
  if (isNegated)
    sum = sum * -1 + 1;
  Term start = substitute(sum, counter, counter.number(0));
  Term slope = substitute(sum, counter, counter.number(1)) - start;
  if (slope->range.low < 0 || start + counter * slope != sum)
    return std::nullopt;
  if (slope->range.low == 0 || start->range.low == INT64_MIN)
    return noBound;
  return std::max<int64_t>(
      floorQuotient(-start->range.low, slope->range.low) + 1, 0);
}

/// Whether a closed form that matters is hard on the solver, and constants
/// decide the loop's condition, so that unrolling may come to an end.
bool LoopLifter::Induction::isWorthUnrolling() const {
  Substitution atStart, linear;
  for (const Recurrence &recurrence : recurrences) {
    atStart.set(recurrence.probe, recurrence.initial);
    if (!recurrence.isIrregular)
      linear.set(recurrence.probe, recurrence.closedForm);
  }
  return any_of(recurrences,
                [](const Recurrence &recurrence) {
                  return recurrence.isSteering && (recurrence.isIrregular ||
                                                   recurrence.hasShortLastStep);
                }) &&
         any_of(conjunctsOf(continues), [&](Term condition) {
           // An unsigned `i < n` also tests the sign of `i`, which ends
           // nothing.
           return atStart(condition).constant() && !linear(condition).isTrue();
         });
}

Substitution LoopLifter::Induction::closedForms() const {
  Substitution closed;
  for (const Recurrence &recurrence : recurrences)
    closed.set(recurrence.probe, recurrence.closedForm);
  return closed;
}

/// No iteration has a higher number than this. With `onlyIfCounted`, a test
/// that depends on an argument or on memory gives no bound.
int64_t LoopLifter::Induction::counterBound(bool onlyIfCounted) const {
  int64_t bound = noBound;
  for (Term condition : conjunctsOf(closedForms()(continues)))
    if (!onlyIfCounted || !condition.dependsOn(~(OnCounter | OnThread)))
      bound = std::min(
          bound,
          boundOfMonotoneCondition(condition, counter).value_or(noBound));
  return bound;
}

/// Finds the closed forms, and finds them again if some turn out to wrap, since
/// others may be made from those. `phis` has the phi of each recurrence.
void LoopLifter::solve(Induction &induction, ArrayRef<const PHINode *> phis) {
  std::vector<Recurrence> again = induction.recurrences;
  auto canHold = [&](Term condition) { return launch.canHold(condition); };
  solveRecurrences(induction.recurrences, induction.counter,
                   induction.continues, canHold);
  Substitution closedForms = induction.closedForms();
  LoopShape shape{loop, induction.counter, induction.continues, closedForms};
  if (int64_t trips = induction.counterBound(/*onlyIfCounted=*/true);
      trips != noBound)
    shape.countedTrips = trips;
  for (auto [unsolved, solved, phi] :
       zip_equal(again, induction.recurrences, phis))
    // The safety verifier must see an index grow past its type.
    unsolved.wraps = !(recorder.isForSafety && !solved.isIrregular &&
                       solved.bits == 32 && isIndex(*phi)) &&
                     mustWrap(solved, *phi, shape, launch);
  if (none_of(again, [](const Recurrence &each) { return each.wraps; }))
    return;
  solveRecurrences(again, induction.counter, induction.continues, canHold);
  induction.recurrences = std::move(again);
}

LoopLifter::Induction LoopLifter::findInduction(Term entry,
                                                ArrayRef<Term> initial) {
  Induction induction{model.pool.variable({"k", {0, noBound}, OnCounter})};
  std::vector<Term> probes;
  SmallVector<const PHINode *> phis;
  for (const PHINode &phi : loop.getHeader()->phis())
    for (const Leaf &leaf : leavesOf(phi.getType(), phi.getDataLayout())) {
      Term probe =
          model.pool.variable({"phi", Interval::ofSigned(leaf.bits), OnProbe});
      induction.recurrences.push_back({.probe = probe,
                                       .initial = initial[probes.size()],
                                       .bits = leaf.bits,
                                       .isSteering = steering.contains(&phi)});
      probes.push_back(probe);
      phis.push_back(&phi);
    }
  Flow backEdge = recorder.dryRun([&] {
    recorder.enterLoop(induction.counter);
    IterationEnds ends = liftBody(entry, probes);
    recorder.leaveLoop();
    return ends.backEdge;
  });
  for (auto [recurrence, next] :
       zip_equal(induction.recurrences, backEdge.phis))
    recurrence.next = next;
  induction.continues = backEdge.guard;
  solve(induction, phis);
  return induction;
}

/// Returns the exits of all iterations, or nothing if the back edge's guard
/// does not fold to false within a few of them.
std::optional<Flows> LoopLifter::unroll(Term entry,
                                        const Induction &induction) {
  // Enough for a loop over the bits of an int, or of a long that has no closed
  // form. Guards that are not constant grow with each iteration, so those loops
  // get fewer.
  constexpr unsigned mostGuardedTrips = 17;
  unsigned mostTrips = 34;
  Flows exits;
  Flow current{nullptr, model.pool.number(1)};
  for (const Recurrence &recurrence : induction.recurrences) {
    current.phis.push_back(recurrence.initial);
    if (recurrence.bits == 64 && recurrence.isApproximate &&
        recurrence.initial.constant() &&
        mentions(induction.continues, recurrence.probe))
      mostTrips = 66;
  }
  for (unsigned trip = 0; !current.guard.isFalse(); ++trip) {
    if (trip == mostTrips ||
        (trip == mostGuardedTrips && !current.guard.isTrue()))
      return std::nullopt;
    IterationEnds ends = liftBody(entry & current.guard, current.phis);
    for (Flow &exit : ends.exits) {
      exit.guard = current.guard & exit.guard;
      exits.push_back(std::move(exit));
    }
    current = {nullptr, current.guard & ends.backEdge.guard,
               std::move(ends.backEdge.phis)};
  }
  return exits;
}

/// Sets `last` and `lastOperands`. Two threads leave the loop in the same
/// iteration if they agree on all the variables of its condition.
void LoopLifter::describeLastIteration(LoopModel &summary) {
  Term continues = summary.continues, counter = summary.counter;
  summary.lastOperands = variablesOf(continues);
  erase(summary.lastOperands, counter);
  const Symbol *last = model.pool.declare(
      {"last", counter->range,
       continues->dependence & (OnData | OnArgument | OnExtent)});
  summary.last = model.pool.apply(last, summary.lastOperands);
  // If the condition compares the counter with a constant, its bound is exact.
  if (continues->dependence == OnCounter && summary.lastOperands.empty())
    if (int64_t bound =
            boundOfMonotoneCondition(continues, counter).value_or(noBound);
        bound != noBound)
      summary.last = model.pool.number(bound);
  model.loopEndings[last] = summary;
}

/// Sets `running`, and puts it in the place of `isRunning` in all that the body
/// has added to the model.
void LoopLifter::completeGuards(LoopModel &summary, Term isRunning,
                                size_t firstInnerLoop, size_t firstFact) {
  Term continues = summary.continues, counter = summary.counter;
  bool isMonotone = true;
  for (Term condition : conjunctsOf(continues))
    isMonotone &= boundOfMonotoneCondition(condition, counter).has_value();
  summary.running = isMonotone ? equal(counter, 0) |
                                     substitute(continues, counter, counter - 1)
                               : lessEqual(counter, summary.last);

  Substitution withRunning, withTrue;
  withRunning.set(isRunning, summary.running);
  withTrue.set(isRunning, model.pool.number(1));
  // A guard that has this iteration's monotone condition in it already implies
  // the conditions of all earlier ones.
  auto complete = [&](Term &guard) {
    guard = isMonotone && plainlyImplies(guard, continues) ? withTrue(guard)
                                                           : withRunning(guard);
  };
  for (Event &event : drop_begin(model.events, summary.begin))
    complete(event.guard);
  for (LoopModel &inner : drop_begin(model.loops, firstInnerLoop)) {
    complete(inner.entry);
    if (inner.last->symbol)
      model.loopEndings[inner.last->symbol].entry = inner.entry;
  }
  for (Term &fact : drop_begin(model.threadFacts, firstFact))
    fact = withRunning(fact);
}

/// The recurrences that the loop's condition reads, directly or through others.
SmallVector<const Recurrence *> LoopLifter::Induction::deciding() const {
  SmallVector<const Recurrence *> found;
  Terms unread{continues};
  while (!unread.empty()) {
    Term term = unread.pop_back_val();
    for (const Recurrence &recurrence : recurrences)
      if (mentions(term, recurrence.probe) &&
          !is_contained(found, &recurrence)) {
        found.push_back(&recurrence);
        unread.push_back(recurrence.next);
      }
  }
  return found;
}

/// Whether some thread comes to an iteration that changes nothing which the
/// loop's condition reads, whatever the arguments are. In `for (i = t; i < n;
/// i *= 2)` thread 0 does so at once, and in `for (i = 1; i != 64; i /= 2)`
/// every thread does after a step.
bool LoopLifter::mayStandStill(Term entry, const Induction &induction) {
  // By then, a value that is halved or doubled has lost all its bits.
  constexpr int64_t lateIteration = 64;
  if (induction.continues.dependsOn(OnData))
    return false;
  SmallVector<const Recurrence *> deciding = induction.deciding();
  auto inIteration = [&](int64_t number) {
    Term count = entry.number(number);
    Substitution values;
    values.set(induction.counter, count);
    for (const Recurrence *recurrence : deciding)
      values.set(recurrence->probe, number == 0
                                        ? recurrence->initial
                                        : substitute(recurrence->closedForm,
                                                     induction.counter, count));
    return values;
  };
  auto standsStillIn = [&](int64_t number) {
    Substitution values = inIteration(number);
    Terms stays;
    for (const Recurrence *recurrence : deciding)
      stays.push_back(
          equal(values(recurrence->next), values(recurrence->probe)));
    Term standsStill = allOf(model.pool, stays);
    if (standsStill.isFalse() || !launch.isDetermined(standsStill))
      return false;
    Term arrives = values(induction.continues);
    for (int64_t earlier = 0; earlier < number && !arrives.isFalse();
         ++earlier) {
      arrives = arrives & inIteration(earlier)(induction.continues);
      // The arguments decide whether a thread gets this far. That it does not
      // is what the assumption that loops end says.
      if (!launch.isDetermined(arrives))
        return false;
    }
    return launch.canHold(entry & standsStill & arrives);
  };
  return standsStillIn(0) || standsStillIn(lateIteration);
}

/// Leaves an event that keeps the kernel from being proved.
void LoopLifter::giveUp(Term entry) {
  if (entry.isFalse())
    return;
  recorder.setGuard(entry);
  recorder.record(*loop.getHeader()->getTerminator(), Primitive::Unknown,
                  /*flags=*/0, {});
}

/// Whether a SteppedModel gives the step of this value, since its closed form
/// is unknown or rests on how other loops went. A pointer keeps its closed
/// form, which shows its object.
bool LoopLifter::needsStepping(const Recurrence &recurrence) const {
  if (!recorder.steppedValues || recorder.isDryRun() ||
      !recurrence.isSteering || recurrence.closedForm.dependsOn(OnBase))
    return false;
  bool isNeeded = recurrence.isApproximate;
  forEachPart(recurrence.closedForm, /*dependence=*/0, [&](Term part) {
    isNeeded |= model.loopEndings.contains(part->symbol) ||
                any_of(*recorder.steppedValues, [&](const SteppedValue &value) {
                  return value.term->symbol == part->symbol;
                });
  });
  return isNeeded;
}

Flows LoopLifter::summarize(Term entry, const Induction &induction) {
  // A counter with a bound gives narrower ranges to all that is made of it. A
  // range of one value would fold the counter to a constant.
  int64_t bound = std::max<int64_t>(induction.counterBound(), 1);
  Term counter = model.pool.variable({"k", {0, bound}, OnCounter});
  if (bound != noBound &&
      bound == induction.counterBound(/*onlyIfCounted=*/true))
    launch.noteCountedLoop(counter);
  Substitution withBound;
  withBound.set(induction.counter, counter);
  std::vector<Term> phis;
  phis.reserve(induction.recurrences.size());
  // Each a place among the phis, and one among the stepped values.
  SmallVector<std::pair<size_t, size_t>> stepped;
  for (const Recurrence &recurrence : induction.recurrences) {
    Term value = withBound(recurrence.closedForm);
    if (!value.constant() && needsStepping(recurrence)) {
      value =
          model.pool.apply(model.pool.declare({"stepped", value->range, OnData,
                                               value->trailingZeros}),
                           variablesOf({value, counter}));
      stepped.emplace_back(phis.size(), recorder.steppedValues->size());
      recorder.steppedValues->push_back(
          {static_cast<int>(model.loops.size()), value, recurrence.initial});
    }
    phis.push_back(value);
  }

  // Whether an iteration runs depends on the loop's condition, which is known
  // only once the body has been lifted. Until then this stands for it.
  Term isRunning = model.pool.variable({"running", {0, 1}, OnProbe});
  LoopModel summary{recorder.currentLoop(), counter, entry};
  summary.location = locationOf(loop.getStartLoc().get());
  summary.begin = model.events.size();
  size_t index = model.loops.size(), firstFact = model.threadFacts.size();
  recorder.enterLoop(counter);
  IterationEnds ends = liftBody(entry & isRunning, phis);
  recorder.leaveLoop();
  summary.end = model.events.size();
  summary.continues = ends.backEdge.guard;
  for (auto [phi, next] : zip(phis, ends.backEdge.phis))
    summary.carried.emplace_back(phi, next);
  for (auto [recurrence, next] : zip(induction.recurrences, ends.backEdge.phis))
    if (recurrence.choice && !recorder.isDryRun())
      append_range(summary.carried,
                   recurrence.choice->substituted(withBound).stepsTo(next));
  for (auto [phi, value] : stepped)
    (*recorder.steppedValues)[value].next = ends.backEdge.phis[phi];

  // After the loop, what it writes may be from any of its iterations.
  for (const Event &event : drop_begin(model.events, summary.begin))
    if (event.has(Writes))
      forwarding.forget(event.object);

  describeLastIteration(summary);
  if (!recorder.isDryRun()) {
    completeGuards(summary, isRunning, /*firstInnerLoop=*/index + 1, firstFact);
    model.loops[index] = summary;
  }

  // The provers take a loop to end. For a thread that cannot leave it, that
  // would prove anything.
  if (ends.exits.empty() ||
      (!recorder.isDryRun() &&
       (mayStandStill(entry, induction) ||
        (bound == noBound && !summary.continues.dependsOn(OnData) &&
         !launch.canHold(entry & ~summary.continues) &&
         launch.canHold(entry)))))
    giveUp(entry);
  if (bound == noBound && !recorder.isDryRun())
    relyOn(model, Assumption::LoopsEnd);

  Substitution inLastIteration;
  inLastIteration.set(counter, summary.last);
  for (Flow &exit : ends.exits) {
    // The loop is taken to end, so a sole exit is always taken.
    exit.guard = ends.exits.size() == 1 ? model.pool.number(1)
                                        : inLastIteration(exit.guard);
    for (Term &value : exit.phis)
      value = inLastIteration(value);
  }
  return std::move(ends.exits);
}

Flows LoopLifter::lift(Term entry, ArrayRef<Term> initial) {
  Induction induction = findInduction(entry, initial);
  if (induction.continues.isFalse() || induction.isWorthUnrolling()) {
    // Events cannot be taken back, so a dry run first shows that it ends.
    if (std::optional<Flows> dry =
            recorder.dryRun([&] { return unroll(entry, induction); })) {
      std::optional<Flows> exits =
          recorder.isDryRun() ? dry : unroll(entry, induction);
      if (!exits)
        giveUp(entry);
      return exits.value_or(*dry);
    }
  }
  return summarize(entry, induction);
}

} // namespace kopt::lift
