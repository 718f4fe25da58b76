// Finds after how many iterations a term takes the same value again.
//
// The stage of a pipeline's buffer and the parity of its mbarrier are
//
//   k % 3   and   k / 3 % 2
//
// which have the periods 3 and 6 in `k`. The search goes down the term and
// carries a modulus: only the value modulo that number matters, or the exact
// value if it is 0. A remainder by 3 asks for its operand modulo 3. A quotient
// by 3 that matters modulo 2 asks for its operand modulo 6. At the bottom, a
// counter that matters modulo `m` has the period `m`, and one that matters
// exactly has none.
//
// The result is a multiple of the shortest period, and so is a period too.
#include "Symbolic/TermKinds.h"
#include "llvm/Support/MathExtras.h"

#include <numeric>

namespace kopt {

using Kind = Term::Kind;

int64_t PeriodFinder::periodOf(Term term, int64_t modulus) {
  constexpr int64_t longest = 64;
  assert(modulus >= 0 && "a modulus is positive, or 0 for the exact value");
  if (term.constant() || modulus == 1)
    return 1;
  if (auto found = known.find({term, modulus}); found != known.end())
    return found->second;
  std::optional<int64_t> given = rule(term, modulus);
  int64_t period = given ? *given : compute(term, modulus);
  return known[{term, modulus}] = period > longest ? 0 : period;
}

int64_t PeriodFinder::compute(Term term, int64_t modulus) {
  int64_t period = 1;
  auto include = [&](Term part, int64_t partModulus) {
    if (period != 0)
      period = std::lcm(period, periodOf(part, partModulus));
  };
  int64_t divisor =
      isDivision(term) ? term->operands[1].constant().value_or(0) : 0;
  if (divisor > 0) {
    int64_t inner = divisor;
    if (term.is(Kind::Div) && llvm::MulOverflow(divisor, modulus, inner))
      inner = 0;
    return periodOf(term->operands[0], inner);
  }
  // These operations' results modulo a number depend only on their operands
  // modulo that number. The others need their operands exactly.
  bool keepsModulus = term.is(Kind::Product) || term.is(Kind::Select) ||
                      (isBitOperation(term) && llvm::isPowerOf2_64(modulus));
  for (auto [index, operand] : llvm::enumerate(term->operands)) {
    if (term.is(Kind::Sum) && modulus > 0)
      include(operand,
              modulus / std::gcd(modulus, term->coefficients[index] % modulus));
    else
      include(operand, keepsModulus && !(term.is(Kind::Select) && index == 0)
                           ? modulus
                           : 0);
  }
  return period;
}

} // namespace kopt
