// Finds the faults in one replay, and words them as diagnostics.
#pragma once

#include "Sync/Ascend/Replay/Executor.h"

namespace kopt::pipes {

/// Misuses and deadlocks are always reported. Races are looked for only between
/// the pairs of accesses in `potentialFaults`. Faults that probably have the
/// same cause give one diagnostic.
std::vector<Diagnostic>
findFaults(LiftedKernel &lifted, ArrayRef<Trace> traces,
           const Execution &execution,
           ArrayRef<PotentialPipeFault> potentialFaults);

} // namespace kopt::pipes
