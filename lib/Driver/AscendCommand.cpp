#include "Driver/AscendCommand.h"

#include "kernel-opt/Support/System.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

namespace kopt {

/// The value of a flag such as `--cce-aicore-arch=dav-c220-vec`, or else "".
static StringRef ascendCoreOf(StringRef argument) {
  auto [name, value] = argument.split('=');
  return llvm::is_contained({"--cce-aicore-arch", "--npu-arch"}, name) ? value
                                                                       : "";
}

bool isAscendCommand(ArrayRef<std::string> arguments) {
  return llvm::any_of(arguments, [](StringRef argument) {
    return !ascendCoreOf(argument).empty();
  });
}

/// `ascend910_93` has the core of `ascend910b`, so only `--kopt-arch` names it.
static Expected<StringRef> ascendTargetOf(StringRef core) {
  if (core.starts_with("dav-c220") || core.starts_with("dav-220"))
    return "ascend910b";
  if (core.starts_with("dav-c310") || core.starts_with("dav-351"))
    return "ascend950";
  return makeError("the Ascend core '" + core + "' is not modelled");
}

static bool isInVendorToolkit(StringRef given, StringRef directory) {
  std::string full = resolvePath(given, directory);
  return llvm::sys::fs::exists(joinPath(full, "kernel_operator.h")) ||
         std::any_of(llvm::sys::path::begin(full), llvm::sys::path::end(full),
                     [](StringRef part) {
                       return llvm::is_contained(
                           {"ascend-toolkit", "tikcpp", "tikcfw"}, part);
                     });
}

Expected<Command> parseAscendCommand(ArrayRef<std::string> arguments,
                                     StringRef directory) {
  Command command{directory.str()};
  for (size_t index = 0; index < arguments.size(); ++index) {
    StringRef argument = arguments[index];
    // The value of a flag that has one, whether it is joined or follows.
    auto valueOf = [&](StringRef flag) -> std::optional<std::string> {
      if (!argument.starts_with(flag))
        return std::nullopt;
      return argument == flag && index + 1 < arguments.size()
                 ? arguments[index += arguments[index + 1] == "-Xclang" &&
                                              index + 2 < arguments.size()
                                          ? 2
                                          : 1]
                 : argument.drop_front(flag.size()).str();
    };
    if (StringRef core = ascendCoreOf(argument); !core.empty()) {
      Expected<StringRef> target = ascendTargetOf(core);
      if (!target)
        return target.takeError();
      command.archs = {target->str()};
    } else if (argument.starts_with("--cce-auto-sync")) {
      command.disablesAutoSync =
          argument.ends_with("=off") || argument.ends_with("=false");
    } else if (argument.starts_with("-std=") ||
               argument.starts_with("-Wp,-D") ||
               argument.starts_with("-Wp,-U")) {
      command.flags.push_back(argument.str());
    } else if (llvm::is_contained({"-o", "-x", "-mllvm", "-MF", "-MT"},
                                  argument)) {
      ++index;
    } else if (!argument.starts_with("-")) {
      if (llvm::is_contained({".cpp", ".cc", ".cxx", ".cce", ".asc"},
                             llvm::sys::path::extension(argument)))
        command.cudaSources.push_back(argument.str());
    } else {
      for (StringRef flag :
           {"-D", "-U", "-I", "-isystem", "-iquote", "-include"})
        if (std::optional<std::string> value = valueOf(flag)) {
          if (flag == "-D" || flag == "-U" ||
              !isInVendorToolkit(*value, directory))
            command.flags.insert(command.flags.end(), {flag.str(), *value});
          break;
        }
    }
  }
  return command;
}

} // namespace kopt
