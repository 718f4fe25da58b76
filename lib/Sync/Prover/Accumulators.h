// Checks that a `wgmma` has its accumulator registers to itself.
//
//   wgmma.fence;  wgmma.mma_async d, ...;  wgmma.commit_group;
//   out[t] = d;   // Too early: no wgmma.wait_group covers it.
//
// Registers belong to one thread, so this needs no solver. It follows the
// control-flow graph forwards from each `wgmma` to a use of its result that no
// wait covers, and backwards to a use that no `wgmma.fence` follows. It takes
// every path to be feasible, so it can raise a potential fault that a replay
// then dismisses, but it misses no path.
#pragma once

#include "Sync/Prover/PotentialFault.h"

namespace kopt {

/// The first `wgmma` whose accumulators may be unfenced, or used in flight.
std::optional<PotentialFault> checkAccumulators(const SyncModel &model);

} // namespace kopt
