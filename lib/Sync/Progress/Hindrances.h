// Whether a thread can be kept from a write by a spin loop that does not end.
//
//   if (t == 32) while (ready == 0) {}
//   __syncthreads();
//   if (t == 0) ready = 1;
//
// A thread is held up if it enters such a loop itself, or if it comes to a
// barrier that waits for a thread which does, as here. That barriers complete
// when no thread spins is for the other engines to prove.
//
// The writer may have to pass the very loop that is being proved:
//
//   if (block > 0) while (done[block - 1] == 0) {}
//   done[block] = 1;
//
// That is proved by induction over the threads. Suppose that some never leave
// the loop, and take the one with the lowest ids. Every thread with lower ids
// does leave, so this loop does not hold it up. Here block - 1 then sets the
// flag, which contradicts the supposition. For a chain that runs the other way,
// the proof takes the stuck thread with the highest ids.
#pragma once

#include "Sync/Progress/SpinLoops.h"

namespace kopt {

class Hindrances {
public:
  /// The model's own thread is stuck in `spin`, which is one of the `unproved`
  /// loops. With `isDescending`, it is the last such thread, not the first.
  Hindrances(Prover &prover, const SpinLoop &spin,
             ArrayRef<const SpinLoop *> unproved, bool isDescending)
      : prover(prover), model(prover.model), spin(spin), unproved(unproved),
        isDescending(isDescending) {}

  /// A condition, in fresh variables, that can hold if `write` is held up.
  Term mayHoldUp(const EventInstance &write) const;
  /// Whether `write` takes a lock that its thread then frees, with nothing to
  /// wait for in between.
  bool isFreedAtOnce(const Event &write) const;

private:
  Term mayBeStuck(const SymbolicThread &thread, const SpinLoop &other) const;
  Term isWaitedFor(const EventInstance &wait,
                   const SymbolicThread &other) const;
  bool mayPrecede(unsigned position, const Event &event) const;

  Prover &prover;
  const SyncModel &model;
  const SpinLoop &spin;
  ArrayRef<const SpinLoop *> unproved;
  bool isDescending;
};

} // namespace kopt
