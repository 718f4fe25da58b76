// `--kopt-only`: analyses source files and builds nothing.
#include "Driver/Modes.h"

#include "kernel-opt/Pipeline/Output.h"
#include "kernel-opt/Support/System.h"
#include "kernel-opt/Target/Ascend.h"

namespace kopt {

static bool isNvccTargetFlag(StringRef flag) {
  return llvm::is_contained(
      {"-arch", "-gencode", "--generate-code", "--gpu-architecture"},
      flag.split('=').first);
}

Expected<ExitStatus> runOnly(const Session &given, Strings arguments) {
  if (arguments.empty() || !isCompilerName(arguments.front()))
    arguments.insert(arguments.begin(),
                     llvm::any_of(arguments, isNvccTargetFlag) ? "nvcc"
                                                               : "clang++");
  Expected<Command> command = parseCommand(arguments, /*directory=*/"");
  if (!command)
    return command.takeError();
  if (!command->unknownFlags.empty())
    return makeError("unknown flag '" + command->unknownFlags.front() +
                     "'; put 'nvcc' before nvcc's flags, and start "
                     "kernel-opt's options with '--kopt-'");
  // With nothing to build, a header or a .cpp file is meant as CUDA too.
  Strings sources = command->cudaSources.empty() ? command->otherSources
                                                 : command->cudaSources;
  if (sources.empty() && !command->otherInputs.empty())
    return makeError(
        "'" + command->otherInputs.front() +
        "' is not CUDA source; kernel-opt reads MLIR, LLVM IR and PTX");
  if (sources.empty())
    return makeError("no input file");
  Session session;
  if (Error error = given.configuredFor(sources).moveInto(session))
    return error;

  std::vector<AnalysisJob> jobs;
  for (const std::string &source : sources) {
    if (Error error = readFile(source).takeError())
      return error;
    for (const std::string &arch : session.archsFor(*command)) {
      if (Error error = arch.empty() || findAscendArch(arch)
                            ? Error::success()
                            : findArch(arch).takeError())
        return error;
      AnalysisJob &job =
          jobs.emplace_back(AnalysisJob{&*command, source, arch});
      if (!session.options.patch.empty())
        job.options.emplace_back("repairs");
    }
  }
  std::vector<AnalysisResult> results(jobs.size());
  auto runAll = [&] {
    forEachWithProgress("analysing", jobs.size(), session.options,
                        [&](size_t index) {
                          results[index] = runAnalysis(session, jobs[index]);
                        });
  };
  runAll();
  // Whoever names files that have only a library's kernels asks for those.
  if (session.options.kernelPattern.empty() &&
      !session.options.includesLibraries &&
      llvm::all_of(results, [](const AnalysisResult &result) {
        return result.report.kernels.empty() && !result.unselected.empty();
      })) {
    session.pluginOptions.emplace_back("libraries");
    runAll();
  }

  Report report;
  Strings unselected;
  for (auto [job, result] : llvm::zip(jobs, results)) {
    if (!result.failure.empty() && !result.isCutShort) {
      llvm::errs() << result.log;
      return makeError(result.log.empty()
                           ? result.failure
                           : "cannot analyse '" + job.source + "'");
    }
    if (!result.failure.empty())
      reportNotAnalysed(session, job, result);
    if (!session.options.reportFolder.empty())
      if (Error error =
              writeIntoFolder(result.report, session.options.reportFolder,
                              job.source, job.arch, /*variant=*/""))
        return error;
    llvm::append_range(unselected, result.unselected);
    report.merge(std::move(result.report));
  }
  if (!session.options.patch.empty() && !report.kernels.empty())
    if (Error error = writePatch(session, report, jobs))
      return error;
  Expected<ExitStatus> status =
      finishRun(std::move(report), unselected, session.reviewOptions());
  // Whoever sets no limit expects the whole of each file to be analysed.
  if (status && *status == NoFault && !session.deadline &&
      llvm::any_of(results, std::mem_fn(&AnalysisResult::isCutShort)))
    return CouldNotRun;
  return status;
}

} // namespace kopt
