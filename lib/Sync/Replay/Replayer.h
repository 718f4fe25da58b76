// Replays one scenario, and looks among the hazards for a given potential
// fault.
#pragma once

#include "Sync/Prover/Prover.h"
#include "Sync/Replay/ReplayMemory.h"
#include "Sync/Replay/Witness.h"

namespace kopt {

/// Whether the hazard is two accesses that conflict and are not fully ordered.
bool isBetweenAccesses(const Hazard &hazard);

class Replayer {
public:
  using AccessCallback = std::function<void(const llvm::Instruction &,
                                            unsigned flags, uint64_t location)>;

  struct Result {
    std::optional<Witness> witness;
    /// The fault occurred, if only as two stores of the same value.
    bool hasOccurred = false;
    /// As ReplayInterpreter::isInvalid and ReplayMemory::readsUnwrittenShared.
    bool isInvalid = false, readsUnwrittenShared = false;
    /// Every thread has exited or is in a deadlock.
    bool isFinished = false;
  };

  Replayer(Prover &prover, const PotentialFault &fault,
           const Scenario &scenario);

  /// Runs the kernel until the fault shows, on a part of the prover's budget.
  Result run(Contents contents);

  // These hold for all later runs.
  void reverseSchedule() { setup.isReversed = true; }
  /// Stops running the scenario's two threads before the others.
  void ignoreFirstThreads() { setup.firstThreads.clear(); }
  /// Keeps to the schedule's order after each barrier.
  void keepOrderAtBarriers() { yieldsAtBarriers = true; }
  /// Runs the second of the two before the first, and keeps to the schedule's
  /// order after each barrier.
  void swapFirstThreads() {
    std::reverse(setup.firstThreads.begin(), setup.firstThreads.end());
    yieldsAtBarriers = true;
  }
  /// Takes each atomic or volatile access to have the fences that it lacks.
  void assumeFences() { setup.assumesFences = true; }
  /// For checking a proof: any fault that `counts` is a witness, whatever the
  /// potential fault says. Nothing is left unchecked on the model's word, and
  /// `onAccess` sees each access.
  void lookForAnyFault(std::function<bool(const Witness &)> counts,
                       AccessCallback onAccess) {
    countsAsFault = std::move(counts);
    this->onAccess = std::move(onAccess);
  }

private:
  bool matches(const Hazard &hazard) const;
  bool areRacingAccesses(const llvm::Instruction *a, const llvm::Instruction *b,
                         uint64_t address) const;
  Witness witnessOf(const Hazard &hazard, const ReplayMemory &memory) const;

  Prover &prover;
  const SyncModel &model;
  const PotentialFault &fault;
  const Scenario &scenario;
  MachineSetup setup;
  /// As ReplayOptions::guesses.
  bool guesses;
  bool yieldsAtBarriers = false;
  std::function<bool(const Witness &)> countsAsFault;
  AccessCallback onAccess;
};

} // namespace kopt
