// The wording of a fault: what happens, to which threads, and what to do.
#pragma once

#include "Sync/Replay/Witness.h"

namespace kopt {

/// What the wording depends on, other than the fault.
struct Wording {
  /// A suggested barrier is spelt `gpu.barrier`, not `__syncthreads()`.
  bool isMLIR = false;
};

/// An error, with notes that give the threads, the launch and usually a fix.
Diagnostic describe(const Witness &witness, const SyncModel &model,
                    const Wording &wording);

} // namespace kopt
