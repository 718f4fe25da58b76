// The race prover takes over the accesses that the runs could not place, but it
// compares them only with other accesses. A run would also have checked them
// against the mbarriers, and against the columns of tensor memory.
//
//   for (int i = t; i < n; i += 64) dynamic[i] = 0;   // May clear the
//   mbarrier. if (t == 0) mbarrier_init(dynamic, 1);
#pragma once

#include "Sync/Prover/PotentialFault.h"
#include "Sync/Prover/Prover.h"
#include "Sync/Prover/Settled.h"

namespace kopt {

/// The first access that is not `settled` and may fail one of those checks.
std::optional<PotentialFault> findUncheckedAccess(Prover &prover,
                                                  const Settled &settled);

} // namespace kopt
