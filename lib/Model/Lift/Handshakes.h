// Finds the accesses that a flag may reorder between two barriers.
//
// With barriers alone, no write can come between two threads' runs of one load
// without a race. So the lifter takes all threads of a block to read the same
// value there, which is that of the last store before it. A flag breaks that:
//
//   if (threadIdx.x == 0) { while (!ready) {} index = 5; }
//   x = index;  // thread 32 reads the old value, and thread 0 the new
//   if (threadIdx.x == 32) ready = 1;
//
// It takes both a wait for a flag before the load and a write of a flag after
// it, with no barrier between. Any path of the control-flow graph counts, so a
// load may be suspected needlessly, but none is missed.
#pragma once

#include "llvm/ADT/DenseSet.h"
#include "llvm/IR/Function.h"

namespace kopt::lift {

class Handshakes {
public:
  /// `steering` is what `findSteeringValues` gives.
  Handshakes(const llvm::Function &kernel,
             const llvm::DenseSet<const llvm::Value *> &steering);

  /// Whether a thread may have waited for a flag since its last barrier.
  bool followsWait(const llvm::Instruction &instruction) const {
    return afterWait.contains(&instruction);
  }
  /// Whether a thread may set a flag before its next barrier.
  bool precedesSignal(const llvm::Instruction &instruction) const {
    return beforeSignal.contains(&instruction);
  }

private:
  llvm::DenseSet<const llvm::Instruction *> afterWait, beforeSignal;
};

} // namespace kopt::lift
