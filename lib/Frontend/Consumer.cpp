// The plugin's work on one CUDA compile. It reads the launches from the host
// code, generates the device code a second time, runs the analyses and plans
// repairs. In a build it then prints the findings through clang; under
// kernel-cc (the `quiet` option) it only writes them to a file.
#include "kernel-opt/Frontend/Consumer.h"

#include "Frontend/ClangDiagnostics.h"
#include "Frontend/ClangTestWatcher.h"
#include "Frontend/DeviceCodeGen.h"
#include "Frontend/DriverCommand.h"
#include "Frontend/Host/ArchMacroWatcher.h"
#include "Frontend/Host/HostIndex.h"
#include "Frontend/Host/HostSideParse.h"
#include "Frontend/InputRecorder.h"
#include "Frontend/Isolation.h"
#include "Frontend/LeftOut.h"
#include "Frontend/NvccFigures.h"
#include "Frontend/Repair/SourceRepair.h"
#include "Frontend/Tolerance/ErrorLog.h"
#include "Frontend/UnusedKernels.h"
#include "Pipeline/PluginOutput.h"
#include "Report/Grouping.h"
#include "Support/CrashOwner.h"
#include "kernel-opt/Frontend/AscendConsumer.h"
#include "kernel-opt/Frontend/HostLaunches.h"
#include "kernel-opt/Frontend/SharedVariables.h"
#include "kernel-opt/Pipeline/Analyze.h"
#include "kernel-opt/Pipeline/Cache.h"
#include "kernel-opt/Pipeline/Output.h"
#include "kernel-opt/Report/Formats.h"
#include "kernel-opt/Support/System.h"
#include "kernel-opt/Support/Text.h"
#include "kernel-opt/Target/Ascend.h"
#include "clang/AST/ASTContext.h"
#include "clang/Basic/TargetInfo.h"
#include "clang/Lex/Preprocessor.h"
#include "clang/Lex/PreprocessorOptions.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

namespace kopt {
namespace {

/// The value of `-maxrregcount` among flags for ptxas.
std::optional<int64_t> findRegisterCap(ArrayRef<std::string> flags) {
  std::string joined = llvm::join(flags, "=");
  StringRef value = StringRef(joined).split("-maxrregcount=").second;
  int64_t count = 0;
  return value.consumeInteger(10, count) || count < 1 ? std::nullopt
                                                      : std::optional(count);
}

class AnalysisConsumer : public RecordingConsumer {
public:
  AnalysisConsumer(clang::CompilerInstance &compiler, Options options)
      : compiler(compiler), options(std::move(options)) {
    bool hasNvccMacros =
        this->options.quiet &&
        llvm::is_contained(compiler.getPreprocessorOpts().Macros,
                           std::pair<std::string, bool>("__NVCC__", false));
    if (hasNvccMacros) {
      auto tests =
          std::make_unique<ClangTestWatcher>(compiler.getSourceManager());
      clangTests = tests.get();
      compiler.getPreprocessor().addPPCallbacks(std::move(tests));
    }
    auto owned = std::make_unique<ArchMacroWatcher>(
        compiler.getSourceManager(),
        /*standsInForNvcc=*/this->options.quiet && !hasNvccMacros);
    watcher = owned.get();
    if (compiler.getLangOpts().CUDAIsDevice)
      compiler.getPreprocessor().addPPCallbacks(std::move(owned));
    else
      watcher = nullptr;
    // kernel-cc looks its own compiles up before it starts clang.
    if (this->options.usesCache() && !this->options.quiet &&
        this->options.hostFactsOut.empty())
      inputRecorder.emplace(compiler);
    if (this->options.quiet)
      errorLog.emplace(compiler, /*forHost=*/false);
  }

  void HandleTranslationUnit(clang::ASTContext &context) override {
    std::optional<std::vector<Diagnostic>> remarks =
        errorLog ? errorLog->recover() : std::nullopt;
    const clang::LangOptions &language = compiler.getLangOpts();
    bool isDevice =
        language.CUDAIsDevice && compiler.getTarget().getTriple().isNVPTX();
    if (language.CUDA && !isDevice)
      return endArchSequence(sourceName());
    bool analyses = isDevice && (!options.checks || options.checks->any());
    if ((compiler.getDiagnostics().hasErrorOccurred() && !remarks) ||
        (!analyses && options.hostFactsOut.empty()))
      return;

    CrashOwner owner;
    Report found;
    Expected<Report> report = findReportCached(context, analyses, found);
    if (report && remarks)
      llvm::append_range(report->diagnostics, *remarks);
    // A failed analysis must not fail a build, so it is an error only in
    // kernel-cc's analysis compile. A build reports it like any finding, so
    // that a required proof and the baseline apply.
    if (!report && analyses && !options.quiet) {
      Diagnostic remark = notAnalysed(report.takeError());
      remark.location = {sourceFile().str()};
      found.diagnostics.push_back(std::move(remark));
      report = std::move(found);
    }
    if (Error error =
            report ? (analyses ? deliver(std::move(*report)) : Error::success())
                   : report.takeError())
      emitDiagnostic(notAnalysed(std::move(error)), compiler,
                     /*faultsAreErrors=*/true);
  }

private:
  StringRef sourceFile() const {
    return compiler.getFrontendOpts().Inputs.front().getFile();
  }
  /// The same for every target, even when the input is a preprocessed copy.
  StringRef sourceName() const {
    return compiler.getCodeGenOpts().MainFileName;
  }
  Diagnostic notAnalysed(Error error) const {
    return {"not-analysed", options.quiet ? Severity::Error : Severity::Remark,
            "kernel-opt cannot analyse '" + sourceFile().str() +
                "': " + toString(std::move(error))};
  }
  bool wantsReport() const {
    return !options.report.empty() || !options.reportFolder.empty();
  }

  /// Reads the launches. If the host compile reads other code than this one,
  /// they come from its own parse, or else are marked as doubtful.
  HostAnalysis readHostCode(clang::ASTContext &context,
                            const SymbolNamer &symbolOf,
                            const HostFacts *foreign) const {
    host::HostIndex index(context, symbolOf, foreign);
    std::vector<clang::SourceRange> notOnHost = index.deviceCode();
    llvm::append_range(notOnHost, index.unusedByHost());
    Location difference = watcher
                              ? locationOf(watcher->findDifference(notOnHost),
                                           compiler.getSourceManager())
                              : Location();
    if (!difference ||
        (index.kernels().empty() && options.hostFactsOut.empty()))
      return host::interpretHostCode(context, index, symbolOf, foreign);
    if (std::optional<HostFacts> real = host::readHostSide(compiler, foreign))
      return {std::move(*real), index.kernels(), index.deviceCode()};
    HostAnalysis analysis =
        host::interpretHostCode(context, index, symbolOf, foreign);
    for (KernelUses &uses : analysis.facts.kernels)
      for (Launch &launch : uses.launches)
        launch.differsOnHost = difference;
    return analysis;
  }

  /// Writes out what this file does with other files' kernels, and adds to
  /// `host` what other files do with this one's.
  Error exchangeFacts(HostAnalysis &host, const HostFacts *foreign,
                      DeviceCodeGen &generator) const {
    if (!options.hostFactsOut.empty()) {
      HostFacts outward = host.facts;
      llvm::StringSet<> own;
      for (const clang::FunctionDecl *kernel : host.kernels)
        own.insert(generator.symbolOf(*kernel));
      llvm::erase_if(outward.kernels, [&](const KernelUses &uses) {
        return own.contains(uses.symbol);
      });
      if (Error error = writeHostFacts(options.hostFactsOut, outward))
        return error;
    }
    if (foreign)
      host.facts.merge({foreign->kernels});
    return Error::success();
  }

  /// The options, with the checks that a report or a baseline needs if the user
  /// has named none.
  Options effectiveOptions() const {
    Options effective = options;
    if (!effective.checks && wantsReport() && !options.faultsOnly)
      effective.checks = Checks::all();
    if (!effective.checks && options.hasBaseline())
      effective.checks =
          Checks{.occupancy = true, .sync = true, .safety = true};
    return effective;
  }

  /// If it fails, `found` has the faults that it had found.
  Expected<Report> findReportCached(clang::ASTContext &context, bool analyses,
                                    Report &found) {
    Options effective = effectiveOptions();
    auto find = [&](const Options &own) {
      return findReport(context, analyses, own);
    };
    // kernel-cc's analysis compile is a process of its own already.
    auto findSafely = [&] {
      return options.quiet ? find(effective)
                           : analyzeInChild(effective, found, find);
    };
    ptxasFlags =
        ptxasFlagsOfBuild(compiler.getCodeGenOpts().OptimizationLevel,
                          compiler.getLangOpts().GPURelocatableDeviceCode);
    std::optional<CompileInputs> inputs =
        inputRecorder ? inputRecorder->inputs(effective, sourcePathOf(compiler))
                      : std::nullopt;
    std::string key = inputs ? cacheKeyOf(*inputs, effective) : "";
    if (key.empty())
      return findSafely();
    Cache cache(options.cache, options.cacheBytes);
    if (std::optional<Report> kept =
            llvm::expectedToOptional(parseReport(cache.load(key).value_or(""))))
      return std::move(*kept);
    Expected<Report> report = findSafely();
    if (report)
      cache.store(key, renderJSON(*report));
    return report;
  }

  Expected<Report> findReport(clang::ASTContext &context, bool analyses,
                              Options effective) {
    std::optional<HostFacts> foreign;
    if (!options.hostFactsIn.empty())
      if (Error error = readHostFacts(options.hostFactsIn).moveInto(foreign))
        return error;
    bool isFaultsOnly = !effective.checks && !options.budgets.any();

    finishSharedVariables(context);
    DeviceCodeGen generator(compiler, /*namesVariables=*/!isFaultsOnly);
    const HostFacts *others = foreign ? &*foreign : nullptr;
    HostAnalysis host = readHostCode(
        context,
        [&](const clang::FunctionDecl &function) {
          return generator.symbolOf(function);
        },
        others);
    if (Error error = exchangeFacts(host, others, generator))
      return error;
    llvm::StringSet<> leftOut;
    llvm::erase_if(host.kernels, [&](const clang::FunctionDecl *kernel) {
      if (!isLeftOut(*kernel, options))
        return false;
      skip(*kernel);
      std::string symbol = generator.symbolOf(*kernel);
      leftOut.insert(symbol);
      unselectedKernels.push_back(displayName(symbol));
      return true;
    });
    if (!analyses || host.kernels.empty())
      return Report();

    Expected<DeviceModule> device =
        generator.generate(*this, host.kernels, leftOut);
    if (!device)
      return device.takeError();
    for (Kernel &kernel : device->kernels) {
      KernelUses &uses = host.facts.usesOf(kernel.symbol);
      kernel.launches = std::move(uses.launches);
      kernel.settings = std::move(uses.settings);
    }
    device->arch = options.targetFor(device->arch);
    device->ptxasFlags = ptxasFlags;
    if (!effective.maxRegisterCount)
      effective.maxRegisterCount = findRegisterCap(device->ptxasFlags);
    // The toolkit of the build is the one whose libdevice it links.
    for (const auto &library : compiler.getCodeGenOpts().LinkBitcodeFiles)
      if (StringRef root =
              StringRef(library.Filename).split("/nvvm/libdevice/").first;
          effective.cudaPath.empty() &&
          llvm::sys::fs::can_execute(Toolkit{root.str()}.ptxas()))
        effective.cudaPath = root.str();

    Expected<Report> report =
        options.nvccPtx.empty()
            ? analyze(*device, effective)
            : analyzeWithNvccCode(*device, effective, compiler);
    if (report && clangTests)
      clangTests->qualifyProofs(*report, host.deviceCode);
    // Code that this compile skips may use any kernel.
    if (report && !(clangTests && clangTests->hasTests()) &&
        !(watcher && watcher->findDifference(host.deviceCode).isValid()))
      remarkOnUnusedKernels(*report, host.kernels);
    if (report && !options.includesLibraries)
      hideLibraryAdvice(*report, compiler.getPreprocessor());
    if (report)
      addRepairs(*report, *device, effective, context);
    llvm::append_range(unselectedKernels,
                       findUnselectedKernels(device->kernels, options));
    return report;
  }

  /// Prints the findings and writes the reports.
  Error deliver(Report report) {
    if (options.quiet)
      return writePluginOutput({std::move(report), unselectedKernels}, options);
    reviewReport(report, options);
    // A folder that cannot be made must not keep the faults from being shown.
    Error problems = checkCacheFolder(options);
    if (!options.reportFolder.empty())
      problems = llvm::joinErrors(
          std::move(problems),
          writeIntoFolder(report, options.reportFolder, sourceFile(),
                          compiler.getTargetOpts().CPU, variant()));
    if (problems)
      emitDiagnostic(
          {"not-analysed", Severity::Remark, toString(std::move(problems))},
          compiler, /*faultsAreErrors=*/false);
    printInspection(report, options);
    std::vector<Diagnostic> summaries =
        options.checks && options.checks->occupancy ? summarize(report)
                                                    : std::vector<Diagnostic>();
    Report shared = wantsReport() ? std::move(report)
                                  : Report{{}, std::move(report.diagnostics)};
    size_t fresh = mergeWithOtherArchs(shared, sourceName()).size();
    std::vector<Diagnostic> shown;
    // An earlier target has printed the groups that begin with its findings.
    for (const FindingGroup &group : findGroups(shared.diagnostics))
      if (group.front() + fresh >= shared.diagnostics.size())
        shown.push_back(describeGroup(shared.diagnostics, group));
    for (const Diagnostic &diagnostic :
         llvm::concat<const Diagnostic>(shown, summaries))
      if (!diagnostic.isAccepted() && isPrintedByBuild(diagnostic, options))
        emitDiagnostic(diagnostic, compiler, options.werror);
    report = std::move(shared);
    if (Error error = wantsReport() && !report.kernels.empty()
                          ? addCoResidency(report, options)
                          : Error::success())
      return error;
    return writeReport(report, options, /*toStandardOutput=*/false);
  }

  /// Tells apart compiles of one file with different macros.
  std::string variant() const {
    std::string text;
    for (const auto &[macro, isUndefined] :
         compiler.getPreprocessorOpts().Macros)
      text += macro + "\n";
    return text;
  }

  clang::CompilerInstance &compiler;
  Options options;
  /// Owned by the preprocessor; null outside a device compile.
  ArchMacroWatcher *watcher;
  /// Owned by the preprocessor too; null unless the build is nvcc's.
  ClangTestWatcher *clangTests = nullptr;
  /// Present only if this consumer uses the cache.
  std::optional<InputRecorder> inputRecorder;
  /// Present only in kernel-cc's analysis compile.
  std::optional<ErrorLog> errorLog;
  Strings ptxasFlags;
  /// For kernel-cc: the kernels that the options have left out.
  Strings unselectedKernels;
};

} // namespace

std::string sourcePathOf(const clang::CompilerInstance &compiler) {
  StringRef file = compiler.getFrontendOpts().Inputs.front().getFile();
  return llvm::sys::path::is_absolute(file)
             ? file.str()
             : joinPath(compiler.getFileSystemOpts().WorkingDir, file);
}

std::unique_ptr<clang::ASTConsumer>
createConsumer(clang::CompilerInstance &compiler, Options options) {
  if (findAscendArch(options.arch))
    return createAscendConsumer(compiler, std::move(options));
  return std::make_unique<AnalysisConsumer>(compiler, std::move(options));
}

} // namespace kopt
