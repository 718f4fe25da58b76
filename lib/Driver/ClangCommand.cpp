// Reads command lines with clang's own option table.
#include "kernel-opt/Driver/Command.h"

#include "Driver/AscendCommand.h"
#include "kernel-opt/Support/JSONFile.h"
#include "kernel-opt/Support/System.h"
#include "kernel-opt/Target/Toolkit.h"
#include "clang/Options/Options.h"
#include "clang/Tooling/JSONCompilationDatabase.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Option/ArgList.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Program.h"
#include "llvm/Support/Regex.h"

namespace kopt {

namespace fs = llvm::sys::fs;
namespace path = llvm::sys::path;
using namespace clang::options;

static SmallVector<const char *> pointersTo(ArrayRef<std::string> arguments) {
  return llvm::map_to_vector(
      arguments, [](const std::string &argument) { return argument.c_str(); });
}

Expected<Strings> expandResponseFiles(ArrayRef<std::string> arguments,
                                      StringRef directory) {
  SmallVector<const char *> pointers = pointersTo(arguments);
  llvm::BumpPtrAllocator allocator;
  if (Error error = llvm::cl::ExpansionContext(allocator,
                                               llvm::cl::TokenizeGNUCommandLine)
                        .setCurrentDir(directory)
                        .expandResponseFiles(pointers))
    return error;
  return Strings(pointers.begin(), pointers.end());
}

static void addInput(Command &command, StringRef file, StringRef language) {
  StringRef extension = path::extension(file);
  bool isByName = language.empty() || language == "none";
  if (isByName ? extension == ".cu" : language == "cuda")
    command.cudaSources.push_back(file.str());
  else if (!isByName ||
           llvm::is_contained({".cpp", ".cc", ".cxx", ".c++", ".C", ".cuh",
                               ".h", ".hpp", ".asc", ".cce"},
                              extension))
    command.otherSources.push_back(file.str());
  else
    command.otherInputs.push_back(file.str());
}

Expected<Command> parseClangCommand(ArrayRef<std::string> arguments,
                                    StringRef directory) {
  Expected<Strings> expanded = expandResponseFiles(arguments, directory);
  if (!expanded)
    return expanded.takeError();
  if (isAscendCommand(*expanded))
    return parseAscendCommand(*expanded, directory);
  SmallVector<const char *> pointers = pointersTo(*expanded);
  unsigned missingIndex = 0, missingCount = 0;
  llvm::opt::InputArgList parsed = clang::getDriverOptTable().ParseArgs(
      pointers, missingIndex, missingCount, llvm::opt::Visibility(ClangOption));
  if (missingCount > 0)
    return makeError("'" + (*expanded)[missingIndex] + "' needs a value");

  Command command{directory.str()};
  StringRef language;
  for (const llvm::opt::Arg *argument : parsed) {
    auto is = [&](auto... ids) {
      return (argument->getOption().matches(ids) || ...);
    };
    StringRef value = argument->getNumValues() > 0 ? argument->getValue() : "";
    command.compiles &= !is(OPT_E, OPT_M, OPT_MM, OPT__HASH_HASH_HASH,
                            OPT__version, OPT_help, OPT_offload_host_only);
    command.links &=
        !is(OPT_Action_Group, OPT_M, OPT_MM, OPT_offload_device_only, OPT_r,
            OPT_nostdlib, OPT_nodefaultlibs, OPT__version, OPT_help);
    command.recordsFlags |=
        is(OPT_fgpu_rdc, OPT_frecord_command_line, OPT_grecord_command_line);
    command.namesRuntime |= is(OPT_l, OPT_INPUT) && value.contains("cudart");
    if (is(OPT_UNKNOWN))
      command.unknownFlags.push_back(argument->getAsString(parsed));
    if (is(OPT_INPUT, OPT__DASH_DASH)) {
      for (StringRef file : argument->getValues())
        addInput(command, file, language);
    } else if (is(OPT_x)) {
      language = value;
    } else if (is(OPT_o)) {
      command.output = value;
    } else if (is(OPT_offload_arch_EQ)) {
      for (StringRef list : argument->getValues())
        for (StringRef arch : llvm::split(list, ','))
          command.archs.push_back(arch.str());
    } else if (is(OPT_cuda_path_EQ)) {
      command.cudaPath = value;
    } else if (is(OPT_Wp_COMMA) && value.starts_with("-M")) {
      // A second compile must not overwrite the build's dependency file.
      continue;
    } else if (is(OPT_fplugin_EQ)
                   ? !value.contains("KernelOptClang")
                   : !(is(OPT_fplugin_arg) && value.starts_with("kopt-")) &&
                         !is(OPT_Action_Group, OPT_M_Group, OPT_save_temps_EQ,
                             OPT_offload_host_only, OPT_offload_device_only,
                             OPT_offload_host_device, OPT_emit_llvm, OPT_l,
                             OPT_Wl_COMMA, OPT_UNKNOWN, OPT__serialize_diags,
                             OPT_ftime_trace, OPT_ftime_trace_EQ)) {
      llvm::opt::ArgStringList rendered;
      argument->render(parsed, rendered);
      llvm::append_range(command.flags, rendered);
    }
  }
  return command;
}

static bool isLauncherName(StringRef argument) {
  return llvm::is_contained({"ccache", "sccache", "distcc", "kernel-cc"},
                            path::filename(argument));
}

bool isCompilerName(StringRef argument) {
  static const llvm::Regex names(
      R"(^([a-z0-9_]+-)*(nvcc|bisheng|ccec|clang|clang\+\+|gcc|g\+\+|cc|c\+\+)(-[0-9.]+)?$)");
  return !argument.starts_with("-") &&
         (isLauncherName(argument) || names.match(path::filename(argument)));
}

Expected<Command> parseCommand(ArrayRef<std::string> commandLine,
                               StringRef directory) {
  Strings arguments;
  llvm::copy_if(
      commandLine, std::back_inserter(arguments),
      [](StringRef argument) { return !argument.starts_with("--kopt-"); });
  ArrayRef<std::string> rest = arguments;
  while (rest.size() > 1 && isLauncherName(rest[0]) && isCompilerName(rest[1]))
    rest.consume_front();
  if (rest.empty())
    return makeError("the command is empty");
  if (!path::filename(rest[0]).starts_with("nvcc"))
    return parseClangCommand(rest.drop_front(), directory);

  Expected<Command> command = parseNvccCommand(rest.drop_front(), directory);
  llvm::SmallString<128> nvcc;
  if (auto found = llvm::sys::findProgramByName(rest[0]);
      command && found && !fs::real_path(*found, nvcc))
    if (Toolkit own{path::parent_path(path::parent_path(nvcc)).str()};
        fs::exists(joinPath(own.includeFolder(), "cuda_runtime.h")) &&
        fs::exists(joinPath(own.root, "nvvm")))
      command->cudaPath = own.root;
  return command;
}

Expected<std::vector<Command>> readDatabase(StringRef given,
                                            Strings &problems) {
  std::string file = fs::is_directory(given)
                         ? joinPath(given, "compile_commands.json")
                         : given.str();
  // Clang's reader accepts YAML too and prints errors by itself, so the file is
  // first checked to be JSON.
  if (Error error = readJSONFile(file).takeError())
    return error;
  Expected<std::string> text = readFile(file);
  if (!text)
    return text.takeError();
  std::string problem;
  auto database = clang::tooling::JSONCompilationDatabase::loadFromBuffer(
      withoutByteOrderMark(*text), problem,
      clang::tooling::JSONCommandLineSyntax::Gnu);
  if (!database)
    return makeError("'" + file +
                     "' is not a compilation database: " + problem);

  std::vector<Command> commands;
  for (const clang::tooling::CompileCommand &entry :
       database->getAllCompileCommands()) {
    llvm::SmallString<128> directory(
        path::is_absolute(entry.Directory)
            ? entry.Directory
            : joinPath(path::parent_path(file), entry.Directory));
    std::ignore = fs::make_absolute(directory);
    path::remove_dots(directory);
    Expected<Command> command = parseCommand(entry.CommandLine, directory);
    if (command)
      commands.push_back(std::move(*command));
    else
      problems.push_back("'" + entry.Filename +
                         "': " + toString(command.takeError()));
  }
  return commands;
}

} // namespace kopt
