// Kernels from MLIR: gpu.func, gpu.launch and NVVM llvm.func.
#pragma once

#include "kernel-opt/Model/DeviceModule.h"
#include "kernel-opt/Pipeline/Options.h"
#include "llvm/Support/MemoryBufferRef.h"

// Import does not use the pipeline, but programs may rely on this header to
// declare `analyze`. Import's own sources are compiled without it.
#ifndef KOPT_NO_TRANSITIVE_INCLUDES
#include "kernel-opt/Pipeline/Analyze.h"
#endif

namespace mlir {
class DialectRegistry;
class Operation;
} // namespace mlir

namespace kopt {

struct MLIRKernels {
  std::vector<DeviceModule> devices;
  /// The operation of the input behind each (module, symbol).
  std::map<std::pair<std::string, std::string>, mlir::Operation *> operations;
  /// Remarks on what had to be left out or approximated.
  std::vector<Diagnostic> remarks;
};

/// Lowers a copy of every kernel under `root`, in a context of its own, so that
/// neither the IR nor its diagnostic handlers see any of the work.
Expected<MLIRKernels> loadMLIRInput(mlir::Operation *root,
                                    const Options &options);

/// Upstream's dialects, extensions and LLVM translations.
void registerInputDialects(mlir::DialectRegistry &registry);

/// LLVM IR as MLIR bytecode in the LLVM and NVVM dialects.
Expected<std::string> translateToMLIR(llvm::MemoryBufferRef input);

} // namespace kopt
