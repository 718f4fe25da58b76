// Simpler terms for values that depend on the lane alone.
//
// Cooperative groups compute a tile's mask with shifts by the thread id, and a
// lane's rank in the tile by counting bits. The solver does badly on both.
//
//   unsigned mask = 0xff << (threadIdx.x % 32 / 8 * 8);
//   int rank = __popc(mask & lanemask_lt());  // becomes threadIdx.x % 8
//
// Such a value is evaluated for every thread of the largest possible block, and
// rebuilt from the 32 results if all warps give the same ones. That is exact.
#pragma once

#include "kernel-opt/Model/SyncModel.h"

namespace kopt::lift {

class LaneTables {
public:
  LaneTables(SyncModel &model, Budget &budget) : model(model), budget(budget) {}

  /// `map(term)`, as a remainder of the thread's number or else as a choice
  /// between constants. Null if anything but the lane decides it, or if `map`
  /// returns null for a lane.
  Term tabulate(Term term, llvm::function_ref<Term(Term)> map);

  /// The table for `mask` if there is one, or else `mask` itself.
  Term simplifyMask(Term mask);

private:
  SyncModel &model;
  Budget &budget;
  llvm::DenseMap<Term, Term> simplifiedMasks;
};

} // namespace kopt::lift
