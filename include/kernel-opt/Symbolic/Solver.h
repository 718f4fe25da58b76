// Deciding conditions on terms. This is the only interface to Z3.
#pragma once

#include "kernel-opt/Symbolic/Term.h"
#include "llvm/ADT/DenseSet.h"

#include <chrono>
#include <memory>

namespace kopt {

/// The work that one kernel may take. It is counted in steps, so that a verdict
/// is the same on every machine and under any load. Against work that escapes
/// the count there is a distant deadline, in the processor time of the thread
/// that makes the budget, which must also be the one that spends it.
class Budget {
public:
  /// A step is about a tenth of a microsecond of work.
  static constexpr int64_t defaultSteps = 60'000'000;

  /// `used` is the processor time that the kernel has already taken.
  explicit Budget(int64_t steps = defaultSteps,
                  std::chrono::milliseconds used = {});
  /// A separate budget with a fraction of the steps left, and the same
  /// deadline. The caller must `spend` from this one what it uses of that one.
  Budget part(int64_t divisor) const {
    Budget share = *this;
    share.left /= divisor;
    return share;
  }
  /// Runs `work` with only a fraction of the steps left available to it.
  template <typename Work>
  auto withPart(int64_t divisor, Work work) {
    int64_t kept = left - left / divisor;
    left -= kept;
    auto result = work();
    left += kept;
    return result;
  }
  void spend(int64_t steps) {
    left -= steps;
    unclocked += std::max<int64_t>(steps, 0);
    if (unclocked > stepsPerLook)
      lookAtClock();
  }
  int64_t stepsLeft() const { return left; }
  bool isSpent() const { return left <= 0 || hasPassedDeadline; }
  /// Whether it was the deadline that spent it.
  bool isOverdue() const { return hasPassedDeadline; }
  std::chrono::milliseconds timeLeft() const;

private:
  static constexpr int64_t stepsPerLook = 10'000;
  /// Past the deadline no step is left, so a loop need only test the steps.
  void lookAtClock();

  int64_t left, unclocked = 0;
  std::chrono::milliseconds deadline;
  bool hasPassedDeadline = false;
};

/// Over-approximates: of a product of unknowns it knows only some linear facts.
/// So `No` is always right, while the values that come with `Maybe` may not
/// satisfy the condition. `GaveUp` means that a limit on the work was reached.
class Solver {
public:
  enum class Answer { No, Maybe, GaveUp };

  explicit Solver(Budget &budget);
  ~Solver();

  /// Whether `condition` can hold. `differences` are hints: sums that it
  /// compares with 0, such as the distance between two addresses. With
  /// `isQuick`, a power of two with many possible exponents is not split into
  /// its values.
  Answer canHold(Term condition, ArrayRef<Term> differences = {},
                 bool isQuick = false);

  /// The value of `term` in the solution behind the last answer, which must
  /// have been `Maybe`.
  int64_t valueOf(Term term);

private:
  struct Context;
  Answer check(Term relaxed);
  Budget &budget;
  /// Made on first use, since most conditions fold.
  std::unique_ptr<Context> context;
  /// The conditions that have already had the answer `No`.
  llvm::DenseSet<Term> refuted;
};

} // namespace kopt
