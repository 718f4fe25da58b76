// Proves a pipeline by running its model on the HappensBeforeMachine.
//
// What orders two accesses of a pipeline depends on counts: of commit groups,
// of arrivals, of an mbarrier's phases. Two symbolic threads cannot follow
// that.
//
//   for (int k = 0; k < n; ++k) {
//     cp_async(tile[(k + 1) % 2], ...);  commit();  wait_group<1>();
//     __syncthreads();  use(tile[k % 2]);  __syncthreads();
//   }
//
// So every thread of one block or cluster is run, with concrete ids and loop
// counters (ModelRun.h). `n` stays unknown: where a condition depends on it,
// the run forks (PathEvaluator.h), which gives one run for each trip count.
//
// Finitely many runs are enough, for three reasons:
//
//  - Addresses and conditions repeat with a period, here 2 (Periods.h). Past a
//    cut-off, a longer run has no pair of events that a shorter one lacks.
//  - Each run that is cut off must have finished runs that stand for it, and
//    that leave the barriers and queues in a state that repeats (Coverage.h).
//  - A run records happens-before, and not just its own interleaving. The order
//    is the same in every schedule, unless an arrival or a wait could fall into
//    another phase. The machine reports that as a hazard, which ends the proof.
//    Atomics order nothing here, since what they read depends on the schedule.
//
// Only shared memory and synchronisation are checked here. Of global accesses,
// a run finds at most that they are ordered (UnplacedAccesses.h).
#pragma once

#include "Sync/Ordering/Hazard.h"
#include "Sync/Prover/Prover.h"
#include "Sync/Prover/Settled.h"

namespace kopt {

struct ExecutionProof {
  Settled settled;
  /// Why there is no proof, if there is none.
  std::optional<PotentialFault> potentialFault;
  /// What the runs did that PTX forbids only by the letter.
  std::vector<FormalFault> formalFaults;
  /// The proof failed at a hazard, and not for lack of runs that repeat.
  bool hasGoneWrong = false;
};

ExecutionProof failedExecution(const Event &event, StringRef reason);
/// Where to report a failure that has no event of its own.
const Event &firstSyncOf(const SyncModel &model);
/// The hazard to give as the reason for a failed proof, or null if none counts.
/// One that is a fault in itself is preferred to an ambiguous phase.
const Hazard *worstOf(ArrayRef<Hazard> hazards);
/// That reason. `hazard` may be null.
StringRef explainHazard(const Hazard *hazard);

/// Runs one block, or one cluster, whose size must be known. `isPipeline` says
/// that the race prover cannot follow the kernel's synchronisation, so a race
/// that a run shows ends the proof and is not left for the prover to refute.
/// A proof sets the sizes of the model's tiles (TileTerms.h). With
/// `stopsEarly`, a run ends at the first hazard that rules out a proof.
ExecutionProof proveByExecution(Prover &prover, bool isPipeline,
                                bool stopsEarly = false);

} // namespace kopt
