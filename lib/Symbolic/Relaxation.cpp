#include "Relaxation.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SetVector.h"

#include <numeric>

namespace kopt {

using Kind = Term::Kind;

std::optional<unsigned> narrowWidth(Term bitOperation) {
  constexpr unsigned widest = 16;
  unsigned width = 64;
  for (Term operand : bitOperation->operands)
    if (operand->range.low >= 0)
      width = std::min<unsigned>(
          width, llvm::bit_width<uint64_t>(operand->range.high));
  return width <= widest ? std::optional(width) : std::nullopt;
}

namespace {

/// Splits an operation on a value that has few cases into those cases, in each
/// of which it is linear.
class CaseSplitter {
public:
  explicit CaseSplitter(bool splitsPowers) : splitsPowers(splitsPowers) {}

  Term operator()(Term term) {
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

private:
  bool isPivotPower(Term term) const {
    constexpr int64_t fewExponents = 12;
    return term.is(Kind::Pow2) &&
           (splitsPowers || term->range.high >> fewExponents < term->range.low);
  }

  /// The first part of `term` whose cases are worth listing.
  Term findPivot(Term term) const {
    constexpr int64_t fewValues = 8;
    Term pivot;
    auto consider = [&](Term part) {
      if (!pivot && (isPivotPower(part) ||
                     (part.is(Kind::Select) && part->range.isFinite() &&
                      part->operands[1].constant())))
        pivot = part;
    };
    ArrayRef<Term> factors = term->operands;
    if (term.is(Kind::Div) || term.is(Kind::Mod))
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

  Term split(Term term) {
    constexpr unsigned mostSplits = 400;
    Term pivot = findPivot(term);
    if (!pivot || (pivot != term && ++splits > mostSplits))
      return {};
    auto with = [&](Term value) {
      return (*this)(substitute(term, pivot, value));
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

  llvm::DenseMap<Term, Term> done;
  bool splitsPowers;
  unsigned splits = 0;
};

class Lemmas {
public:
  explicit Lemmas(TermPool &pool) : pool(pool) {}

  Term collect(Term condition, ArrayRef<Term> differences) {
    describeParts(condition);
    for (Term difference : differences) {
      compareDigits(difference, 0);
      splitAtStrides(difference);
    }
    // Two multiples of one factor compare as their other factors do.
    constexpr size_t mostPairs = 60;
    size_t pairs = 0;
    for (auto &[factor, others] : decltype(cofactors)(cofactors))
      for (auto [index, one] : llvm::enumerate(others))
        for (Term other : others.getArrayRef().take_front(index))
          if (one->dependence == other->dependence && ++pairs <= mostPairs)
            bound(one - other, factor,
                  multiply(one, factor) - multiply(other, factor));
    describeParts(allOf(pool, facts));
    return allOf(pool, facts);
  }

private:
  /// `a * factor`, term by term, so that it cancels with a sum of products.
  Term multiply(Term a, Term factor) {
    Linear sum(a);
    Term product = factor * sum.constant;
    for (auto [part, coefficient] : sum.parts)
      product = product + part * factor * coefficient;
    return product;
  }

  Term cofactorOf(Term product, size_t index) {
    Term rest = pool.number(1);
    for (auto [position, factor] : llvm::enumerate(product->operands))
      if (position != index)
        rest = rest * factor;
    return rest;
  }

  /// What the signs of `a` and `b` say about `product`, which is `a * b`.
  void bound(Term a, Term b, Term product) {
    facts.push_back(implies(equal(a, 0) | equal(b, 0), equal(product, 0)));
    facts.push_back(implies(equal(a, 1), equal(product, b)));
    facts.push_back(implies(equal(b, 1), equal(product, a)));
    for (int64_t x : {1, -1})
      for (int64_t y : {1, -1})
        facts.push_back(
            implies(~less(a * x, 1) & ~less(b * y, 1),
                    lessEqual(a * x + b * y - 1, product * (x * y))));
  }

  void describeProduct(Term product) {
    for (auto [index, factor] : llvm::enumerate(product->operands)) {
      Term rest = cofactorOf(product, index);
      cofactors[factor].insert(rest);
      if (index == 0 || product->operands.size() > 2)
        bound(rest, factor, product);
      if (factor.is(Kind::Sum))
        facts.push_back(equal(product, multiply(factor, rest)));
    }
  }

  void describeQuotient(Term a, Term b) {
    Term quotient = pool.intern(Kind::Div, {a, b}),
         remainder = pool.intern(Kind::Mod, {a, b});
    facts.push_back(implies(~less(b, 1), equal(a, quotient * b + remainder) &
                                             less(remainder, b)));
  }

  void describeBits(Term term) {
    Term a = term->operands[0], b = term->operands[1];
    Term arePositive = ~less(a, 0) & ~less(b, 0);
    Term limits = term.is(Kind::BitAnd)
                      ? lessEqual(term, a) & lessEqual(term, b)
                      : lessEqual(term, a + b) & lessEqual(a - b, term) &
                            lessEqual(b - a, term);
    facts.push_back(implies(arePositive, limits & ~less(term, 0)));
    constexpr size_t mostExclusiveOrs = 24;
    if (!term.is(Kind::BitXor) || exclusiveOrs.size() == mostExclusiveOrs)
      return;
    // Any two of a, b and a ^ b give the third.
    for (Term other : exclusiveOrs)
      for (unsigned side : {0, 1})
        for (auto [x, y] : {std::pair(a, b), std::pair(b, a)}) {
          Term shared = equal(x, other->operands[side]),
               rest = other->operands[1 - side];
          facts.push_back(
              implies(shared, equal(equal(y, rest), equal(term, other)) &
                                  equal(equal(term, rest), equal(y, other))));
        }
    exclusiveOrs.push_back(term);
  }

  void describeParts(Term condition) {
    constexpr unsigned rounds = 3;
    for (unsigned round = 0; round < rounds; ++round) {
      size_t before = facts.size();
      forEachPart(condition, 0, [&](Term part) {
        if (part->kind < Kind::Product || part->kind > Kind::BitXor ||
            !described.insert(part).second)
          return;
        if (part.is(Kind::Product))
          describeProduct(part);
        else if (part->kind >= Kind::BitAnd && !narrowWidth(part))
          describeBits(part);
        else if (part->kind <= Kind::Mod && !part->operands[1].constant())
          describeQuotient(part->operands[0], part->operands[1]);
      });
      condition = allOf(pool, ArrayRef(facts).drop_front(before));
    }
  }

  /// For each constant stride, the multiples of it sum to less than, exactly or
  /// more than 0. That is trivial, but it names the cases that a search over
  /// fractions would take very long to find.
  void splitAtStrides(Term difference) {
    constexpr size_t mostStrides = 12;
    Linear sum(difference);
    llvm::SetVector<int64_t> strides;
    for (int64_t coefficient : llvm::make_second_range(sum.parts))
      if (coefficient > INT64_MIN)
        strides.insert(std::abs(coefficient));
    for (int64_t stride : strides.getArrayRef().take_front(mostStrides)) {
      Term high = sum.filter([&](Term, int64_t c) { return c % stride == 0; })
                      .build(pool);
      Term digit = floorDiv(high, stride) +
                   floorQuotient(sum.constant + stride / 2, stride);
      facts.push_back(less(digit, 0) | equal(digit, 0) | ~lessEqual(digit, 0));
    }
  }

  /// Reads `difference` as `high * pitch + low` for each pitch in it. Unless
  /// `high` is 0, the product is at least a whole pitch away from 0.
  void compareDigits(Term difference, unsigned level) {
    constexpr unsigned deepest = 3;
    constexpr size_t mostDigits = 24;
    llvm::MapVector<Term, std::pair<Term, Term>> byPitch;
    Linear sum(difference);
    for (auto [part, coefficient] : sum.parts) {
      if (!part.is(Kind::Product))
        continue;
      for (auto [index, factor] : llvm::enumerate(part->operands)) {
        if (factor.dependsOn(OnThread | OnProbe) ||
            (index > 0 && part->operands[index - 1] == factor))
          continue;
        auto &[high, product] =
            byPitch.try_emplace(factor, pool.number(0), pool.number(0))
                .first->second;
        high = high + cofactorOf(part, index) * coefficient;
        product = product + part * coefficient;
      }
    }
    for (auto &[pitch, sums] : byPitch) {
      auto [high, product] = sums;
      // `(y + 1) * pitch` leaves a bare multiple of the pitch.
      Linear lone(pitch);
      int64_t extra =
          sum.coefficientOf(lone.parts[0].first) / lone.parts[0].second;
      for (int64_t shift : {int64_t(0), extra}) {
        Term digit = high + shift, whole = product + pitch * shift;
        if (digits.size() >= mostDigits || !digits.insert({digit, pitch}))
          continue;
        int64_t unit = std::gcd(Linear(digit).content(), shift);
        if (unit > 1)
          bound(floorDiv(digit, unit), pitch, floorDiv(whole, unit));
        else
          bound(digit, pitch, whole);
        if (level < deepest)
          compareDigits(digit, level + 1);
      }
    }
  }

  TermPool &pool;
  std::vector<Term> facts;
  llvm::DenseSet<Term> described;
  llvm::MapVector<Term, llvm::SetVector<Term>> cofactors;
  llvm::SetVector<std::pair<Term, Term>> digits;
  Terms exclusiveOrs;
};

} // namespace

Term relax(Term condition, ArrayRef<Term> differences, bool splitsPowers) {
  CaseSplitter split(splitsPowers);
  Terms splitDifferences;
  for (Term difference : differences)
    splitDifferences.push_back(split(difference));
  condition = split(condition);
  return condition &
         Lemmas(*condition->pool).collect(condition, splitDifferences);
}

} // namespace kopt
