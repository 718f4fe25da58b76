#include "Sync/Ascend/Proof/RunCounts.h"

#include <numeric>

namespace kopt::pipes {

using Kind = Term::Kind;

static Term smaller(Term a, Term b) { return select(less(a, b), a, b); }
static Term larger(Term a, Term b) { return select(less(a, b), b, a); }

/// How many values of `counter` from 0 to below `end` satisfy all `conditions`,
/// each of which mentions it. `end` may be null if they bound it.
static Term countValues(Term counter, Term end, Terms conditions,
                        unsigned depth = 0) {
  constexpr int64_t longestPeriod = 16, deepest = 4;
  TermPool &pool = *counter->pool;
  PeriodFinder finder([&](Term part, int64_t modulus) {
    return part == counter ? std::optional(modulus) : std::nullopt;
  });
  Term begin = pool.number(0), cyclic = pool.number(1), given = end;
  int64_t period = 1;
  // Narrows `begin` or `end` to `sum <= 0`. Fails unless that is linear.
  auto bound = [&](Term sum) {
    int64_t slope = Linear(sum).coefficientOf(counter);
    Term rest = sum - counter * slope;
    if (mentions(rest, counter))
      return false;
    if (slope < 0) {
      begin = larger(begin, floorDiv(rest - slope - 1, -slope));
    } else {
      Term own = floorDiv(rest * -1, slope) + 1;
      end = end ? smaller(end, own) : own;
    }
    return true;
  };
  for (auto [index, condition] : llvm::enumerate(conditions)) {
    if (int64_t own = finder.periodOf(condition);
        own > 0 && std::lcm(period, own) <= longestPeriod) {
      period = std::lcm(period, own);
      cyclic = cyclic & condition;
      continue;
    }
    bool isNegated = condition.is(Kind::Not);
    Term test = isNegated ? condition->operands[0] : condition;
    if (test.is(Kind::NonPositive) &&
        bound(isNegated ? test->operands[0] * -1 + 1 : test->operands[0]))
      continue;
    if (condition.is(Kind::Zero) && bound(test->operands[0]) &&
        bound(test->operands[0] * -1))
      continue;
    if (depth == deepest ||
        !(condition.is(Kind::Or) ||
          (isNegated && (test.is(Kind::Zero) || test.is(Kind::And)))))
      return {};
    // A disjunction is counted through its negation, which is a conjunction:
    // all the values, less those for which it fails.
    Terms rest = conditions, failing;
    rest.erase(rest.begin() + index);
    if (isNegated)
      failing = conjunctsOf(test);
    else
      for (Term operand : condition->operands)
        failing.append(conjunctsOf(~operand));
    Terms fixed, both = rest;
    for (Term each : failing)
      (mentions(each, counter) ? both : fixed).push_back(each);
    Term all = countValues(counter, given, rest, depth + 1),
         failed = countValues(counter, given, both, depth + 1);
    return all && failed
               ? all - select(allOf(pool, fixed), failed, pool.number(0))
               : Term();
  }
  if (!end)
    return {};
  end = larger(begin, end);
  Term total = pool.number(0);
  for (int64_t residue = 0; residue < period; ++residue)
    total = total + select(substitute(cyclic, counter, pool.number(residue)),
                           floorDiv(end + (period - 1 - residue), period) -
                               floorDiv(begin + (period - 1 - residue), period),
                           pool.number(0));
  return total;
}

namespace {

/// A count of `weight` if `condition` holds, and otherwise of 0.
struct Runs {
  Term weight, condition;

  Term value() const { return select(condition, weight, weight.number(0)); }
};

} // namespace

/// Adds up the iterations of `loop`: those before `end`, or all if that is
/// null.
static std::optional<Runs> sumOver(const LoopModel &loop, Runs runs, Term end) {
  if (mentions(runs.weight, loop.counter))
    return std::nullopt;
  Terms moving, fixed;
  for (Term condition : conjunctsOf(runs.condition))
    if (condition != loop.running)
      (mentions(condition, loop.counter) ? moving : fixed).push_back(condition);
  // Otherwise the conditions include the loop's own test, which bounds the
  // counter without the unknown function `last`.
  if (!end &&
      (!plainlyImplies(runs.condition, loop.continues) ||
       plainlyImplies(runs.condition, loop.running) || loop.last.constant()))
    end = loop.last + 1;
  Term count = countValues(loop.counter, end, moving);
  if (!count)
    return std::nullopt;
  return Runs{runs.weight * count, allOf(*count->pool, fixed)};
}

Term countRuns(const SyncModel &model, const Event &event, Term condition,
               ArrayRef<int> around, bool isEarlier) {
  SmallVector<int, 4> loops = model.loopsAround(event);
  size_t shared =
      std::mismatch(loops.begin(), loops.end(), around.begin(), around.end())
          .first -
      loops.begin();
  Term total = condition.number(0);
  if (shared == 0 && !isEarlier)
    return total;
  // The runs in one iteration of the loop at each level, from the inside out.
  std::optional<Runs> runs = Runs{condition.number(1), condition};
  for (size_t level = loops.size();; --level) {
    if (!runs)
      return {};
    if (level == shared && isEarlier)
      total = total + runs->value();
    if (level == 0)
      return total;
    const LoopModel &loop = model.loops[loops[level - 1]];
    if (level <= shared) {
      std::optional<Runs> before = sumOver(loop, *runs, loop.counter);
      if (!before)
        return {};
      total = total + before->value();
      if (level == 1)
        return total;
    }
    runs = sumOver(loop, *runs, {});
  }
}

} // namespace kopt::pipes
