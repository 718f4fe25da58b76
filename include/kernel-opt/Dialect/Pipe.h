// The `pipe` dialect, which docs/pipe-dialect.md describes.
#pragma once

#include "kernel-opt/Semantics/Pipes.h"
#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OpImplementation.h"

#include "kernel-opt/Dialect/PipeDialect.h.inc"
#include "kernel-opt/Dialect/PipeEnums.h.inc"
#define GET_OP_CLASSES
#include "kernel-opt/Dialect/PipeOps.h.inc"

namespace kopt::pipe {

inline constexpr StringRef kernelAttribute = "pipe.kernel",
                           archAttribute = "pipe.arch";

/// Nothing unless `op` is a kernel of this dialect.
std::optional<CoreMix> mixOf(mlir::Operation *op);

/// Nothing for an operation that is no synchronisation.
std::optional<PipeOp> syncKindOf(mlir::Operation *op);

/// `values` are the `x` and `y` of Semantics/Pipes.h; those that the operation
/// lacks are left out.
mlir::Operation *createSync(mlir::OpBuilder &builder, mlir::Location location,
                            PipeOp kind, unsigned pipe, unsigned other,
                            mlir::ValueRange values);

/// Rewrites the dialect's operations in a symbol table as the calls of
/// Semantics/Pipes.h, and those calls as the operations.
void lowerToCalls(mlir::Operation *module);
void raiseCalls(mlir::Operation *module);

} // namespace kopt::pipe
