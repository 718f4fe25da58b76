// Checks that the threads that a barrier or a warp operation needs all run it.
//
//   if (threadIdx.x < n) __syncthreads();
//   __syncthreads();
//
// Take two threads of a block in the same loop iterations, and ask whether the
// first can run the barrier while the second does not. PTX counts a thread that
// has exited as arrived, so that is a fault only if the second thread goes on
// to wait somewhere else, as it does here. A guard says exactly when a thread
// runs its event, so if the solver refutes this for every barrier, all threads
// that are alive meet at the same executions of the same barriers.
#pragma once

#include "Sync/Prover/Prover.h"

namespace kopt {

struct Convergence {
  /// The barriers that all their threads reach together, and so order accesses.
  llvm::DenseSet<const Event *> barriers;
  /// Threads may meet at different barrier instructions. That is legal for some
  /// barriers, but only running the model can pair them up.
  bool needsExecution = false;
  /// How many barriers and warp operations were proved convergent.
  unsigned provedCount = 0;
};

/// `isExecuted` says that the model will be run anyway, which then judges the
/// block barriers. Returns nothing if the sink stops the search.
std::optional<Convergence> checkConvergence(Prover &prover, bool isExecuted,
                                            PotentialFaultSink sink);

} // namespace kopt
