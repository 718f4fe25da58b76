// kernel-cc in a build, either in place of clang++ or as a launcher in front of
// a compiler.
//
// If the compiler is the clang that the plugin was built for, kernel-cc adds
// the plugin to its command and gets out of the way. Otherwise it runs the
// compiler unchanged, and analyses each source in a compile of its own.
// Either way the object files are those that the build would have made without
// it.
#include "Driver/Modes.h"

#include "Driver/BuildAnalysis.h"
#include "Support/Cleanup.h"
#include "kernel-opt/Model/DeviceModule.h"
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

  cleanUpOnSignals();
  return buildAndAnalyze(session, commandLine, std::move(*command));
}

} // namespace kopt
