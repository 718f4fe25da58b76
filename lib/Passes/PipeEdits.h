// `--insert-sync` and `--remove-redundant-sync`, for kernels of the `pipe`
// dialect. Each analyses a marked copy of the IR, and then edits the original.
#pragma once

#include "Passes/SyncEdits.h"

namespace kopt {

/// Both append their remarks, and the kernels that they leave faulty, to
/// `edits`. They fail if the IR cannot be lowered, or names two Ascend targets.
Error insertPipeSync(mlir::Operation *root, const Options &options,
                     SyncEdits &edits);
Error removePipeSync(mlir::Operation *root, const Options &options,
                     SyncEdits &edits);

} // namespace kopt
