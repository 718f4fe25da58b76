// The order in which the lifter visits a kernel's blocks.
#pragma once

#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"

namespace kopt::lift {

/// The body of a loop, or the whole kernel, as a graph without cycles: the back
/// edges are left out, and the header of an inner loop stands for all of it.
struct Region {
  /// In reverse post-order, so each block comes after its predecessors.
  std::vector<const llvm::BasicBlock *> blocks;
  /// For a block, an earlier one that dominates it and that it post-dominates.
  /// A thread runs either both or neither, as with the two ends of an `if`.
  llvm::DenseMap<const llvm::BasicBlock *, const llvm::BasicBlock *>
      controlEquivalent;
};

/// The region of `loop`, or of the whole kernel if that is null.
Region findRegion(const llvm::Loop *loop, const llvm::LoopInfo &loops,
                  const llvm::DominatorTree &dominators);

} // namespace kopt::lift
