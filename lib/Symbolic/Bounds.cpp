// Decides a comparison of host expressions without the solver, from the
// intervals that facts such as `n >= 32` give its two sides.
#include "kernel-opt/Symbolic/Expr.h"

namespace kopt {

using Op = Expr::Op;

namespace {
struct ExprBounds {
  int64_t low = INT64_MIN, high = INT64_MAX;
};
} // namespace

/// A range that holds `value`. Only facts that compare that very expression
/// with a constant are used, so it may be too wide.
static ExprBounds boundsOf(const Expr &value, ArrayRef<Expr> facts) {
  if (std::optional<int64_t> constant = value.constant())
    return {*constant, *constant};
  ExprBounds bounds;
  if (value.is(Op::Min) || value.is(Op::Max)) {
    ExprBounds a = boundsOf(value.operands()[0], facts),
               b = boundsOf(value.operands()[1], facts);
    bounds = value.is(Op::Min)
                 ? ExprBounds{std::min(a.low, b.low), std::min(a.high, b.high)}
                 : ExprBounds{std::max(a.low, b.low), std::max(a.high, b.high)};
  }
  for (const Expr &fact : facts) {
    for (unsigned side = 0; side < 2 && fact.operands().size() == 2; ++side) {
      int64_t limit = fact.operands()[1 - side].constant().value_or(INT64_MIN);
      if (limit == INT64_MIN || limit == INT64_MAX ||
          fact.operands()[side] != value)
        continue;
      bool isLess = fact.is(Op::Less) || fact.is(Op::LessEqual),
           isGreater = fact.is(Op::Greater) || fact.is(Op::GreaterEqual);
      int64_t strictness = fact.is(Op::Less) || fact.is(Op::Greater);
      if (fact.is(Op::Equal) || (side == 0 ? isLess : isGreater))
        bounds.high = std::min(bounds.high, limit - strictness);
      if (fact.is(Op::Equal) || (side == 0 ? isGreater : isLess))
        bounds.low = std::max(bounds.low, limit + strictness);
    }
  }
  return bounds;
}

/// Whether the bounds of its sides show that a comparison is false.
static bool isRefuted(const Expr &comparison, ArrayRef<Expr> facts) {
  if (comparison.operands().size() != 2)
    return false;
  ExprBounds a = boundsOf(comparison.operands()[0], facts),
             b = boundsOf(comparison.operands()[1], facts);
  return (comparison.is(Op::Less) && a.low >= b.high) ||
         (comparison.is(Op::Greater) && a.high <= b.low) ||
         ((comparison.is(Op::LessEqual) || comparison.is(Op::Equal)) &&
          a.low > b.high) ||
         ((comparison.is(Op::GreaterEqual) || comparison.is(Op::Equal)) &&
          a.high < b.low);
}

std::optional<bool> decide(const Expr &condition, ArrayRef<Expr> facts) {
  if (!condition.isTruthValue())
    return std::nullopt;
  Expr opposite = condition.negated();
  if (llvm::is_contained(facts, condition) || isRefuted(opposite, facts))
    return true;
  if (llvm::is_contained(facts, opposite) || isRefuted(condition, facts))
    return false;
  return std::nullopt;
}

} // namespace kopt
