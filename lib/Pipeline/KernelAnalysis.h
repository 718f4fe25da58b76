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

/// Fills in the resources of the report, and resolves the launches. `copy` is a
/// copy of the module that may be changed, or null if there is no code.
Error measure(KernelAnalysis &analysis, DeviceModule &device,
              llvm::Module *copy, const Preparer &preparer);

/// Applies the `maxrregcount` option.
void applyRegisterCap(Kernel &kernel, const Options &options);

/// Whether a launch would fail if the kernel took twice the estimated
/// registers, or all that it may if there is no estimate. Only ptxas can tell
/// then.
bool isNearRegisterLimit(const KernelAnalysis &analysis, bool isUnoptimized);

/// Fills `device.compiled` from the `cubin` option, if that has the target.
Error readBuildsCounts(DeviceModule &device, const Arch &arch,
                       const Options &options);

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

/// Adds the verdict and its findings. If `stepsLeft` is set, it bounds the
/// work, which is taken off it.
void verifySynchronization(KernelAnalysis &analysis, SyncInput &input,
                           int64_t *stepsLeft = nullptr);

/// The same for the safety verifier, which comes second. A search for faults
/// gives no other verdict than `fault`.
void verifyAccesses(KernelAnalysis &analysis, SyncInput &input,
                    int64_t *stepsLeft = nullptr);

Verdict explainMissingCode(const Kernel &kernel);

/// Whether all that is wanted of the verifier is the faults that it finds soon.
bool seeksOnlyFaults(const Options &options);

/// The first half of a build's search for faults, which needs no optimised
/// code.
struct FaultSearch {
  /// By symbol, each kernel's verdict and findings.
  std::map<std::string, Report> verdicts;
  /// The kernels whose launches can be checked only with optimised code.
  Strings symbolsToMeasure;
};

/// Verifies the selected kernels within the file's budget. It also gives those
/// that need no measuring the shared memory that they declare.
Expected<FaultSearch> searchForFaults(DeviceModule &device, const Arch &arch,
                                      const Options &options);

/// Fills in the names that the input's language has not given.
void nameParameters(Kernel &kernel, const llvm::Function &function);

} // namespace kopt
