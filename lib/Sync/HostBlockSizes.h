// Launches whose block size the host code limits, but does not fix.
//
//   for (int threads = 128; threads <= 1024; threads += 32) ...
//   int threads = min(width, 1024);
//
// The host can produce each size that its facts allow, so a fault at one of
// them is a fault, and a proof must cover them all. The solver lists the sizes,
// and each is verified as a constant. The list is complete, since a range of
// sizes is left out only if the solver refutes it.
#pragma once

#include "Sync/LaunchVerifier.h"

namespace kopt {

/// `launch` with the block `block`, and the fact that the host has produced it.
Launch withBlock(Launch launch, const Dim3 &block);

/// Whether the host's facts by themselves keep the block within the hardware's
/// limit. If they do not, its size comes from outside.
bool isBlockBounded(const llvm::Function &function, const Kernel &kernel,
                    const Launch &launch, const VerifyOptions &options,
                    Budget &budget);

/// Verifies the sizes of a bounded block. If there are many, the largest and
/// those among `likely` go first.
LaunchVerdict verifyHostSizes(const llvm::Function &function,
                              const Kernel &kernel, const Launch &launch,
                              ArrayRef<Dim3> likely,
                              const VerifyOptions &options, Budget &budget);

} // namespace kopt
