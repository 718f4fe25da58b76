// The values of terms, when all or only some of their variables are known.
#include "Symbolic/TermEvaluator.h"

#include <gtest/gtest.h>

using namespace kopt;

namespace {

struct TermEvaluator : testing::Test {
  TermValue valueOf(Term term) {
    if (!term.is(Term::Kind::Apply))
      return evaluateOperation(term, [&](Term part) { return valueOf(part); });
    asked += term.str();
    return term == x ? TermValue(-7) : term == y ? TermValue(3) : std::nullopt;
  }

  TermPool pool;
  Term unknown = pool.variable({"u", {}, OnData}),
       x = pool.variable({"x", {}, OnThread}),
       y = pool.variable({"y", {}, OnThread});
  std::string asked;
};

} // namespace

TEST_F(TermEvaluator, ComputesArithmetic) {
  EXPECT_EQ(valueOf(x * 2 + y + 1), -10);
  EXPECT_EQ(valueOf(x * y * y), -63);
  EXPECT_EQ(valueOf(floorDiv(x, y)), -3);
  EXPECT_EQ(valueOf(floorMod(x, y)), 2);
  EXPECT_EQ(valueOf(truncatedDiv(x, y)), -2);
  EXPECT_EQ(valueOf(bitAnd(x, y)), 1);
  EXPECT_EQ(valueOf(bitOr(x, y)), -5);
  EXPECT_EQ(valueOf(bitXor(x, y)), -6);
  EXPECT_EQ(valueOf(pow2(y)), 8);
  EXPECT_EQ(valueOf(pow2(x)), 1);
}

TEST_F(TermEvaluator, HasNoValueWithoutAPositiveDivisorOrAnOperand) {
  EXPECT_EQ(valueOf(floorDiv(y, x)), std::nullopt);
  EXPECT_EQ(valueOf(floorMod(x, y - 3)), std::nullopt);
  EXPECT_EQ(valueOf(x + unknown), std::nullopt);
}

TEST_F(TermEvaluator, LetsOneKnownOperandSettleAConnective) {
  Term open = equal(unknown, 0);
  EXPECT_EQ(valueOf(open & less(y, x)), 0);
  EXPECT_EQ(valueOf(open | less(x, y)), 1);
  EXPECT_EQ(valueOf(open & less(x, y)), std::nullopt);
  EXPECT_EQ(valueOf(equal(y, 3) & less(x, y)), 1);
}

TEST_F(TermEvaluator, AsksOnlyForTheChosenSideOfASelect) {
  EXPECT_EQ(valueOf(select(less(x, 0), y, unknown)), 3);
  EXPECT_EQ(asked, "xy");
}
