// How often a core has run an event so far, as a closed form in its loop
// counters.
//
//   for (i = 0; i < n; ++i) if (i % 2 == 0 && i > 0) CrossCoreSetFlag<...>(0);
//
// Each condition on a counter must be a linear bound or periodic in it. The
// bounds give an interval, in which each residue of the period is counted with
// a division. Nested loops are summed from the inside out, which works if the
// inner count does not depend on the outer counter. The count is exact, or not
// given.
#pragma once

#include "kernel-opt/Model/SyncModel.h"

namespace kopt::pipes {

/// The runs of `event` under `condition` that come before a point inside the
/// loops `around`. `isEarlier` says whether the event comes before that point
/// within one iteration. Null if there is no closed form.
Term countRuns(const SyncModel &model, const Event &event, Term condition,
               ArrayRef<int> around, bool isEarlier);

} // namespace kopt::pipes
