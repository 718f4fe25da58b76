// A baseline that a person can review in a diff.
#pragma once

#include "kernel-opt/Report/Report.h"

namespace kopt {

/// A JSON report with only what a comparison reads, one line for each kernel
/// and finding. Its paths start at the folder of `path`, where it is to be
/// kept.
std::string renderBaseline(const Report &report, StringRef path);

} // namespace kopt
