// A model whose loops are to be run step by step.
//
//   for (int tile = blockIdx.x; tile < tiles; tile += gridDim.x)
//     for (int k = 0; k < n; ++k)
//       if (++stage == 4) { stage = 0; phase ^= 1; }
//
// `stage` has no useful closed form, since it depends on the lengths of all the
// earlier inner loops. Here it is an unknown function of the iteration, as in
// any model, but it comes with its first value and its step.
#pragma once

#include "kernel-opt/Model/SyncModel.h"

namespace kopt {

struct SteppedValue {
  /// An index into `SyncModel::loops`.
  int loop = -1;
  /// Its value in the current iteration: a symbol applied to variables.
  Term term;
  Term initial, next;
};

struct SteppedModel {
  std::unique_ptr<SyncModel> model;
  std::vector<SteppedValue> values;
};

/// As `liftKernel`.
Expected<SteppedModel> liftSteppedKernel(const llvm::Function &function,
                                         const Kernel &kernel,
                                         const Launch &launch,
                                         ArrayRef<Expr> assumptions,
                                         Budget &budget, bool isStrict);

} // namespace kopt
