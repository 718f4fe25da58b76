// Deciding conditions on terms. This is the only interface to Z3.
#pragma once

#include "kernel-opt/Symbolic/Term.h"
#include "llvm/ADT/DenseSet.h"

#include <chrono>
#include <memory>

namespace kopt {

/// The work that one kernel may take. It is counted in steps, so that results
/// repeat; the clock is only a backstop for a machine that is very slow.
class Budget {
public:
  /// A step is about a tenth of a microsecond of work.
  static constexpr int64_t defaultSteps = 60'000'000;

  /// `used` is the time that the kernel has already taken.
  explicit Budget(int64_t steps = defaultSteps,
                  std::chrono::milliseconds used = {});
  /// Some of what is left, with the same deadline. The caller pays what it
  /// uses.
  Budget part(int64_t divisor) const {
    Budget share = *this;
    share.left /= divisor;
    return share;
  }
  /// Runs `work`, which finds only some of what is left.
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
  bool isSpent() const { return left <= 0 || timeLeft().count() <= 0; }
  std::chrono::milliseconds timeLeft() const;

private:
  static constexpr int64_t stepsPerLook = 10'000;
  /// Past the deadline no step is left, so a loop need only test the steps.
  void lookAtClock();

  int64_t left, unclocked = 0;
  std::chrono::steady_clock::time_point deadline;
};

/// Products of unknowns are relaxed to linear facts about them, so `No` is
/// always right, while `Maybe` can come with values that do not fit the terms.
class Solver {
public:
  enum class Answer { No, Maybe, GaveUp };

  explicit Solver(Budget &budget);
  ~Solver();

  /// Whether `condition` can hold. `differences` are sums whose sign it turns
  /// on, such as the distance between two addresses.
  /// With `isQuick`, it does not go through the values of wide powers of two.
  Answer canHold(Term condition, ArrayRef<Term> differences = {},
                 bool isQuick = false);

  /// After `Maybe`: the value that `term` takes.
  int64_t valueOf(Term term);

private:
  struct Context;
  Answer check(Term relaxed);
  Budget &budget;
  /// Made on first use, since most conditions fold.
  std::unique_ptr<Context> context;
  llvm::DenseSet<Term> refuted;
};

} // namespace kopt
