// Which findings a team has accepted: by a comment, or in a baseline.
#pragma once

#include "kernel-opt/Report/Report.h"

namespace kopt {

/// Reads the source of each finding that has no fingerprint yet, gives it one,
/// and marks it if a NOLINT comment covers it. Verdicts stay as they are.
/// `standardInput` is the text of the file "<stdin>".
void markFindings(Report &report, StringRef standardInput = "");

/// Sets each marked finding's `baselineState`, and adds an error for each
/// kernel whose occupancy, registers or spills are worse than in `baseline`.
/// What an earlier comparison added is replaced.
void compareWithBaseline(Report &report, const Report &baseline,
                         int64_t registerTolerance = 0);

/// The same for a baseline that was read from `baselinePath`. Its folder is
/// searched for the baseline's sources, to tell a moved file from a copy.
void compareWithBaseline(Report &report, const Report &baseline,
                         int64_t registerTolerance, StringRef baselinePath);

} // namespace kopt
