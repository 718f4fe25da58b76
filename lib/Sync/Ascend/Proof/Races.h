// Decides whether accesses that may be unordered can touch the same bytes.
//
//   DataCopy(tile[i % 2 * n], in[i * n], n);    // MTE2, in iteration i
//   Add(sum, sum, tile[i % 2 * n], n);          // V, in an earlier iteration
//   i'
//
// If the dataflow analysis finds that the copy can overtake the addition only
// when `i - i' == 1`, the solver is asked for such iterations with overlapping
// offsets, and finds none. Between cores, every pair of conflicting accesses to
// GM is a candidate, with two symbolic cores in place of two iterations.
//
// A pair is dropped only if the solver refutes it, or under the assumption
// about pitches, which the report then lists. Every other pair is a potential
// fault.
#pragma once

#include "Sync/Ascend/Proof/CrossCoreOrder.h"

namespace kopt::pipes {

/// Appends the potential races to `potentialFaults`: first those within a core,
/// then those between cores. Stops early if the budget is spent.
void findRaces(LiftedKernel &lifted, const DataflowResult &dataflow,
               CrossCoreOrder &crossCore,
               std::vector<PotentialPipeFault> &potentialFaults);

} // namespace kopt::pipes
