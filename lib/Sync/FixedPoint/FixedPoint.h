// Proves a pipeline by visiting all the states that it can reach.
//
//   for (int tile = blockIdx.x; tile < tiles; tile += gridDim.x)
//     for (int k = 0; k < steps(tile); ++k) {
//       wait(full[stage], phase);  use(buffer[stage]);  arrive(empty[stage]);
//       if (++stage == 4) { stage = 0; phase ^= 1; }
//     }
//
// Running each pair of trip counts from the start, as Induction.h does for one
// loop, would take too long, and here each tile has a count of its own. But the
// threads have few states: eight places in the ring, at some distance from the
// start of a tile. So the threads of a block or a cluster are run on the
// HappensBeforeMachine (SteppedRun.h), and the machine is copied wherever a
// condition can go either way (SteppedEvaluator.h).
//
// The threads pause at the back edges of long loops. There, counters that only
// grow are replaced by variables (Widening.h), and a path ends if a state that
// was visited before stands for this one (StateSummary.h). Widening only adds
// behaviours, so once every path has ended, no launch can go wrong.
#pragma once

#include "Model/Lift/SteppedModel.h"
#include "Sync/Induction/Induction.h"

namespace kopt {

/// Whether one long loop that synchronises is inside another.
bool hasNestedPipeline(const SyncModel &model);

/// The result is about `prover`'s model, and `stepped` is the same launch. The
/// block's size must be known. `states` gets the number of states visited.
ExecutionProof proveByFixedPoint(Prover &prover, SteppedModel &stepped,
                                 size_t &states);

} // namespace kopt
