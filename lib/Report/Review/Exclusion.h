// The `exclude` option.
#pragma once

#include "kernel-opt/Report/Report.h"

namespace kopt {

/// Whether one of `globs` matches `file` or a folder that holds it, from any of
/// its components on. Those above the current folder do not count, if it is in
/// there.
bool isExcluded(StringRef file, ArrayRef<std::string> globs);

/// Removes the kernels in excluded files with their findings, and the other
/// findings there that are no faults of a kernel which stays.
void dropExcluded(Report &report, ArrayRef<std::string> globs);

} // namespace kopt
