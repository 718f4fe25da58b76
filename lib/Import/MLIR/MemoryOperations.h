// Brings a kernel's buffers and copies into the forms that upstream lowers to
// NVVM.
#pragma once

#include "Import/MLIR/StandIns.h"

namespace kopt {

/// Numbers the address spaces, turns workgroup allocations into globals and
/// strided copies into loops, and lowers `vector.mask` and its kin.
Error prepareMemoryOperations(mlir::gpu::GPUModuleOp module);

/// For the verifier: an atomic update is one atomic access, not the loop of
/// compare-and-swap that it lowers to, and a thread's `memref.alloc` is its
/// own.
void modelMemoryOperations(mlir::gpu::GPUModuleOp module, StandIns &standIns);

} // namespace kopt
