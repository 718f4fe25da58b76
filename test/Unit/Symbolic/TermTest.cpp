// Random expressions are built twice: as terms, and as tables of their values
// over a small box of points.
#include "kernel-opt/Symbolic/Term.h"
#include "kernel-opt/Symbolic/Solver.h"

#include <array>
#include <gtest/gtest.h>
#include <random>

using namespace kopt;

namespace {

constexpr unsigned side = 4;
constexpr unsigned pointCount = side * side * side;

struct Sample {
  Term term;
  /// The expression before simplification.
  std::string text;
  std::array<int64_t, pointCount> values;
};

struct Operation {
  const char *name;
  Term (*build)(Term, Term);
  /// Nothing where the result is unspecified.
  std::optional<int64_t> (*evaluate)(int64_t, int64_t);
};

int64_t modulo(int64_t a, int64_t b) { return (a % b + b) % b; }

#define PARTIAL(term, isDefined, value)                                        \
  Operation {                                                                  \
    #term, [](Term a, Term b) { return term; }, [](int64_t a, int64_t b) {     \
      return (isDefined) ? std::optional<int64_t>(value) : std::nullopt;       \
    }                                                                          \
  }
#define TOTAL(term, value) PARTIAL(term, true, value)

const Operation arithmetic[] = {
    TOTAL(a + b, a + b),
    TOTAL(a - b, a - b),
    TOTAL((a * b), (a * b)),
    TOTAL(bitAnd(a, b), (a & b)),
    TOTAL(bitOr(a, b), a | b),
    TOTAL(bitXor(a, b), a ^ b),
    PARTIAL(floorDiv(a, b), b > 0, (a - modulo(a, b)) / b),
    PARTIAL(floorMod(a, b), b > 0, modulo(a, b)),
    PARTIAL(truncatedDiv(a, b), b != 0, a / b),
    PARTIAL(truncatedRem(a, b), b != 0, a % b),
    PARTIAL((a * pow2(b)), b < 16, a << std::max<int64_t>(b, 0)),
    PARTIAL(floorDiv(a, pow2(b)), b < 16, a >> std::max<int64_t>(b, 0))};
const Operation comparisons[] = {TOTAL(lessEqual(a, b), a <= b),
                                 TOTAL(less(a, b), a < b),
                                 TOTAL(equal(a, b), a == b)};
const Operation logic[] = {TOTAL((a & b), (a && b)), TOTAL(a | b, a || b),
                           TOTAL(~a &b, !a && b),
                           TOTAL(implies(a, b), !a || b)};

class Generator {
public:
  explicit Generator(unsigned seed) : random(seed) {
    unsigned stride = 1;
    for (const char *name : {"x", "y", "z"}) {
      declare(name, stride);
      stride *= side;
    }
  }

  Sample number(unsigned depth) {
    if (depth == 0)
      return leaf();
    unsigned choice = below(10);
    Sample result = choice == 0   ? selection(depth - 1)
                    : choice == 1 ? condition(depth - 1)
                                  : calculation(depth - 1);
    return earlier.emplace_back(std::move(result));
  }

  Sample condition(unsigned depth) {
    bool isLogic = depth > 0 && below(2);
    auto operand = [&] {
      return isLogic && below(4) ? condition(depth - 1)
                                 : number(below(depth + 1));
    };
    Sample a = operand(), b = operand();
    return *combine(isLogic ? pick(logic) : pick(comparisons), a, b);
  }

  /// Puts the coordinates of `point` in place of the variables.
  Substitution at(unsigned point) {
    Substitution substitution;
    for (const Sample &variable : variables)
      substitution.set(variable.term, pool.number(variable.values[point]));
    return substitution;
  }

  /// The condition that holds at `point` alone.
  Term isAt(unsigned point) {
    Term result = pool.number(1);
    for (const Sample &variable : variables)
      result = result & equal(variable.term, variable.values[point]);
    return result;
  }

  std::string describe(const Sample &sample, unsigned point) const {
    std::string text = sample.text + "\nsimplified: " + sample.term.str();
    for (const Sample &variable : variables)
      text += "\n" + variable.text + " = " +
              std::to_string(variable.values[point]) + " in [" +
              std::to_string(variable.term->range.low) + ", " +
              std::to_string(variable.term->range.high) + "]";
    return text;
  }

private:
  unsigned below(unsigned count) { return random() % count; }
  template <typename Range>
  auto pick(const Range &range) -> decltype(range[0]) {
    return range[below(std::size(range))];
  }

  void declare(const char *name, unsigned stride) {
    static constexpr int64_t starts[] = {-33, -4, -2, 0, 0, 1, 6, 30};
    unsigned zeros = below(4) ? 0 : 1 + below(2);
    int64_t start = pick(starts), gap = below(2) ? 1 : 1 + below(9);
    Sample variable{{}, name, {}};
    for (unsigned point = 0; point < pointCount; ++point)
      variable.values[point] = (start + gap * (point / stride % side)) << zeros;
    Interval range;
    if (below(4))
      range.low = variable.values.front();
    if (below(4))
      range.high = variable.values.back();
    variable.term = pool.variable({name, range, OnThread, zeros});
    variables.push_back(variable);
  }

  Sample constant() {
    static constexpr int64_t common[] = {-32, -8, -3, -2, -1, 0,  1,  2,  3, 4,
                                         5,   6,  7,  8,  12, 15, 16, 31, 32};
    int64_t value = pick(common);
    Sample result{pool.number(value), std::to_string(value), {}};
    result.values.fill(value);
    return result;
  }

  /// Most simplifications need a part that occurs twice.
  Sample leaf() {
    unsigned choice = below(5);
    return choice == 0                       ? constant()
           : choice == 1 && !earlier.empty() ? pick(earlier)
                                             : pick(variables);
  }

  Sample selection(unsigned depth) {
    Sample test = condition(depth), a = number(depth), b = number(depth);
    Sample result{select(test.term, a.term, b.term),
                  "select(" + test.text + ", " + a.text + ", " + b.text + ")",
                  {}};
    for (unsigned point = 0; point < pointCount; ++point)
      result.values[point] = (test.values[point] ? a : b).values[point];
    return result;
  }

  Sample calculation(unsigned depth) {
    Sample a = number(depth);
    while (true) {
      Sample b = below(2) ? constant() : number(below(depth + 1));
      if (std::optional<Sample> result = combine(pick(arithmetic), a, b))
        return *result;
    }
  }

  /// Nothing if a value is unspecified, or so large that a product may
  /// overflow.
  static std::optional<Sample> combine(const Operation &operation,
                                       const Sample &a, const Sample &b) {
    constexpr int64_t largest = 1 << 24;
    Sample result;
    for (unsigned point = 0; point < pointCount; ++point) {
      std::optional<int64_t> value =
          operation.evaluate(a.values[point], b.values[point]);
      if (!value || std::abs(*value) > largest)
        return std::nullopt;
      result.values[point] = *value;
    }
    result.term = operation.build(a.term, b.term);
    result.text =
        "{" + std::string(operation.name) + ": " + a.text + ", " + b.text + "}";
    return result;
  }

  std::mt19937 random;
  TermPool pool;
  std::vector<Sample> variables, earlier;
};

} // namespace

TEST(Term, SimplifiesToTheSameValue) {
  for (unsigned seed = 0; seed < 5000; ++seed) {
    Generator generator(seed);
    Sample sample = generator.number(1 + seed % 4);
    for (auto [point, value] : llvm::enumerate(sample.values)) {
      ASSERT_EQ(generator.at(point)(sample.term).constant(), value)
          << generator.describe(sample, point);
      ASSERT_TRUE(sample.term->range.contains({value, value}))
          << generator.describe(sample, point);
      ASSERT_GE(unsigned(llvm::countr_zero(uint64_t(value))),
                sample.term->trailingZeros)
          << generator.describe(sample, point);
    }
  }
}

TEST(Solver, NeverRefutesWhatCanHold) {
  for (unsigned seed = 0; seed < 100; ++seed) {
    Generator generator(seed);
    Sample sample = generator.condition(1 + seed % 3);
    Budget budget(Budget::defaultSteps / 100);
    Solver solver(budget);
    for (bool truth : {false, true}) {
      unsigned point = llvm::find(sample.values, truth) - sample.values.begin();
      if (point == pointCount)
        continue;
      Term claim = truth ? sample.term : ~sample.term;
      // At a single point, no other solution can hide a wrong relaxation.
      for (Term condition : {claim & generator.isAt(point), claim})
        ASSERT_NE(solver.canHold(condition), Solver::Answer::No)
            << condition.str() << "\n"
            << generator.describe(sample, point);
    }
  }
}

TEST(Solver, RefutesAndFindsValues) {
  TermPool pool;
  Term x = pool.variable({"x", {0, 100}, OnThread});
  Term y = pool.variable({"y", {0, 100}, OnThread});
  Budget budget;
  Solver solver(budget);
  EXPECT_EQ(solver.canHold(equal(x + y, 7) & equal(x - y, 2)),
            Solver::Answer::No);
  ASSERT_EQ(solver.canHold(equal(x + y, 7) & equal(x - y, 3)),
            Solver::Answer::Maybe);
  EXPECT_EQ(solver.valueOf(x), 5);
  EXPECT_EQ(solver.valueOf(y), 2);
}

TEST(PeriodFinder, FindsTheStepThatKeepsATerm) {
  TermPool pool;
  Term k = pool.variable({"k", {0, INT64_MAX}, OnCounter});
  Term t = pool.variable({"t", {0, 127}, OnThread});
  PeriodFinder finder([&](Term part, int64_t modulus) {
    return part == k ? std::optional(modulus) : std::nullopt;
  });
  EXPECT_EQ(finder.periodOf(t), 1);
  EXPECT_EQ(finder.periodOf(k), 0);
  EXPECT_EQ(finder.periodOf(k, 5), 5);
  EXPECT_EQ(finder.periodOf(floorDiv(k, 2)), 0);
  EXPECT_EQ(finder.periodOf(floorMod(k, 3) * 64 + t), 3);
  EXPECT_EQ(finder.periodOf(floorMod(k * 2 + t, 8)), 4);
  EXPECT_EQ(finder.periodOf(floorMod(floorDiv(k, 3), 2)), 6);
  EXPECT_EQ(finder.periodOf(floorMod(k, 4) + floorMod(k, 6)), 12);
  EXPECT_EQ(finder.periodOf(select(less(k, 10), t, floorMod(k, 2))), 0);
  EXPECT_EQ(finder.periodOf(floorMod(k, 1000)), 0);
}
