// When in doubt a finding is no copy, since a baseline must keep working in
// another checkout on the same machine.
#include "Report/Review/Copies.h"

#include "Report/Review/Fingerprints.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

namespace kopt {

namespace fs = llvm::sys::fs;
namespace path = llvm::sys::path;

/// The real path of `file`, which may be relative to `folder`; "" if there is
/// no such file.
static std::string realPath(StringRef file, StringRef folder = "") {
  llvm::SmallString<128> whole(path::is_absolute(file) ? "" : folder), real;
  path::append(whole, file);
  return file.empty() || fs::real_path(whole, real) ? "" : std::string(real);
}

/// Whether some line of `file` still gives `old` its fingerprint. A finding
/// about a whole file has no line.
static bool stillHolds(const std::string &file, Diagnostic old,
                       SourceFiles &sources) {
  if (old.location.line <= 0)
    return true;
  for (old.location = {file, 1}; sources.lineAt(old.location);
       ++old.location.line)
    if (fingerprintOf(old, sources) == old.fingerprint)
      return true;
  return false;
}

bool isCopyOf(const Diagnostic &finding, const Diagnostic &old,
              StringRef baselinePath, SourceFiles &sources) {
  std::string file = realPath(finding.location.file);
  std::string baseline = realPath(baselinePath);
  bool isCopy = false;
  for (const std::string &checkout :
       {realPath("."), path::parent_path(baseline).str()}) {
    std::string original = realPath(old.location.file, checkout);
    if (original == file)
      return false;
    isCopy |= !checkout.empty() && file.starts_with(checkout + "/") &&
              original.starts_with(checkout + "/") &&
              stillHolds(original, old, sources);
  }
  return isCopy;
}

} // namespace kopt
