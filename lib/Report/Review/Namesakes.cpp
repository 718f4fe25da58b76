// Only the end of a path counts, since its start differs between checkouts.
#include "Report/Review/Namesakes.h"

#include "Report/SourceFiles.h"
#include "llvm/Support/Path.h"

namespace kopt {

size_t commonTail(StringRef a, StringRef b) {
  namespace path = llvm::sys::path;
  size_t count = 0;
  for (auto x = path::rbegin(a), y = path::rbegin(b);
       x != path::rend(a) && y != path::rend(b) && *x == *y; ++x, ++y)
    ++count;
  return count;
}

bool isSameFile(StringRef a, StringRef b) {
  namespace path = llvm::sys::path;
  bool haveFolders = path::has_parent_path(a) && path::has_parent_path(b);
  return commonTail(a, b) > (haveFolders ? 1U : 0U);
}

Namesakes::Namesakes(const Report &report) {
  for (const KernelReport &kernel : report.kernels)
    kernels[{asUTF8(kernel.name), kernel.arch}].push_back(&kernel);
}

Namesakes::Kernels Namesakes::closestTo(const KernelReport &kernel) const {
  auto found = kernels.find({asUTF8(kernel.name), kernel.arch});
  if (found == kernels.end())
    return {};
  auto likeness = [&](const KernelReport *other) {
    return std::tuple(commonTail(other->location.file, kernel.location.file),
                      other->module == kernel.module,
                      other->symbol == kernel.symbol);
  };
  Kernels closest = found->second;
  std::tuple<size_t, bool, bool> best;
  for (const KernelReport *other : closest)
    best = std::max(best, likeness(other));
  llvm::erase_if(closest, [&](const KernelReport *other) {
    return likeness(other) < best;
  });
  return closest;
}

Namesakes::Kernels Namesakes::partnersOf(const KernelReport &kernel,
                                         const Namesakes &rivals) const {
  Kernels partners = closestTo(kernel);
  llvm::erase_if(partners, [&](const KernelReport *other) {
    bool isSame = other->symbol == kernel.symbol &&
                  other->module == kernel.module &&
                  isSameFile(other->location.file, kernel.location.file);
    return !isSame && !llvm::is_contained(rivals.closestTo(*other), &kernel);
  });
  return partners;
}

} // namespace kopt
