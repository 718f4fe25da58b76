// Proves that every spin loop ends.
//
//   if (t == 32) while (ready == 0) {}
//   __syncthreads();
//   if (t == 0) ready = 1;
//
// The lifter takes a loop to end, and the other engines would prove this kernel
// although it hangs. So suppose that some thread spins for ever (SpinLoops.h).
// Every write that such threads do not hold up (Hindrances.h) then happens in
// the end, which says what the flag finally holds (FinalValue.h). If the solver
// shows that the loop does not go on with that value, there is no such thread.
//
// Loops are proved one after another, and one that is proved holds up nothing.
// So no proof rests on itself, and threads that wait for each other in a circle
// stay unproved.
#pragma once

#include "Sync/Prover/BarrierOrder.h"

namespace kopt {

/// Raises a potential fault for each spin loop that it cannot prove to end. One
/// that only another kernel or the host can end becomes an assumption.
void checkProgress(Prover &prover, const BarrierOrder &barriers,
                   PotentialFaultSink sink);

} // namespace kopt
