// The MLIR passes. They hold no analysis of their own: each lowers a copy of
// the kernels, runs the pipeline with one check turned on, and emits the
// findings as MLIR diagnostics. The two passes that edit the IR (SyncEdits.h)
// do so first, and then verify their own result.
#include "kernel-opt/Passes/Passes.h"

#include "Passes/SyncEdits.h"
#include "Passes/SyncSites.h"
#include "kernel-opt/Import/MLIRInput.h"
#include "kernel-opt/Pipeline/Configuration.h"
#include "kernel-opt/Pipeline/Output.h"
#include "kernel-opt/Report/Formats.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassManager.h"

#include <mutex>

namespace kopt {
namespace {

/// The lowered kernels, which consecutive passes with the same options share.
struct LoweredKernels {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(LoweredKernels)
  explicit LoweredKernels(mlir::Operation *) {}

  std::optional<MLIRKernels> kernels;
  Strings passOptions;
  /// Whether `kernels` also has the unoptimised modules that the verifier
  /// reads.
  bool hasVerifierModules = false;
};

void emit(const Diagnostic &finding, mlir::MLIRContext *context) {
  auto toMLIR = [&](const Location &location) -> mlir::Location {
    if (!location)
      return mlir::UnknownLoc::get(context);
    return mlir::FileLineColLoc::get(context, location.file, location.line,
                                     location.column);
  };
  using Level = mlir::DiagnosticSeverity;
  Level level = finding.severity == Severity::Error     ? Level::Error
                : finding.severity == Severity::Warning ? Level::Warning
                                                        : Level::Remark;
  mlir::InFlightDiagnostic diagnostic =
      context->getDiagEngine().emit(toMLIR(finding.location), level);
  diagnostic << finding.message << " [" << finding.id << "]";
  for (const Note &note : finding.related)
    diagnostic.attachNote(
        toMLIR(note.location ? note.location : finding.location))
        << note.message;
}

/// Leaves the figures of a kernel's first target and launch on its operation.
void annotate(const KernelReport &kernel, mlir::Operation *op) {
  if (kernel.launches.empty())
    return;
  mlir::Builder builder(op);
  const LaunchReport &launch = kernel.launches.front();
  SmallVector<StringRef> limiters;
  for (Limiter limiter : launch.occupancy.limiters)
    limiters.push_back(spell(limiter));
  auto number = [&](StringRef name, int64_t value) {
    return builder.getNamedAttr(name, builder.getI64IntegerAttr(value));
  };
  op->setAttr(
      "kopt.occupancy",
      builder.getDictionaryAttr(
          {builder.getNamedAttr("arch", builder.getStringAttr(kernel.arch)),
           builder.getNamedAttr(
               "block", builder.getDenseI64ArrayAttr(launch.block.extents)),
           builder.getNamedAttr(
               "fraction", builder.getF64FloatAttr(launch.occupancy.fraction)),
           builder.getNamedAttr("limiters", builder.getStrArrayAttr(limiters)),
           builder.getNamedAttr(
               "register_source",
               builder.getStringAttr(spell(kernel.resources.registerSource))),
           number("blocks_per_sm", launch.occupancy.blocksPerSM),
           number("warps_per_sm", launch.occupancy.warpsPerSM),
           number("registers", kernel.resources.registers),
           number("static_shared_bytes", kernel.resources.staticSharedBytes),
           number("local_bytes", kernel.resources.localBytes),
           number("barriers", kernel.resources.barriers)}));
}

struct PassInfo {
  StringRef argument;
  StringRef description;
  bool Checks::*check;
  /// Changes the IR before it is analysed.
  Expected<SyncEdits> (*edit)(mlir::Operation *, const Options &) = nullptr;
};

constexpr PassInfo occupancyInfo{
    "analyze-occupancy", "Report registers, shared memory and blocks per SM",
    &Checks::occupancy};
constexpr PassInfo latencyInfo{
    "analyze-latency",
    "Report the warps needed to hide latency, and the chains that stay exposed",
    &Checks::latency};
constexpr PassInfo memoryInfo{
    "analyze-memory",
    "Report thread-index forms, bank conflicts and coalescing",
    &Checks::memory};
constexpr PassInfo syncInfo{
    "verify-sync", "Prove synchronisation right, or show a witness of a fault",
    &Checks::sync};
constexpr PassInfo insertInfo{"insert-sync",
                              "Add the missing barriers, waits and fences",
                              &Checks::sync, insertSync};
constexpr PassInfo removeInfo{
    "remove-redundant-sync",
    "Remove or weaken the barriers that are proved unnecessary", &Checks::sync,
    removeRedundantSync};
constexpr std::array allPasses{&insertInfo,  &removeInfo, &occupancyInfo,
                               &latencyInfo, &memoryInfo, &syncInfo};

/// One class serves every analysis; its options come from the shared table.
class AnalysisPass : public mlir::OperationPass<> {
public:
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(AnalysisPass)

  AnalysisPass(const PassInfo &info, PassSession *session)
      : OperationPass(mlir::TypeID::get<AnalysisPass>()), info(info),
        session(session) {
    for (const OptionInfo &option : optionTable()) {
      if (!(option.scope & InPass))
        continue;
      if (option.valueName.empty())
        switches.push_back(std::make_unique<Option<bool>>(
            *this, option.name, llvm::cl::desc(option.help)));
      else
        values.push_back(std::make_unique<Option<std::string>>(
            *this, option.name, llvm::cl::desc(option.help)));
    }
  }

  static bool classof(const Pass *pass) {
    return pass->getTypeID() == mlir::TypeID::get<AnalysisPass>();
  }
  StringRef getName() const override { return info.argument; }
  StringRef getArgument() const override { return info.argument; }
  StringRef getDescription() const override { return info.description; }
  std::unique_ptr<Pass> clonePass() const override {
    return std::make_unique<AnalysisPass>(info, session);
  }

  void getDependentDialects(mlir::DialectRegistry &registry) const override {
    if (info.edit)
      registerSyncDialects(registry);
  }

  /// The session's options with this pass's own on top. The configuration file
  /// is looked for in the folders above the file `input`.
  Expected<Options> resolveOptions(const std::string &input = "") const {
    Options options = session ? session->options : Options();
    for (const std::string &option : ownOptions())
      if (Error error = applyOption(options, option, InPass, ""))
        return error;
    // A tool reads its configuration and its baseline once, for every pass.
    bool isConfigured = session && options.config == session->options.config &&
                        options.baseline == session->options.baseline &&
                        (options.baselineReport || !options.hasBaseline());
    if (Error error =
            isConfigured ? options.resolve() : configure(options, input))
      return error;
    options.checks.emplace().*info.check = true;
    return options;
  }

  void runOnOperation() override {
    if (Error error = run()) {
      mlir::emitError(getOperation()->getLoc(), toString(std::move(error)));
      signalPassFailure();
    }
  }

private:
  Strings ownOptions() const {
    Strings texts;
    for (const auto &option : values)
      if (!option->empty())
        texts.push_back(option->ArgStr.str() + "=" + option->getValue());
    for (const auto &option : switches)
      if (option->getValue())
        texts.push_back(option->ArgStr.str());
    return texts;
  }

  Error run() {
    auto place =
        getOperation()->getLoc()->findInstanceOf<mlir::FileLineColLoc>();
    Expected<Options> options =
        resolveOptions(place ? place.getFilename().str() : "");
    if (!options)
      return options.takeError();
    auto &lowered = getAnalysis<LoweredKernels>();
    SyncEdits edits;
    if (info.edit) {
      if (Error error = info.edit(getOperation(), *options).moveInto(edits))
        return error;
      lowered.kernels.reset();
    }
    if (!lowered.kernels || lowered.passOptions != ownOptions() ||
        (options->verifiesSync() && !lowered.hasVerifierModules)) {
      if (Error error =
              loadMLIRInput(getOperation(), *options).moveInto(lowered.kernels))
        return error;
      lowered.hasVerifierModules = options->verifiesSync();
    }
    lowered.passOptions = ownOptions();
    if (!info.edit)
      markAllAnalysesPreserved();

    Report report;
    report.diagnostics = lowered.kernels->remarks;
    if (!lowered.kernels->devices.empty() || report.diagnostics.empty()) {
      Expected<Report> found = analyzeAll(lowered.kernels->devices, *options);
      if (!found)
        return found.takeError();
      report.merge(std::move(*found));
    }
    for (const KernelReport &kernel : report.kernels)
      if (info.edit && kernel.sync->isFault() &&
          !llvm::is_contained(edits.leftFaulty, kernel.name))
        return makeError("'" + kernel.name + "' has a fault after " +
                         info.argument + ", so the result is not written");
    report.diagnostics.insert(report.diagnostics.begin(), edits.remarks.begin(),
                              edits.remarks.end());
    if (options->annotate)
      for (const KernelReport &kernel : llvm::reverse(report.kernels))
        if (mlir::Operation *op =
                lowered.kernels->operations[{kernel.module, kernel.symbol}])
          annotate(kernel, op);
    return deliver(std::move(report), *options);
  }

  /// Emits the findings, and writes the report unless the session's tool will.
  Error deliver(Report report, const Options &options) {
    reviewReport(report, options);
    // A nested pipeline may run this pass on several modules at once.
    static std::mutex mutex;
    std::scoped_lock lock(mutex);
    if (!session || options.coResident != session->options.coResident)
      if (Error error = addCoResidency(report, options))
        return error;
    if (!session || options.report != session->options.report)
      if (Error error =
              writeReport(report, options, /*toStandardOutput=*/false))
        return error;
    if (!session && options.report.empty())
      llvm::errs() << renderReport(report, options);
    if (!session && report.hasFault())
      signalPassFailure();
    if (session && options.reportFormat)
      session->options.reportFormat = options.reportFormat;
    for (const Diagnostic &diagnostic :
         session ? session->report.merge(report) : report.diagnostics) {
      // A diagnostic with no place cannot be expected by -verify-diagnostics.
      if (diagnostic.location && !diagnostic.isAccepted())
        emit(diagnostic, &getContext());
      else
        printDiagnostics(diagnostic, llvm::errs());
    }
    return Error::success();
  }

  const PassInfo &info;
  PassSession *session;
  std::vector<std::unique_ptr<Option<std::string>>> values;
  std::vector<std::unique_ptr<Option<bool>>> switches;
};

} // namespace

void registerPasses(PassSession *session) {
  for (const PassInfo *info : allPasses)
    mlir::registerPass(
        [=] { return std::make_unique<AnalysisPass>(*info, session); });
}

std::unique_ptr<mlir::Pass> createAnalyzeOccupancyPass(PassSession *session) {
  return std::make_unique<AnalysisPass>(occupancyInfo, session);
}

std::unique_ptr<mlir::Pass> createAnalyzeLatencyPass(PassSession *session) {
  return std::make_unique<AnalysisPass>(latencyInfo, session);
}

std::unique_ptr<mlir::Pass> createAnalyzeMemoryPass(PassSession *session) {
  return std::make_unique<AnalysisPass>(memoryInfo, session);
}

std::unique_ptr<mlir::Pass> createVerifySyncPass(PassSession *session) {
  return std::make_unique<AnalysisPass>(syncInfo, session);
}

std::unique_ptr<mlir::Pass> createInsertSyncPass(PassSession *session) {
  return std::make_unique<AnalysisPass>(insertInfo, session);
}

std::unique_ptr<mlir::Pass>
createRemoveRedundantSyncPass(PassSession *session) {
  return std::make_unique<AnalysisPass>(removeInfo, session);
}

bool hasOnlyAnalysisPasses(mlir::OpPassManager &passes) {
  // Nested pass managers show their passes only in the textual form.
  std::string text;
  llvm::raw_string_ostream stream(text);
  passes.printAsTextualPipeline(stream);
  std::string word;
  int depth = 0, count = 0;
  for (char letter : text) {
    depth += (letter == '{') - (letter == '}');
    if (depth > 0 || letter == '}' || letter == ' ')
      continue;
    if (!StringRef("(),").contains(letter)) {
      word += letter;
      continue;
    }
    bool isPass = letter != '(' && !word.empty();
    if (isPass && llvm::none_of(allPasses, [&](const PassInfo *info) {
          return info->argument == word && !info->edit;
        }))
      return false;
    count += isPass;
    word.clear();
  }
  return count > 0;
}

Expected<std::vector<Options>> optionsOfPasses(mlir::OpPassManager &passes) {
  std::vector<Options> all;
  for (mlir::Pass &pass : passes)
    if (auto *analysis = llvm::dyn_cast<AnalysisPass>(&pass))
      if (Error error = analysis->resolveOptions().moveInto(all.emplace_back()))
        return error;
  return all;
}

} // namespace kopt
