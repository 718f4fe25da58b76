// Copies the operation that a pass runs on, with what it needs from around it.
//
// A pass that is nested under `gpu.module` is given only that module, but its
// kernels' launches are in the host's functions beside it. Other threads may be
// changing the operations that the same pass runs on, so none of those is read.
#pragma once

#include "mlir/IR/Operation.h"
#include "mlir/IR/OwningOpRef.h"

namespace kopt {

struct Snapshot {
  /// The outermost operation of the copy.
  mlir::OwningOpRef<mlir::Operation *> top;
  /// The copy of the operation that was asked for.
  mlir::Operation *root = nullptr;
};

Snapshot takeSnapshot(mlir::Operation *root);

/// `root` and all in it, in the order of the text. A copy lists them alike.
std::vector<mlir::Operation *> listOperations(mlir::Operation *root);

} // namespace kopt
