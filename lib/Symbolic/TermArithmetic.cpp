// The normal form of sums, products, quotients and bit operations.
//
// Source code spells one index in many ways, such as `t & 31` and `t % 32`, or
// `(4 * t + 8) >> 2` and `t + 2`. Each operation here rewrites its result
// towards a sum of multiples of simple parts, so that such spellings become one
// term, and most questions about them fold before they reach the solver. A
// rewrite keeps the value for all operands within their ranges. The form is not
// canonical: different terms may still have equal values.
#include "kernel-opt/Symbolic/Term.h"

#include "Symbolic/TermEvaluator.h"
#include "Symbolic/TermKinds.h"
#include "llvm/Support/MathExtras.h"

#include <numeric>

namespace kopt {

using Kind = Term::Kind;

/// `sum + a * b`. Coefficients wrap at 64 bits, as the kernel's addresses do.
static int64_t addProduct(uint64_t sum, uint64_t a, uint64_t b) {
  return sum + a * b;
}

void Linear::add(Term term, int64_t factor) {
  if (term.is(Kind::Constant) || term.is(Kind::Sum)) {
    constant = addProduct(constant, term->value, factor);
    for (auto [part, inner] : llvm::zip(term->operands, term->coefficients))
      add(part, addProduct(0, inner, factor));
    return;
  }
  auto *place = llvm::partition_point(
      parts, [&](const auto &part) { return part.first->id < term->id; });
  if (place == parts.end() || place->first != term)
    place = parts.insert(place, {term, 0});
  place->second = addProduct(place->second, factor, 1);
  if (place->second == 0)
    parts.erase(place);
}

int64_t Linear::coefficientOf(Term part) const {
  for (auto [term, factor] : parts)
    if (term == part)
      return factor;
  return 0;
}

int64_t Linear::content() const {
  int64_t divisor = 0;
  for (int64_t factor : llvm::make_second_range(parts))
    divisor = factor == INT64_MIN ? 1 : std::gcd(divisor, factor);
  return divisor;
}

Linear Linear::filter(llvm::function_ref<bool(Term, int64_t)> test) const {
  Linear kept;
  for (auto [term, factor] : parts)
    if (test(term, factor))
      kept.parts.emplace_back(term, factor);
  return kept;
}

Term Linear::build(TermPool &pool) const {
  if (parts.empty())
    return pool.number(constant);
  if (parts.size() == 1 && constant == 0 && parts[0].second == 1)
    return parts[0].first;
  return pool.intern(Kind::Sum, Terms(llvm::make_first_range(parts)), constant,
                     llvm::to_vector(llvm::make_second_range(parts)));
}

static Term combine(Term a, Term b, int64_t factor) {
  Linear sum(a);
  sum.add(b, factor);
  return sum.build(*a->pool);
}

Term operator+(Term a, Term b) { return combine(a, b, 1); }
Term operator-(Term a, Term b) { return combine(a, b, -1); }

/// The summands over which a product distributes, with their coefficients. A
/// null term stands for the constant 1. A sum that is fixed for a launch stays
/// whole, so that a row pitch such as `n + 2` remains one factor.
static SmallVector<std::pair<Term, int64_t>> summandsOf(Term term) {
  constexpr size_t mostSummands = 12;
  Linear sum(term);
  TermPool &pool = *term->pool;
  if (sum.parts.size() + (sum.constant != 0) > 1 &&
      (!term.dependsOn(OnVariables) || sum.parts.size() > mostSummands)) {
    int64_t scale =
        sum.constant == INT64_MIN ? 1 : std::gcd(sum.content(), sum.constant);
    sum.constant /= scale;
    for (auto &part : sum.parts)
      part.second /= scale;
    return {{sum.build(pool), scale}};
  }
  if (sum.constant != 0)
    sum.parts.emplace_back(Term(), sum.constant);
  return {sum.parts.begin(), sum.parts.end()};
}

Term operator*(Term a, Term b) {
  TermPool &pool = *a->pool;
  if (a.constant())
    std::swap(a, b);
  if (b.constant())
    return combine(pool.number(0), a, b->value);
  if (a.isTruthValue())
    return select(a, b, pool.number(0));
  if (b.isTruthValue())
    return select(b, a, pool.number(0));
  Linear sum;
  for (auto [left, x] : summandsOf(a)) {
    for (auto [right, y] : summandsOf(b)) {
      Terms factors;
      for (Term side : {left, right})
        if (side && side.is(Kind::Product))
          llvm::append_range(factors, side->operands);
        else if (side)
          factors.push_back(side);
      llvm::sort(factors, byId);
      sum.add(factors.empty()       ? pool.number(1)
              : factors.size() == 1 ? factors[0]
                                    : pool.intern(Kind::Product, factors),
              addProduct(0, x, y));
    }
  }
  return sum.build(pool);
}

/// `a` as `divisor * first + second`, with as much as possible in `first`.
static std::pair<Term, Term> splitMultiples(Term a, int64_t divisor) {
  assert(divisor > 0 && "other divisions are not simplified");
  Linear whole, rest;
  Linear sum(a);
  whole.constant = floorQuotient(sum.constant, divisor);
  rest.constant = floorRemainder(sum.constant, divisor);
  for (auto [part, factor] : sum.parts)
    if (factor % divisor == 0)
      whole.add(part, factor / divisor);
    else
      rest.add(part, factor);
  return {whole.build(*a->pool), rest.build(*a->pool)};
}

/// The quotient of `a`, if it is the same throughout the range of `a`.
static std::optional<int64_t> soleQuotient(Term a, int64_t divisor) {
  int64_t first = floorQuotient(a->range.low, divisor);
  return a->range.isFinite() && first == floorQuotient(a->range.high, divisor)
             ? std::optional(first)
             : std::nullopt;
}

/// Whether its alignment shows that `part * factor` is a multiple of `divisor`.
static bool isMultiple(Term part, int64_t factor, int64_t divisor) {
  return llvm::isPowerOf2_64(divisor) &&
         part->trailingZeros + llvm::countr_zero<uint64_t>(factor) >=
             llvm::Log2_64(divisor);
}

Term floorDiv(Term a, Term b) {
  TermPool &pool = *a->pool;
  if (a.isFalse())
    return a;
  if (b.constant().value_or(0) < 1)
    return pool.intern(Kind::Div, {a, b});
  int64_t divisor = b->value;
  auto [whole, rest] = splitMultiples(a, divisor);
  if (std::optional<int64_t> quotient = soleQuotient(rest, divisor))
    return whole + *quotient;
  if (int64_t common = std::gcd(Linear(rest).content(), divisor); common > 1)
    return whole +
           floorDiv(splitMultiples(rest, common).first, divisor / common);
  if (int64_t both = 0;
      rest.is(Kind::Div) && rest->operands[1].constant() > 0 &&
      !llvm::MulOverflow(rest->operands[1]->value, divisor, both))
    return whole + floorDiv(rest->operands[0], both);
  return whole + pool.intern(Kind::Div, {rest, b});
}

Term floorMod(Term a, Term b) {
  TermPool &pool = *a->pool;
  if (a.isFalse() || (a->range.low >= 0 && a->range.high < b->range.low))
    return a;
  if (b.constant().value_or(0) < 1)
    return pool.intern(Kind::Mod, {a, b});
  int64_t divisor = b->value;
  Linear sum(splitMultiples(a, divisor).second), reduced;
  reduced.constant = sum.constant;
  for (auto [part, factor] : sum.parts) {
    // An inner remainder by a multiple of the divisor changes nothing.
    if (part.is(Kind::Mod) && part->operands[1].constant() > 0 &&
        part->operands[1]->value % divisor == 0)
      reduced.add(splitMultiples(part->operands[0], divisor).second, factor);
    else if (!isMultiple(part, factor, divisor))
      reduced.add(part, factor);
  }
  reduced.constant = floorRemainder(reduced.constant, divisor);
  Term rest = reduced.build(pool);
  if (std::optional<int64_t> quotient = soleQuotient(rest, divisor))
    return rest - b * *quotient;
  if (int64_t common = std::gcd(reduced.content(), divisor); common > 1) {
    auto [scaled, low] = splitMultiples(rest, common);
    return floorMod(scaled, divisor / common) * common + low;
  }
  return pool.intern(Kind::Mod, {rest, b});
}

/// Applies a flooring operation to the magnitudes of its operands.
static Term onMagnitudes(Term a, Term b, Term (*operation)(Term, Term)) {
  Term magnitude = select(less(b, 0), b * -1, b);
  Term isNegative = less(a, 0);
  return isNegative.isFalse()
             ? operation(a, magnitude)
             : select(isNegative, operation(a * -1, magnitude) * -1,
                      operation(a, magnitude));
}

Term truncatedDiv(Term a, Term b) {
  Term quotient = onMagnitudes(a, b, floorDiv);
  return select(less(b, 0), quotient * -1, quotient);
}

Term truncatedRem(Term a, Term b) { return onMagnitudes(a, b, floorMod); }

bool isPowerOfTwoOrZero(Term term) {
  ArrayRef<Term> operands = term->operands;
  switch (term->kind) {
  case Kind::Constant:
    return term->value >= 0 && llvm::popcount<uint64_t>(term->value) <= 1;
  case Kind::Sum:
    return term->value == 0 && operands.size() == 1 &&
           term->coefficients[0] > 0 &&
           llvm::isPowerOf2_64(term->coefficients[0]) &&
           isPowerOfTwoOrZero(operands[0]);
  case Kind::Div:
    return operands[1]->range.low > 0 &&
           llvm::all_of(operands, isPowerOfTwoOrZero);
  case Kind::Product:
    return llvm::all_of(operands, isPowerOfTwoOrZero);
  case Kind::Select:
    return llvm::all_of(operands.drop_front(), isPowerOfTwoOrZero);
  default:
    return term.is(Kind::Pow2);
  }
}

Term pow2(Term exponent) {
  return exponent->pool->intern(Kind::Pow2, {exponent});
}

/// `a & mask` as arithmetic. Each run of ones in the mask is a bit field:
/// `a & 0x70` is `a / 16 % 8 * 16`.
static Term maskWith(Term a, int64_t mask) {
  if (mask < 0)
    return a - maskWith(a, ~mask);
  Term sum = a.number(0);
  for (uint64_t left = mask; left != 0;) {
    unsigned first = llvm::countr_zero(left),
             length = llvm::countr_one(left >> first);
    Term field = floorDiv(a, int64_t(1) << first);
    if (length <= Term::largestExponent)
      field = floorMod(field, int64_t(1) << length);
    else
      field = a->pool->intern(Kind::BitAnd, {a, a.number(mask)});
    sum = sum + field * (int64_t(1) << first);
    left &= ~llvm::maskTrailingOnes<uint64_t>(first + length);
  }
  return sum;
}

/// The summands of `a` that lie wholly above the bits of `b`. They pass through
/// `|` and `^` unchanged, and `&` drops them.
static Term partAbove(Term a, Term b) {
  if (b->range.low < 0 || b->range.high >= int64_t(1) << 61)
    return a.number(0);
  int64_t unit = llvm::NextPowerOf2(b->range.high);
  Linear sum(a);
  Linear high = sum.filter([&](Term part, int64_t factor) {
    return isMultiple(part, factor, unit);
  });
  // `n - 1` stays whole, because it is a mask if `n` turns out to be a power of
  // two.
  high.constant =
      sum.constant == -1 && high.parts.empty() ? 0 : sum.constant & -unit;
  return high.build(*a->pool);
}

static Term bitwise(Kind kind, Term a, Term b) {
  if (a.constant() && b.constant())
    return a.number(evaluateBitwise(kind, a->value, b->value));
  if (a == b)
    return kind == Kind::BitXor ? a.number(0) : a;
  if (a.isTruthValue() && b.isTruthValue())
    return kind == Kind::BitAnd  ? a & b
           : kind == Kind::BitOr ? a | b
                                 : select(a, ~b, b);
  for (auto [x, y] : {std::pair(a, b), std::pair(b, a)}) {
    if (y.isFalse())
      return kind == Kind::BitAnd ? y : x;
    if (y.constant() == -1)
      return kind == Kind::BitAnd ? x : kind == Kind::BitOr ? y : y - x;
    if (y.constant() && kind == Kind::BitAnd)
      return maskWith(x, y->value);
    if (kind == Kind::BitAnd && isPowerOfTwoOrZero(y + 1))
      return select(less(y, 0), x, floorMod(x, y + 1));
    if (Term high = partAbove(x, y); !high.isFalse()) {
      Term low = bitwise(kind, x - high, y);
      return kind == Kind::BitAnd ? low : high + low;
    }
    if (y.constant() && x.is(kind))
      for (unsigned side : {0, 1})
        if (x->operands[side].constant())
          return bitwise(kind, x->operands[1 - side],
                         y.number(evaluateBitwise(
                             kind, x->operands[side]->value, y->value)));
  }
  return a->pool->intern(kind, {std::min(a, b, byId), std::max(a, b, byId)});
}

Term bitAnd(Term a, Term b) { return bitwise(Kind::BitAnd, a, b); }
Term bitOr(Term a, Term b) { return bitwise(Kind::BitOr, a, b); }
Term bitXor(Term a, Term b) { return bitwise(Kind::BitXor, a, b); }

} // namespace kopt
