// Interrupts Z3 once a budget's deadline has passed.
//
// Z3's own timeout runs on the wall clock, so it would make an answer depend on
// how busy the machine is. This watches the processor time of the thread that
// asks the questions, as the budget does.
#pragma once

#include "kernel-opt/Symbolic/Solver.h"

#include <thread>
#include <z3.h>

namespace kopt {

class Watchdog {
public:
  /// Must be made on the thread that uses `z3`, and destroyed before `z3` is.
  Watchdog(Z3_context z3, const Budget &budget);

private:
  std::jthread watcher;
};

} // namespace kopt
