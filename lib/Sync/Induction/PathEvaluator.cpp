#include "Sync/Induction/PathEvaluator.h"

#include "Sync/Induction/EventActions.h"

namespace kopt {

using Kind = Term::Kind;

PathEvaluator::PathEvaluator(SyncModel &model, Periods &periods,
                             Decisions decisions,
                             std::deque<Decisions> &pending, Budget &budget)
    : model(model), periods(periods), decided(std::move(decisions)),
      pending(pending), budget(budget), cache(model.pool.size()) {
  placeArrays(model, variables);
}

void PathEvaluator::setThread(unsigned thread) {
  placeThread(model, thread, variables);
  invalidateCache();
}

void PathEvaluator::setCounter(const LoopModel &loop, int64_t iteration) {
  variables[loop.counter] = iteration;
  counterStamp = ++lastStamp;
}

void PathEvaluator::noteTrips(const LoopModel &loop, int64_t count) {
  int64_t &own = loopTrips[loop.counter];
  own = std::max(own, count);
  mostTrips = std::max(mostTrips, count);
  if (count > periods.cutOff() && !firstCutLoop)
    firstCutLoop = &loop;
}

TermValue PathEvaluator::evaluate(Term term, bool mayFork) {
  constexpr unsigned evaluationsPerStep = 4;
  assert(threadStamp != 0 && "a thread has been set");
  if (term.is(Kind::Constant))
    return term->value;
  if (term->id >= cache.size())
    cache.resize(model.pool.size());
  // A fork takes new stamps, so they are read again after `compute`.
  auto stamp = [&] {
    return term.dependsOn(OnCounter) ? counterStamp : threadStamp;
  };
  if (auto [when, value] = cache[term->id];
      when == stamp() && (value || !mayFork))
    return value;
  if (++evaluations % evaluationsPerStep == 0)
    budget.spend(1);
  TermValue value = compute(term, mayFork);
  cache[term->id] = {stamp(), value};
  return value;
}

TermValue PathEvaluator::compute(Term term, bool mayFork) {
  auto fromOperands = [&](bool forks) {
    return evaluateOperation(
        term, [&](Term operand) { return evaluate(operand, forks); });
  };
  if (!term.dependsOn(OnThread | OnCounter))
    if (Interval range = decided.lookup(term); range.low == range.high)
      return range.low;
  switch (term->kind) {
  case Kind::Apply:
    return lookUp(term, mayFork);
  case Kind::NonPositive:
  case Kind::Zero:
    return compare(term, mayFork);
  case Kind::And:
  case Kind::Or:
    // An operand that is already known may settle it without a fork.
    if (TermValue result = fromOperands(/*forks=*/false); result || !mayFork)
      return result;
    return fromOperands(/*forks=*/true);
  default:
    return fromOperands(mayFork);
  }
}

TermValue PathEvaluator::lookUp(Term term, bool mayFork) {
  if (auto loop = model.loopEndings.find(term->symbol);
      loop != model.loopEndings.end())
    return lastIterationOf(term, loop->second, mayFork);
  if (auto value = variables.find(term);
      value != variables.end() && periods.isComputable(term))
    return value->second;
  return std::nullopt;
}

TermValue PathEvaluator::compare(Term comparison, bool mayFork) {
  auto [entry, isNew] = splits.try_emplace(comparison);
  if (isNew)
    entry->second = periods.split(comparison);
  // A copy, because evaluating it may add to the map.
  std::optional<SplitComparison> parts = entry->second;
  TermValue known = parts ? evaluate(parts->known, mayFork) : std::nullopt;
  if (!known)
    return std::nullopt;
  if (!parts->uniform)
    return comparison.is(Kind::Zero) ? *known == 0 : *known <= 0;
  // The loop will fork on its bound anyway. Doing it now keeps a guard such as
  // `k + 2 < n` exact, which would else be taken to go either way.
  mayFork |=
      periods.isLoopBound(parts->uniform) && !parts->known.dependsOn(OnThread);
  TermValue isLow = isAtMostZero(*known, parts->scale, parts->uniform, mayFork);
  if (!comparison.is(Kind::Zero) || isLow == 0)
    return isLow;
  // `x == 0` is `x <= 0 && -x <= 0`.
  TermValue isHigh =
      isAtMostZero(-*known, -parts->scale, parts->uniform, mayFork);
  return isHigh == 0 || isLow ? isHigh : std::nullopt;
}

TermValue PathEvaluator::isAtMostZero(int64_t known, int64_t scale,
                                      Term uniform, bool mayFork) {
  assert(scale != 0 && "the uniform part occurs in the comparison");
  Interval range = decided.contains(uniform) ? decided[uniform]
                                             : periods.rangeToRun(uniform);
  int64_t threshold = thresholdOf(known, scale);
  if (range.low <= threshold && threshold < range.high) {
    if (!mayFork)
      return std::nullopt;
    pending.push_back(decided);
    pending.back()[uniform] = {threshold + 1, range.high};
    range.high = threshold;
    decided[uniform] = range;
    invalidateCache();
  }
  return (range.high <= threshold) == (scale > 0);
}

TermValue PathEvaluator::lastIterationOf(Term last, const LoopModel &loop,
                                         bool mayFork) {
  auto saved = variables;
  SmallVector<TermValue> operands;
  for (Term operand : last->operands)
    operands.push_back(evaluate(operand, mayFork));
  for (auto [formal, actual] : llvm::zip(loop.lastOperands, operands))
    if (actual)
      variables[formal] = *actual;
    else
      variables.erase(formal);
  invalidateCache();
  bool isUnbounded = periods.isUnbounded(loop);
  int64_t limit = std::min(loop.counter->range.high,
                           isUnbounded ? periods.cutOff() : INT64_MAX);
  TermValue result, continues = 1;
  for (int64_t iteration = 0; continues == 1 && !isPastCutOff(); ++iteration) {
    setCounter(loop, iteration);
    continues = evaluate(loop.continues, mayFork);
    result = continues == 0 ? TermValue(iteration) : std::nullopt;
    if (isUnbounded && mayFork)
      noteTrips(loop, iteration);
    else if (iteration > limit)
      break;
  }
  variables = std::move(saved);
  invalidateCache();
  return result;
}

} // namespace kopt
