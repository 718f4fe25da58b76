// The proof within one core, as a forward dataflow analysis.
//
//   SetFlag<V_MTE2>(0);
//   for (...) { WaitFlag<V_MTE2>(0);  DataCopy(tile, ...);  ...
//               Add(sum, sum, tile, n);  SetFlag<V_MTE2>(0); }
//   WaitFlag<V_MTE2>(0);
//
// The trip count is unknown, but the flags, mutexes and queues have finitely
// many states, so the analysis keeps each state that can reach a point apart
// from the others. At each access it also forks a copy of the state that
// follows just that access while it is in flight (InFlight.h). Above, the copy
// for `Add` goes round the back edge, and ends at the wait, before it meets
// `DataCopy`.
//
// Each state comes with exact values of a few terms (PathConstants.h) and with
// ranges of others (PathFacts.h). Only the ranges are ever merged or widened,
// and both make them larger. So once no new state reaches a loop's header, the
// states cover every run, whatever its trip counts.
#pragma once

#include "Sync/Ascend/Effect.h"
#include "Sync/Ascend/LiftedKernel.h"
#include "Sync/Ascend/Proof/PathFacts.h"
#include "llvm/ADT/SetVector.h"

namespace kopt::pipes {

/// Two conflicting accesses of one core, of which `later` may start before
/// `earlier` is complete. They race if they also overlap.
struct UnorderedPair {
  const Access *earlier = nullptr, *later = nullptr;
  /// With the path's constants put in. `earlierOffset` has the loop counters of
  /// LiftedKernel::earlier.
  Term earlierOffset, laterOffset;
  /// When this happens, including how many iterations apart the two are.
  Paths paths;
};

/// Each list may have too many entries, and never too few.
struct DataflowResult {
  /// The misuses of flags, mutexes and queues, and the races with other tasks.
  std::vector<PotentialPipeFault> potentialFaults;
  std::vector<UnorderedPair> unorderedPairs;
  /// An access, with a channel on which a later Send may fire before the access
  /// is complete. That channel does not publish the access to other cores.
  std::set<std::pair<const Access *, Channel>> incompleteAtSend;
  /// A cross-core wait that holds only one pipe, with a later access or Send
  /// that may start before the wait is over.
  std::set<std::pair<const Event *, const Event *>> notHeldByWait;
  /// Such a wait, with a later cross-core wait that may finish before it.
  llvm::SetVector<std::pair<const Event *, const Event *>> overtakenWaits;
  /// For each access that can run, a bit for each CoreState::atomicModeOf that
  /// it can have.
  llvm::DenseMap<const Access *, unsigned> atomicModes;
};

/// Analyses each core of a block. The result is incomplete if the budget is
/// spent.
DataflowResult analyzeCore(LiftedKernel &lifted, ArrayRef<Step> steps);

} // namespace kopt::pipes
