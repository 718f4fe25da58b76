// Finds the shuffles, votes and warp barriers that can be part of a deadlock.
//
//   if (lane == 0) wait(full);
//   x = __shfl_sync(~0u, x, 0);
//   if (lane != 0) arrive(full);
//
// A shuffle orders no memory, so a run leaves most of them out. But it does
// wait for its lanes, and here one of them is waiting for the rest. That takes
// a wait at which the lanes of a warp differ, so a run needs only the warp
// operations between such a wait and the next one that the whole warp runs.
#pragma once

#include "Sync/Prover/Prover.h"
#include "llvm/ADT/BitVector.h"

namespace kopt {

/// By position.
llvm::BitVector findBlockingExchanges(Prover &prover);

} // namespace kopt
