#include "Sync/FixedPoint/SteppedEvaluator.h"

#include "Symbolic/TermKinds.h"
#include "Sync/Induction/EventActions.h"

namespace kopt {

using Kind = Term::Kind;

SteppedEvaluator::SteppedEvaluator(StepPlan &plan, const Decisions &decided,
                                   Budget &budget)
    : plan(plan), decided(decided), budget(budget) {
  placeArrays(plan.model, variables);
}

void SteppedEvaluator::setThread(unsigned thread, const SlotValues &values) {
  if (std::exchange(placedThread, thread) != thread)
    placeThread(plan.model, thread, variables);
  slots = &values;
  ++stamp;
}

TermValue SteppedEvaluator::evaluate(Term term, Forks forks) {
  constexpr unsigned evaluationsPerStep = 4;
  if (term.is(Kind::Constant))
    return term->value;
  if (term->id >= cache.size())
    cache.resize(term->pool->size());
  if (const Cached &known = cache[term->id];
      known.stamp == stamp && (known.value || known.forks >= forks))
    return known.value;
  if (++evaluations % evaluationsPerStep == 0)
    budget.spend(1);
  TermValue value = compute(term, forks);
  cache[term->id] = {stamp, value, forks};
  return value;
}

TermValue SteppedEvaluator::compute(Term term, Forks forks) {
  if (term.is(Kind::Apply)) {
    if (std::optional<unsigned> slot = plan.slotOf(term))
      return (*slots)[*slot] ? evaluate((*slots)[*slot], forks) : std::nullopt;
    if (auto known = variables.find(term);
        known != variables.end() && !plan.contentsOf(term).hasUniform)
      return known->second;
    return std::nullopt;
  }
  auto fromOperands = [&](Forks mode) {
    return evaluateOperation(
        term, [&](Term operand) { return evaluate(operand, mode); });
  };
  if (TermValue value = fromOperands(Forks::Never))
    return value;
  if (!isComparison(term) && !term.is(Kind::Mod) && !term.is(Kind::BitAnd))
    return forks == Forks::Never ? std::nullopt : fromOperands(forks);
  const StepPlan::Contents &contents = plan.contentsOf(term);
  if (contents.hasPrivate)
    return std::nullopt;
  if (contents.leaves.empty())
    return isComparison(term) ? compare(term, forks) : choose(term, forks);
  // A bounds test of each thread's own index would fork once for each thread.
  if (contents.hasThreadId && contents.hasUniform && forks != Forks::Always)
    return std::nullopt;
  Term instance = instantiate(term);
  return instance ? evaluate(instance, forks) : std::nullopt;
}

Term SteppedEvaluator::instantiate(Term term) {
  const StepPlan::Contents &contents = plan.contentsOf(term);
  if (contents.hasPrivate)
    return {};
  Terms key;
  for (Term leaf : contents.leaves) {
    std::optional<unsigned> slot = plan.slotOf(leaf);
    key.push_back(slot ? (*slots)[*slot] : leaf.number(variables[leaf]));
    if (!key.back())
      return {};
  }
  key.push_back(term);
  budget.spend(1);
  auto [entry, isNew] = instances.try_emplace(key);
  if (isNew) {
    constexpr int64_t stepsPerTerm = 10;
    size_t before = term->pool->size();
    Substitution values;
    for (auto [leaf, value] : llvm::zip(contents.leaves, key))
      values.set(leaf, value);
    entry->second = values(term);
    budget.spend(stepsPerTerm *
                 static_cast<int64_t>(1 + term->pool->size() - before));
  }
  return entry->second;
}

Term SteppedEvaluator::valueToKeep(Term term) {
  if (TermValue value = evaluate(term, Forks::Never))
    return term.number(*value);
  if (term.is(Kind::Select))
    if (TermValue condition = evaluate(term->operands[0], Forks::Always))
      return valueToKeep(term->operands[*condition ? 1 : 2]);
  if (!term.is(Kind::Sum))
    return instantiate(term);
  Terms parts;
  for (Term part : term->operands)
    if (!parts.emplace_back(valueToKeep(part)))
      return {};
  return rebuild(term, parts);
}

TermValue SteppedEvaluator::compare(Term comparison, Forks forks) {
  auto [entry, isNew] = splits.try_emplace(comparison);
  if (isNew)
    entry->second =
        splitSum(comparison->operands[0], [](Term) { return false; });
  if (!entry->second || !entry->second->uniform)
    return std::nullopt;
  auto [constant, uniform, scale] = *entry->second;
  int64_t known = constant->value;
  TermValue isLow = isAtMostZero(known, scale, uniform, forks);
  if (!comparison.is(Kind::Zero) || isLow == 0)
    return isLow;
  // `x == 0` is `x <= 0 && -x <= 0`.
  TermValue isHigh = isAtMostZero(-known, -scale, uniform, forks);
  return isHigh == 0 || isLow ? isHigh : std::nullopt;
}

TermValue SteppedEvaluator::isAtMostZero(int64_t known, int64_t scale,
                                         Term uniform, Forks forks) {
  Interval range = rangeOf(uniform);
  int64_t threshold = thresholdOf(known, scale);
  if (threshold < range.low || range.high <= threshold)
    return (range.high <= threshold) == (scale > 0);
  if (forks != Forks::Never && !fork)
    fork = {uniform, threshold};
  return std::nullopt;
}

/// The value of a remainder such as `tile % 2`, by trying each.
TermValue SteppedEvaluator::choose(Term uniform, Forks forks) {
  constexpr Interval fewValues{0, 15};
  Interval range = rangeOf(uniform);
  if (range.low == range.high)
    return range.low;
  if (forks == Forks::Always && !fork && fewValues.contains(range))
    fork = {uniform, range.low};
  return std::nullopt;
}

} // namespace kopt
