// Runs the analysis of a build in a copy of the compiler's process, so that the
// compiler outlives an analysis that crashes or is killed for its memory.
#pragma once

#include "kernel-opt/Pipeline/Options.h"
#include "kernel-opt/Report/Report.h"

namespace kopt {

/// Returns what `analyze` does with `options`. If it does not return, the error
/// says why, and `found` gets its faults so far.
Expected<Report>
analyzeInChild(Options options, Report &found,
               llvm::function_ref<Expected<Report>(const Options &)> analyze);

} // namespace kopt
