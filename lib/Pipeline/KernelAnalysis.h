// One kernel on one target, as the steps of the pipeline pass it along.
#pragma once

#include "kernel-opt/Model/LaneTrace.h"
#include "kernel-opt/Performance/Registers.h"
#include "kernel-opt/Pipeline/SyncInput.h"

namespace kopt {

struct KernelAnalysis {
  /// Its launches have the options applied, and there is at least one.
  Kernel kernel;
  const Arch &arch;
  const Options &options;
  /// Absent if the kernel could not be lowered.
  std::optional<MachineKernel> machine;
  std::optional<RegisterEstimate> estimate;
  KernelReport report;
  std::vector<Diagnostic> diagnostics;
  /// Made when the first launch needs it.
  std::unique_ptr<LaneTracer> tracer;
};

/// Applies the options, bounds and assumptions to the kernel's launches, and
/// gives it one if it has none.
void resolveLaunches(Kernel &kernel, const Options &options,
                     bool usesDynamicShared);

/// Adds the report and the findings for one launch.
void analyzeLaunch(KernelAnalysis &analysis, const Launch &launch);

/// Adds to `report` the latency and memory results that the options ask for.
void analyzeBehaviour(KernelAnalysis &analysis, const Launch &launch,
                      LaunchReport &report);

/// Adds an error for each limit in `options.budgets` that the kernel exceeds.
void checkBudgets(KernelAnalysis &analysis);

/// Adds the verdict and its findings.
void verifySynchronization(KernelAnalysis &analysis, SyncInput &input);

/// Fills in the names that the input's language has not given.
void nameParameters(Kernel &kernel, const llvm::Function &function);

} // namespace kopt
