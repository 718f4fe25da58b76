// The macros are those of "NVCC Identification Macro" and "Virtual Architecture
// Macros" in nvcc's manual, each from the release that introduced it.
#include "Driver/NvccMacros.h"

#include "kernel-opt/Model/DeviceModule.h"
#include "kernel-opt/Support/System.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"

#include <set>

namespace kopt {

static constexpr unsigned versionTimeoutSeconds = 300;

Expected<NvccVersion> findNvccVersion(const Toolkit &toolkit) {
  std::string program = joinPath(toolkit.root, "bin/nvcc");
  if (!llvm::sys::fs::can_execute(program))
    program = toolkit.ptxas();
  Expected<ProcessResult> run =
      runCaptured({program, "--version"}, versionTimeoutSeconds);
  if (!run)
    return run.takeError();
  // "Cuda compilation tools, release 13.0, V13.0.88"
  StringRef text = StringRef(run->output).split(", V").second;
  NvccVersion version;
  if (text.consumeInteger(10, version.major) || !text.consume_front(".") ||
      text.consumeInteger(10, version.minor) || !text.consume_front(".") ||
      text.consumeInteger(10, version.build))
    return makeError("'" + program + " --version' names no release");
  return version;
}

std::string virtualArchFor(const Command &command, StringRef arch,
                           NvccVersion version) {
  if (arch.empty() && !command.namesTarget)
    return version.major >= 13 ? "sm_75" : "sm_52";
  for (const NvccTarget &target : command.nvccTargets)
    if (arch.empty() || target.arch == arch)
      return target.virtualArch;
  return arch.empty() ? defaultArch.str() : arch.str();
}

/// The value of `__CUDA_ARCH__`: 900 for "sm_90a".
static uint64_t archNumber(StringRef arch) {
  unsigned capability = 0;
  arch.split('_').second.consumeInteger(10, capability);
  return uint64_t(capability) * 10;
}

/// The value of `__CUDA_ARCH_LIST__`: every virtual target, in rising order.
static std::string archList(const Command &command, StringRef virtualArch) {
  std::set<uint64_t> numbers;
  for (const NvccTarget &target : command.nvccTargets)
    numbers.insert(archNumber(target.virtualArch));
  // Under `-arch=all` or `native`, the targets are read from nvcc's output.
  if (numbers.empty())
    for (const std::string &arch : command.archs)
      numbers.insert(archNumber(arch));
  // An option has replaced the command's targets.
  if (!numbers.contains(archNumber(virtualArch)))
    numbers = {archNumber(virtualArch)};
  Strings texts;
  for (uint64_t number : numbers)
    texts.push_back(std::to_string(number));
  return llvm::join(texts, ",");
}

Strings nvccMacros(const Command &command, StringRef virtualArch,
                   NvccVersion version, bool isCuda) {
  Strings flags{"-D__NVCC__"};
  auto define = [&](StringRef name, uint64_t value) {
    flags.push_back(("-D" + name + "=" + Twine(value)).str());
  };
  define("__CUDACC_VER_MAJOR__", version.major);
  define("__CUDACC_VER_MINOR__", version.minor);
  define("__CUDACC_VER_BUILD__", version.build);
  define("__CUDA_API_VER_MAJOR__", version.major);
  define("__CUDA_API_VER_MINOR__", version.minor);
  // Clang defines the list too, from its one target.
  flags.emplace_back("-U__CUDA_ARCH_LIST__");
  if (version.isAtLeast(11, 5)) {
    flags.push_back("-D__CUDA_ARCH_LIST__=" + archList(command, virtualArch));
    define("__NVCC_DIAG_PRAGMA_SUPPORT__", 1);
  }
  if (version.isAtLeast(12, 8))
    define("__CUDACC_DEVICE_ATOMIC_BUILTINS__", 1);
  if (!isCuda)
    return flags;

  // Clang itself defines __CUDACC__, __CUDA_ARCH__ and __CUDA_ARCH_FEAT_*.
  define("CUDA_DOUBLE_MATH_FUNCTIONS", 1);
  for (const std::string &name : command.nvccFeatureMacros)
    define(name, 1);
  if (version.isAtLeast(12, 9)) {
    if (virtualArch.ends_with("a"))
      define("__CUDA_ARCH_SPECIFIC__", archNumber(virtualArch));
    if (virtualArch.ends_with("a") || virtualArch.ends_with("f"))
      define("__CUDA_ARCH_FAMILY_SPECIFIC__", archNumber(virtualArch));
  }
  return flags;
}

} // namespace kopt
