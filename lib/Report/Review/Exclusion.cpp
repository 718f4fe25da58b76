#include "Report/Review/Exclusion.h"

#include "llvm/ADT/StringMap.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/GlobPattern.h"
#include "llvm/Support/Path.h"

#include <set>

namespace kopt {

bool isExcluded(StringRef file, ArrayRef<std::string> globs) {
  if (globs.empty() || file.empty())
    return false;
  llvm::SmallString<128> whole(file), current;
  std::ignore = llvm::sys::fs::make_absolute(whole);
  llvm::sys::path::remove_dots(whole, /*remove_dot_dot=*/true);
  std::ignore = llvm::sys::fs::current_path(current);
  current += "/";
  StringRef inner = whole;
  inner.consume_front(current);
  SmallVector<StringRef> tails{whole};
  for (; !inner.empty(); inner = inner.split('/').second)
    tails.push_back(inner);
  return llvm::any_of(globs, [&](StringRef text) {
    text.consume_front("./");
    std::optional<llvm::GlobPattern> glob =
        llvm::expectedToOptional(llvm::GlobPattern::create(text.rtrim('/')));
    for (StringRef tail : ArrayRef(tails).drop_front(!text.starts_with("/")))
      for (; glob && !tail.empty(); tail = llvm::sys::path::parent_path(tail))
        if (glob->match(tail))
          return true;
    return false;
  });
}

void dropExcluded(Report &report, ArrayRef<std::string> globs) {
  if (globs.empty())
    return;
  llvm::StringMap<bool> answers;
  auto isOut = [&](const Location &location) {
    auto [answer, isNew] = answers.try_emplace(location.file);
    if (isNew)
      answer->second = isExcluded(location.file, globs);
    return answer->second;
  };
  std::set<std::string> kept, dropped;
  llvm::erase_if(report.kernels, [&](const KernelReport &kernel) {
    (isOut(kernel.location) ? dropped : kept).insert(kernel.name);
    return isOut(kernel.location);
  });
  llvm::erase_if(report.diagnostics, [&](const Diagnostic &finding) {
    if (kept.contains(finding.kernel))
      return isOut(finding.location) && finding.severity != Severity::Error;
    return dropped.contains(finding.kernel) || isOut(finding.location);
  });
}

} // namespace kopt
