// Accesses that may touch the same bytes although the model puts them in
// different objects: through an address whose object is not known, or through
// two arguments that may alias. Each check hands its potential faults to
// `sink`, and returns false if the sink asks for no more.
#pragma once

#include "Sync/Prover/BarrierOrder.h"
#include "Sync/Prover/Conflicts.h"

namespace kopt {

/// An address whose object is not known may be in any object of its space, and
/// one in another block's shared memory has no offset that the solver can
/// compare. Raises a potential fault for such an access if it conflicts with
/// another, unless the pair `isSettled` or a barrier orders them. Without
/// `listsAll` it raises only the first.
bool checkUnresolvedAddresses(
    Prover &prover, const BarrierOrder &barriers,
    const AccessesByObject &byObject, bool listsAll,
    llvm::function_ref<bool(const Event &, const Event &)> isSettled,
    PotentialFaultSink sink);

/// Without the assumption that pointer arguments do not alias, accesses through
/// two of them conflict in one block wherever no barrier orders them. The
/// removal of barriers asks for this.
bool checkAliasedArguments(Prover &prover, const BarrierOrder &barriers,
                           const AccessesByObject &byObject,
                           PotentialFaultSink sink);

} // namespace kopt
