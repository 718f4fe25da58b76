// Lowers kernels as upstream's gpu-lower-to-nvvm-pipeline does, with the steps
// that a compiler would take before it.
#pragma once

#include "kernel-opt/Report/Report.h"
#include "mlir/IR/Operation.h"
#include "llvm/IR/Module.h"

namespace kopt {

/// Lowers a copy of `kernels`, which share a module, as a build would. An error
/// may be an Obstacle.
Expected<std::unique_ptr<llvm::Module>>
lowerForPerformance(ArrayRef<mlir::Operation *> kernels,
                    llvm::LLVMContext &context);

struct VerifierCode {
  std::unique_ptr<llvm::Module> module;
  /// As the fields of a Kernel.
  Strings assumptions;
  std::vector<Location> widenedAccesses;
};

/// Nothing is canonicalised, so every access and barrier stays as it was
/// written, and an operation that nothing lowers gets a stand-in.
Expected<VerifierCode> lowerForVerifier(ArrayRef<mlir::Operation *> kernels,
                                        llvm::LLVMContext &context);

} // namespace kopt
