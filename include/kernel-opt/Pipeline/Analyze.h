// The analyses, run in order on kernels from any input.
#pragma once

#include "kernel-opt/Model/Kernel.h"
#include "kernel-opt/Performance/Compiled.h"
#include "kernel-opt/Pipeline/Options.h"
#include "llvm/IR/LLVMContext.h"
#include "llvm/IR/Module.h"

#include <functional>

namespace kopt {

/// The target when neither the input nor an option names one.
inline constexpr StringRef defaultArch = "sm_80";

/// The remark that says so.
Diagnostic defaultTargetRemark();

/// Marks a kernel that the `kernel` option left out, in the report that the
/// plugin hands to kernel-cc. Users never see it.
inline constexpr StringRef unselectedKernelId = "unselected-kernel";

/// Kernels for one target, with the code that a build would give to ptxas.
struct DeviceModule {
  std::shared_ptr<llvm::LLVMContext> context;
  /// Null if the input could not be lowered; its kernels then have rough
  /// figures.
  std::unique_ptr<llvm::Module> module;
  /// Empty if nothing names one.
  std::string arch;
  std::vector<Kernel> kernels;
  /// The build does not optimise, so the analyses optimise their own copy.
  bool isUnoptimized = false;
  /// Generates the build's own PTX. Unset, `llc` does.
  std::function<Expected<std::string>()> emitPtx;
  /// The flags that the build gives to ptxas.
  Strings ptxasFlags;

  /// Exact counts, or why there are none; kept from one analysis to the next.
  std::optional<CompiledKernels> compiled;
  std::string compileNote;

  /// The code before optimisation, in which synchronisation is checked. Null if
  /// `module` is all there is.
  std::shared_ptr<const llvm::Module> source;
};

/// Analyses the kernels that `options` select. Unset `checks` means faults
/// only, which runs ptxas only where a launch is near the register limit.
Expected<Report> analyze(DeviceModule &device, const Options &options);

/// Analyses every module. It is an error if no kernel is selected.
Expected<Report> analyzeAll(std::vector<DeviceModule> &devices,
                            const Options &options);

/// The error for input with no selected kernel, given the names that it has.
Error noKernelError(ArrayRef<std::string> names, const Options &options);

} // namespace kopt
