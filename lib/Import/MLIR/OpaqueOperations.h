// Lets the verifier past operations that nothing lowers, by what they declare.
//
//   %y = my.gelu %x : f32       any value
//   my.fill %tile, %y           a store of any value to each element of %tile
//
// That covers every behaviour that the declaration allows, so a proof holds. An
// operation that declares too little stops the analysis, at that operation.
#pragma once

#include "Import/MLIR/StandIns.h"
#include "kernel-opt/Report/Report.h"

namespace kopt {

class OpaqueOperations {
public:
  OpaqueOperations(mlir::gpu::GPUModuleOp module, StandIns &standIns)
      : module(module), standIns(standIns) {}

  /// Before lowering: replaces the operations and types of the dialects that
  /// are not upstream's and have no conversion to LLVM.
  Error replaceForeign();
  /// After lowering: replaces what is left, and returns whether there was any.
  Expected<bool> replaceLeftovers();

  /// As the fields of a Kernel.
  Strings assumptions;
  std::vector<Location> widenedAccesses;

private:
  Error replace(mlir::Operation *op);
  Error replaceEffects(mlir::Operation *op);
  void touchAll(mlir::Operation *op, mlir::Value buffer, bool writes);

  mlir::gpu::GPUModuleOp module;
  StandIns &standIns;
};

/// Whether `op` can be translated to LLVM IR as it is.
bool isLowered(mlir::Operation *op);

/// Whether the dialect of this name comes with MLIR or with this library.
bool isUpstreamDialect(StringRef name);

} // namespace kopt
