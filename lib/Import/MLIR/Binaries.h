// The kernels of a `gpu.binary`.
//
// A cubin or a fat binary gives the registers and shared memory that ptxas
// assigned, and PTX is given to ptxas for them. Only an `offload` object, which
// is LLVM bitcode, has code that the other analyses can read.
#pragma once

#include "kernel-opt/Import/MLIRInput.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"

namespace kopt {

/// Adds a DeviceModule for each NVIDIA object, or else a remark on why not.
void loadBinary(mlir::gpu::BinaryOp binary, const Options &options,
                MLIRKernels &result);

} // namespace kopt
