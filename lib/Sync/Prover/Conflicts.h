// The conditions under which two accesses conflict, whatever orders them.
#pragma once

#include "Sync/Prover/Prover.h"
#include "llvm/ADT/MapVector.h"

namespace kopt {

/// The accesses that some thread may make, in program order for each object.
using AccessesByObject =
    llvm::MapVector<const MemoryObject *, std::vector<const Event *>>;

AccessesByObject groupByObject(const SyncModel &model);

/// The condition that `a`, in the model's own thread, and `b`, in `other`, are
/// made by agents that can race: different blocks if not `isOneBlock`, and else
/// different threads or an asynchronous operation.
Term areDifferentAgents(const Prover &prover, const Event &a, const Event &b,
                        const SymbolicThread &other, bool isOneBlock);

/// The condition that `event` stays inside its array, where that has a known
/// start or size. The race checker assumes it.
Term isInBounds(const Event &event);

} // namespace kopt
