// A launch as terms: the ids, the extents, the integer arguments, and the facts
// that relate them.
//
// What the host gives as a constant is a constant. Anything else is a variable,
// which a fact ties to the host's expression if that is known:
//
//   scale<<<(n + 127) / 128, 128>>>(data, n);
//   // blockDim.x is 128, and gridDim.x == (n + 127) / 128 is a fact
//
// A proof covers every launch that satisfies the facts, so a fact that is
// missing can only cost a proof. Outside strict mode, a dimension that the
// kernel never reads, and of which the host shows nothing, is taken to be 1,
// and the report says so.
#pragma once

#include "kernel-opt/Model/SyncModel.h"

namespace kopt::lift {

/// Whether a Barrier primitive names a number of threads, not the whole block.
bool hasThreadCount(const llvm::Instruction &barrier);

/// Whether the host shows nothing of one extent of a grid or a block: it is
/// unknown, or part of a whole `dim3` that no fact describes. An extent that
/// the host computes or passes by itself is meant to be more than 1, and
/// one that the analysis has lost may be.
bool isLeftOpen(const Launch &launch, bool isOfGrid, unsigned axis);

/// Fills in the model's ids, extents and facts. Returns a term for each
/// parameter, which is null unless the parameter is an integer or a constant
/// float.
std::vector<Term> liftLaunch(SyncModel &model, const Kernel &kernel,
                             const Launch &launch, ArrayRef<Expr> assumptions,
                             bool liftsSizes = false);

} // namespace kopt::lift
