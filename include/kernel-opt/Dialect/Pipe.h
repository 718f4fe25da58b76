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

/// The cores that run `op`. Nothing unless it is a kernel of this dialect.
std::optional<CoreMix> mixOf(mlir::Operation *op);

/// Nothing unless `op` is one of this dialect's synchronisation operations.
std::optional<PipeOp> syncKindOf(mlir::Operation *op);

/// Builds the operation for `kind`. `values` are the `x` and `y` of
/// Semantics/Pipes.h. Whatever that operation does not take is ignored.
mlir::Operation *createSync(mlir::OpBuilder &builder, mlir::Location location,
                            PipeOp kind, unsigned pipe, unsigned other,
                            mlir::ValueRange values);

/// Rewrites the dialect's operations in `module`, which must be a symbol table,
/// as the calls of Semantics/Pipes.h.
void lowerToCalls(mlir::Operation *module);
/// The reverse. A call stays if its constant operands fit no operation.
void raiseCalls(mlir::Operation *module);

} // namespace kopt::pipe
