// Finds the waits for which the source contradicts what a proof would assume.
//
//   do { all = true; for (w = 0; w < n; ++w) all &= ready[w]; } while (!all);
//   __syncthreads();
//   ready[t] = 1;
//
// This is no plain spin loop, so it would be assumed to end. But its flags are
// set only behind a barrier that waits for it. Such a loop makes the verdict
// `unknown`.
#pragma once

#include "Sync/Progress/SpinLoops.h"

namespace kopt {

/// For a loop that is no SpinLoop: its poll, if it does nothing but poll one
/// object, and that is set only after the loop and a barrier. Null otherwise.
const Event *findPollBeforeItsWriters(const Prover &prover,
                                      const LoopModel &loop);

/// Whether every block waits in `spin` for a counter, which needs more blocks
/// than any GPU can run at one time.
bool waitsForTooManyBlocks(Prover &prover, const SpinLoop &spin);

} // namespace kopt
