// Synchronisation between cores, as channels: which calls send and receive on
// which channel, and which cores each core hears from.
#pragma once

#include "Sync/Ascend/Effect.h"
#include "Sync/Ascend/LiftedKernel.h"

namespace kopt::pipes {

/// A core. The proof gives variables, and the replay constants.
struct CoreId {
  Term block, coreInBlock;
};

/// The effects of a cross-core `step` whose operands are `x` and `y`. They do
/// not depend on the state of the core.
SmallVector<Effect, 3> crossCoreEffects(const Step &step, int64_t x, int64_t y,
                                        unsigned coreInBlock,
                                        const LiftedKernel &lifted);

/// Whether each Receive of `waiter` on `channel` needs a Send of `setter`.
Term feeds(const Channel &channel, const CoreId &setter, const CoreId &waiter,
           const LiftedKernel &lifted);

/// How many Receives of `waiter` pass with no Send. Only the first
/// `WaitPreBlock` of vector core 0 does.
Term creditOf(const Channel &channel, const CoreId &waiter,
              const LiftedKernel &lifted);

/// What `GetBlockIdx()` returns on a vector core.
Term vectorIndexOf(const CoreId &core, const LiftedKernel &lifted);

} // namespace kopt::pipes
