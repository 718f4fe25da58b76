// Checks that a kernel which synchronises its grid is launched cooperatively.
//
//   __global__ void step() { cg::this_grid().sync(); }
//   step<<<4, 64>>>();  // The kernel traps at the barrier.
//
// Only a cooperative launch makes all the blocks resident at once, and gives
// the grid the workspace that its barrier needs.
#pragma once

#include "Sync/LaunchVerifier.h"

namespace kopt {

/// Whether the host gives the launch attributes that could not be read. The
/// host reader says so with a cluster of which nothing is known.
inline bool hasUnreadAttributes(const Launch &launch) {
  return launch.cluster && describe(*launch.cluster).empty();
}

/// A `launch-invalid` fault if a launch that is not cooperative reaches a grid
/// barrier, `unknown` if it may, and nothing if the launch is in order.
std::optional<LaunchVerdict>
checkCooperativeLaunch(const llvm::Function &function, const Kernel &kernel,
                       const Launch &launch, const VerifyOptions &options,
                       Budget &budget);

} // namespace kopt
