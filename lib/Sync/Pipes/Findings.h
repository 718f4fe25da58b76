// The faults that a replay shows, in words.
#pragma once

#include "Cores.h"

namespace kopt::pipes {

/// Only the races that `concerns` let a replay settle are looked for.
std::vector<Diagnostic> findFaults(Lifted &lifted, ArrayRef<Trace> traces,
                                   const Execution &execution,
                                   ArrayRef<Concern> concerns);

} // namespace kopt::pipes
