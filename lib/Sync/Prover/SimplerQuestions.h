// Forms of a race's condition that have fewer variables. Each holds whenever
// the race does, so refuting one refutes the race.
#pragma once

#include "Sync/Prover/Prover.h"

namespace kopt {

/// For two threads of a block, in a loop such as a tree reduction:
///
///   for (s = 128; s > 0; s /= 2) { if (t < s) x[t] += x[t + s]; sync(); }
///
/// If `meet` (both run, unordered) implies that the threads are in the same
/// iteration, they share one `s`, and the solver need not go through its
/// values.
bool isRefutedInSameIteration(Prover &prover, const EventInstance &a,
                              const EventInstance &b, Term meet, Term race,
                              Term difference);

/// For two blocks of a kernel that numbers them `x + (y + z * height) * width`.
/// Different blocks have different numbers, and that fact alone has no products
/// for the solver to approximate.
bool isRefutedOnFlatGrid(Prover &prover, const EventInstance &a,
                         const EventInstance &b, Term race, Term difference);

} // namespace kopt
