#include "Symbolic/CaseSplitter.h"

#include "Symbolic/TermKinds.h"

namespace kopt {

using Kind = Term::Kind;

Term CaseSplitter::operator()(Term term) {
  if (term->operands.empty())
    return term;
  if (Term known = done.lookup(term))
    return known;
  Term result = split(term);
  if (!result) {
    Terms operands;
    for (Term operand : term->operands)
      operands.push_back((*this)(operand));
    result = rebuild(term, operands);
  }
  return done[term] = result;
}

bool CaseSplitter::isPivotPower(Term term) const {
  constexpr int64_t fewExponents = 12;
  return term.is(Kind::Pow2) &&
         (splitsPowers || term->range.high >> fewExponents < term->range.low);
}

Term CaseSplitter::findPivot(Term term) const {
  constexpr int64_t fewValues = 8;
  Term pivot;
  auto consider = [&](Term part) {
    if (!pivot && (isPivotPower(part) ||
                   (part.is(Kind::Select) && part->range.isFinite() &&
                    part->operands[1].constant())))
      pivot = part;
  };
  // A division is linear once its divisor is known, whatever the dividend.
  ArrayRef<Term> factors = term->operands;
  if (isDivision(term))
    factors = factors.drop_front();
  else if (!term.is(Kind::Product))
    return isPivotPower(term) ? term : Term();
  for (Term factor : factors)
    for (const auto &part : Linear(factor).parts)
      consider(part.first);
  for (Term factor : factors)
    if (!pivot && !factor.constant() && factor->range.isFinite() &&
        factor->range.high - fewValues < factor->range.low)
      pivot = factor;
  return pivot;
}

Term CaseSplitter::split(Term term) {
  // Nested splits multiply, so their number is bounded.
  constexpr unsigned mostSplits = 400;
  Term pivot = findPivot(term);
  if (!pivot || (pivot != term && ++splits > mostSplits))
    return {};
  // A substitution finds only the parts that depend on something.
  if (pivot != term && pivot->dependence == 0)
    return {};
  auto with = [&](Term value) {
    return pivot == term ? value : (*this)(substitute(term, pivot, value));
  };
  if (pivot.is(Kind::Select))
    return select((*this)(pivot->operands[0]), with(pivot->operands[1]),
                  with(pivot->operands[2]));
  bool isPower = pivot.is(Kind::Pow2);
  Term key = isPower ? pivot->operands[0] : pivot;
  Interval range = key->range;
  if (isPower)
    range = {std::clamp<int64_t>(range.low, 0, Term::largestExponent),
             std::clamp<int64_t>(range.high, 0, Term::largestExponent)};
  key = (*this)(key);
  Term result;
  for (int64_t value = range.high; value >= range.low; --value) {
    Term side = with(term.number(isPower ? int64_t(1) << value : value));
    result = result ? select(lessEqual(key, value), side, result) : side;
  }
  return result;
}

} // namespace kopt
