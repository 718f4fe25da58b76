// The two passes that change the IR, for kernels of the `pipe` dialect.
#pragma once

#include "SyncEdits.h"

namespace kopt {

Error insertPipeSync(mlir::Operation *root, const Options &options,
                     SyncEdits &edits);
Error removePipeSync(mlir::Operation *root, const Options &options,
                     SyncEdits &edits);

} // namespace kopt
