// The proof of an Ascend kernel, for all inputs, trip counts and schedules.
//
// It has three parts, each of which over-approximates:
//
//   Dataflow.h        follows one core along all its paths. It finds misused
//                     flags and queues, and the accesses that they leave
//                     unordered.
//   CrossCoreOrder.h  counts the signals between cores. It finds deadlocks, and
//                     says which accesses those signals order.
//   Races.h           asks the solver whether unordered accesses overlap.
#pragma once

#include "Sync/Ascend/LiftedKernel.h"

namespace kopt::pipes {

/// Every fault that cannot be ruled out, with likely causes before their
/// consequences. An empty list is a proof only if the budget is not spent.
///
/// `lifted` must have nothing unmodelled, and must know the number of blocks if
/// any step is between cores.
std::vector<PotentialPipeFault> findPotentialFaults(LiftedKernel &lifted,
                                                    ArrayRef<Step> steps);

/// The first of LiftedKernel::usesWithoutBuffer that some run may come to.
std::optional<PotentialPipeFault> findUseWithoutBuffer(LiftedKernel &lifted);

} // namespace kopt::pipes
