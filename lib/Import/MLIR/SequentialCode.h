// The code around a mapped `scf.forall`, which is written for a block or a warp
// as a whole. One thread runs it for all, with a barrier on either side.
#pragma once

#include "mlir/IR/Operation.h"

namespace kopt {

/// Whether the code of `owner` that is outside its thread and warp loops tells
/// threads apart or is collective, so that every thread is meant to run it.
bool isWrittenForThreads(mlir::Operation *owner);

/// Makes that code run once for each group of `threads`, which is 0 for the
/// block. `kernel` is `owner` or is around it, and gets the assumption.
void runOnce(mlir::Operation *owner, int64_t threads, mlir::Operation *kernel);

/// Makes an obstacle of each buffer that `kernel` allocates outside its thread
/// loops, and of which each thread would get a copy.
void markUnsharedBuffers(mlir::Operation *kernel);

/// Whether `op` marks a place where a repair may go.
bool isSiteMarker(mlir::Operation *op);

} // namespace kopt
