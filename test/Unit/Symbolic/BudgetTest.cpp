#include "kernel-opt/Symbolic/Solver.h"

#include <gtest/gtest.h>
#include <thread>

using namespace kopt;
using namespace std::chrono_literals;

TEST(Budget, IgnoresTimeInWhichTheThreadDoesNotRun) {
  std::chrono::milliseconds whole = Budget().timeLeft();
  Budget budget(Budget::defaultSteps, /*used=*/whole - 100ms);
  std::this_thread::sleep_for(150ms);
  budget.spend(Budget::defaultSteps / 2);
  EXPECT_FALSE(budget.isSpent());
}

TEST(Budget, TellsTheDeadlineFromTheSteps) {
  Budget counted(100);
  counted.spend(100'000);
  EXPECT_TRUE(counted.isSpent());
  EXPECT_FALSE(counted.isOverdue());

  Budget late(Budget::defaultSteps, /*used=*/1h);
  late.spend(100'000);
  EXPECT_TRUE(late.isSpent());
  EXPECT_TRUE(late.isOverdue());
}
