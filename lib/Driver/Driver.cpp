// Separates kernel-cc's own options from the compiler's, and picks the mode.
#include "kernel-opt/Driver/Driver.h"

#include "Driver/Modes.h"
#include "kernel-opt/Pipeline/Analyze.h"
#include "kernel-opt/Pipeline/Configuration.h"
#include "kernel-opt/Pipeline/Output.h"
#include "kernel-opt/Report/Formats.h"
#include "kernel-opt/Support/System.h"
#include "kernel-opt/Support/Text.h"
#include "kernel-opt/Target/Ascend.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/WithColor.h"

namespace kopt {

namespace fs = llvm::sys::fs;

static constexpr StringRef optionPrefix = "--kopt-";

static void printHelp() {
  llvm::outs()
      << "kernel-cc " << version()
      << ": analyses CUDA kernels, in a build or by themselves\n\n"
      << "  kernel-cc [--kopt-OPTION...] CLANG-ARGS        build, as clang++ "
         "would\n"
      << "  kernel-cc [--kopt-OPTION...] COMPILER ARGS     build with nvcc or "
         "clang++\n"
      << "  kernel-cc --kopt-only FILE.cu [CLANG-ARGS]     only analyse\n"
      << "  kernel-cc --kopt-compile-commands=PATH         analyse a "
         "project\n\n";
  for (const OptionInfo &option : optionTable())
    if (option.scope & InDriver)
      llvm::outs() << llvm::formatv("  {0,-44} {1}\n",
                                    (optionPrefix + option.name +
                                     (option.valueName.empty() ? "" : "=") +
                                     option.valueName)
                                        .str(),
                                    option.help);
}

/// `option` as the plugin should get it, or nothing if the plugin has no such
/// option. Paths are made absolute, since the plugin may run in another folder.
static std::optional<std::string> forPlugin(StringRef option) {
  auto [name, value] = option.split('=');
  const OptionInfo *info =
      llvm::find_if(optionTable(), [name = name](const OptionInfo &each) {
        return each.name == name;
      });
  assert(info != optionTable().end() && "applyOption has accepted it");
  if (!(info->scope & InPlugin))
    return std::nullopt;
  if ((info->valueName != "FILE" && info->valueName != "FOLDER") ||
      value == "-" ||
      (value == noFile &&
       llvm::is_contained({"baseline", "cache", "config"}, name)))
    return option.str();
  llvm::SmallString<128> path(value);
  std::ignore = fs::make_absolute(path);
  return (name + "=" + path).str();
}

/// Moves the `--kopt-` options out of `arguments`, and out of response files.
static Error takeOptions(Strings &arguments, Session &session) {
  Strings rest;
  for (std::string &argument : arguments) {
    // The Ascend compiler's own name for --kopt-auto-sync.
    if (StringRef value = argument; value.consume_front("--cce-auto-sync"))
      argument = ("--kopt-auto-sync" + (value.empty() ? "=on" : value)).str();
    auto isOurs = [](StringRef word) { return word.starts_with(optionPrefix); };
    Strings words = llvm::expectedToOptional(
                        expandResponseFiles(argument, /*directory=*/""))
                        .value_or(Strings());
    if (llvm::none_of(words, isOurs))
      words = {argument};
    for (StringRef word : words) {
      if (!word.consume_front(optionPrefix)) {
        rest.push_back(word.str());
        continue;
      }
      if (Error error =
              applyOption(session.options, word, InDriver, optionPrefix))
        return error;
      if (std::optional<std::string> option = forPlugin(word))
        session.pluginOptions.push_back(*option);
    }
  }
  arguments = std::move(rest);
  return Error::success();
}

static bool isNvccTargetFlag(StringRef flag) {
  return llvm::is_contained(
      {"-arch", "-gencode", "--generate-code", "--gpu-architecture"},
      flag.split('=').first);
}

void warnOfUnusedEntries(const Report &report, const Options &options) {
  if (!options.kernelOptions || !options.kernelPattern.empty() ||
      llvm::any_of(report.diagnostics, [](const Diagnostic &finding) {
        return finding.id == "not-analysed";
      }))
    return;
  Strings names;
  for (const KernelReport &kernel : report.kernels)
    names.push_back(kernel.name);
  for (const KernelOptions &entry : *options.kernelOptions)
    if (llvm::none_of(report.kernels, [&](const KernelReport &kernel) {
          return appliesTo(entry, kernel.name, kernel.symbol);
        }))
      llvm::WithColor::warning(llvm::errs(), "kernel-cc")
          << "the configuration's entry '" << printable(entry.pattern)
          << "' matches no kernel" << suggestion(entry.pattern, names) << "\n";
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

/// `--kopt-only`: analyses source files and builds nothing.
static Expected<ExitStatus> runOnly(const Session &given, Strings arguments) {
  if (arguments.empty() || !isCompilerName(arguments.front()))
    arguments.insert(arguments.begin(),
                     llvm::any_of(arguments, isNvccTargetFlag) ? "nvcc"
                                                               : "clang++");
  Expected<Command> command = parseCommand(arguments, /*directory=*/"");
  if (!command)
    return command.takeError();
  if (!command->unknownFlags.empty())
    return makeError("unknown flag '" + command->unknownFlags.front() +
                     "'; put 'nvcc' before nvcc's flags");
  // With nothing to build, a header or a .cpp file is meant as CUDA too.
  Strings sources = command->cudaSources.empty() ? command->otherSources
                                                 : command->cudaSources;
  if (sources.empty() && !command->otherInputs.empty())
    return makeError("'" + command->otherInputs.front() +
                     "' is not CUDA source; kernel-opt reads MLIR and LLVM IR");
  if (sources.empty())
    return makeError("no input file");
  Session session;
  if (Error error = given.configuredFor(sources).moveInto(session))
    return error;

  Report report;
  Strings unselected;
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
      AnalysisResult result = runAnalysis(session, job);
      llvm::errs() << result.log;
      if (!result.failure.empty())
        return makeError(result.log.empty()
                             ? result.failure
                             : "cannot analyse '" + source + "'");
      if (!session.options.reportFolder.empty())
        if (Error error =
                writeIntoFolder(result.report, session.options.reportFolder,
                                source, arch, /*variant=*/""))
          return error;
      llvm::append_range(unselected, result.unselected);
      report.merge(std::move(result.report));
    }
  }
  if (!session.options.patch.empty() && !report.kernels.empty())
    if (Error error = writePatch(session, report, jobs))
      return error;
  return finishRun(std::move(report), unselected, session.reviewOptions());
}

static Expected<int> run(StringRef programPath, Strings arguments) {
  if (arguments.empty() || llvm::is_contained(arguments, "--kopt-help") ||
      arguments == Strings{"--help"}) {
    printHelp();
    return arguments.empty() ? CouldNotRun : NoFault;
  }
  Session session;
  session.prefix =
      llvm::sys::path::parent_path(llvm::sys::path::parent_path(programPath));
  if (Error error = takeOptions(arguments, session))
    return error;
  const Options &options = session.options;
  if (options.listGpus) {
    if (Error error = configure(session.options, {}))
      return error;
    if (Error error = listGpus(options))
      return error;
    return NoFault;
  }
  if ((!options.merge.empty() || !options.compileCommands.empty()) &&
      !arguments.empty())
    return makeError(
        "unexpected argument '" + arguments.front() + "': the input is the " +
        (options.merge.empty() ? "compilation database" : "folder of reports"));
  if (!options.merge.empty())
    return runMerge(session);
  if (!fs::exists(session.pluginPath()))
    return makeError("cannot find '" + session.pluginPath() + "'");
  if (!options.compileCommands.empty())
    return runProject(session);
  if (options.only)
    return runOnly(session, arguments);
  return runBuild(session, arguments);
}

int runDriver(StringRef programPath, ArrayRef<std::string> arguments) {
  Expected<int> status = run(programPath, arguments);
  return status ? *status : reportFailure("kernel-cc", status.takeError());
}

} // namespace kopt
