#include "Sync/Induction/Decisions.h"

namespace kopt {

std::optional<SplitComparison>
splitSum(Term sum, llvm::function_ref<bool(Term)> isKnown) {
  // A sum is left unflattened where its constant would overflow 64 bits.
  if (sum.is(Term::Kind::Sum) && llvm::any_of(sum->operands, [](Term side) {
        return side.is(Term::Kind::Constant) || side.is(Term::Kind::Sum);
      }))
    return std::nullopt;
  Linear unknown =
      Linear(sum).filter([&](Term part, int64_t) { return !isKnown(part); });
  if (unknown.parts.empty())
    return SplitComparison{sum};
  Term rest = unknown.build(*sum->pool);
  // Dividing out the scale lets `k < n` and `2 * n < k` share decisions on `n`.
  int64_t scale =
      unknown.parts[0].second < 0 ? -unknown.content() : unknown.content();
  for (auto &part : unknown.parts)
    part.second /= scale;
  return SplitComparison{sum - rest, unknown.build(*sum->pool), scale};
}

Term conditionOf(TermPool &pool, const Decisions &decisions) {
  Terms bounds;
  for (auto [uniform, range] : decisions) {
    if (range.low != INT64_MIN)
      bounds.push_back(~less(uniform, range.low));
    if (range.high != INT64_MAX)
      bounds.push_back(lessEqual(uniform, range.high));
  }
  return allOf(pool, bounds);
}

} // namespace kopt
