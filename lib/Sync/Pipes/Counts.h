// How often a core has run an event, in closed form.
#pragma once

#include "kernel-opt/Model/SyncModel.h"

namespace kopt::pipes {

/// The runs of `event` under `condition` that come before a point in the loops
/// `around`. `isEarlier` says whether the event comes first in one iteration.
/// Null if there is no closed form.
Term countRuns(const SyncModel &model, const Event &event, Term condition,
               ArrayRef<int> around, bool isEarlier);

} // namespace kopt::pipes
