// Cooperative groups' tiles of more than one warp. The library synchronises
// them by spinning on bits in shared memory that the driver reserves. Its
// functions are rewritten whole, as a barrier that each tile has to itself.
#pragma once

#include "Semantics/Rules.h"

namespace kopt {

bool isWideTileFunction(const llvm::Function &function);

/// Emits what a call of such a function does, and returns its result, which is
/// null if that may be anything.
llvm::Value *expandWideTileCall(Site &site, llvm::CallBase &call);

} // namespace kopt
