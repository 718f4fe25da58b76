// The `gpu` operations on subgroups and workgroups that upstream does not lower
// to NVVM, or whose lowering says more or less than their definition.
#pragma once

#include "Import/MLIR/StandIns.h"

namespace kopt {

/// For the performance analyses: into the shuffles and barriers that a compiler
/// would emit.
void expandCollectives(mlir::gpu::GPUModuleOp module);

/// For the verifier: into what their definitions promise. A reduction gives its
/// threads one value and orders no memory, although its expansion has barriers.
/// It needs all of those threads only if it is `uniform`.
void modelCollectives(mlir::gpu::GPUModuleOp module, StandIns &standIns);

} // namespace kopt
