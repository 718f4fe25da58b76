// Finds the kernels of a module, at whatever stage of a compiler it is, and
// brings them into one form: a function that each thread runs.
#pragma once

#include "kernel-opt/Pipeline/Options.h"
#include "mlir/IR/BuiltinOps.h"

namespace kopt {

/// Runs the user's lowering passes, maps parallel loops to threads, and
/// outlines each `gpu.launch`. Afterwards `isKernel` holds for every kernel.
Error exposeKernels(mlir::ModuleOp root, const Options &options);

/// Whether `op` is a function that is marked as a kernel.
bool isKernel(mlir::Operation *op);

} // namespace kopt
