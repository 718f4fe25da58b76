// The unknown functions that stand for values which loops carry, and how each
// goes on from one iteration to the next.
//
//   for (...) { if (mask[i]) { Work(buffer[side]); side ^= 1; } }
//
// The lifter has no closed form for `side`. But the proof and the replay both
// go round the loop, so they can work it out as they go.
#pragma once

#include "kernel-opt/Model/SyncModel.h"
#include "llvm/ADT/MapVector.h"

namespace kopt::pipes {

struct CarriedUnknown {
  /// The function, applied to variables, among which is `counter`. It has no
  /// meaning in the first iteration, for which the loop has an initial value.
  Term value;
  /// What it is in the iteration after `counter`.
  Term next;
  const LoopModel *loop = nullptr;
  /// Each step adds something to it, so it may grow without end.
  bool isRunningSum = false;
};

using CarriedUnknowns = llvm::MapVector<const Symbol *, CarriedUnknown>;

CarriedUnknowns findCarriedUnknowns(const SyncModel &model);

} // namespace kopt::pipes
