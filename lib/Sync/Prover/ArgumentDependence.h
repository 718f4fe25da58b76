// Tells a race that the kernel has from one that only odd arguments give it.
//
//   data[i] = data[i + offset];
//
// This races for `offset == 1`, but a caller may always pass `offset >= n`. So
// the open values are set to typical sizes with which both accesses still run,
// and the solver is asked whether the race remains. The answer only decides
// between reporting a fault and `unknown`, or whether to assume a pitch; no
// proof rests on it unlisted.
#pragma once

#include "Sync/Prover/Prover.h"

namespace kopt {

/// The arguments, and the values in memory that all threads read, in `terms`.
Terms openValuesOf(ArrayRef<Term> terms);

/// Whether some choice of the arguments or of the grid avoids `race`, although
/// `bothRun` still holds.
bool dependsOnArguments(Prover &prover, Term bothRun,
                        const PotentialFault &race);

/// Whether `value` is an argument that neither the guards in `bothRun` nor the
/// host code constrain.
bool isFreeArgument(const SyncModel &model, Term bothRun, Term value);

} // namespace kopt
