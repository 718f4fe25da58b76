// The values that warp shuffles give.
//
// A shuffled value often decides a branch or an address, and a proof then needs
// to know which lanes agree on it. If the value is a term in the thread ids,
// the result is that term with the source lane's ids. Otherwise it is an
// unknown function of the source thread, so lanes that read the same lane
// agree.
//
//   int warp = __shfl_sync(~0u, threadIdx.x / 32, 0);  // threadIdx.x / 32
//   for (int d = 16; d > 0; d /= 2)
//     sum += __shfl_xor_sync(~0u, sum, d);  // in the end, one for each warp
//
// The loop is a butterfly reduction. Two lanes that swap their values and apply
// a commutative operation get the same result, so each step makes the result
// independent of one more bit of the lane's number. All this holds if the
// source lane takes part in the shuffle, which the check of masks asks.
#pragma once

#include "Model/Lift/ValueLifter.h"

namespace kopt::lift {

class ShuffleLifter {
public:
  ShuffleLifter(SyncModel &model, UnknownValues &unknowns, ValueLifter &values,
                LaneTables &laneTables)
      : model(model), unknowns(unknowns), values(values),
        laneTables(laneTables) {}

  /// What the lane `sourceLane` of this thread's warp holds in `value`.
  Term valueInLane(Term value, Term sourceLane);

  /// If `step` is a step of a butterfly reduction, an unknown value that the
  /// lanes which it pairs agree on. Otherwise `result`, the term of `step`.
  Term refineButterflyStep(const llvm::Instruction &step, Term result);

private:
  SyncModel &model;
  UnknownValues &unknowns;
  ValueLifter &values;
  LaneTables &laneTables;
  /// For the result of a step, the bits of the lane's number that it does not
  /// depend on.
  llvm::DenseMap<Term, int64_t> ignoredLaneBits;
};

} // namespace kopt::lift
