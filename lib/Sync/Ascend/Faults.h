// The faults of Ascend kernels, and what the proof hands to the replay and to
// the repair when it cannot rule one out.
#pragma once

#include "kernel-opt/Model/SyncModel.h"
#include "kernel-opt/Sync/Pipes.h"

namespace kopt::pipes {

/// The ids of the diagnostics, which have their pages in docs/diagnostics.
inline constexpr StringRef pipeRace = "pipe-race", coreRace = "core-race",
                           taskRace = "task-race", unpaired = "flag-unpaired",
                           deadlock = "sync-deadlock", invalid = "sync-invalid";

/// Ascend's counterpart of PotentialFault. The proof over-approximates, so this
/// is reported as a fault only if a replay confirms it.
struct PotentialPipeFault {
  /// The diagnostic that it would be, or empty if it can only give `unknown`.
  StringRef id;
  const Event *first = nullptr, *second = nullptr;
  /// When it goes wrong. Null if no replay could settle it.
  Term condition;
  /// The words of the `unknown` verdict, if no replay confirms it.
  std::string reason, remedy;
  /// If a flag lacks a set or a wait: the call that a repair might add.
  std::optional<PipeAction> flag;
  /// Tells apart potential faults that have the same id and events.
  std::string detail;
  /// The addresses depend on the inputs. The solver could choose odd inputs
  /// that make them meet, so only a replay on ordinary ones counts.
  bool needsOrdinaryInputs = false;
};

} // namespace kopt::pipes
