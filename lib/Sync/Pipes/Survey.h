// Everything about an Ascend kernel that cannot be proved.
#pragma once

#include "Program.h"

namespace kopt::pipes {

/// Empty for a proof, unless the budget is spent.
std::vector<Concern> survey(Lifted &lifted, ArrayRef<Step> steps);

/// The faults that replays show, on inputs that the concerns suggest.
std::vector<Diagnostic> confirm(Lifted &lifted, ArrayRef<Step> steps,
                                ArrayRef<Concern> concerns);

} // namespace kopt::pipes
