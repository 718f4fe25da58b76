// Which values are the same in all lanes of a warp by construction. LLVM's own
// analysis takes every NVPTX call, even a read of blockIdx, to be divergent.
#pragma once

#include "kernel-opt/Support/Basics.h"
#include "llvm/ADT/DenseSet.h"

namespace llvm {
class BasicBlock;
class DominatorTree;
class Function;
class LoopInfo;
class Value;
} // namespace llvm

namespace kopt {

/// The special register that `value` reads, such as "tid.x", or "". It sees
/// both the intrinsics and `mov` in inline PTX.
StringRef specialRegisterOf(const llvm::Value &value);

/// For choosing register classes. It is not conservative enough for a proof.
class Uniformity {
public:
  Uniformity(llvm::Function &function, const llvm::DominatorTree &dominators,
             const llvm::LoopInfo &loops);

  /// Computed only from arguments, constants and block-wide special registers.
  bool isUniform(const llvm::Value &value) const {
    return !divergentValues.contains(&value);
  }

  /// Whether all lanes that have not exited run the block together.
  bool isConvergent(const llvm::BasicBlock &block) const {
    return !divergentBlocks.contains(&block);
  }

private:
  llvm::DenseSet<const llvm::Value *> divergentValues;
  llvm::DenseSet<const llvm::BasicBlock *> divergentBlocks;
};

} // namespace kopt
