// Finds the grid barriers that a kernel makes of atomics. One thread takes its
// block through, between two block barriers:
//
//   __syncthreads();
//   if (threadIdx.x == 0) {
//     __threadfence();
//     atomicAdd(&count, 1);
//     while (atomicAdd(&count, 0) < (round + 1) * gridDim.x) {}
//     __threadfence();
//   }
//   __syncthreads();
//
// The proof is by induction over the rounds. If the earlier ones were barriers,
// the counter starts this one at `round * blocks`, and reaches the next
// multiple only once every block has added to it. The solver shows that the
// loop stays below that value and leaves from there on.
//
// In the other form, the block that takes the last ticket resets the counter
// and changes a second word, the generation, which the others poll.
#pragma once

#include "Sync/Prover/BarrierOrder.h"

namespace kopt {

/// `convergent` is as for BarrierOrder. A word that any other access may touch,
/// or one of whose rounds is wrong, gives no barrier.
std::vector<HandMadeBarrier>
findGridBarriers(Prover &prover,
                 const llvm::DenseSet<const Event *> &convergent);

} // namespace kopt
