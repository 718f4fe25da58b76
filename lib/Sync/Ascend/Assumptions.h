// The assumptions of the Ascend model, in the words of the report. The table in
// docs/ascend.md says when each is listed.
#pragma once

#include "Sync/Ascend/LiftedKernel.h"

namespace kopt::pipes {

/// Everything that a proof of `steps` rests on, in alphabetical order.
std::set<std::string> assumptionsOf(const LiftedKernel &lifted,
                                    ArrayRef<Step> steps);

} // namespace kopt::pipes
