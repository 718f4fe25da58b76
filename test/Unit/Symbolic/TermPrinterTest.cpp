#include "Symbolic/TermPrinter.h"

#include <gtest/gtest.h>

using namespace kopt;

namespace {

class PrintedTerms : public testing::Test {
protected:
  TermPool pool;
  Term i = pool.variable({"i", {}, OnThread}),
       n = pool.variable({"n", {}, OnArgument});
  TermPrinter printer;
};

TEST_F(PrintedTerms, ReadAsC) {
  EXPECT_EQ(printer.print(i * 4 + n - 1), "4 * i + n - 1");
  EXPECT_EQ(printer.print(pool.number(63) - i), "63 - i");
  EXPECT_EQ(printer.print(floorMod(i + n, 3) * 2), "2 * ((i + n) % 3)");
  EXPECT_EQ(printer.print(less(i, n)), "i < n");
  EXPECT_EQ(printer.print(~equal(i, 5)), "i != 5");
  EXPECT_EQ(printer.print(i + pool.variable({"i"})), "i + i.2");
}

TEST_F(PrintedTerms, NameWhatIsLong) {
  // Spelled in full, this would have 2^40 leaves.
  const Symbol *function = pool.declare({"f"});
  Term term = i;
  for (int level = 0; level < 40; ++level)
    term = pool.apply(function, {term, term});
  EXPECT_LE(printer.print(term).size(), 72U);
  Strings definitions = printer.takeDefinitions();
  ASSERT_FALSE(definitions.empty());
  EXPECT_TRUE(StringRef(definitions[0]).starts_with("%1 = f(f("));
  EXPECT_LT(definitions.size(), 40U);
  EXPECT_TRUE(printer.takeDefinitions().empty());
}

} // namespace
