// Combines kernel-cc's options with those of the compiler's command line.
#include "Driver/Session.h"

#include "kernel-opt/Pipeline/Cache.h"
#include "kernel-opt/Pipeline/Configuration.h"
#include "kernel-opt/Support/System.h"
#include "kernel-opt/Target/Ascend.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

namespace kopt {

Expected<Session> Session::configuredFor(ArrayRef<std::string> inputs) const {
  Session configured = *this;
  Options &own = configured.options;
  if (Error error = configure(own, inputs))
    return error;
  bool isProject = !own.compileCommands.empty();
  if (!own.patch.empty() &&
      (!(own.only || isProject) || !own.merge.empty() || !own.verifiesSync()))
    return makeError(
        "--kopt-patch needs --kopt-only or a compilation database, and 'sync' "
        "among the checks");
  if (own.shard.count > 1 && !isProject)
    return makeError("--kopt-shard needs --kopt-compile-commands");
  if (findAscendArch(own.arch) && own.merge.empty() && (!own.only || isProject))
    return makeError("Ascend C needs --kopt-only and source files: kernel-cc "
                     "cannot build it");
  // A build goes on without a cache that cannot be made.
  if (Error error =
          own.only || isProject ? checkCacheFolder(own) : Error::success())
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

Options Session::reviewOptions() const {
  Options review = options;
  review.requiresProof = review.requiresSharedProof = false;
  review.kernelOptions.reset();
  return review;
}

Strings toolkitFlags(const Toolkit &toolkit, StringRef includeFlag) {
  Strings flags{"--cuda-path=" + toolkit.root, "-Wno-unknown-cuda-version"};
  // Clang looks for the headers only in the root.
  if (toolkit.includeFolder() != joinPath(toolkit.root, "include"))
    flags.insert(flags.end(), {includeFlag.str(), toolkit.includeFolder()});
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

} // namespace kopt
