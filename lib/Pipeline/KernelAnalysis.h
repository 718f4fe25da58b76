// One kernel on one target, as the steps of the pipeline pass it along.
#pragma once

#include "kernel-opt/Model/LaneTrace.h"
#include "kernel-opt/Model/Normalize.h"
#include "kernel-opt/Performance/Registers.h"
#include "kernel-opt/Pipeline/Options.h"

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

void checkBudgets(KernelAnalysis &analysis);

/// Adds the verdict. `source` is the code before optimisation, or null, and is
/// changed.
void verifySynchronization(KernelAnalysis &analysis, ArrayRef<Kernel> kernels,
                           llvm::Module *source, Normalizer &normalizer);

} // namespace kopt
