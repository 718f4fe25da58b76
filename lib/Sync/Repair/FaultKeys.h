// Names for potential faults that stay the same from one copy of a kernel to
// another. The repair search accepts a plan if its copy of the kernel has no
// key that the fully synchronised copy lacks.
#pragma once

#include "Sync/Prover/Prover.h"

namespace kopt {

/// Numbers the instructions that touch memory, in metadata that copies keep.
void numberInstructions(llvm::Function &kernel);

/// With `includesBarriers`, the key includes the barriers between the two
/// accesses, so removing one of them makes this a new unproved pair.
std::string keyOf(const Prover &prover, const PotentialFault &fault,
                  bool includesBarriers);

} // namespace kopt
