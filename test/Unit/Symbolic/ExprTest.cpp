#include "kernel-opt/Symbolic/Expr.h"

#include <gtest/gtest.h>
#include <random>

using namespace kopt;

static std::string reprint(StringRef text) {
  Expected<Expr> expr = Expr::parse(text);
  return expr ? expr->str() : "error: " + toString(expr.takeError());
}

TEST(Expr, FoldsAndPrints) {
  EXPECT_EQ(reprint("(n + 256 - 1) / 256"), "(n + 255) / 256");
  EXPECT_EQ(reprint("2 + 3 * 4 << 1"), "28");
  EXPECT_EQ(reprint("a - (b - c)"), "a - (b - c)");
  EXPECT_EQ(reprint("n < 512 ? n : 512"), "min(n, 512)");
  EXPECT_EQ(reprint("!(a < b && c == 0)"), "a >= b || c != 0");
}

TEST(Expr, RefusesBadText) {
  EXPECT_EQ(reprint("n %"), "error: expected a name or a number at the end");
  EXPECT_EQ(reprint("n = 3"), "error: expected an operator at '= 3'");
  EXPECT_EQ(reprint("1 / 0"),
            "error: it overflows, divides by zero or is too long");
  EXPECT_TRUE(StringRef(reprint(std::string(100000, '(')))
                  .starts_with("error: expected less nesting"));
}

TEST(Expr, FindsFixedSymbols) {
  auto values = fixedSymbols(
      llvm::cantFail(Expr::parse("n == 4096 && 16 == m && k > 0")));
  EXPECT_EQ(llvm::cantFail(Expr::parse("n / m + k")).substitute(values).str(),
            "256 + k");
}

TEST(Expr, PrintedFormHasTheSameValue) {
  std::mt19937 random(3); // NOLINT(bugprone-random-generator-seed)
  std::function<Expr(int)> build = [&](int depth) -> Expr {
    if (depth == 0)
      return random() % 2 ? Expr::symbol(random() % 2 ? "a" : "b")
                          : Expr(static_cast<int64_t>(random() % 9) - 2);
    Expr left = build(depth - 1);
    return Expr::binary(infixOperators()[random() % infixOperators().size()].op,
                        left, build(random() % depth));
  };
  std::map<std::string, Expr> values{{"a", 5}, {"b", 3}};
  for (int trial = 0; trial < 2000; ++trial)
    if (Expr expr = build(3); expr.isKnown())
      ASSERT_EQ(
          llvm::cantFail(Expr::parse(expr.str())).substitute(values).str(),
          expr.substitute(values).str())
          << expr.str();
}
