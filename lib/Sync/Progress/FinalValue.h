// What a flag or counter holds once every write that can happen has happened.
//
//   if (t == 0) ready = 0;
//   __syncthreads();
//   if (t == 0) ready = 1;
//   if (t == 32) while (ready == 0) {}
//
// Thread 0 exists and nothing holds it up, so the flag ends with its 1, or with
// the value of a write that may come later. The 0 is ordered before it, and a
// write that is ordered after the poll cannot happen while the loop spins. For
// a counter, the additions are summed instead.
#pragma once

#include "Sync/Progress/Hindrances.h"
#include "Sync/Prover/BarrierOrder.h"

namespace kopt {

/// Facts about `poll.value`, given that the model's own thread spins on it for
/// ever. `startsAtZero` says that global memory is 0 when the launch starts.
Term describeFinalValue(Prover &prover, const BarrierOrder &barriers,
                        const Hindrances &hindrances, const Poll &poll,
                        bool startsAtZero);

} // namespace kopt
