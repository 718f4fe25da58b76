// The steps that turn one MLIR kernel into a Kernel and an LLVM function.
#pragma once

#include "kernel-opt/Model/Kernel.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/BuiltinOps.h"

namespace kopt {

Location locationOf(mlir::Location location);

/// `kernels` and every symbol of their module that they refer to, in the order
/// in which the module declares them.
std::vector<mlir::Operation *>
reachableSymbols(ArrayRef<mlir::Operation *> kernels);

LaunchBounds readBounds(mlir::Operation *kernel);

/// A name for each parameter that the kernel has once it is lowered.
Strings loweredParameterNames(mlir::TypeRange types);

/// The integers among a kernel's parameters, named `arg0` and so on.
std::vector<LaunchArgument> scalarParameters(mlir::TypeRange types);

/// The launch's extents and scalar arguments, as far as `arith` computes them
/// from constants and the host function's parameters.
Launch readLaunch(mlir::gpu::LaunchFuncOp launch);

/// Every shared buffer that the kernel or its callees declare or refer to.
SharedUsage measureDeclaredShared(mlir::Operation *kernel);

/// Figures from liveness on the MLIR itself, for a kernel that cannot be
/// lowered.
Resources estimateRoughly(mlir::Operation *kernel);

/// Turns each gpu.launch into a gpu.func and a gpu.launch_func, and expands
/// block-wide reductions, which need shared memory.
Error outlineKernels(mlir::ModuleOp root);

/// Lowers a copy of `kernels`, which share a module, to LLVM IR. With `forSync`
/// it is for the verifier: nothing is canonicalised, so every access and
/// barrier stays as it was written.
Expected<std::unique_ptr<llvm::Module>>
lowerKernels(ArrayRef<mlir::Operation *> kernels, llvm::LLVMContext &context,
             bool forSync);

} // namespace kopt
