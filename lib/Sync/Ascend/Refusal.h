// The checks that both Ascend verifiers make before they start.
#pragma once

#include "Sync/Ascend/LiftedKernel.h"

namespace kopt::pipes {

/// The `unknown` verdict on `kernel` if `lifted`, its model, is null, leaves
/// something out or rests on facts that contradict each other.
std::optional<Verdict> refuseUnlessModelled(const Kernel &kernel,
                                            LiftedKernel *lifted,
                                            const Budget &budget);

/// The `unknown` verdict whose reason is `potential`.
Verdict toUnknown(const Kernel &kernel, const PotentialPipeFault &potential);

} // namespace kopt::pipes
