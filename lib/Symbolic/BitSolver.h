// Refutes a condition by its narrow part alone, on bit-vectors. That is exact
// for swizzles and products, which linear arithmetic finds hard.
#pragma once

#include "kernel-opt/Symbolic/Solver.h"

#include <z3.h>

namespace kopt {

/// A comparison of values that may be large is taken to go either way.
bool isRefutedOnBits(Z3_context z3, Term condition, Budget &budget);

/// Bounds a solver's next question, by work and as a backstop by time.
void setLimits(Z3_context z3, Z3_solver solver,
               ArrayRef<std::pair<const char *, unsigned>> limits);

/// All the work that the solver's context has done.
unsigned workOf(Z3_context z3, Z3_solver solver);

} // namespace kopt
