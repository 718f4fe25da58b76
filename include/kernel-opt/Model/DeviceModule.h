// What every front end (CUDA, Ascend C, MLIR, LLVM IR) hands to the analyses.
#pragma once

#include "kernel-opt/Model/CompiledKernel.h"
#include "kernel-opt/Model/Kernel.h"
#include "llvm/IR/LLVMContext.h"
#include "llvm/IR/Module.h"

#include <functional>

namespace kopt {

/// The target when neither the input nor an option names one.
inline constexpr StringRef defaultArch = "sm_80";

/// The kernels of one input for one target, and their code as LLVM IR.
struct DeviceModule {
  std::shared_ptr<llvm::LLVMContext> context;
  /// The code as a build would give it to ptxas, which the performance analyses
  /// read. Null if the input could not be lowered; each kernel then has only
  /// its `roughResources`.
  std::unique_ptr<llvm::Module> module;
  /// The target, such as "sm_90a". Empty if nothing names one.
  std::string arch;
  std::vector<Kernel> kernels;
  /// The build does not optimise, so the analyses optimise their own copy.
  bool isUnoptimized = false;
  /// Generates the same PTX as the build. If it is unset, `llc` is run instead.
  std::function<Expected<std::string>()> emitPtx;
  /// The flags that the build gives to ptxas.
  Strings ptxasFlags;

  /// The exact counts from ptxas or a cubin, filled in by the first analysis
  /// that needs them so that ptxas runs once. `compileNote` tells the user
  /// where they came from, or why there are none.
  std::optional<CompiledKernels> compiled;
  std::string compileNote;

  /// The code before optimisation. The verifier reads this, since the optimiser
  /// may move a load past its guard or merge two barriers. Null if `module` is
  /// all there is.
  std::shared_ptr<const llvm::Module> source;
  /// If it is set, `module` is still to be made, and this makes it for the
  /// kernels with these symbols. A search for faults needs it for few of them.
  std::function<Error(DeviceModule &, ArrayRef<std::string>)> makeModule;
};

} // namespace kopt
