// The order that a kernel owes to another stream, another GPU or the host.
//
//   if (threadIdx.x == 0) while (!ready->load(acquire)) {}
//   __syncthreads();
//   out[i] = in[i];
//
// No two threads of this kernel race, with or without the barrier. But whoever
// sets `ready` has just filled `in`, and only the barrier holds back the
// threads that do not poll. Likewise, a barrier before a flag is released makes
// the flag speak for the whole block.
//
// The other party is never visible, so it is taken to touch all global memory:
// a flag's acquire conflicts with each global access after it, and its release
// with each before it. The removal of barriers treats those pairs as it does
// races, and so keeps whatever orders them. `griddepcontrol.wait` is an acquire
// too, and a tensor map may likewise describe any global memory.
#pragma once

#include "Sync/Prover/BarrierOrder.h"

#include <set>

namespace kopt {

/// Keys, as in FaultKeys.h, that change if a barrier between a flag and another
/// global access is removed or weakened, unless a second barrier is there.
std::set<std::string> keysOfOutsideOrder(const Prover &prover,
                                         const BarrierOrder &barriers);

} // namespace kopt
