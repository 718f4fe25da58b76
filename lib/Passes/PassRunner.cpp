#include "Passes/PassRunner.h"

#include "Passes/NestedRuns.h"
#include "Passes/Publish.h"
#include "Support/CrashOwner.h"
#include "kernel-opt/Pipeline/Configuration.h"
#include "kernel-opt/Pipeline/Output.h"
#include "kernel-opt/Report/Formats.h"
#include "kernel-opt/Safety/VerifySafety.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"

#include <mutex>

namespace kopt {

/// Guards the sessions and the gathered reports, since a nested pipeline runs
/// on several modules at once.
static std::mutex reportMutex;

PassRunner::PassRunner(StringRef name, PassWork work, PassSession *session)
    : name(name), work(work), session(session),
      runs(std::make_shared<NestedRuns>()) {}

Expected<Options> PassRunner::resolveOptions(const Strings &given,
                                             const std::string &input) const {
  std::scoped_lock lock(reportMutex);
  Options options = session ? session->options : Options();
  for (const std::string &option : given)
    if (Error error = applyOption(options, option, InPass, ""))
      return error;
  // A tool reads its configuration and its baseline once, for every pass.
  bool isConfigured = session && options.config == session->options.config &&
                      options.baseline == session->options.baseline &&
                      (options.baselineReport || !options.hasBaseline());
  if (Error error =
          isConfigured ? options.resolve() : configure(options, input))
    return error;
  options.checks.emplace().*work.check = true;
  return options;
}

void PassRunner::addToSession(StringRef statistic, int64_t amount) const {
  std::scoped_lock lock(reportMutex);
  if (session)
    session->statistics[name.str()][statistic.str()] += amount;
}

Expected<SyncEdits> PassRunner::editAndLower(mlir::Operation *root,
                                             const Strings &given,
                                             const Options &options,
                                             LoweredKernels &lowered) const {
  SyncEdits edits;
  if (work.edit) {
    if (Error error = work.edit(root, options).moveInto(edits))
      return error;
    lowered.kernels.reset();
  }
  if (!lowered.kernels || lowered.passOptions != given ||
      lowered.session != session ||
      (options.verifies() && !lowered.hasVerifierModules)) {
    if (Error error = loadMLIRInput(root, options).moveInto(lowered.kernels))
      return error;
    lowered.hasVerifierModules = options.verifies();
  }
  lowered.passOptions = given;
  lowered.session = session;
  return edits;
}

/// For a nested pass, an operation with no kernel is no error.
static Expected<Report> analyzeUnder(mlir::Operation *root,
                                     MLIRKernels &lowered,
                                     const Options &options) {
  Report report{{}, lowered.remarks};
  bool hasKernel = llvm::any_of(lowered.devices, [&](DeviceModule &device) {
    return llvm::any_of(device.kernels, [&](const Kernel &kernel) {
      return options.selects(kernel.name, kernel.symbol);
    });
  });
  bool isExplained = lowered.devices.empty() && !lowered.remarks.empty();
  if (!hasKernel && (isExplained || countPeers(root) > 1))
    return report;
  Expected<Report> found = analyzeAll(lowered.devices, options);
  if (!found)
    return found.takeError();
  report.merge(std::move(*found));
  return report;
}

/// Two modules may have kernels of one name, which the report must keep apart.
static void nameModule(mlir::Operation *root, Report &report) {
  mlir::Operation *module = mlir::SymbolTable::getNearestSymbolTable(root);
  auto name = module ? module->getAttrOfType<mlir::StringAttr>(
                           mlir::SymbolTable::getSymbolAttrName())
                     : mlir::StringAttr();
  if (name && countPeers(module) > 1)
    for (KernelReport &kernel : report.kernels)
      if (kernel.module.empty())
        kernel.module = name.str();
}

static Diagnostic describeUndecided(const KernelReport &kernel) {
  return {"not-repaired", Severity::Warning,
          "'" + kernel.name +
              "' may still lack synchronisation, since it cannot be verified",
          kernel.name, kernel.location};
}

Expected<PassCounts> PassRunner::run(mlir::Operation *root,
                                     const Strings &given,
                                     LoweredKernels &lowered) const {
  CrashOwner owner;
  Expected<Options> options = resolveOptions(given, placeOf(root).file);
  if (!options)
    return options.takeError();
  Expected<SyncEdits> edits = editAndLower(root, given, *options, lowered);
  if (!edits)
    return edits.takeError();
  Expected<Report> report = analyzeUnder(root, *lowered.kernels, *options);
  if (!report)
    return report.takeError();

  PassCounts counts{std::ssize(report->kernels)};
  counts.edits = llvm::count_if(edits->remarks, [](const Diagnostic &remark) {
    // A remark on a whole kernel has its name, and one on an edit has none.
    return remark.kernel.empty();
  });
  for (const KernelReport &kernel : report->kernels) {
    const std::optional<SyncReport> &own =
        kernel.sync ? kernel.sync : kernel.safety;
    if (!own)
      continue;
    const SyncReport &sync = *own;
    ++(sync.isProved()  ? counts.proved
       : sync.isFault() ? counts.faults
                        : counts.unknown);
    if (work.edit && sync.isFault() &&
        !llvm::is_contained(edits->leftFaulty, kernel.name))
      return makeError("'" + kernel.name + "' has a fault after " + name +
                       ", so the result is not written");
    if (work.edit == insertSync && sync.kind() == VerdictKind::Unknown)
      edits->remarks.push_back(describeUndecided(kernel));
  }
  report->diagnostics.insert(report->diagnostics.begin(),
                             edits->remarks.begin(), edits->remarks.end());
  if (options->annotate)
    annotateKernels(*report, *lowered.kernels);
  nameModule(root, *report);
  reviewReport(*report, *options);
  counts.failsPass = !session && report->hasFault();
  if (Error error = deliver(root, *report, *options))
    return error;
  return counts;
}

/// Emits the findings, and writes the report unless the session's tool will.
Error PassRunner::deliver(mlir::Operation *root, const Report &report,
                          const Options &options) const {
  std::scoped_lock lock(reportMutex);
  std::vector<Diagnostic> findings = runs->add(root, report);
  Report &all = runs->gathered;
  if (runs->isComplete() && all.kernels.empty() && all.diagnostics.empty())
    return options.kernelPattern.empty()
               ? noKernelError({}, options)
               : makeError("no kernel matches '" + options.kernelPattern + "'");
  if (runs->isComplete() &&
      (!session || options.coResident != session->options.coResident))
    if (Error error = addCoResidency(all, options))
      return error;
  if (!session || options.report != session->options.report)
    if (Error error = writeReport(all, options, /*toStandardOutput=*/false))
      return error;
  if (!session && options.report.empty())
    runs->printAtEnd(renderReport(all, options));
  if (session) {
    if (options.reportFormat)
      session->options.reportFormat = options.reportFormat;
    findings = session->report.merge(
        {report.kernels, report.diagnostics, all.coResidency});
    // Two passes give a kernel its two verdicts.
    size_t known = session->report.diagnostics.size();
    for (KernelReport &kernel : session->report.kernels)
      reconcileVerdicts(kernel, session->report.diagnostics);
    llvm::append_range(findings,
                       llvm::drop_begin(session->report.diagnostics, known));
    if (countPeers(root) > 1)
      sortBySource(session->report);
  }
  emitRemarks(report, name, root->getContext());
  for (const Diagnostic &finding : findings) {
    // A diagnostic with no place cannot be expected by -verify-diagnostics.
    if (finding.location && !finding.isAccepted())
      emitDiagnostic(finding, root->getContext());
    else
      printDiagnostics(finding, llvm::errs());
  }
  return Error::success();
}

} // namespace kopt
