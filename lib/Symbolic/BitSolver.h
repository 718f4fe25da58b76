// Refutes a condition on bit-vectors, where linear arithmetic would be slow.
//
// A swizzled tile is indexed with an xor of two small values:
//
//   tile[row * 8 + (column ^ row % 8)] = x;
//
// That two threads never meet there is hard to show on integers, but easy once
// each value is a few bits. All terms with a small range are translated at one
// width, which is chosen so that none of them overflows. A term with a wide
// operand becomes a fresh variable within its range, and such a comparison may
// go either way. Every solution of the condition is therefore a solution of the
// translation, so a refutation is sound.
#pragma once

#include "kernel-opt/Symbolic/Solver.h"

#include <z3.h>

namespace kopt {

/// True only if `condition` cannot hold. False says nothing.
bool isRefutedOnBits(Z3_context z3, Term condition, Budget &budget);

} // namespace kopt
