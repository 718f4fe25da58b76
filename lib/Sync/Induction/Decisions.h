// What a path through a kernel has decided about the values that are the same
// in all threads but are not known, such as the kernel's arguments.
#pragma once

#include "kernel-opt/Symbolic/Term.h"
#include "llvm/ADT/MapVector.h"

namespace kopt {

/// The range to which a path has narrowed each such value.
using Decisions = llvm::MapVector<Term, Interval>;

/// The operand of a comparison, as `known + scale * uniform`. A run can compute
/// `known`. `uniform`, such as a kernel argument, is the same for all threads
/// and iterations but has no known value. It is null if there is no such part.
struct SplitComparison {
  Term known, uniform;
  int64_t scale = 0;
};

/// Nothing if the threshold at which a run forks could overflow.
std::optional<SplitComparison> splitSum(Term sum,
                                        llvm::function_ref<bool(Term)> isKnown);

/// Whether `known + scale * x` is at most 0 changes between this `x` and the
/// next. It holds on the low side if the scale is positive.
inline int64_t thresholdOf(int64_t known, int64_t scale) {
  return scale > 0 ? floorQuotient(-known, scale)
                   : floorQuotient(known - 1, -scale);
}

/// The condition on the launch under which a run takes its path.
Term conditionOf(TermPool &pool, const Decisions &decisions);

} // namespace kopt
