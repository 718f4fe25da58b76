// Pairs the kernels of one report with those of another, which may come from
// another checkout.
#pragma once

#include "kernel-opt/Report/Report.h"

#include <map>

namespace kopt {

/// How many trailing components two paths have in common.
size_t commonTail(StringRef a, StringRef b);

/// Whether two paths, perhaps of different checkouts, name one file: they agree
/// in the file's name and, if both have one, in its folder's.
bool isSameFile(StringRef a, StringRef b);

/// The kernels of a report, by name and target.
class Namesakes {
public:
  using Kernels = std::vector<const KernelReport *>;

  /// `report` must outlive this, and keep its kernels.
  explicit Namesakes(const Report &report);

  /// Of the kernels with the name and target of `kernel`, those most like it in
  /// path, module and symbol. There are several if one source was compiled with
  /// different macros.
  Kernels closestTo(const KernelReport &kernel) const;

  /// Those of `closestTo(kernel)` that are not more like another kernel of
  /// `rivals`, the report that holds `kernel`. So an overload that is unchanged
  /// keeps its own partner, and leaves the rest to one that has changed.
  Kernels partnersOf(const KernelReport &kernel, const Namesakes &rivals) const;

private:
  std::map<std::pair<std::string, std::string>, Kernels> kernels;
};

} // namespace kopt
