// What a run of many files comes to, in a few lines.
#pragma once

#include "kernel-opt/Report/Report.h"

namespace kopt {

struct RunSummary {
  /// "12 kernels (1 faulty, 9 proved, 2 unknown), 1 error."
  std::string headline;
  /// One for each group of errors that is not accepted.
  std::vector<Diagnostic> faults;
  /// Why kernels are unknown, the most frequent first.
  std::vector<NamedCount> unknownReasons;
  /// The files and kernels that were not analysed.
  int64_t gaps = 0;
};

RunSummary summarizeRun(const Report &report);

/// As text for a terminal.
std::string renderSummary(const RunSummary &summary);

} // namespace kopt
