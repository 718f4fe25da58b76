// The deadline that backs up a budget of steps.
#include "Symbolic/ProcessorTime.h"
#include "kernel-opt/Symbolic/Solver.h"

namespace kopt {

/// How long `steps` may take: ten times what they usually do, so that it is the
/// steps that end a budget. One below the default gets the default's time.
static std::chrono::milliseconds timeFor(int64_t steps) {
  constexpr int64_t stepsPerMillisecond = 1000;
  return std::chrono::milliseconds(std::max(steps, Budget::defaultSteps) /
                                   stepsPerMillisecond);
}

Budget::Budget(int64_t steps, std::chrono::milliseconds used)
    : left(steps), deadline(ThreadClock().now() - used + timeFor(steps)) {}

void Budget::lookAtClock() {
  unclocked = 0;
  hasPassedDeadline |= timeLeft().count() <= 0;
  if (hasPassedDeadline)
    left = std::min<int64_t>(left, 0);
}

std::chrono::milliseconds Budget::timeLeft() const {
  return deadline - ThreadClock().now();
}

} // namespace kopt
