// One verdict for a kernel, from those of its launches: a fault if any launch
// has one, else unknown if any launch is, and else proved under the assumptions
// of them all.
#include "kernel-opt/Sync/Verify.h"

#include "Model/Assumptions.h"
#include "Model/HostValues.h"
#include "Sync/CooperativeLaunch.h"
#include "Sync/LaunchVerifier.h"
#include "Sync/ProofCheck.h"
#include "kernel-opt/Model/SyncModel.h"
#include "llvm/ADT/ScopeExit.h"

namespace kopt {

Verdict toVerdict(const Kernel &kernel, const Uncertainty &unknown) {
  Location location = unknown.location ? unknown.location : kernel.location;
  Verdict verdict{SyncReport::of(VerdictKind::Unknown)};
  verdict.report.reason = unknown.reason;
  verdict.report.location = location;
  verdict.report.remedy = unknown.remedy;
  Diagnostic remark{"sync-unknown", Severity::Remark,
                    "cannot verify '" + kernel.name + "': " + unknown.reason,
                    kernel.name, location};
  if (!unknown.remedy.empty())
    remark.related.push_back({unknown.remedy, location});
  verdict.diagnostics.push_back(std::move(remark));
  if (unknown.possibleFault) {
    Diagnostic &race = verdict.diagnostics.emplace_back(*unknown.possibleFault);
    race.kernel = kernel.name;
    race.location = race.location ? race.location : location;
  }
  return verdict;
}

Verdict unverifiable(const Kernel &kernel, const std::string &reason) {
  return toVerdict(kernel, {reason});
}

static bool isSameLaunch(const Launch &a, const Launch &b) {
  return a.block == b.block && a.grid == b.grid && a.cluster == b.cluster &&
         a.facts == b.facts && !a.overlapsPrevious && !b.overlapsPrevious &&
         a.cooperative == b.cooperative && haveSameHostValues(a, b) &&
         llvm::equal(a.arguments, b.arguments,
                     [](const LaunchArgument &x, const LaunchArgument &y) {
                       return x.value == y.value;
                     });
}

static bool haveSameSizes(const Launch &a, const Launch &b) {
  const ArgumentCase *x = soleCaseOf(a), *y = soleCaseOf(b);
  return a.dynamicSharedBytes == b.dynamicSharedBytes &&
         (!x || !y ||
          llvm::equal(x->allocations, y->allocations,
                      [](HostAllocation one, const HostAllocation &other) {
                        one.location = other.location;
                        return one == other;
                      }));
}

/// A launch that exceeds the hardware's limits runs no threads, so it cannot
/// race. The launch check reports it as `launch-invalid`.
static bool canStart(const Launch &launch, const Arch &arch) {
  constexpr int64_t largestCluster = 16;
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
         (!cluster ||
          (cluster->count() >= 1 && cluster->count() <= largestCluster));
}

std::vector<Launch> distinctLaunches(const Kernel &kernel, const Arch &arch,
                                     bool keepsSizes) {
  std::vector<Launch> launches;
  std::vector<Launch> cases;
  for (const Launch &launch : kernel.launches)
    llvm::append_range(cases, keepsSizes ? splitIntoUnmergedCases(launch)
                                         : splitIntoCases(launch));
  for (Launch &launch : cases) {
    if (kernel.bounds.knownBlock && !toConstants(launch.block))
      launch.block = toExprs(*kernel.bounds.knownBlock);
    // Dependent launch came with clusters, in sm_90. Before that the runtime
    // ignores the attribute.
    launch.overlapsPrevious &= arch.hasClusters();
    if (!canStart(launch, arch))
      continue;
    auto same = llvm::find_if(launches, [&](const Launch &other) {
      return isSameLaunch(launch, other) &&
             (!keepsSizes || haveSameSizes(launch, other));
    });
    if (same == launches.end())
      launches.push_back(std::move(launch));
    else if (!keepsSizes)
      mergeHostValues(*same, launch);
  }
  return launches;
}

static LaunchVerdict verifyAnyLaunch(const llvm::Function &function,
                                     const Kernel &kernel, const Launch &launch,
                                     const VerifyOptions &options,
                                     Budget &budget) {
  bool isClusterKnown =
      launch.cluster ? toConstants(*launch.cluster).has_value()
                     : kernel.bounds.cluster ||
                           (launch.location && launch.block[0].isKnown());
  if (!isClusterKnown && findLaunchUse(function).usesCluster)
    return {{},
            Uncertainty{"the cluster's size is not known",
                        "--cluster would settle it"}};
  if (std::optional<LaunchVerdict> invalid =
          options.checker ? std::nullopt
                          : checkCooperativeLaunch(function, kernel, launch,
                                                   options, budget))
    return std::move(*invalid);
  return toConstants(launch.block)
             ? verifyLaunch(function, kernel, launch, options, Effort::Decide,
                            budget)
             : verifyOpenLaunch(function, kernel, launch, options, budget);
}

static constexpr char differsOnHostReason[] =
    "the host compile reads other code here than the analysis could, and may "
    "launch the kernel otherwise";

/// Takes back what a verdict claims beyond what is known of its launch.
static void allowForUnreadCode(LaunchVerdict &verdict, const Launch &launch) {
  if (launch.isUnread && !verdict.faults.empty()) {
    verdict.unknown = {"a launch that could not be read may have " +
                           withArticle(verdict.faults[0].id) + " here",
                       "", verdict.faults[0].location};
    verdict.faults.clear();
  }
  if (launch.isUnread && verdict.unknown)
    verdict.unknown->possibleFault.reset();
  if (launch.isUnread && verdict.unknown)
    verdict.unknown->remedy = "the kernel may be launched from line " +
                              std::to_string(launch.location.line) +
                              " in a way that could not be read";
  if (!launch.differsOnHost)
    return;
  verdict = {{}, Uncertainty{differsOnHostReason, "", launch.differsOnHost}};
}

/// A fault is not reported if it may rest on pointers that never overlap.
static void weakenIfDoubtful(LaunchVerdict &verdict, const Launch &launch) {
  const ArgumentCase *own = soleCaseOf(launch);
  if (!own || !own->isDoubtful || verdict.faults.empty())
    return;
  verdict.unknown = {"the host may pass pointers into one buffer, and there is "
                     "then " +
                         withArticle(verdict.faults[0].id) + " here",
                     "", verdict.faults[0].location};
  verdict.faults.clear();
}

/// Nor is a race with an operation whose access is only bounded from above.
static void weakenIfWidened(LaunchVerdict &verdict, const Kernel &kernel) {
  auto isWidened = [&](const Location &location) {
    return llvm::is_contained(kernel.widenedAccesses, location);
  };
  llvm::erase_if(verdict.faults, [&](const Diagnostic &fault) {
    if (!(StringRef(fault.id).ends_with("-race") ||
          fault.id == "uninitialized-read") ||
        !(isWidened(fault.location) ||
          llvm::any_of(fault.related, [&](const Note &note) {
            return isWidened(note.location);
          })))
      return false;
    verdict.unknown = {"there is " + withArticle(fault.id) +
                           " here, if an operation touches the whole of the "
                           "buffer that it is given",
                       "a lowering of that operation would settle it",
                       fault.location};
    return true;
  });
}

/// A witness is free to choose a value that the analysis has lost, but the host
/// is not. So a fault stands only if one of the likely launches has one too.
static void confirmWithLikelyValues(LaunchVerdict &verdict,
                                    const llvm::Function &function,
                                    const Kernel &kernel, const Launch &launch,
                                    const VerifyOptions &options,
                                    Budget &budget) {
  std::vector<Launch> likely =
      verdict.faults.empty() ? std::vector<Launch>() : likelyLaunches(launch);
  if (likely.empty())
    return;
  Diagnostic fault = verdict.faults[0];
  for (const Launch &each : likely) {
    LaunchVerdict own =
        verifyAnyLaunch(function, kernel, each, options, budget);
    weakenIfDoubtful(own, each);
    verdict.faults = std::move(own.faults);
    if (!verdict.faults.empty() || budget.isSpent())
      break;
  }
  if (verdict.faults.empty())
    verdict.unknown = {"a value that the host gives could not be followed, and "
                       "with some values there is " +
                           withArticle(fault.id) + " here",
                       "", fault.location};
}

/// For a kernel whose global memory is in doubt, verifies the rest by itself.
/// That may prove it, or show a fault that the budget had not reached.
static void verifySharedMemory(Verdict &verdict, const llvm::Function &function,
                               const Kernel &kernel, VerifyOptions options) {
  options.skipsGlobalRaces = true;
  options.showsPossibleRaces = false;
  options.inspection = nullptr;
  options.checksProofs = false;
  options.budgetSteps /= 2;
  Verdict rest = verifyKernel(function, kernel, options);
  if (rest.report.isFault()) {
    verdict = std::move(rest);
    return;
  }
  if (!rest.report.isProved())
    return;
  verdict.report.isSharedProved = true;
  verdict.report.sharedAssumptions = std::move(rest.report.assumptions);
  verdict.report.sharedAssumptions.push_back(
      spell(options.checker ? Assumption::NoOverflow
                            : Assumption::GlobalMemoryHasNoRace));
}

Verdict verifyKernel(const llvm::Function &function, const Kernel &kernel,
                     const VerifyOptions &options) {
  Budget budget(options.budgetSteps, options.timeUsed);
  llvm::scope_exit count([&] {
    if (options.stepsTaken)
      *options.stepsTaken += options.budgetSteps - budget.stepsLeft();
  });
  Verdict verdict{SyncReport::of(VerdictKind::Proved)};
  std::optional<Uncertainty> unknown;
  std::set<std::string> assumptions(kernel.assumptions.begin(),
                                    kernel.assumptions.end());
  std::vector<Diagnostic> formalFaults;
  bool canRun = false;
  for (const Launch &launch : distinctLaunches(
           kernel, options.arch, /*keepsSizes=*/options.checker != nullptr)) {
    LaunchVerdict own =
        verifyAnyLaunch(function, kernel, launch, options, budget);
    weakenIfDoubtful(own, launch);
    confirmWithLikelyValues(own, function, kernel, launch, options, budget);
    weakenIfWidened(own, kernel);
    allowForUnreadCode(own, launch);
    if (const ArgumentCase *given = soleCaseOf(launch);
        given && given->readsExportedGlobal)
      assumptions.insert(spell(Assumption::HostGlobalsAreUnchanged));
    if (options.checksProofs && own.isProved())
      if (std::optional<Diagnostic> error =
              checkProof(function, kernel, launch, own, options)) {
        Verdict refuted = unverifiable(kernel, "its proof failed a check");
        refuted.diagnostics = {*error};
        return refuted;
      }
    canRun |= !own.isImpossible;
    assumptions.merge(own.assumptions);
    if (unknown && own.unknown && !unknown->possibleFault)
      unknown->possibleFault = own.unknown->possibleFault;
    unknown = unknown ? unknown : own.unknown;
    llvm::append_range(formalFaults, own.formalFaults);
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
  if (!verdict.diagnostics.empty()) {
    verdict.report = SyncReport::of(VerdictKind::Fault);
    return verdict;
  }
  if (!canRun && llvm::any_of(kernel.launches, [](const Launch &launch) {
        return static_cast<bool>(launch.differsOnHost);
      }))
    return unverifiable(kernel, differsOnHostReason);
  if (!canRun)
    return unverifiable(kernel, "no launch of it can run, given the launch's "
                                "limits, the assumptions and its assertions");
  if (unknown) {
    verdict = toVerdict(kernel, *unknown);
    if (unknown->isAboutGlobalMemory && options.judgesSharedMemory &&
        !options.skipsGlobalRaces)
      verifySharedMemory(verdict, function, kernel, options);
    return verdict;
  }
  verdict.report.assumptions = {assumptions.begin(), assumptions.end()};
  for (Diagnostic &remark : formalFaults) {
    remark.kernel = kernel.name;
    remark.location = remark.location ? remark.location : kernel.location;
    if (llvm::none_of(verdict.diagnostics, [&](const Diagnostic &known) {
          return known.message == remark.message;
        }))
      verdict.diagnostics.push_back(std::move(remark));
  }
  return verdict;
}

} // namespace kopt
