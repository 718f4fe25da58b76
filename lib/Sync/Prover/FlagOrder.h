// The happens-before order that flags and counters give to two symbolic
// threads.
//
//   producer:  data[0] = x;  __threadfence();  atomicExch(&flag, 1);
//   consumer:  if (atomicAdd(&flag, 0)) { __threadfence();  y = data[0]; }
//
// The model has no values in memory, so it cannot say which write the consumer
// saw. But a flag that starts at 0 and is read as something else was written by
// some thread. If the two accesses race, that thread's write did not release
// the first access. The race checker adds this consequence to its question, and
// where every write of the flag does release the access, the solver refutes it.
// This is sound if the flag starts at 0, which the proof lists as an
// assumption. In shared memory, a store of 0 must be ordered before the read.
//
// A flag that is reused, as by `atomicExch(&flag, round + 1)`, tells by its
// value in which round it was written, and so what that write released.
#pragma once

#include "Sync/Prover/BarrierOrder.h"

namespace kopt {

/// Whether a flag in global memory may be taken to be 0 when the launch starts.
bool startsAtZero(const SyncModel &model, const MemoryObject &object);

class FlagOrder {
public:
  FlagOrder(Prover &prover, const BarrierOrder &barriers)
      : prover(prover), model(prover.model), pool(prover.pool),
        barriers(barriers) {}

  /// What must hold if no flag or counter orders `a` before `b`.
  Term ifUnordered(const EventInstance &a, const EventInstance &b);

  Term isReleased(const EventInstance &a, const EventInstance &write,
                  Scope scope) const;
  /// With `mayLackFence`, the accesses that commonly go without one need none.
  Term isAcquired(const EventInstance &observation, const EventInstance &b,
                  Scope scope, bool mayLackFence = true);

private:
  const SymbolicThread &anyWriter(size_t index);

  Prover &prover;
  const SyncModel &model;
  TermPool &pool;
  const BarrierOrder &barriers;
  /// The threads that stand for "whoever wrote the flag", two for each
  /// observation: one for each direction in which it may order a pair.
  SmallVector<const SymbolicThread *> writers;
};

} // namespace kopt
