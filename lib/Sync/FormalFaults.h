// Reports formal faults: what PTX forbids by the letter, and NVIDIA's libraries
// or Triton do routinely. Each is an assumption of the proof and a remark, or
// with the option `pedantic` a fault.
#pragma once

#include "Sync/LaunchVerifier.h"
#include "Sync/Ordering/FormalFault.h"

namespace kopt {

class Prover;
struct SyncModel;

/// A non-coherent read of bytes that the kernel may also write. The race prover
/// checks that each such write comes after the read.
std::optional<FormalFault> findOverwrittenReadOnly(Prover &prover);

void reportFormalFault(const FormalFault &fault, SyncModel &model,
                       const VerifyOptions &options, LaunchVerdict &verdict);

/// As the key of a potential fault (Repair/FaultKeys.h), so that a barrier is
/// not redundant if it prevents a formal fault.
std::string keyOf(const FormalFault &fault);

} // namespace kopt
