// Builds the index arithmetic on thread and block ids that rewrites need.
#pragma once

#include "kernel-opt/Target/Arch.h"
#include "mlir/IR/Builders.h"

namespace kopt {

/// What it builds has the type `index`, and folds where it can.
class IndexBuilder : public mlir::ImplicitLocOpBuilder {
public:
  /// Builds before `op`, with its location.
  explicit IndexBuilder(mlir::Operation *op)
      : ImplicitLocOpBuilder(op->getLoc(), op) {}

  mlir::Value number(int64_t value);
  mlir::Value value(mlir::OpFoldResult given);
  mlir::Value add(mlir::Value a, mlir::Value b);
  mlir::Value multiply(mlir::Value a, mlir::Value b);
  /// These two are for values that are not negative.
  mlir::Value divide(mlir::Value a, int64_t divisor);
  mlir::Value remainder(mlir::Value a, int64_t divisor);
  mlir::Value less(mlir::Value a, mlir::Value b);
  mlir::Value isZero(mlir::Value a);

  mlir::Value threadId(unsigned axis);
  mlir::Value blockId(unsigned axis);
  mlir::Value blockSize(unsigned axis);
  mlir::Value gridSize(unsigned axis);
  /// The linear indices of the thread in its block and of the block in the
  /// grid, with x varying fastest.
  mlir::Value threadNumber();
  mlir::Value blockNumber();

  /// Adds an `scf.if`, and goes on inside it.
  void enterIf(mlir::Value condition);
  /// Adds a loop from 0 to `count`, goes on inside it, and returns its index.
  mlir::Value enterLoop(mlir::Value count);
  /// A barrier for a warp or a warpgroup, or with 0 `threads` for the block.
  void barrier(int64_t threads);
};

} // namespace kopt
