#include "Sync/Prover/Digits.h"

#include "Sync/Prover/Concretize.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SetVector.h"

#include <numeric>

namespace kopt {

using Kind = Term::Kind;

static bool isRuntimeDivision(Term term) {
  return (term.is(Kind::Div) || term.is(Kind::Mod)) &&
         !term->operands[1].constant();
}

bool hasDigits(Term term) {
  // The solver copes with two constant radices in each of two addresses.
  constexpr unsigned fewDivisions = 4;
  bool isFound = false;
  unsigned divisions = 0;
  forEachPart(term, OnVariables, [&](Term part) {
    isFound |= part.is(Kind::Product) || isRuntimeDivision(part);
    divisions +=
        (part.is(Kind::Div) || part.is(Kind::Mod)) && part.dependsOn(OnBlock);
  });
  return isFound || divisions > fewDivisions;
}

Terms factorsOf(Term part) {
  return part.is(Kind::Product) ? Terms(ArrayRef(part->operands)) : Terms{part};
}

Term exactQuotient(Term a, Term b) {
  auto split = [](Term term) -> std::pair<int64_t, Terms> {
    Linear sum(term);
    if (sum.parts.empty())
      return {sum.constant, {}};
    if (sum.parts.size() > 1 || sum.constant != 0)
      return {1, {term}};
    return {sum.parts[0].second, factorsOf(sum.parts[0].first)};
  };
  auto [scale, factors] = split(a);
  auto [unit, divisors] = split(b);
  if (unit <= 0 || scale % unit != 0)
    return {};
  for (Term divisor : divisors) {
    auto *found = llvm::find(factors, divisor);
    if (found == factors.end())
      return {};
    factors.erase(found);
  }
  Term quotient = a.number(scale / unit);
  for (Term factor : factors)
    quotient = quotient * factor;
  return quotient;
}

static int64_t ceilQuotient(int64_t a, int64_t b) {
  return -floorQuotient(-a, b);
}

namespace {

/// The value `number % high / low`, where `high` is a multiple of `low`. It is
/// null for the top digit.
struct Digit {
  Term number, low, high;
  /// Its difference from the same digit of another number.
  Term difference;
};

} // namespace

static Digit asDigit(Term term) {
  if (!term.is(Kind::Div) && !term.is(Kind::Mod))
    return {term, term.number(1), Term()};
  Term dividend = term->operands[0], divisor = term->operands[1];
  Digit inner = asDigit(dividend);
  if (inner.high && !exactQuotient(inner.high, inner.low * divisor))
    inner = {dividend, term.number(1), Term()};
  Term place = inner.low * divisor;
  return term.is(Kind::Div) ? Digit{inner.number, place, inner.high}
                            : Digit{inner.number, inner.low, place};
}

namespace {

class DigitSplitter {
public:
  DigitSplitter(Prover &prover, Term setting, Term sameRow)
      : prover(prover), pool(prover.pool), setting(setting),
        givenRows(conjunctsOf(sameRow)) {}

  DigitEquations run(Term difference, Interval window) {
    asksGuards = degreeOf(difference) == 1;
    split(difference, window);
    for (Term row : givenRows)
      if (row.is(Kind::Zero))
        split(row->operands[0], {0, 0});
    while (joinDigits()) {
    }
    // Two numbers' equality says all that their digits' did, and in a form that
    // is far easier for the solver.
    auto isImplied = [&](Term sum) { return impliedDifferences.contains(sum); };
    llvm::erase_if(result.differences, isImplied);
    for (Term difference : impliedDifferences)
      llvm::erase(conditions, equal(difference, 0));
    result.condition = allOf(pool, conditions);
    return result;
  }

private:
  /// Sums of values within this bound do not overflow.
  static constexpr Interval modest{-(int64_t(1) << 60), int64_t(1) << 60};

  void split(Term difference, Interval window) {
    constexpr size_t mostSteps = 64;
    Linear sum(difference);
    if (!sum.parts.empty() && modest.contains({sum.constant, sum.constant})) {
      int64_t unit = sum.content(), constant = std::exchange(sum.constant, 0);
      window = {ceilQuotient(window.low - constant, unit),
                floorQuotient(window.high - constant, unit)};
      for (auto &part : sum.parts)
        part.second /= unit;
      difference = sum.build(pool);
      if (!seen.insert({difference, window.low, window.high}).second)
        return;
      if (window.low <= window.high && seen.size() < mostSteps &&
          (splitAtConstant(sum, window) || splitAtPitch(sum, window)))
        return;
    }
    conditions.push_back(window.low == window.high
                             ? equal(difference, window.low)
                         : window.low > window.high
                             ? pool.number(0)
                             : within(difference, window.low, window.high));
    result.differences.push_back(difference);
    if (window.low == 0 && window.high == 0)
      noteEqualDigits(sum);
  }

  /// In `256 * (b - b') + t - t'`, the ranges of the ids are enough.
  bool splitAtConstant(const Linear &sum, Interval window) {
    std::set<int64_t> radices;
    for (int64_t factor : llvm::make_second_range(sum.parts))
      if (factor != INT64_MIN && std::abs(factor) > 1)
        radices.insert(std::abs(factor));
    for (int64_t radix : radices) {
      Term high =
          sum.filter([&](Term, int64_t factor) { return factor % radix == 0; })
              .build(pool);
      Term low = sum.build(pool) - high;
      if (!modest.contains(low->range))
        continue;
      int64_t first = ceilQuotient(window.low - low->range.high, radix),
              last = floorQuotient(window.high - low->range.low, radix);
      if (first < last && !low->range.contains({0, 0}))
        continue;
      // A guard such as `column < 1024` may bound what the ranges do not.
      if (first < last &&
          !isKeptWithin(low, {window.high - radix + 1, window.low + radix - 1}))
        continue;
      if (first < last)
        first = last = 0;
      split(high, {first * radix, last * radix});
      split(low, {window.low - first * radix, window.high - first * radix});
      return true;
    }
    return false;
  }

  bool isKeptWithin(Term sum, Interval bounds) {
    return asksGuards &&
           prover.canHold(setting & ~within(sum, bounds.low, bounds.high), {},
                          /*isQuick=*/true) == Solver::Answer::No;
  }

  /// The lowest radix is a factor of the most summands.
  Terms findPitches(const Linear &sum) const {
    llvm::MapVector<Term, unsigned> uses;
    for (Term part : llvm::make_first_range(sum.parts))
      if (part.is(Kind::Product))
        for (Term factor :
             llvm::SmallSetVector<Term, 4>(llvm::from_range, part->operands))
          uses[factor] +=
              !factor.dependsOn(OnThread | OnCounter | OnProbe) &&
              !(factor.is(Kind::Apply) && factor->operands.empty() &&
                factor.dependsOn(OnBlock));
    auto ranked = uses.takeVector();
    llvm::erase_if(ranked, [](const auto &entry) { return entry.second == 0; });
    llvm::stable_sort(ranked, [](const auto &a, const auto &b) {
      return a.second > b.second;
    });
    return Terms(llvm::make_first_range(ranked));
  }

  /// `sum` as `rows * pitch + column`, in the two ways in which a lone multiple
  /// of the pitch can be read.
  SmallVector<std::pair<Term, Term>, 2> divide(const Linear &sum,
                                               Term pitch) const {
    Term rows = pool.number(0), column = sum.build(pool);
    for (auto [part, factor] : sum.parts)
      if (Term rest =
              part.is(Kind::Product) ? exactQuotient(part, pitch) : Term()) {
        rows = rows + rest * factor;
        column = column - part * factor;
      }
    auto [lead, unit] = Linear(pitch).parts[0];
    int64_t whole = sum.coefficientOf(lead) / unit;
    if (whole == 0)
      return {{rows, column}};
    return {{rows + whole, column - pitch * whole}, {rows, column}};
  }

  bool splitAtPitch(const Linear &sum, Interval window) {
    constexpr size_t mostTries = 3;
    Terms pitches = findPitches(sum);
    for (bool isGiven : {true, false})
      for (Term pitch :
           ArrayRef(pitches).take_front(isGiven ? pitches.size() : mostTries))
        for (auto [rows, column] : divide(sum, pitch)) {
          if (isGiven ? !llvm::is_contained(givenRows, equal(rows, 0))
                      : !staysInRow(rows, pitch, column, window))
            continue;
          split(rows, {0, 0});
          split(column, window);
          return true;
        }
    return false;
  }

  /// Whether `column` is too small to make up for a difference in the rows.
  bool staysInRow(Term rows, Term pitch, Term column, Interval window) {
    Linear steps(rows);
    if (steps.parts.empty())
      return false;
    Term row = pitch * std::gcd(steps.content(), steps.constant);
    Term below = column - window.low - row,
         above = column * -1 + window.high - row;
    Term leaves = ~less(below, 0) | ~less(above, 0);
    leaves = leaves & boundDigitsIn(column);
    return prover.solver.canHold(forgetHowDigitsAreMade(leaves, column), {},
                                 /*isQuick=*/true) == Solver::Answer::No ||
           prover.canHold(setting & leaves, {below, above},
                          /*isQuick=*/true) == Solver::Answer::No;
  }

  /// A much smaller question that follows from `setting & claim`. The digits in
  /// `column` are any numbers in it, and only the arguments' signs are known.
  Term forgetHowDigitsAreMade(Term claim, Term column) const {
    Substitution known, opaque;
    for (Term test : conjunctsOf(setting))
      if (test.dependsOn(OnVariables)) {
        bool isNegated = test.is(Kind::Not);
        known.set(isNegated ? ~test : test, pool.number(!isNegated));
      }
    for (auto [part, factor] : Linear(column).parts)
      for (Term digit : factorsOf(part))
        if (digit.dependsOn(OnVariables))
          opaque.set(digit, pool.variable({"digit", digit->range, OnThread}));
    Terms facts =
        conjunctsOf(known(prover.complete(setting, /*onlyNearFacts=*/true)));
    llvm::erase_if(facts,
                   [](Term fact) { return fact->dependence != OnArgument; });
    return allOf(pool, facts) & opaque(known(claim));
  }

  /// Lemmas, true of all integers, that bound the digits in `column`.
  Term boundDigitsIn(Term column) const {
    Terms lemmas;
    for (auto [part, factor] : Linear(column).parts)
      for (Term digit : factorsOf(part))
        for (auto [premise, limit] : limitsOf(digit)) {
          Term rest = exactQuotient(part, digit);
          lemmas.push_back(implies(premise, less(digit, limit)));
          if (rest && !rest.constant())
            lemmas.push_back(implies(premise & ~less(rest, 0),
                                     lessEqual(part + rest, rest * limit)));
        }
    return allOf(pool, lemmas);
  }

  /// Values that `digit` is below, each with the condition under which it is.
  SmallVector<std::pair<Term, Term>, 1> limitsOf(Term digit) const {
    SmallVector<std::pair<Term, Term>, 1> limits;
    if (!digit.dependsOn(OnVariables))
      return limits;
    Digit own = asDigit(digit);
    Term isPositive = less(pool.number(0), own.low);
    if (own.high) {
      if (Term radix = exactQuotient(own.high, own.low))
        limits.emplace_back(isPositive & less(pool.number(0), radix), radix);
      return limits;
    }
    for (Term end : endsOf(own.number))
      if (Term radix = exactQuotient(end, own.low))
        limits.emplace_back(isPositive & less(own.number, end), radix);
    return limits;
  }

  /// The values, fixed for a launch, that a guard keeps `number` below.
  Terms endsOf(Term number) const {
    Terms ends;
    for (Term test : conjunctsOf(setting)) {
      bool isNegated = test.is(Kind::Not);
      Term comparison = isNegated ? test->operands[0] : test;
      if (!comparison.is(Kind::NonPositive))
        continue;
      Term sum = comparison->operands[0];
      Term end = isNegated ? number + sum : number - sum + 1;
      if (!end.dependsOn(OnVariables))
        ends.push_back(end);
    }
    return ends;
  }

  void noteEqualDigits(const Linear &sum) {
    if (sum.parts.size() != 2 || sum.parts[0].second != -sum.parts[1].second)
      return;
    Digit a = asDigit(sum.parts[0].first), b = asDigit(sum.parts[1].first);
    if (a.low != b.low || a.high != b.high || (a.low.isTrue() && !a.high))
      return;
    if (a.number->id > b.number->id)
      std::swap(a, b);
    a.difference = sum.build(pool);
    equalDigits[{a.number, b.number}].push_back(a);
  }

  /// Whether two numbers with these equal digits agree from the place `lowest`
  /// upwards. They do up to where the digits leave a gap.
  bool agreeFrom(Term lowest, Term a, Term b, ArrayRef<Digit> digits) {
    Term known = lowest;
    for (size_t round = 0; round < digits.size(); ++round)
      for (const Digit &digit : digits) {
        if (!exactQuotient(known, digit.low))
          continue;
        if (!digit.high)
          return true;
        if (exactQuotient(digit.high, known))
          known = digit.high;
      }
    return lowest.isTrue() && !known.isTrue() &&
           prover.canHold(setting & ~(less(a - b, known) & less(b - a, known)),
                          {a - b}, /*isQuick=*/true) == Solver::Answer::No;
  }

  /// Returns whether two more numbers were found to be equal.
  bool joinDigits() {
    for (auto [numbers, digits] : equalDigits) {
      if (digits.size() == std::exchange(triedDigits[numbers], digits.size()))
        continue;
      // A constant low digit is often simplified away, as `(64 * b + t) % 64`
      // is. The numbers are then compared without it.
      Term lowest = digits[0].low;
      for (const Digit &digit : digits)
        if (exactQuotient(lowest, digit.low))
          lowest = digit.low;
      if (!lowest.constant() || (digits.size() == 1 && !lowest.isTrue()) ||
          !agreeFrom(lowest, numbers.first, numbers.second, digits))
        continue;
      for (const Digit &digit : digits)
        if (exactQuotient(digit.low, lowest) &&
            (digit.high || digit.low != lowest))
          impliedDifferences.insert(digit.difference);
      Term a = floorDiv(numbers.first, lowest),
           b = floorDiv(numbers.second, lowest);
      conditions.push_back(equal(a, b));
      split(a - b, {0, 0});
      if (lowest.isTrue() && Linear(a).parts.size() == 1 &&
          Linear(b).parts.size() == 1)
        noteEqualDigits(Linear(a - b));
      return true;
    }
    return false;
  }

  Prover &prover;
  TermPool &pool;
  const Term setting;
  const Terms givenRows;
  /// Runtime radices are tried first, where there are any.
  bool asksGuards = false;
  Terms conditions;
  DigitEquations result;
  llvm::SetVector<Term> impliedDifferences;
  llvm::DenseSet<std::tuple<Term, int64_t, int64_t>> seen;
  llvm::MapVector<std::pair<Term, Term>, SmallVector<Digit>> equalDigits;
  llvm::DenseMap<std::pair<Term, Term>, size_t> triedDigits;
};

} // namespace

DigitEquations splitIntoDigits(Prover &prover, Term setting, Term difference,
                               Interval window, Term sameRow) {
  return DigitSplitter(prover, setting, sameRow).run(difference, window);
}

} // namespace kopt
