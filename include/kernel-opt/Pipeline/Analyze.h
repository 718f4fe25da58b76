// Runs the analyses, in order, on the kernels that any front end has read.
#pragma once

#include "kernel-opt/Model/DeviceModule.h"
#include "kernel-opt/Model/Kernel.h"
#include "kernel-opt/Performance/Compiled.h"
#include "kernel-opt/Pipeline/Options.h"
#include "llvm/IR/LLVMContext.h"
#include "llvm/IR/Module.h"

#include <functional>

namespace kopt {

/// The remark that tells the user that `defaultArch` was assumed.
Diagnostic defaultTargetRemark();

/// Unused: no diagnostic has this id. It is kept so that programs which name it
/// still compile.
inline constexpr StringRef unselectedKernelId = "unselected-kernel";

/// Analyses the kernels that `options` select. If `options.checks` is unset it
/// looks for faults only, and runs ptxas only for a kernel with a launch near
/// the register limit. Exact counts are left in `device` for the next call.
Expected<Report> analyze(DeviceModule &device, const Options &options);

/// Analyses every module. It is an error if no kernel is selected.
Expected<Report> analyzeAll(std::vector<DeviceModule> &devices,
                            const Options &options);

/// The error for input with no selected kernel. `names` are the kernels that
/// the input does have, from which it suggests one.
Error noKernelError(ArrayRef<std::string> names, const Options &options);

} // namespace kopt
