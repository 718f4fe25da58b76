// Reads an address as a polynomial in the thread's and the block's ids, so that
// its form can be recognised however the source spells it:
//
//   out[blockIdx.x * blockDim.x + threadIdx.x]
//   // out + 4 * ctaid.x * ntid.x + 4 * tid.x
//
// A loop's induction variable becomes `start + step * iteration`, and any other
// value becomes a variable of its own.
#pragma once

#include "kernel-opt/Model/LaneTrace.h"
#include "kernel-opt/Symbolic/Polynomial.h"
#include "llvm/IR/Instructions.h"

namespace kopt {

using Variable = Polynomial::Variable;

/// Variables 0 to 5 are the ids, as in an IdSet, and 6 to 11 their extents.
inline constexpr Variable idCount = 6;

/// Takes index arithmetic not to overflow, so extensions and truncations change
/// nothing. That is good enough for warnings, and not for a proof.
class IndexReader {
public:
  IndexReader(const LaneTracer &tracer, const ConcreteLaunch &launch,
              bool isBlockKnown)
      : tracer(tracer), launch(launch) {
    for (unsigned axis = 0; axis < 3; ++axis) {
      extents[axis] =
          isBlockKnown ? std::optional(launch.block[axis]) : std::nullopt;
      extents[3 + axis] = launch.grid[axis];
    }
  }

  Polynomial extentOf(Variable id) const {
    return extents[id] ? Polynomial(*extents[id])
                       : Polynomial::variable(idCount + id);
  }

  Polynomial read(const llvm::Value &value, unsigned depth = 0) {
    constexpr unsigned deepest = 48;
    constexpr size_t largest = 120;
    if (auto found = known.find(&value); found != known.end())
      return found->second;
    std::optional<Polynomial> result =
        depth < deepest ? expand(value, depth + 1) : std::nullopt;
    return known[&value] =
               result && result->size() <= largest ? *result : opaque(value);
  }

  /// Whether `index` has a part that is not understood and may differ between
  /// threads, such as a loaded value.
  bool mayVaryUnpredictably(const Polynomial &index) const {
    return index.mentions(
        [&](Variable variable) { return unpredictable.contains(variable); });
  }

  std::array<std::optional<int64_t>, idCount> extents;
  /// One variable for each loop met so far, which numbers its iterations.
  SmallVector<Variable> iterationVariables;

private:
  /// `start + step * iteration`, or nothing if `phi` does not have that form.
  std::optional<Polynomial> expandInductionVariable(const llvm::PHINode &phi,
                                                    unsigned depth);
  std::optional<Polynomial> expand(const llvm::Value &value, unsigned depth);
  /// A fresh variable for a value that cannot be expanded.
  Polynomial opaque(const llvm::Value &value);

  const LaneTracer &tracer;
  const ConcreteLaunch &launch;
  llvm::DenseMap<const llvm::Value *, Polynomial> known;
  llvm::DenseMap<const llvm::Loop *, Variable> counters;
  llvm::DenseSet<Variable> unpredictable;
  Variable nextVariable = 2 * idCount;
  size_t countersTried = 0;
};

} // namespace kopt
