// Reads a `gpu.launch_func`: its extents, its integers, and which of its
// memrefs are views of one buffer.
#pragma once

#include "Import/MLIR/MLIRKernel.h"

namespace kopt {

/// `kernel` is the function that it launches, or null for one in a binary.
Launch readLaunch(mlir::gpu::LaunchFuncOp op, mlir::Operation *kernel);

/// A `func.func` that is a kernel is launched by calls. They give no extents,
/// so they count only if one passes a buffer twice.
std::vector<Launch> readCalls(mlir::Operation *kernel, mlir::Operation *root);

} // namespace kopt
