// Checks a programmatic dependent launch, which starts while the kernel before
// it in the stream still runs.
//
//   float x = produced[i];  // Too early: the producer may not be done.
//   cudaGridDependencySynchronize();
//
// The prover finds the accesses to global memory that some thread can make with
// no `griddepcontrol.wait` ordered before them. If the earlier kernel's model
// has no conflicting access to any of those buffers, the launch is safe. If it
// has, replays of both kernels look for a word that they really share.
//
// If the earlier kernel is itself a dependent launch, and lets this one start
// before it has waited, the kernel before that may still run too. So the chain
// is followed back to a kernel that waits first, or that overlaps nothing.
#pragma once

#include "Sync/LaunchVerifier.h"
#include "Sync/Prover/BarrierOrder.h"

namespace kopt {

/// Adds to `verdict` what the kernel does too early after the one before it.
void checkGridDependency(Prover &prover, const BarrierOrder &barriers,
                         const Launch &launch, const VerifyOptions &options,
                         LaunchVerdict &verdict);

} // namespace kopt
