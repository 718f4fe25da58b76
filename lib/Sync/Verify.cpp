// One verdict for a kernel, from those of its launches.
#include "kernel-opt/Sync/Verify.h"

#include "LaunchVerifier.h"
#include "kernel-opt/Model/SyncModel.h"

namespace kopt {

Verdict toVerdict(const Kernel &kernel, const Uncertainty &unknown) {
  Location location = unknown.location ? unknown.location : kernel.location;
  Verdict verdict{{unknownVerdict.str(), unknown.reason}};
  verdict.report.location = location;
  verdict.report.remedy = unknown.remedy;
  Diagnostic remark{"sync-unknown", Severity::Remark,
                    "cannot verify '" + kernel.name + "': " + unknown.reason,
                    kernel.name, location};
  if (!unknown.remedy.empty())
    remark.related.push_back({unknown.remedy, location});
  verdict.diagnostics.push_back(std::move(remark));
  return verdict;
}

Verdict unverifiable(const Kernel &kernel, const std::string &reason) {
  return toVerdict(kernel, {reason});
}

static bool isSameLaunch(const Launch &a, const Launch &b) {
  return a.block == b.block && a.grid == b.grid && a.cluster == b.cluster &&
         a.facts == b.facts && !a.overlapsPrevious && !b.overlapsPrevious &&
         llvm::equal(a.arguments, b.arguments,
                     [](const LaunchArgument &x, const LaunchArgument &y) {
                       return x.value == y.value;
                     });
}

/// A launch that cannot start has a fault of its own, and no threads.
static bool canStart(const Launch &launch, const Arch &arch) {
  int64_t threads = 1;
  for (unsigned axis = 0; axis < 3; ++axis) {
    int64_t extent = launch.block[axis].constant().value_or(1);
    if (extent < 1 || extent > arch.threadsPerBlock() ||
        launch.grid[axis].constant().value_or(1) < 1)
      return false;
    threads *= extent;
  }
  std::optional<Dim3> cluster =
      launch.cluster ? toConstants(*launch.cluster) : Dim3();
  return threads <= arch.threadsPerBlock() &&
         (!cluster || (cluster->count() >= 1 && cluster->count() <= 16));
}

std::vector<Launch> distinctLaunches(const Kernel &kernel, const Arch &arch) {
  std::vector<Launch> launches;
  for (Launch launch : kernel.launches) {
    if (kernel.bounds.knownBlock && !toConstants(launch.block))
      launch.block = toExprs(*kernel.bounds.knownBlock);
    if (canStart(launch, arch) &&
        llvm::none_of(launches, [&](const Launch &other) {
          return isSameLaunch(launch, other);
        }))
      launches.push_back(std::move(launch));
  }
  return launches;
}

static LaunchVerdict verifyAnyLaunch(const llvm::Function &function,
                                     const Kernel &kernel, const Launch &launch,
                                     const VerifyOptions &options,
                                     Budget &budget) {
  bool isClusterKnown = launch.cluster
                            ? toConstants(*launch.cluster).has_value()
                            : kernel.bounds.cluster || launch.location;
  if (!isClusterKnown && findLaunchUse(function).usesCluster)
    return {{},
            Uncertainty{"the cluster's size is not known",
                        "--cluster would settle it"}};
  return toConstants(launch.block)
             ? verifyLaunch(function, kernel, launch, options, Effort::Decide,
                            budget)
             : verifyOpenLaunch(function, kernel, launch, options, budget);
}

Verdict verifyKernel(const llvm::Function &function, const Kernel &kernel,
                     const VerifyOptions &options) {
  Budget budget(options.budgetSteps, options.timeUsed);
  Verdict verdict{{provedVerdict.str()}};
  std::optional<Uncertainty> unknown;
  std::set<std::string> assumptions;
  bool canRun = false;
  for (const Launch &launch : distinctLaunches(kernel, options.arch)) {
    LaunchVerdict own =
        verifyAnyLaunch(function, kernel, launch, options, budget);
    canRun |= !own.isImpossible;
    assumptions.merge(own.assumptions);
    unknown = unknown ? unknown : own.unknown;
    for (Diagnostic &fault : own.faults) {
      fault.kernel = kernel.name;
      fault.location = fault.location ? fault.location : kernel.location;
      if (launch.location && kernel.launches.size() > 1)
        fault.related.push_back({"launched here", launch.location});
      if (llvm::none_of(verdict.diagnostics, [&](const Diagnostic &known) {
            return known.id == fault.id && known.location == fault.location;
          }))
        verdict.diagnostics.push_back(std::move(fault));
    }
  }
  if (!verdict.diagnostics.empty())
    verdict.report.verdict = faultVerdict.str();
  else if (!canRun)
    return unverifiable(kernel, "no launch of it can run, given the launch's "
                                "limits, the assumptions and its assertions");
  else if (unknown)
    return toVerdict(kernel, *unknown);
  else
    verdict.report.assumptions = {assumptions.begin(), assumptions.end()};
  return verdict;
}

} // namespace kopt
