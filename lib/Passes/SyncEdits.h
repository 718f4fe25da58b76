// The work of `insert-sync` and `remove-redundant-sync`, the two passes that
// change the IR.
#pragma once

#include "kernel-opt/Pipeline/Options.h"
#include "kernel-opt/Report/Report.h"
#include "mlir/IR/Operation.h"

namespace kopt {

struct SyncEdits {
  /// A remark for each edit, and for each kernel that is beyond repair.
  std::vector<Diagnostic> remarks;
  /// The kernels that were faulty before, and may stay so.
  Strings leftFaulty;
};

Location placeOf(mlir::Operation *op);

Expected<SyncEdits> insertSync(mlir::Operation *root, const Options &options);
Expected<SyncEdits> removeRedundantSync(mlir::Operation *root,
                                        const Options &options);

} // namespace kopt
