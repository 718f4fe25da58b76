// Setting Z3's limits and reading its work counter, for both kinds of solver.
#pragma once

#include "kernel-opt/Support/Basics.h"

#include <z3.h>

namespace kopt {

/// Sets parameters by Z3's names for them. "rlimit" bounds the next check by
/// Z3's count of its work, which is the same on every machine.
void setParameters(Z3_context z3, Z3_solver solver,
                   ArrayRef<std::pair<const char *, unsigned>> values);

/// All the work that the context has done so far, in the units of "rlimit".
unsigned workOf(Z3_context z3, Z3_solver solver);

} // namespace kopt
