// Names the cause when no thread can go on. One mistake usually blocks many
// threads, most of them at barriers that are innocent, so this looks for the
// wait that says most: a wrong warp mask, then an mbarrier or a named barrier
// with a wrong count, and only then a barrier that some threads never reach.
#pragma once

#include "Sync/Ordering/Barriers.h"
#include "Sync/Ordering/Mbarriers.h"

namespace kopt {

/// For a run that ended as Scheduler::Outcome::Deadlocked.
Hazard explainDeadlock(const MachineSetup &setup, const Scheduler &scheduler,
                       const Barriers &barriers, const Mbarriers &mbarriers);

} // namespace kopt
