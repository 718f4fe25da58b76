#include "Analysis.h"

#include "CachedAnalysis.h"
#include "kernel-opt/Pipeline/Analyze.h"
#include "kernel-opt/Pipeline/Configuration.h"
#include "kernel-opt/Pipeline/Output.h"
#include "kernel-opt/Report/Formats.h"
#include "kernel-opt/Report/Review.h"
#include "kernel-opt/Support/System.h"
#include "kernel-opt/Target/Ascend.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

namespace kopt {

static constexpr unsigned analysisTimeoutSeconds = 1800;

Expected<Session> Session::configuredFor(ArrayRef<std::string> inputs) const {
  Session configured = *this;
  Options &own = configured.options;
  if (Error error = configure(own, inputs))
    return error;
  if (!own.patch.empty() && (!own.only || !own.compileCommands.empty() ||
                             !own.merge.empty() || !own.verifiesSync()))
    return makeError("--kopt-patch needs --kopt-only, source files, and 'sync' "
                     "among the checks");
  if (findAscendArch(own.arch) && own.merge.empty() &&
      (!own.only || !own.compileCommands.empty()))
    return makeError("Ascend C needs --kopt-only and source files: kernel-cc "
                     "cannot build it");
  if (Error error = checkCacheFolder(own))
    return error;
  return configured;
}

std::string Session::pluginPath() const {
  return joinPath(prefix, "lib/KernelOptClang.so");
}

Expected<Toolkit> Session::toolkitFor(const Command &command) const {
  return findToolkit(options.cudaPath.empty() && !command.cudaPath.empty()
                         ? resolvePath(command.cudaPath, command.directory)
                         : options.cudaPath);
}

Strings Session::archsFor(const Command &command) const {
  Strings archs;
  for (const std::string &named :
       command.archs.empty() ? Strings{""} : command.archs)
    if (std::string arch = options.targetFor(named == "native" ? "" : named);
        !llvm::is_contained(archs, arch))
      archs.push_back(arch);
  return archs;
}

Strings toolkitFlags(const Toolkit &toolkit, StringRef includeFlag) {
  Strings flags{"--cuda-path=" + toolkit.root, "-Wno-unknown-cuda-version"};
  // From CUDA 13, CUB, Thrust and libcu++ have a folder that only nvcc knows.
  if (std::string cccl = joinPath(toolkit.includeFolder(), "cccl");
      llvm::sys::fs::is_directory(cccl))
    flags.insert(flags.end(), {includeFlag.str(), cccl});
  return flags;
}

std::string resolvePath(StringRef path, StringRef directory) {
  if (directory.empty() || path.empty() || llvm::sys::path::is_absolute(path))
    return path.str();
  llvm::SmallString<128> joined(joinPath(directory, path));
  llvm::sys::path::remove_dots(joined);
  return std::string(joined);
}

/// The toolkit's headers no longer compile for targets before sm_50.
static std::string archToParseFor(StringRef name) {
  std::optional<const Arch *> arch = llvm::expectedToOptional(findArch(name));
  return name.empty()                   ? defaultArch.str()
         : arch && (*arch)->major() < 5 ? "sm_50"
                                        : name.str();
}

/// Ascend C is read as C++ for the host, against our own header.
static Strings ascendCommand(const std::string &clang, const Session &session,
                             const Command &given, const AscendArch &arch) {
  std::string headers = joinPath(session.prefix, "share/kernel-opt/ascend");
  Strings command{clang,
                  "-std=c++17",
                  "-include",
                  joinPath(headers, "kopt/language.h"),
                  "-D__CCE_AICORE__=" + std::to_string(arch.coreVersion),
                  "-D__NPU_ARCH__=" + std::to_string(arch.npuVersion)};
  llvm::append_range(command, given.flags);
  if (!given.directory.empty())
    command.push_back("-working-directory=" + given.directory);
  command.insert(command.end(),
                 {"-O2", "-isystem", headers, "-w", "-Qunused-arguments",
                  "-fno-color-diagnostics", "-fno-crash-diagnostics",
                  "-fignore-exceptions", "-Wno-c++11-narrowing", "-xc++"});
  return command;
}

static Expected<Strings> baseCommand(const Session &session,
                                     const AnalysisJob &job) {
  Expected<std::string> clang = findLLVMProgram("clang++");
  if (!clang)
    return clang.takeError();
  if (const AscendArch *ascend = findAscendArch(job.arch))
    return ascendCommand(*clang, session, *job.command, *ascend);
  Expected<Toolkit> toolkit = session.toolkitFor(*job.command);
  if (!toolkit)
    return toolkit.takeError();
  std::string headers = joinPath(session.prefix, "share/kernel-opt/include");
  // The user's own -O comes later, and wins.
  Strings command{*clang, "-O3"};
  if (job.isCuda)
    command.insert(command.end(),
                   {"-include", joinPath(headers, "kopt_analysis.h")});
  llvm::append_range(command, job.command->flags);
  if (!job.command->directory.empty())
    command.push_back("-working-directory=" + job.command->directory);
  command.insert(
      command.end(),
      {"-w", "-Qunused-arguments", "-fno-color-diagnostics",
       "-fno-crash-diagnostics", "-fno-openmp", "-idirafter", headers,
       // nvcc only warns about these.
       "-Wno-c++11-narrowing", "-Wno-register", "-Wno-invalid-constexpr",
       "-Wno-reserved-user-defined-literal",
       "-Wno-missing-template-arg-list-after-template-kw"});
  if (!job.isCuda) {
    command.insert(command.end(),
                   {"-idirafter", toolkit->includeFolder(), "-xc++"});
    return command;
  }
  llvm::append_range(
      command,
      toolkitFlags(*toolkit, job.command->isNvcc ? "-isystem" : "-idirafter"));
  std::string arch = archToParseFor(job.arch);
  command.insert(command.end(),
                 {"--cuda-device-only", "--no-cuda-version-check",
                  "--cuda-gpu-arch=" + arch, "-xcuda"});
  if (std::optional<const Arch *> known =
          llvm::expectedToOptional(findArch(arch));
      known && (*known)->hasClusters())
    command.emplace_back("-D_CG_CLUSTER_INTRINSICS_AVAILABLE");
  return command;
}

std::string preprocess(const Session &session, const AnalysisJob &job) {
  std::optional<Strings> command =
      llvm::expectedToOptional(baseCommand(session, job));
  if (!command)
    return "";
  command->insert(command->end(), {"-E", "-P", "--", job.source});
  std::optional<ProcessResult> result =
      llvm::expectedToOptional(runCaptured(*command, analysisTimeoutSeconds));
  return result && result->status == 0 ? std::move(result->output) : "";
}

/// Runs the compile with the plugin. If it fails, `log` gets what clang
/// printed.
static Error compile(Strings command, ArrayRef<std::string> options,
                     const Session &session, const AnalysisJob &job,
                     std::string &log) {
  command.insert(command.end(),
                 {"-fsyntax-only", "-fplugin=" + session.pluginPath()});
  for (const std::string &option : options)
    command.push_back("-fplugin-arg-kopt-" + option);
  command.insert(command.end(), {"--", job.source});

  Expected<ProcessResult> run = runCaptured(command, analysisTimeoutSeconds);
  if (run && run->status != 0 &&
      StringRef(run->output).contains("initialization is not supported for")) {
    command.insert(command.begin() + 1, "-DKOPT_DEFER_SHARED");
    run = runCaptured(command, analysisTimeoutSeconds);
  }
  if (!run)
    return run.takeError();
  if (run->status == 0)
    return Error::success();
  log = run->output;
  return makeError(run->cause());
}

static Error analyzeInto(AnalysisResult &result, const Session &session,
                         const AnalysisJob &job) {
  Expected<Strings> command = baseCommand(session, job);
  if (!command)
    return command.takeError();
  Expected<ScratchFolder> scratch = ScratchFolder::create();
  if (!scratch)
    return scratch.takeError();
  std::string reportPath = scratch->path("report.json"),
              factsPath = scratch->path("facts.json");
  Strings options = session.pluginOptions;
  llvm::append_range(options, job.options);
  options.insert(options.end(),
                 {"quiet", "report=" + reportPath, "report-format=json"});
  if (job.wantsFacts)
    options.push_back("host-facts-out=" + factsPath);
  if (!job.arch.empty())
    options.push_back("arch=" + job.arch);
  // An arch option would override the configuration's card.
  if (!session.options.gpu.empty())
    options.push_back("gpu=" + session.options.gpu);
  if (session.options.sweep)
    options.emplace_back("sweep");
  // A folder's reports may be merged into either of these.
  if (llvm::is_contained({ReportFormat::SARIF, ReportFormat::HTML},
                         session.options.formatOfReport()) ||
      !session.options.reportFolder.empty())
    options.emplace_back("fixes");

  CachedAnalysis cached(session, job, *command, options,
                        job.wantsFacts ? Strings{reportPath, factsPath}
                                       : Strings{reportPath});
  if (!cached.restore()) {
    if (Error error = compile(*command, options, session, job, result.log))
      return error;
    cached.keep();
  }
  if (job.wantsFacts)
    if (Error error = readHostFacts(factsPath).moveInto(result.facts))
      return error;
  return llvm::sys::fs::exists(reportPath)
             ? readReport(reportPath).moveInto(result.report)
             : Error::success();
}

AnalysisResult runAnalysis(const Session &session, const AnalysisJob &job) {
  AnalysisResult result;
  if (Error error = analyzeInto(result, session, job))
    result.failure = toString(std::move(error));
  llvm::erase_if(result.report.diagnostics, [&](const Diagnostic &diagnostic) {
    if (diagnostic.id == unselectedKernelId)
      result.unselected.push_back(diagnostic.kernel);
    return diagnostic.id == unselectedKernelId;
  });
  if (job.arch.empty() && !result.report.kernels.empty())
    result.report.diagnostics.insert(result.report.diagnostics.begin(),
                                     defaultTargetRemark());
  // A header that a relative -I finds is named from the command's folder.
  forEachLocation(result.report, [&](Location &location) {
    location.file = resolvePath(location.file, job.command->directory);
  });
  markFindings(result.report);
  return result;
}

Diagnostic notAnalysed(const AnalysisJob &job, const AnalysisResult &result) {
  std::string source = resolvePath(job.source, job.command->directory);
  return {"not-analysed",
          Severity::Remark,
          "not analysed: " + result.failure,
          "",
          {source},
          {},
          {job.arch.empty() ? defaultArch.str() : job.arch}};
}

Expected<ExitStatus> finishRun(Report report, ArrayRef<std::string> unselected,
                               const Options &options) {
  reviewReport(report, options);
  printDiagnostics(report.diagnostics, llvm::errs());
  if (report.kernels.empty())
    return noKernelError(unselected, options);
  if (Error error = addCoResidency(report, options))
    return error;
  if (Error error = writeReport(report, options, /*toStandardOutput=*/true))
    return error;
  return report.hasFault() ? FaultFound : NoFault;
}

} // namespace kopt
