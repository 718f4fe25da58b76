// kernel-cc in a build, either in place of clang++ or as a launcher in front of
// a compiler.
//
// If the compiler is the clang that the plugin was built for, kernel-cc adds
// the plugin to its command and gets out of the way. Otherwise it runs the
// compiler unchanged, and then analyses each source in a compile of its own.
// Either way the object files are those that the build would have made without
// it.
#include "Driver/Modes.h"

#include "Pipeline/PluginOutput.h"
#include "kernel-opt/Performance/Compiled.h"
#include "kernel-opt/Pipeline/Analyze.h"
#include "kernel-opt/Pipeline/Output.h"
#include "kernel-opt/Report/Formats.h"
#include "kernel-opt/Support/System.h"
#include "kernel-opt/Target/Ascend.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Program.h"

#include <unistd.h>

namespace kopt {

namespace fs = llvm::sys::fs;

/// Replaces this process by the compiler. Returns only if that cannot start.
static Error becomeCompiler(Strings commandLine) {
  std::vector<char *> pointers;
  for (std::string &argument : commandLine)
    pointers.push_back(argument.data());
  pointers.push_back(nullptr);
  execvp(pointers[0], pointers.data());
  return makeError("cannot run '" + commandLine[0] +
                   "': " + llvm::errnoAsErrorCode().message());
}

/// Inserts flags where they neither follow `--` nor draw a warning if unused.
static void addFlags(Strings &commandLine, Strings flags) {
  flags.insert(flags.begin(), "--start-no-unused-arguments");
  flags.emplace_back("--end-no-unused-arguments");
  commandLine.insert(llvm::find(commandLine, "--"), flags.begin(), flags.end());
}

/// Whether clang would choose `toolkit` by itself. It looks beside the ptxas on
/// PATH, and then in /usr/local/cuda.
static bool clangFinds(const Toolkit &toolkit) {
  llvm::ErrorOr<std::string> ptxas = llvm::sys::findProgramByName("ptxas");
  llvm::SmallString<128> real;
  if (ptxas && !fs::real_path(*ptxas, real))
    return fs::equivalent(
        llvm::sys::path::parent_path(llvm::sys::path::parent_path(real)),
        toolkit.root);
  return fs::equivalent("/usr/local/cuda", toolkit.root);
}

/// What stock clang needs to be told about the toolkit. Its folders come last,
/// so a header that clang finds by itself stays the one that is used.
static Strings standInFlags(const Session &session, const Command &command) {
  bool hasInput = !command.cudaSources.empty() ||
                  !command.otherSources.empty() || !command.otherInputs.empty();
  std::optional<Toolkit> toolkit =
      llvm::expectedToOptional(session.toolkitFor(command));
  Strings flags;
  if (!toolkit)
    return flags;
  // CMake finds the toolkit by running the compiler with `-v` and no input.
  if (!command.cudaSources.empty() || !hasInput)
    flags = toolkitFlags(*toolkit, "-idirafter");
  // Another spelling of the same folder would show in debug information.
  if (!command.cudaPath.empty() || clangFinds(*toolkit))
    llvm::erase_if(
        flags, [](StringRef flag) { return flag.starts_with("--cuda-path="); });
  // Clang's default target is one that current toolkits no longer assemble.
  if (std::string arch = session.options.targetFor("");
      !command.cudaSources.empty() && command.archs.empty())
    flags.push_back("--cuda-gpu-arch=" +
                    (arch.empty() ? defaultArch.str() : arch));
  if (command.links && hasInput) {
    flags.push_back("-L" + toolkit->libraryFolder());
    if (!command.namesRuntime &&
        fs::exists(joinPath(toolkit->libraryFolder(), "libcudart_static.a")))
      flags.insert(flags.end(),
                   {"-Wl,--push-state,--as-needed", "-lcudart_static", "-ldl",
                    "-lrt", "-lpthread", "-Wl,--pop-state"});
  }
  return flags;
}

/// Projects written for nvcc pass these whatever the compiler is, and clang
/// refuses them. It always allows what most of them switch on.
static void dropNvccSwitches(Strings &commandLine) {
  llvm::erase_if(commandLine, [](StringRef flag) {
    return flag.starts_with("-") &&
           llvm::is_contained({"extended-lambda", "expt-extended-lambda",
                               "expt-relaxed-constexpr",
                               "Wno-deprecated-gpu-targets", "lineinfo",
                               "generate-line-info"},
                              flag.ltrim('-'));
  });
}

static bool canLoadPlugin(StringRef compiler) {
  std::optional<std::string> ours =
      llvm::expectedToOptional(findLLVMProgram("clang++"));
  llvm::ErrorOr<std::string> theirs = llvm::sys::findProgramByName(compiler);
  return ours && theirs && fs::equivalent(*ours, *theirs);
}

/// The file in which the compiler left the code of `source`.
static std::string outputOf(const Command &command, StringRef source) {
  if (!command.output.empty())
    return command.output;
  std::string object = llvm::sys::path::stem(source).str() + ".o";
  return command.links ? "a.out" : object;
}

/// Analyses sources that the compiler has already built. Returns whether the
/// build should fail.
static Expected<bool> analyzeAfterBuild(const Session &session,
                                        Command command) {
  const Options &options = session.options;
  bool wantsReport = !options.report.empty() || !options.reportFolder.empty();
  Report all;
  for (const std::string &source : command.cudaSources) {
    AnalysisJob job{&command, source};
    if (!options.checks && !wantsReport)
      job.options.emplace_back("faults-only");
    if (std::string output = outputOf(command, source);
        command.isNvcc && fs::is_regular_file(output)) {
      job.options.push_back("cubin=" + output);
      // With `-arch=native`, `all` or none, only the output names the targets.
      if (command.archs.empty())
        for (unsigned capability : cubinCapabilities(
                 llvm::expectedToOptional(readFile(output)).value_or("")))
          command.archs.push_back("sm_" + std::to_string(capability));
    }
    for (const std::string &arch : session.archsFor(command)) {
      job.arch = arch;
      AnalysisResult result = runAnalysis(session, job);
      if (!result.failure.empty())
        reportNotAnalysed(session, job, result);
      reviewReport(result.report, session.reviewOptions());
      if (!options.reportFolder.empty())
        if (Error error = writeIntoFolder(result.report, options.reportFolder,
                                          source, arch, command.output))
          return error;
      all.merge(std::move(result.report));
      // One remark is enough: the other targets would fail alike.
      if (!result.failure.empty())
        break;
    }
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
  if (Error error = wantsReport && !all.kernels.empty()
                        ? addCoResidency(all, options)
                        : Error::success())
    return error;
  if (Error error = writeReport(all, options, /*toStandardOutput=*/false))
    return error;
  return options.werror && all.hasFault();
}

Expected<int> runBuild(const Session &given, ArrayRef<std::string> arguments) {
  bool isLauncher = !arguments.empty() && isCompilerName(arguments.front());
  Strings commandLine = arguments;
  if (!isLauncher) {
    Expected<std::string> clang = findLLVMProgram("clang++");
    if (!clang)
      return clang.takeError();
    commandLine.insert(commandLine.begin(), *clang);
    dropNvccSwitches(commandLine);
  }
  // If the command is malformed, the compiler gives the better error.
  std::optional<Command> command =
      llvm::expectedToOptional(parseCommand(commandLine, /*directory=*/""));
  if (!command)
    return becomeCompiler(commandLine);
  // A step that compiles no kernel has no use for the configuration, but a
  // target that kernel-cc cannot build for is an error on any step.
  Session session = given;
  if (!command->cudaSources.empty() || !given.options.patch.empty() ||
      findAscendArch(given.options.arch))
    if (Error error =
            given.configuredFor(command->cudaSources).moveInto(session))
      return error;
  if (Strings flags = isLauncher ? Strings() : standInFlags(session, *command);
      !flags.empty())
    addFlags(commandLine, flags);
  if (!command->compiles || command->cudaSources.empty() ||
      (session.options.checks && !session.options.checks->any()))
    return becomeCompiler(commandLine);

  // Standard input can be read only once.
  bool needsPlugin = llvm::is_contained(command->cudaSources, "-");
  if (!command->isNvcc && (!command->recordsFlags || needsPlugin) &&
      canLoadPlugin(commandLine.front())) {
    Strings flags{"-fplugin=" + session.pluginPath()};
    for (const std::string &option : session.pluginOptions)
      flags.push_back("-fplugin-arg-kopt-" + option);
    addFlags(commandLine, flags);
    return becomeCompiler(commandLine);
  }

  Expected<int> status = runAttached(commandLine);
  if (!status || *status != 0)
    return status;
  // An analysis compile defaults to -O3, as nvcc does, but clang to -O0.
  if (!command->isNvcc)
    command->flags.insert(command->flags.begin(), "-O0");
  // An analysis that breaks off fails no build, unless that needs a proof.
  bool fails = session.options.werror && session.options.requiresAnyProof();
  if (Error error = analyzeAfterBuild(session, *command).moveInto(fails))
    printDiagnostics(Diagnostic{"not-analysed", Severity::Remark,
                                toString(std::move(error))},
                     llvm::errs());
  // A build tool would take an output that is left behind to be up to date.
  for (const std::string &source : command->cudaSources)
    if (std::string output = outputOf(*command, source);
        fails && fs::is_regular_file(output))
      std::ignore = fs::remove(output);
  return fails ? FaultFound : NoFault;
}

} // namespace kopt
