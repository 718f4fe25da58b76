// The branches that only choose a value, as `x > 0 ? x : 0.1f * x` does before
// the optimiser makes a select of it. An unwritten value that decides one has
// done no harm yet: it goes on in the values that the branch chooses.
#pragma once

#include "llvm/Analysis/PostDominators.h"

namespace kopt {

class PureBranches {
public:
  explicit PureBranches(const llvm::Function &kernel) : kernel(kernel) {}

  /// The block in which the sides of `branch` meet. Null if a side writes
  /// memory, synchronises or loops.
  const llvm::BasicBlock *joinOf(const llvm::Instruction &branch);

private:
  const llvm::Function &kernel;
  /// Made on first use.
  std::optional<llvm::PostDominatorTree> postDominators;
  llvm::DenseMap<const llvm::Instruction *, const llvm::BasicBlock *> joins;
};

} // namespace kopt
