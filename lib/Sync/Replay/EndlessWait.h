// Confirms that a spin loop never ends, by a replay that sticks.
//
//   if (t == 32) while (ready == 0) {}
//   __syncthreads();
//
// The replay sticks if every thread has exited, is blocked at a barrier, or is
// in a spin loop, and whole rounds of the scheduler change nothing. A spin
// loop's test depends only on memory, so more rounds would not either. That is
// a fault only if no one else could end the wait, so a replay that polls global
// memory must have the whole grid, and no loop that waits for the outside.
#pragma once

#include "Sync/Prover/Prover.h"
#include "Sync/Replay/Witness.h"

namespace kopt {

/// Nothing unless a thread sticks at `fault.first`, whatever the contents of
/// memory. If the arguments or the grid are open, it must do so in a small
/// launch and in a large one.
std::optional<Witness> confirmEndlessWait(Prover &prover,
                                          const PotentialFault &fault);

} // namespace kopt
