// Finds the flags that are not 0 when a launch starts.
//
// The race prover takes a flag that is seen raised as proof that some thread of
// this launch has raised it. That is wrong if the host visibly leaves it
// raised:
//
//   cudaMemset(ready, 0, 4);
//   handOver<<<2, 32>>>(data, ready);  // sets *ready to 1
//   handOver<<<2, 32>>>(data, ready);  // so nobody waits here
//
// For each flag, this walks back along every path through what the host did
// before the launch, until a write or a kernel resets the flag. A kernel that
// raises it on the way, and does not lower it again, takes the assumption away.
// A replay of that kernel then tells what the flag holds, so that a race can be
// confirmed. Where the history ends, the listed assumption about flags stands.
#pragma once

#include "Sync/Prover/Prover.h"
#include "kernel-opt/Sync/Verify.h"

namespace kopt {

/// Fills in `raisedFlags` and `leftovers` of the model's given values.
void findRaisedFlags(Prover &prover, const Launch &launch,
                     const VerifyOptions &options);

} // namespace kopt
