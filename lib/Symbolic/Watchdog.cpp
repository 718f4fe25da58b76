// A thread that sleeps until the deadline may have passed, and then looks.
#include "Symbolic/Watchdog.h"

#include "Symbolic/ProcessorTime.h"

#include <condition_variable>

namespace kopt {

Watchdog::Watchdog(Z3_context z3, const Budget &budget)
    : watcher([z3, clock = ThreadClock(),
               deadline = ThreadClock().now() +
                          budget.timeLeft()](const std::stop_token &stop) {
        constexpr std::chrono::milliseconds shortestSleep(100);
        std::mutex mutex;
        std::unique_lock lock(mutex);
        std::condition_variable_any never;
        while (!stop.stop_requested()) {
          std::chrono::milliseconds left = deadline - clock.now();
          if (left.count() <= 0)
            Z3_interrupt(z3);
          // Processor time cannot run faster than the wall clock.
          never.wait_for(lock, stop, std::max(left, shortestSleep),
                         [] { return false; });
        }
      }) {}

} // namespace kopt
