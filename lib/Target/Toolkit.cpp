// Finds the CUDA toolkit, whose ptxas gives exact register counts and whose
// libdevice gives the bodies of the math functions.
#include "kernel-opt/Target/Toolkit.h"

#include "kernel-opt/Support/System.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Process.h"
#include "llvm/Support/Program.h"

namespace kopt {

namespace fs = llvm::sys::fs;
using llvm::sys::Process;
using llvm::sys::path::parent_path;

std::string Toolkit::ptxas() const { return joinPath(root, "bin/ptxas"); }

std::string Toolkit::libdevice() const {
  return joinPath(root, "nvvm/libdevice/libdevice.10.bc");
}

/// The folder with `include` and `lib`. Conda's toolkits have them only under
/// `targets`, and the `include` in their root is the environment's.
static std::string targetFolder(const std::string &root) {
  std::error_code error;
  if (!fs::exists(joinPath(root, "include/cuda_runtime.h")))
    for (fs::directory_iterator entry(joinPath(root, "targets"), error), end;
         entry != end && !error; entry.increment(error))
      if (fs::exists(joinPath(entry->path(), "include/cuda_runtime.h")))
        return entry->path();
  return root;
}

std::string Toolkit::includeFolder() const {
  return joinPath(targetFolder(root), "include");
}

std::string Toolkit::libraryFolder() const {
  std::string wide = joinPath(targetFolder(root), "lib64");
  return fs::is_directory(wide) ? wide : joinPath(targetFolder(root), "lib");
}

static Strings candidateRoots() {
  Strings roots;
  for (StringRef variable : {"CUDA_HOME", "CUDA_PATH"})
    if (std::optional<std::string> value = Process::GetEnv(variable))
      roots.push_back(*value);
  llvm::SmallString<128> path;
  if (auto ptxas = llvm::sys::findProgramByName("ptxas");
      ptxas && !fs::real_path(*ptxas, path))
    roots.push_back(parent_path(parent_path(path)).str());
  roots.insert(roots.end(), {"/usr/local/cuda", "/opt/cuda", "/usr/lib/cuda"});
  if (llvm::sys::path::cache_directory(path))
    roots.push_back(joinPath(path, "kernel-opt/cuda"));
  return roots;
}

Expected<Toolkit> findToolkit(StringRef preferred) {
  if (!preferred.empty()) {
    Toolkit toolkit{preferred.str()};
    if (!fs::can_execute(toolkit.ptxas()))
      return makeError("'" + preferred +
                       "' is not a CUDA toolkit: it has no bin/ptxas");
    return toolkit;
  }
  if (Process::GetEnv("KOPT_NO_TOOLKIT") != "1")
    for (const std::string &root : candidateRoots())
      if (Toolkit toolkit{root}; !root.empty() &&
                                 fs::can_execute(toolkit.ptxas()) &&
                                 fs::exists(toolkit.libdevice()))
        return toolkit;
  return makeError("no CUDA toolkit was found; set CUDA_HOME");
}

} // namespace kopt
