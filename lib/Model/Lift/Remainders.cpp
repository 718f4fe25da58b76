#include "Model/Lift/Remainders.h"

namespace kopt::lift {

using Kind = Term::Kind;

/// `sum` with the summand `part` eliminated through the identity of `division`,
/// which is `part` or one of its factors. Null unless that leaves fewer
/// summands.
static Term eliminate(const Linear &sum, Term part, Term division) {
  Term x = division->operands[0], divisor = division->operands[1];
  if (divisor->range.high < 1 || x.dependsOn(OnBase))
    return {};
  Term zero = floorDiv(x, divisor) * divisor + floorMod(x, divisor) - x;
  int64_t unit = Linear(zero).coefficientOf(part),
          factor = sum.coefficientOf(part);
  if (unit == 0 || factor == INT64_MIN || factor % unit != 0)
    return {};
  Linear shorter = sum;
  shorter.add(zero, -(factor / unit));
  return shorter.parts.size() < sum.parts.size() ? shorter.build(*x->pool)
                                                 : Term();
}

Term foldRemainders(Term term) {
  if (!term.is(Kind::Sum))
    return term;
  Linear sum(term);
  for (Term part : term->operands)
    for (Term factor :
         part.is(Kind::Product) ? ArrayRef(part->operands) : ArrayRef(part))
      if (factor.is(Kind::Div))
        if (Term shorter = eliminate(sum, part, factor))
          return foldRemainders(shorter);
  return term;
}

} // namespace kopt::lift
