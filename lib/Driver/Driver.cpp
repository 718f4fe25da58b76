// Separates kernel-cc's own options from the compiler's, and picks the mode.
#include "kernel-opt/Driver/Driver.h"

#include "Driver/Modes.h"
#include "Report/Summary.h"
#include "Support/Cleanup.h"
#include "kernel-opt/Pipeline/Analyze.h"
#include "kernel-opt/Pipeline/Configuration.h"
#include "kernel-opt/Pipeline/Output.h"
#include "kernel-opt/Report/Formats.h"
#include "kernel-opt/Support/System.h"
#include "kernel-opt/Support/Text.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/WithColor.h"

#include <ctime>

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
         "project\n"
      << "  kernel-cc --kopt-version                       print the "
         "version\n\n";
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
  // A shard may have no file, and a time limit may come before any kernel.
  if (report.kernels.empty() && options.shard.count == 1 &&
      !options.timeLimitSeconds)
    return noKernelError(unselected, options);
  if (Error error = addCoResidency(report, options))
    return error;
  if (Error error = writeReport(report, options, /*toStandardOutput=*/true))
    return error;
  if (!options.compileCommands.empty() || !options.merge.empty())
    llvm::errs() << renderSummary(summarizeRun(report));
  return report.hasFault() ? FaultFound : NoFault;
}

static Expected<int> run(StringRef programPath, Strings arguments) {
  if (arguments.empty() || llvm::is_contained(arguments, "--kopt-help") ||
      arguments == Strings{"--help"}) {
    printHelp();
    return arguments.empty() ? CouldNotRun : NoFault;
  }
  if (llvm::is_contained(arguments, "--kopt-version")) {
    llvm::outs() << "kernel-cc " << version() << "\n";
    return NoFault;
  }
  Session session;
  session.prefix =
      llvm::sys::path::parent_path(llvm::sys::path::parent_path(programPath));
  if (Error error = takeOptions(arguments, session))
    return error;
  const Options &options = session.options;
  if (options.timeLimitSeconds)
    session.deadline = std::time(nullptr) + *options.timeLimitSeconds;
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
  if (options.compileCommands.empty() && !options.only)
    return runBuild(session, arguments);
  cleanUpOnSignals();
  return options.compileCommands.empty() ? runOnly(session, arguments)
                                         : runProject(session);
}

int runDriver(StringRef programPath, ArrayRef<std::string> arguments) {
  Expected<int> status = run(programPath, arguments);
  return status ? *status : reportFailure("kernel-cc", status.takeError());
}

} // namespace kopt
