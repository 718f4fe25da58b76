// The proof within a core: every state that its flags, mutexes and queues can
// reach, and for each access in flight, which pipes are ordered after it. The
// states are followed round each loop until no new one appears, so the result
// holds for all trip counts.
#pragma once

#include "CoreState.h"
#include "PathFacts.h"

namespace kopt::pipes {

/// Two accesses of one core that its own synchronisation may leave unordered.
struct Overtaking {
  /// The iterations of `earlier` are those of Lifted::earlier.
  const Access *earlier = nullptr, *later = nullptr;
  Term earlierOffset, laterOffset;
  Paths paths;
};

struct FlowResult {
  std::vector<Concern> concerns;
  std::vector<Overtaking> overtakings;
  /// The accesses that may be in flight when a channel's set fires.
  std::set<std::pair<const Access *, Channel>> outruns;
  /// A cross-core wait that holds one pipe, with a later access or set that may
  /// start before it has passed.
  std::set<std::pair<const Event *, const Event *>> bypasses;
  /// The atomic modes in which each write to GM may run, as a bit set.
  llvm::DenseMap<const Access *, unsigned> atomicModes;
};

/// Incomplete if the budget is spent.
FlowResult followCore(Lifted &lifted, ArrayRef<Step> steps);

} // namespace kopt::pipes
