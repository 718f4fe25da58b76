// Recognises a wait for a thread that the launch does not have.
//
//   if (blockIdx.x == gridDim.x) ready = 1;
//   while (ready == 0) {}
//
// The model has no event for that write, so the wait would pass for one that
// another kernel or the host ends. The IR still shows what was meant.
#pragma once

#include "Sync/Progress/SpinLoops.h"

namespace kopt {

/// Whether the kernel writes the polled object in code that the model lacks
/// because the launch has no thread for it. Code that an argument switches off
/// is there for another launch.
bool hasWriterOutsideLaunch(Prover &prover, const Event &read);

/// Whether each block sets a flag of its own, and `read` polls just the one
/// that follows the last block's.
bool pollsFlagPastGrid(Prover &prover, const SpinLoop &spin, const Event &read);

} // namespace kopt
