// Builds the command line of an analysis compile, runs it, and reads back what
// the plugin wrote.
#include "Driver/Analysis.h"

#include "Driver/CachedAnalysis.h"
#include "Driver/NvccMacros.h"
#include "Driver/NvccPtx.h"
#include "Driver/Prelude.h"
#include "Driver/UnseenKernels.h"
#include "Pipeline/PluginOutput.h"
#include "Pipeline/RequiredProofs.h"
#include "Pipeline/WorkFolder.h"
#include "kernel-opt/Pipeline/Analyze.h"
#include "kernel-opt/Pipeline/Configuration.h"
#include "kernel-opt/Report/Formats.h"
#include "kernel-opt/Report/Review.h"
#include "kernel-opt/Support/System.h"
#include "kernel-opt/Target/Ascend.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

#include <ctime>

namespace kopt {

static constexpr unsigned analysisTimeoutSeconds = 1800;

/// The toolkit's headers no longer compile for targets before sm_50. Clang has
/// no family targets such as sm_100f, which differ only in nvcc's macros.
static std::string archToParseFor(StringRef name) {
  std::optional<const Arch *> arch = llvm::expectedToOptional(findArch(name));
  return arch && (*arch)->major() < 5 ? "sm_50" : name.rtrim('f').str();
}

/// Clang's CUDA wrapper includes "cuda.h", which nvcc does not. If the project
/// has a header of that name, the toolkit's is put beside the wrapper, where it
/// is found first.
static Strings keepToolkitHeader(StringRef clang, const Command &given,
                                 const Toolkit &toolkit) {
  namespace path = llvm::sys::path;
  bool isShadowed = llvm::any_of(given.flags, [&](StringRef flag) {
    flag.consume_front("-I");
    return llvm::sys::fs::exists(
        joinPath(resolvePath(flag, given.directory), "cuda.h"));
  });
  llvm::SmallString<128> wrapper;
  if (!isShadowed || llvm::sys::fs::real_path(clang, wrapper))
    return {};
  path::remove_filename(wrapper);
  path::remove_filename(wrapper);
  path::append(wrapper, "lib/clang", Twine(LLVM_VERSION_MAJOR),
               "include/cuda.h");
  return {"-Xclang", "-remap-file", "-Xclang",
          (wrapper + ";" + joinPath(toolkit.includeFolder(), "cuda.h")).str()};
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

/// The clang command for `job`, without the plugin and the source file.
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
  std::string arch = job.arch.empty() ? defaultArch.str() : job.arch;
  if (job.command->isNvcc) {
    Expected<NvccVersion> release = findNvccVersion(*toolkit);
    if (!release)
      return release.takeError();
    arch = virtualArchFor(*job.command, job.arch, *release);
    llvm::append_range(command,
                       nvccMacros(*job.command, arch, *release, job.isCuda));
  }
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
       // Unlike -w, this covers the warnings that are errors by default, such
       // as that for narrowing. nvcc accepts nearly all of those.
       "-Wno-everything", "-ferror-limit=0"});
  if (!job.isCuda) {
    command.insert(command.end(),
                   {"-idirafter", toolkit->includeFolder(), "-xc++"});
    return command;
  }
  llvm::append_range(
      command,
      toolkitFlags(*toolkit, job.command->isNvcc ? "-isystem" : "-idirafter"));
  llvm::append_range(command,
                     keepToolkitHeader(*clang, *job.command, *toolkit));
  arch = archToParseFor(arch);
  command.insert(command.end(),
                 {"--cuda-device-only", "--no-cuda-version-check",
                  "--cuda-gpu-arch=" + arch, "-xcuda"});
  // Clang gives a toolkit that it does not know PTX 8.8, which lacks these.
  if (llvm::is_contained({"sm_88", "sm_110", "sm_110a"}, arch))
    command.emplace_back("--cuda-feature=+ptx90");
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

/// The seconds that a compile may take. The plugin stops by itself at the
/// deadline, and gets some time to finish its kernel and write its report.
static unsigned timeoutFor(const Session &session) {
  constexpr int64_t graceSeconds = 5;
  return session.deadline
             ? std::max<int64_t>(*session.deadline - std::time(nullptr), 0) +
                   graceSeconds
             : analysisTimeoutSeconds;
}

/// Runs `command` with the plugin, on the job's source.
static Expected<ProcessResult> runPlugin(Strings command,
                                         ArrayRef<std::string> options,
                                         const Session &session,
                                         const AnalysisJob &job) {
  std::string prelude = findPrelude(session, job, command);
  command.insert(command.end(),
                 {"-fsyntax-only", "-fplugin=" + session.pluginPath()});
  for (const std::string &option : options)
    command.push_back("-fplugin-arg-kopt-" + option);
  command.insert(command.end(), {"--", job.source});
  if (!prelude.empty()) {
    Strings faster = command, flags = preludeFlags(prelude);
    faster.insert(faster.begin() + 1, flags.begin(), flags.end());
    Expected<ProcessResult> run = runCaptured(faster, timeoutFor(session));
    if (!run || run->status == 0 || !isPreludeRefused(run->output, prelude))
      return run;
    std::ignore = llvm::sys::fs::remove(prelude);
  }
  return runCaptured(command, timeoutFor(session));
}

/// Runs the compile. If it fails, `result` gets what clang printed.
static Error compile(Strings command, ArrayRef<std::string> options,
                     const Session &session, const AnalysisJob &job,
                     AnalysisResult &result) {
  Expected<ProcessResult> run = runPlugin(command, options, session, job);
  // Clang refuses a `__shared__` variable with a constructor, which nvcc
  // accepts. The macro switches on the workaround in SharedVariables.h.
  if (run && run->status != 0 &&
      StringRef(run->output).contains("initialization is not supported for")) {
    command.insert(command.begin() + 1, "-DKOPT_DEFER_SHARED");
    run = runPlugin(command, options, session, job);
  }
  if (!run)
    return run.takeError();
  if (run->status == 0)
    return Error::success();
  result.log = run->output;
  // Clang's status for an error in the source is 1.
  result.isCutShort =
      run->status != 1 || StringRef(run->output).contains("due to signal");
  return makeError(run->cause());
}

static Error analyzeInto(AnalysisResult &result, const Session &session,
                         const AnalysisJob &job) {
  auto isLate = [&] {
    return session.deadline && std::time(nullptr) >= *session.deadline;
  };
  result.isCutShort = isLate();
  if (result.isCutShort)
    return makeError("the time limit is reached");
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
  if (job.command->disablesAutoSync)
    options.emplace_back("auto-sync=off");
  if (job.wantsFacts)
    options.push_back("host-facts-out=" + factsPath);
  // The source may be read for an older target than the one it is analysed on.
  std::string arch = job.arch.empty() && job.isCuda && job.command->isNvcc
                         ? defaultArch.str()
                         : job.arch;
  if (!arch.empty())
    options.push_back("arch=" + arch);
  std::string workFolder =
      job.workFolder.empty() ? scratch->path("") : job.workFolder;
  options.push_back("work-folder=" + workFolder);
  if (session.deadline)
    options.push_back("deadline=" + std::to_string(*session.deadline));
  // An arch option would override the configuration's card.
  if (!session.options.gpu.empty())
    options.push_back("gpu=" + session.options.gpu);
  if (session.options.sweep)
    options.emplace_back("sweep");
  // SARIF and HTML reports show repairs, and a folder's reports may later be
  // merged into either.
  if (llvm::is_contained({ReportFormat::SARIF, ReportFormat::HTML},
                         session.options.formatOfReport()) ||
      !session.options.reportFolder.empty())
    options.emplace_back("fixes");

  const std::optional<Checks> &checks = session.options.checks;
  std::string ptxPath = scratch->path("nvcc.ptx");
  bool measuresNvccCode =
      readsNvccCode(session, job) &&
      (!checks || session.options.verifiesNvccCode || checks->occupancy ||
       checks->latency || checks->memory);
  if (measuresNvccCode)
    options.push_back("nvcc-ptx=" + ptxPath);
  auto runNvcc = [&] {
    return !llvm::errorToBool(
        writeNvccPtx(session, job, ptxPath, timeoutFor(session)));
  };

  CachedAnalysis cached(session, job, *command, options,
                        job.wantsFacts ? Strings{reportPath, factsPath}
                                       : Strings{reportPath});
  if (!cached.restore()) {
    bool hasPtx = measuresNvccCode && runNvcc();
    if (Error error = compile(*command, options, session, job, result)) {
      std::string cause = toString(std::move(error));
      result.report = takeKeptFaults(workFolder, arch);
      if (result.isCutShort || !readsNvccCode(session, job) ||
          !(measuresNvccCode ? hasPtx : runNvcc()) ||
          llvm::errorToBool(
              analyzeNvccPtx(session, job, ptxPath, cause, timeoutFor(session))
                  .moveInto(result.report)))
        return makeError(cause);
      result.log.clear();
      return Error::success();
    }
    if (!isLate())
      cached.keep();
  }
  if (job.wantsFacts)
    if (Error error = readHostFacts(factsPath).moveInto(result.facts))
      return error;
  // A compile that only gathers host facts writes no report.
  if (!llvm::sys::fs::exists(reportPath))
    return Error::success();
  Expected<PluginOutput> output = readPluginOutput(reportPath);
  if (!output)
    return output.takeError();
  result.report = std::move(output->report);
  result.unselected = std::move(output->unselectedKernels);
  return Error::success();
}

/// Adds `not-analysed` remarks to `report`, and an error for each that lacks a
/// required proof.
static void addGaps(const Session &session, const AnalysisJob &job,
                    std::vector<Diagnostic> remarks, Report &report) {
  if (remarks.empty())
    return;
  // The source's nearest configuration file may be another than the run's.
  Options own = session.options;
  own.quiet = true;
  llvm::consumeError(
      configure(own, resolvePath(job.source, job.command->directory)));
  llvm::erase_if(remarks, [&](const Diagnostic &remark) {
    return !remark.kernel.empty() && !own.selects(remark.kernel, remark.kernel);
  });
  Report gaps{{}, std::move(remarks)};
  requireProofs(gaps, own);
  report.merge(std::move(gaps));
}

AnalysisResult runAnalysis(const Session &session, const AnalysisJob &job) {
  AnalysisResult result;
  if (Error error = analyzeInto(result, session, job))
    result.failure = toString(std::move(error));
  if (job.arch.empty() && !result.report.kernels.empty())
    result.report.diagnostics.insert(result.report.diagnostics.begin(),
                                     defaultTargetRemark());
  // A header that is found through a relative -I has a path that is relative to
  // the command's folder.
  forEachLocation(result.report, [&](Location &location) {
    location.file = resolvePath(location.file, job.command->directory);
  });
  markFindings(result.report);
  return result;
}

void addUnseenKernels(const Session &session, const AnalysisJob &job,
                      AnalysisResult &result) {
  if (result.failure.empty())
    addGaps(session, job, findUnseenKernels(job, result), result.report);
}

void reportNotAnalysed(const Session &session, const AnalysisJob &job,
                       AnalysisResult &result) {
  Diagnostic remark{"not-analysed", Severity::Remark,
                    (result.report.kernels.empty()
                         ? "not analysed: "
                         : "not analysed to its end: ") +
                        result.failure};
  remark.location = {resolvePath(job.source, job.command->directory)};
  remark.archs = {job.arch.empty() ? defaultArch.str() : job.arch};
  addGaps(session, job, {std::move(remark)}, result.report);
}

} // namespace kopt
