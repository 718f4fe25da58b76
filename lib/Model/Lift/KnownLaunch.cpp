#include "Model/Lift/KnownLaunch.h"

#include "Model/Lift/GivenValues.h"

namespace kopt::lift {

bool KnownLaunch::isDetermined(Term term) const {
  bool hasOpenGrid = llvm::any_of(
      model.gridSize, [](Term extent) { return !extent.constant(); });
  if (term.dependsOn(~(OnThread | OnBlock | OnCounter)) ||
      (hasOpenGrid && term.dependsOn(OnBlock)))
    return false;
  bool isOpen = false;
  forEachPart(term, 0, [&](Term part) {
    budget.spend(1);
    if (part.is(Term::Kind::Apply))
      isOpen |= !part->operands.empty() ||
                !(part.dependsOn(OnThread | OnBlock) || counted.contains(part));
  });
  return !isOpen;
}

bool KnownLaunch::canHold(Term condition) {
  if (condition.constant())
    return !condition.isFalse();
  // How the host sizes the grid is the hardest of the facts, and says next to
  // nothing about the arguments.
  bool isOnArguments = condition->dependence == OnArgument;
  for (Term fact : model.facts)
    if (!isOnArguments || !fact.dependsOn(OnExtent))
      condition = condition & fact;
  auto [answer, isNew] = answers.try_emplace(condition);
  // Most of the budget must be left for the proof.
  if (isNew)
    answer->second = budget.withPart(/*divisor=*/32, [&] {
      return solver.canHold(condition, /*differences=*/{}, /*isQuick=*/true) !=
             Solver::Answer::No;
    });
  return answer->second;
}

Terms KnownLaunch::valuesSpelledFor(Term argument) const {
  Terms values;
  for (const Input &input : model.inputs)
    if (input.term == argument && !input.offsetBytes && model.given)
      for (auto [position, value] : model.given->mergedConstants)
        if (position == input.parameter)
          values.push_back(argument.number(value));
  for (Term fact : model.facts) {
    if (!fact.is(Term::Kind::Zero) || !mentions(fact, argument))
      continue;
    forEachPart(fact, 0, [&](Term part) {
      if (!part.is(Term::Kind::Select))
        return;
      // The host's `0xffffffff` is -1 to the lifter.
      for (Term side : ArrayRef(part->operands).drop_front())
        if (side.constant())
          values.push_back(side.number(llvm::isUInt<32>(side->value)
                                           ? llvm::SignExtend64<32>(side->value)
                                           : side->value));
    });
  }
  return values;
}

bool KnownLaunch::hostShows(Term value, Term violation) {
  constexpr int64_t smallRange = 1 << 16;
  if (auto known = shown.find(violation); known != shown.end())
    return known->second;
  Terms arguments = variablesOf(violation, OnArgument);
  if (arguments.empty())
    return false;
  Terms ways;
  if (arguments.size() == 1)
    for (Term spelled : valuesSpelledFor(arguments[0]))
      ways.push_back(equal(arguments[0], spelled) &
                     substitute(violation, arguments[0], spelled));
  auto isInFacts = [&](Term argument) {
    return llvm::any_of(model.facts,
                        [&](Term fact) { return mentions(fact, argument); });
  };
  // The host may tie several arguments together, as in `k(n, n + 1)`, so it is
  // the range of the whole of `value` that counts.
  auto isSmall = [&](Term term) {
    return !canHold(~within(term, -smallRange, smallRange));
  };
  bool isShown = canHold(anyOf(model.pool, ways)) ||
                 (llvm::all_of(arguments, isInFacts) &&
                  (llvm::all_of(arguments, isSmall) || isSmall(value)) &&
                  canHold(violation));
  return shown[violation] = isShown;
}

void KnownLaunch::noteAssumed(Term condition, Term guard) {
  assumed.insert({condition, guard});
}

bool KnownLaunch::finishPass() {
  size_t before = tested.size();
  for (auto [condition, guard] : assumed.takeVector()) {
    Terms variables = variablesOf(condition, OnArgument);
    llvm::SetVector<Term> tests;
    for (const Event &event : model.events)
      for (Term test : conjunctsOf(event.guard))
        if (test->dependence == OnArgument &&
            variablesOf(test, OnArgument) == variables &&
            plainlyImplies(event.guard, guard))
          tests.insert(test);
    budget.spend(model.events.size());
    if (llvm::any_of(tests, [&](Term test) {
          return !canHold(test & condition) && canHold(test);
        }))
      tested.insert(condition);
  }
  return tested.size() > before;
}

bool KnownLaunch::rulesOut(Term condition, Term guard) {
  Terms variables = variablesOf(condition, OnArgument | OnExtent);
  auto isRelated = [&](Term other) {
    return !other.dependsOn(OnVariables | OnData) &&
           llvm::any_of(variables,
                        [&](Term each) { return mentions(other, each); });
  };
  Terms tests = conjunctsOf(guard);
  llvm::erase_if(tests, [&](Term test) { return !isRelated(test); });
  if (tests.empty() && llvm::none_of(model.facts, isRelated))
    return condition.isFalse();
  return !canHold(condition & allOf(model.pool, tests));
}

} // namespace kopt::lift
