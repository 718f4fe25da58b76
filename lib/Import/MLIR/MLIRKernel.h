// What can be read off one MLIR kernel, without lowering it.
#pragma once

#include "kernel-opt/Model/Kernel.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/IR/BuiltinOps.h"

namespace kopt {

Location locationOf(mlir::Location location);

using OperationTest = llvm::function_ref<bool(mlir::Operation *)>;
/// These two look at `root` and all in it, in the order of the text.
bool containsOperation(mlir::Operation *root, OperationTest test);
SmallVector<mlir::Operation *> collectOperations(mlir::Operation *root,
                                                 OperationTest test);

/// The function that `op` launches, if it is a `gpu.launch_func`; else null.
mlir::Operation *kernelOf(mlir::Operation *op,
                          mlir::SymbolTableCollection &symbols);

/// `kernels` and every symbol of their module that they refer to, in the order
/// in which the module declares them.
std::vector<mlir::Operation *>
reachableSymbols(ArrayRef<mlir::Operation *> kernels);

/// One to three positive integers, in any of the builtin array attributes.
std::optional<Dim3> readExtents(mlir::Attribute attribute);
mlir::Attribute toAttribute(mlir::MLIRContext *context, const Dim3 &size);

LaunchBounds readBounds(mlir::Operation *kernel);

/// A name for each parameter that the kernel has once it is lowered.
Strings loweredParameterNames(mlir::TypeRange types);

/// The integers among a kernel's parameters, named `arg0` and so on.
std::vector<LaunchArgument> scalarParameters(mlir::TypeRange types);

/// Every shared buffer that the kernel or its callees declare or refer to.
SharedUsage measureDeclaredShared(mlir::Operation *kernel);

/// Figures from liveness on the MLIR itself, for a kernel that cannot be
/// lowered.
Resources estimateRoughly(mlir::Operation *kernel);

/// The bytes of an element of `type`, or 0 if that is not known.
int64_t elementBytesOf(mlir::MemRefType type);

/// The size of each memref among `types` whose type gives it, by the position
/// that the pointer of its accesses has after lowering.
std::map<unsigned, int64_t> memRefSizes(mlir::TypeRange types);

} // namespace kopt
