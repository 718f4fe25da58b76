// How often each part of a kernel runs.
#pragma once

#include "kernel-opt/Performance/Memory.h"

namespace kopt {

struct HotPaths {
  /// The blocks that a launch reaches on ordinary data.
  llvm::DenseSet<const llvm::BasicBlock *> blocks;
  /// Trips each time a loop is entered.
  llvm::DenseMap<const llvm::Loop *, double> trips;
  /// The loops whose trips are a guess.
  llvm::DenseSet<const llvm::Loop *> guessed;
};

HotPaths findHotPaths(const LaneTracer &tracer, const MemoryProfile &memory);

} // namespace kopt
