// The normal form of comparisons, logical operations and selects.
//
// Every comparison becomes `sum <= 0` or `sum == 0`, with coprime coefficients
// of which the first is positive, or the negation of one. So `t < 32`,
// `2 * t <= 63` and `!(t >= 32)` are one term, and the guards of a branch's two
// sides are a term and its negation. `And` and `Or` are flat and sorted.
#include "kernel-opt/Symbolic/Term.h"

#include "Symbolic/TermKinds.h"

namespace kopt {

using Kind = Term::Kind;

/// If the only part of `sum` is a truth value or a select between constants, it
/// has two values, and `test` of it is a select between two answers. Otherwise
/// the result is null.
static Term decideByCases(const Linear &sum, bool (*test)(int64_t)) {
  if (sum.parts.size() != 1)
    return {};
  auto [part, factor] = sum.parts[0];
  auto outcome = [&](uint64_t value) {
    return part.number(test(sum.constant + factor * value));
  };
  if (part.isTruthValue())
    return select(part, outcome(1), outcome(0));
  if (part.is(Kind::Select) && part->operands[1].constant() &&
      part->operands[2].constant())
    return select(part->operands[0], outcome(part->operands[1]->value),
                  outcome(part->operands[2]->value));
  return {};
}

/// Whether the term's constant is so large that it could wrap in a difference.
static bool isHuge(Term term) {
  constexpr int64_t limit = int64_t(1) << Term::largestExponent;
  return (term.is(Kind::Constant) || term.is(Kind::Sum)) &&
         (term->value >= limit || term->value <= -limit);
}

/// Compares `a - b` with 0, without folding the two constants into one.
static Term opaqueComparison(Kind kind, Term a, Term b) {
  return a->pool->intern(kind, {a->pool->intern(Kind::Sum, {a, b}, /*value=*/0,
                                                /*coefficients=*/{1, -1})});
}

Term lessEqual(Term a, Term b) {
  if (a.constant() && b.constant())
    return a.number(a->value <= b->value);
  // The least constant cannot be subtracted, since its negation wraps.
  if (b.constant() == INT64_MIN)
    return ~lessEqual(b.number(INT64_MIN + 1), a);
  if (isHuge(a) || isHuge(b))
    return opaqueComparison(Kind::NonPositive, a, b);
  Term difference = a - b;
  if (difference->range.high <= 0 || difference->range.low > 0)
    return a.number(difference->range.high <= 0);
  Linear sum(difference);
  if (Term decided = decideByCases(sum, [](int64_t x) { return x <= 0; }))
    return decided;
  // `d <= 0` is the negation of `1 - d <= 0`. Only the form whose first
  // coefficient is positive is stored.
  bool isFlipped = sum.parts[0].second < 0;
  if (isFlipped)
    sum = Linear(a.number(1) - difference);
  int64_t divisor = sum.content();
  for (auto &part : sum.parts)
    part.second /= divisor;
  sum.constant = -floorQuotient(-sum.constant, divisor);
  Term result = a->pool->intern(Kind::NonPositive, {sum.build(*a->pool)});
  return isFlipped ? ~result : result;
}

Term less(Term a, Term b) {
  if (b.constant() == INT64_MIN)
    return a.number(0);
  // Adding 1 to the largest constant would wrap.
  return isHuge(a) ? ~lessEqual(b, a) : lessEqual(a + 1, b);
}

Term equal(Term a, Term b) {
  if (a.constant() && b.constant())
    return a.number(a == b);
  if (b.constant() == INT64_MIN)
    return equal(b, a);
  if (isHuge(a) || isHuge(b))
    return a == b ? a.number(1) : opaqueComparison(Kind::Zero, a, b);
  Term difference = a - b;
  if (difference.constant() || !difference->range.contains({0, 0}))
    return a.number(difference.isFalse());
  Linear sum(difference);
  if (Term decided = decideByCases(sum, [](int64_t x) { return x == 0; }))
    return decided;
  // Two remainders are equal if their dividends differ by a multiple.
  if (auto [x, y] = std::pair(sum.parts.front(), sum.parts.back());
      sum.parts.size() == 2 && sum.constant == 0 && x.second == -y.second &&
      x.first.is(Kind::Mod) && y.first.is(Kind::Mod) &&
      x.first->operands[1] == y.first->operands[1] &&
      x.first->operands[1].constant() > 0)
    if (Term gap = floorMod(x.first - y.first, x.first->operands[1]);
        gap.constant())
      return equal(gap, 0);
  int64_t divisor = sum.parts[0].second < 0 ? -sum.content() : sum.content();
  if (sum.constant % divisor != 0)
    return a.number(0);
  for (auto &part : sum.parts)
    part.second /= divisor;
  sum.constant /= divisor;
  return a->pool->intern(Kind::Zero, {sum.build(*a->pool)});
}

Term operator~(Term a) {
  if (a.constant() || !a.isTruthValue())
    return equal(a, 0);
  return a.is(Kind::Not) ? a->operands[0] : a->pool->intern(Kind::Not, {a});
}

static Term truthOf(Term a) { return a.isTruthValue() ? a : ~equal(a, 0); }

static bool holds(ArrayRef<Term> sorted, Term term) {
  return std::binary_search(sorted.begin(), sorted.end(), term, byId);
}

/// The flattened, sorted operands of an `And` or an `Or`. Nothing if a constant
/// or a pair of opposites makes the `And` false, or the `Or` true.
static std::optional<Terms> flatten(Kind kind, ArrayRef<Term> conditions) {
  Terms parts;
  for (Term condition : conditions) {
    condition = truthOf(condition);
    if (condition.is(kind))
      llvm::append_range(parts, condition->operands);
    else if (!condition.constant())
      parts.push_back(condition);
    else if (condition.isTrue() == (kind == Kind::Or))
      return std::nullopt;
  }
  llvm::sort(parts, byId);
  parts.erase(llvm::unique(parts), parts.end());
  for (Term part : parts)
    if (part.is(Kind::Not) && holds(parts, part->operands[0]))
      return std::nullopt;
  return parts;
}

Term allOf(TermPool &pool, ArrayRef<Term> conditions) {
  std::optional<Terms> parts = flatten(Kind::And, conditions);
  if (!parts || parts->empty())
    return pool.number(parts.has_value());
  return parts->size() == 1 ? parts->front() : pool.intern(Kind::And, *parts);
}

Term anyOf(TermPool &pool, ArrayRef<Term> conditions) {
  std::optional<Terms> parts = flatten(Kind::Or, conditions);
  if (!parts || parts->empty())
    return pool.number(!parts);
  if (parts->size() == 1)
    return parts->front();
  // The guard after an `if` is `(g & c) | (g & ~c)`. Factoring out what all
  // sides share brings it back to `g`.
  Terms common = conjunctsOf(parts->front());
  for (Term part : *parts)
    llvm::erase_if(
        common, [own = conjunctsOf(part)](Term c) { return !holds(own, c); });
  if (common.empty())
    return pool.intern(Kind::Or, *parts);
  for (Term &part : *parts) {
    Terms own = conjunctsOf(part);
    llvm::erase_if(own, [&](Term c) { return holds(common, c); });
    part = allOf(pool, own);
  }
  return allOf(pool, common) & anyOf(pool, *parts);
}

Term operator&(Term a, Term b) { return allOf(*a->pool, {a, b}); }
Term operator|(Term a, Term b) { return anyOf(*a->pool, {a, b}); }

Terms conjunctsOf(Term condition) {
  return condition.is(Kind::And) ? Terms(ArrayRef(condition->operands))
         : condition.isTrue()    ? Terms()
                                 : Terms{condition};
}

bool plainlyImplies(Term stronger, Term weaker) {
  if (stronger == weaker || weaker.isTrue())
    return true;
  Terms strong = conjunctsOf(stronger), weak = conjunctsOf(weaker);
  return std::includes(strong.begin(), strong.end(), weak.begin(), weak.end(),
                       byId);
}

Term select(Term condition, Term ifTrue, Term ifFalse) {
  TermPool &pool = *condition->pool;
  condition = truthOf(condition);
  if (condition.constant() || ifTrue == ifFalse)
    return condition.isTrue() ? ifTrue : ifFalse;
  if (ifTrue.isTruthValue() && ifFalse.isTruthValue()) {
    if (ifTrue.isTrue() || ifFalse.isTrue())
      return ifTrue.isTrue() ? condition | ifFalse : implies(condition, ifTrue);
    return (condition & ifTrue) | (~condition & ifFalse);
  }
  if (condition.is(Kind::Not))
    return select(~condition, ifFalse, ifTrue);
  // Summands that both sides have, such as an array's address, move outside.
  Linear other(ifFalse);
  Term common = Linear(ifTrue)
                    .filter([&](Term part, int64_t factor) {
                      return other.coefficientOf(part) == factor;
                    })
                    .build(pool);
  if (!common.isFalse())
    return common + select(condition, ifTrue - common, ifFalse - common);
  return pool.intern(Kind::Select, {condition, ifTrue, ifFalse});
}

} // namespace kopt
