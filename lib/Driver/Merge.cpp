// kernel-cc on a folder of stored reports. It analyses nothing, so it honours
// only the options that judge or present results.
#include "Driver/Modes.h"

#include "kernel-opt/Pipeline/Output.h"
#include "llvm/Support/WithColor.h"

namespace kopt {

/// Refuses `check-proofs`, since the run would pass for a check that it never
/// made. The other options of the analysis only draw a warning, because scripts
/// give one list of options to both the build and the merge.
static Error checkOptions(const Options &options) {
  if (options.checksProofs)
    return makeError("--kopt-merge cannot check stored proofs; give "
                     "--kopt-check-proofs to the build");
  for (StringRef name :
       {"assume", "auto-sync", "block", "carve-out", "cluster", "cores",
        "cubin", "dynamic-smem", "grid", "max-local", "max-registers",
        "max-shared", "maxrregcount", "min-occupancy", "registers",
        "sync-budget", "trust-assumptions"})
    if (llvm::is_contained(options.given, name))
      llvm::WithColor::warning(llvm::errs(), "kernel-cc")
          << "--kopt-" << name
          << " has no effect on a merge; give it to the build\n";
  return Error::success();
}

static void warnOfMissingInspection(const Report &report,
                                    const Options &options) {
  bool hasModel = false, hasStats = false;
  for (const KernelReport &kernel : report.kernels) {
    hasModel |= kernel.sync && !kernel.sync->model.empty();
    hasStats |= kernel.sync && !kernel.sync->stats.empty();
  }
  if ((options.printsModel && !hasModel) || (options.stats && !hasStats))
    llvm::WithColor::warning(llvm::errs(), "kernel-cc")
        << "a merge shows only the models and statistics that the build has "
           "stored\n";
}

/// Gives each `formal-fault` and its kernel what a pedantic analysis would.
static void promoteFormalFaults(Report &report) {
  for (Diagnostic &finding : report.diagnostics) {
    if (finding.id != "formal-fault" || finding.severity == Severity::Error)
      continue;
    finding.severity = Severity::Error;
    for (KernelReport &kernel : report.kernels)
      if (kernel.sync && kernel.name == finding.kernel &&
          llvm::is_contained(finding.archs, kernel.arch)) {
        SyncReport fault = SyncReport::of(VerdictKind::Fault);
        fault.model = std::move(kernel.sync->model);
        fault.stats = std::move(kernel.sync->stats);
        kernel.sync = std::move(fault);
      }
  }
}

Expected<ExitStatus> runMerge(const Session &given) {
  if (Error error = checkOptions(given.options))
    return error;
  Expected<Session> session = given.configuredFor(given.options.merge);
  if (!session)
    return session.takeError();
  const Options &options = session->options;
  Expected<Report> report = mergeFolder(options.merge, options.report);
  if (!report)
    return report.takeError();
  warnOfUnusedEntries(*report, options);
  warnOfMissingInspection(*report, options);
  if (options.pedantic)
    promoteFormalFaults(*report);
  Strings unselected;
  llvm::erase_if(report->kernels, [&](const KernelReport &kernel) {
    bool isSelected = options.selects(kernel.name, kernel.symbol);
    if (!isSelected)
      unselected.push_back(kernel.name);
    return !isSelected;
  });
  llvm::erase_if(report->diagnostics, [&](const Diagnostic &diagnostic) {
    return llvm::is_contained(unselected, diagnostic.kernel);
  });
  return finishRun(std::move(*report), unselected, options);
}

} // namespace kopt
