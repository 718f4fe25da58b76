#include "Symbolic/Relaxation.h"

#include "Symbolic/CaseSplitter.h"
#include "Symbolic/TermKinds.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SetVector.h"

#include <numeric>

namespace kopt {

using Kind = Term::Kind;

std::optional<unsigned> narrowWidth(Term bitOperation) {
  assert(isBitOperation(bitOperation) && "only those are encoded by bits");
  constexpr unsigned widest = 16;
  unsigned width = 64;
  for (Term operand : bitOperation->operands)
    if (operand->range.low >= 0)
      width = std::min<unsigned>(
          width, llvm::bit_width<uint64_t>(operand->range.high));
  return width <= widest ? std::optional(width) : std::nullopt;
}

namespace {

class Lemmas {
public:
  explicit Lemmas(TermPool &pool) : pool(pool) {}

  Term collect(Term condition, ArrayRef<Term> differences) {
    describeParts(condition);
    for (Term difference : differences) {
      compareDigits(difference, /*level=*/0);
      splitAtStrides(difference);
    }
    // `a * f - b * f` is `(a - b) * f`, so its sign follows from theirs.
    constexpr size_t mostPairs = 60;
    size_t pairs = 0;
    for (auto &[factor, others] : decltype(cofactors)(cofactors))
      for (auto [index, one] : llvm::enumerate(others))
        for (Term other : others.getArrayRef().take_front(index))
          if (one->dependence == other->dependence && ++pairs <= mostPairs)
            bound(one - other, factor,
                  multiply(one, factor) - multiply(other, factor));
    // A loop over `tiles` tiles compares its counter with that number, and its
    // offset `k * tile` with `tiles * tile`. The last tile may be short.
    for (auto &[factor, others] : decltype(cofactors)(cofactors))
      for (Term count : others)
        for (Term counter : others)
          if (count.dependsOn(OnArgument | OnData) &&
              !count.dependsOn(OnVariables) &&
              counter->dependence == OnCounter && ++pairs <= mostPairs)
            for (Term left : {count - counter, count - counter - 1})
              bound(left, factor, multiply(left, factor));
    describeParts(allOf(pool, facts));
    return allOf(pool, facts);
  }

private:
  /// `a * factor`, distributed over the summands of `a`, so that it cancels
  /// with products that are already in the question.
  Term multiply(Term a, Term factor) {
    Linear sum(a);
    Term product = factor * sum.constant;
    for (auto [part, coefficient] : sum.parts)
      product = product + part * factor * coefficient;
    return product;
  }

  /// `product` without its factor number `index`.
  Term cofactorOf(Term product, size_t index) {
    Term rest = pool.number(1);
    for (auto [position, factor] : llvm::enumerate(product->operands))
      if (position != index)
        rest = rest * factor;
    return rest;
  }

  /// States what follows for `product`, which is `a * b`, if a factor is 0 or
  /// 1, and from their signs: `a >= 1` and `b >= 1` give `a * b >= a + b - 1`.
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
    constexpr int64_t mostTrips = 1024;
    for (auto [index, factor] : llvm::enumerate(product->operands)) {
      Term rest = cofactorOf(product, index);
      cofactors[factor].insert(rest);
      if (index == 0 || product->operands.size() > 2)
        bound(rest, factor, product);
      if (factor.is(Kind::Sum))
        facts.push_back(equal(product, multiply(factor, rest)));
      // In a loop of 16 iterations, `k * tile` is at most `15 * tile`. The
      // counter's range may also have the iteration that only leaves the loop.
      if (factor->dependence == OnCounter && factor->range.high <= mostTrips)
        for (int64_t last : {factor->range.high - 1, factor->range.high})
          facts.push_back(implies(lessEqual(factor, last) & ~less(rest, 0),
                                  lessEqual(product, rest * last)));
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
    // Any two of a, b and a ^ b determine the third, so two xors that agree in
    // two of the three agree in all.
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

  /// States the lemmas for each non-linear part of `condition`. A lemma may
  /// hold new products, which the next round describes.
  void describeParts(Term condition) {
    constexpr unsigned rounds = 3;
    for (unsigned round = 0; round < rounds; ++round) {
      size_t before = facts.size();
      forEachPart(condition, /*dependence=*/0, [&](Term part) {
        bool mayBeNonLinear =
            part.is(Kind::Product) || isDivision(part) || isBitOperation(part);
        if (!mayBeNonLinear || !described.insert(part).second)
          return;
        if (part.is(Kind::Product))
          describeProduct(part);
        else if (isBitOperation(part) && !narrowWidth(part))
          describeBits(part);
        else if (isDivision(part) && !part->operands[1].constant())
          describeQuotient(part->operands[0], part->operands[1]);
      });
      condition = allOf(pool, ArrayRef(facts).drop_front(before));
    }
  }

  /// For a difference such as `32 * (y - y') + x - x'`, states that `y - y'` is
  /// negative, zero or positive. That is a tautology, but it gives Z3 the right
  /// case split, which branch and bound would take very long to find.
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

  /// Reads `difference` as a number of two digits, `high * pitch + low`, for
  /// each unknown factor that could be a row pitch, and states that the product
  /// is at least a whole pitch away from 0 unless `high` is 0. `high` is then
  /// read in the same way, for arrays of more dimensions.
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
      // `(y + 1) * pitch` is stored as `y * pitch + pitch`, so a lone multiple
      // of the pitch may belong to the high digit. Both readings are stated.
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
  /// For each factor of a product, what it has been seen multiplied by.
  llvm::MapVector<Term, llvm::SetVector<Term>> cofactors;
  /// The pairs of a high digit and a pitch that have their lemmas.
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
