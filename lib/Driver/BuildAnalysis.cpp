// Whatever goes wrong here is only a remark. It costs neither the object nor
// the faults that have been found.
#include "Driver/BuildAnalysis.h"

#include "Driver/NvccMacros.h"
#include "Pipeline/PluginOutput.h"
#include "Pipeline/WorkFolder.h"
#include "Support/Cleanup.h"
#include "kernel-opt/Performance/Compiled.h"
#include "kernel-opt/Pipeline/Cache.h"
#include "kernel-opt/Pipeline/Output.h"
#include "kernel-opt/Report/Formats.h"
#include "kernel-opt/Support/System.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

#include <future>

namespace kopt {

namespace fs = llvm::sys::fs;

static void remarkOn(Error error) {
  if (error)
    printDiagnostics(Diagnostic{"not-analysed", Severity::Remark,
                                toString(std::move(error))},
                     llvm::errs());
}

static llvm::sys::TimePoint<> timeOf(StringRef path) {
  fs::file_status status;
  std::ignore = fs::status(path, status);
  return status.getLastModificationTime();
}

namespace {

class BuildAnalysis {
public:
  BuildAnalysis(const Session &session, Command command)
      : session(session), options(session.options), command(std::move(command)),
        scratch(llvm::expectedToOptional(ScratchFolder::create())) {}

  Expected<int> run(ArrayRef<std::string> commandLine) {
    std::vector<llvm::sys::TimePoint<>> before;
    for (const std::string &source : command.cudaSources)
      before.push_back(timeOf(outputOf(source)));
    std::optional<BuildInProgress> build;
    if (canOverlap())
      build.emplace(scratch->path(""));
    std::future<void> analysis;
    if (build && build->isLocked())
      analysis = std::async(std::launch::async, [&] { analyze(); });
    Expected<int> status = runAttached(commandLine);
    if (!status || *status != 0) {
      cancelChildren();
      return status;
    }
    build.reset();
    if (analysis.valid()) {
      analysis.get();
    } else {
      readTargetsFromOutput();
      analyze();
    }
    if (!deliver())
      return NoFault;
    // A build tool would take an output that is left behind to be up to date.
    // A file that this compile has not written is not its output.
    for (auto [source, old] : llvm::zip(command.cudaSources, before))
      if (fs::is_regular_file(outputOf(source)) &&
          timeOf(outputOf(source)) != old)
        std::ignore = fs::remove(outputOf(source));
    return FaultFound;
  }

private:
  bool wantsReport() const {
    return !options.report.empty() || !options.reportFolder.empty();
  }

  /// The file in which the compiler leaves the code of `source`.
  std::string outputOf(StringRef source) const {
    if (!command.output.empty())
      return command.output;
    std::string object =
        llvm::sys::path::stem(source).str() + command.outputExtension;
    return joinPath(command.outputFolder, command.links ? "a.out" : object);
  }

  /// Whether the analyses can start before the output is there. The cache's key
  /// needs it, and so do the targets of `-arch=native` and `all`.
  bool canOverlap() {
    if (!scratch || (command.isNvcc && options.usesCache()))
      return false;
    if (!command.isNvcc || !command.archs.empty())
      return true;
    std::optional<Toolkit> toolkit =
        llvm::expectedToOptional(session.toolkitFor(command));
    std::optional<NvccVersion> release =
        toolkit ? llvm::expectedToOptional(findNvccVersion(*toolkit))
                : std::nullopt;
    if (!release || command.namesTarget)
      return false;
    command.archs = {virtualArchFor(command, /*arch=*/"", *release)};
    return true;
  }

  void readTargetsFromOutput() {
    std::string output = outputOf(command.cudaSources.front());
    if (command.isNvcc && command.archs.empty() && fs::is_regular_file(output))
      for (unsigned capability : cubinCapabilities(
               llvm::expectedToOptional(readFile(output)).value_or("")))
        command.archs.push_back("sm_" + std::to_string(capability));
  }

  /// The build tool decides how many cores to use, so these run in turn.
  void analyze() {
    for (const std::string &source : command.cudaSources) {
      AnalysisJob job{&command, source};
      if (scratch)
        job.workFolder = scratch->path("");
      if (!options.checks && !wantsReport())
        job.options.emplace_back("faults-only");
      if (std::string output = outputOf(source);
          command.isNvcc && output != "-" &&
          (!fs::exists(output) || fs::is_regular_file(output)))
        job.options.push_back("cubin=" + output);
      for (const std::string &arch : session.archsFor(command)) {
        job.arch = arch;
        results.emplace_back(job, runAnalysis(session, job));
      }
    }
  }

  /// Prints and writes the results. Returns whether the build should fail.
  bool deliver() {
    remarkOn(checkCacheFolder(options));
    Report all;
    bool isFolderUsable = !options.reportFolder.empty();
    for (auto &[job, result] : results) {
      addUnseenKernels(session, job, result);
      if (!result.failure.empty())
        reportNotAnalysed(session, job, result);
      reviewReport(result.report, session.reviewOptions());
      if (isFolderUsable)
        if (Error error =
                writeIntoFolder(result.report, options.reportFolder, job.source,
                                job.arch, command.output)) {
          remarkOn(std::move(error));
          isFolderUsable = false;
        }
      all.merge(std::move(result.report));
    }

    std::vector<Diagnostic> shown;
    llvm::copy_if(all.diagnostics, std::back_inserter(shown),
                  [&](const Diagnostic &diagnostic) {
                    return isPrintedByBuild(diagnostic, options);
                  });
    if (options.checks && options.checks->occupancy)
      llvm::append_range(shown, summarize(all));
    printDiagnostics(shown, llvm::errs(), /*faultsAsWarnings=*/!options.werror);
    printInspection(all, options);
    if (wantsReport() && !all.kernels.empty())
      remarkOn(addCoResidency(all, options));
    remarkOn(writeReport(all, options, /*toStandardOutput=*/false));
    return options.werror && all.hasFault();
  }

  const Session &session;
  const Options &options;
  Command command;
  std::optional<ScratchFolder> scratch;
  std::vector<std::pair<AnalysisJob, AnalysisResult>> results;
};

} // namespace

Expected<int> buildAndAnalyze(const Session &session,
                              ArrayRef<std::string> commandLine,
                              Command command) {
  // An analysis compile defaults to -O3, as nvcc does, but clang to -O0.
  if (!command.isNvcc)
    command.flags.insert(command.flags.begin(), "-O0");
  return BuildAnalysis(session, std::move(command)).run(commandLine);
}

} // namespace kopt
