// The words for an Ascend kernel's loops, which the text and HTML reports
// share.
#pragma once

#include "kernel-opt/Report/Report.h"

namespace kopt {

/// A line for the loop's traffic, one for the pipes that can overlap, and one
/// for each pair that cannot.
Strings describePipeLoop(const PipeLoop &loop);

} // namespace kopt
