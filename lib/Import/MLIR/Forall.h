// Gives the iterations of a mapped `scf.forall` to blocks, warps and threads.
//
//   linalg.fill ins(%zero) outs(%tile)      if (tid == 0) linalg.fill ...
//   scf.forall (%t) in (48) {           =>  gpu.barrier
//     ...                                   if (tid < 48) { ... }
//   } {mapping = [#gpu.thread<x>]}          gpu.barrier
//
// The result follows the operation's definition: its iterations run in no
// order, its end is a point of synchronisation, and the code around it runs
// once. That code is left to every thread only where it is already written for
// threads, as it is if the kernel states its block size, or reads a thread id.
#pragma once

#include "kernel-opt/Target/Arch.h"
#include "mlir/IR/Value.h"

namespace kopt {

/// Whether `op` is an `scf.forall` that has one of the `gpu` dialect's
/// mappings.
bool isMappedForall(mlir::Operation *op);
bool isBlockForall(mlir::Operation *op);
bool hasMappedForall(mlir::Operation *root);

/// The extents of a launch. Each is absent if it is not a constant.
struct LaunchShape {
  std::optional<Dim3> block, grid;
};

/// What is settled about a kernel's launch before its loops are mapped.
struct ForallLaunch {
  LaunchShape shape;
  /// The loops are to choose this extent.
  bool choosesBlock = false, choosesGrid = false;
  /// The grid has one block for each iteration of the only block loop.
  bool isGridExact = false;
  /// Every thread runs the code outside the loops.
  bool isPerThread = false;
};

/// Rewrites the mapped loops in `kernel`, a function or a `gpu.launch`, and
/// returns the launch that they need. One that cannot be mapped is marked as an
/// obstacle.
LaunchShape mapForalls(mlir::Operation *kernel, const ForallLaunch &launch);

/// Computes, before the block loop `forall`, the grid with one block for each
/// iteration. Empty if further block loops are nested in it.
SmallVector<mlir::Value> computeExactGrid(mlir::Operation *forall);

} // namespace kopt
