// The block whose work stands for that of a grid in which blocks differ, as
// those above and below the diagonal of a triangular matrix do.
#pragma once

#include "kernel-opt/Model/LaneTrace.h"

namespace kopt {

Dim3 placeIn(const Dim3 &extents, int64_t linear);
Dim3 middleOf(const Dim3 &grid);

struct TypicalBlock {
  Dim3 place;
  /// The grid has as much work as this share of its blocks would, if each were
  /// like this one.
  double share = 1;
};

/// Asks `workOf` about a sample of the blocks. If they do about the same, the
/// answer is the middle one.
TypicalBlock findTypicalBlock(const Dim3 &grid,
                              llvm::function_ref<double(const Dim3 &)> workOf);

} // namespace kopt
