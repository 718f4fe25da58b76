// How often each part of a kernel runs.
#pragma once

#include "kernel-opt/Performance/Memory.h"
#include "llvm/Analysis/AssumptionCache.h"
#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/Analysis/TargetLibraryInfo.h"

namespace kopt {

/// Trips of a loop whose bound is an argument, and of one whose bound is data.
inline constexpr double longLoop = 4096, dataLoop = 32;

struct HotPaths {
  /// The blocks that a launch reaches on ordinary data.
  llvm::DenseSet<const llvm::BasicBlock *> blocks;
  /// Trips each time a loop is entered.
  llvm::DenseMap<const llvm::Loop *, double> trips;
  /// The loops whose trips are a guess.
  llvm::DenseSet<const llvm::Loop *> guessed;
  /// The share of its loop's iterations in which a block runs, if not all.
  llvm::DenseMap<const llvm::BasicBlock *, double> frequency;
};

/// Scalar evolution for a tracer's kernel, with the analyses that it refers to.
struct KernelEvolution {
  explicit KernelEvolution(const LaneTracer &tracer);

  llvm::TargetLibraryInfoImpl libraryFacts;
  llvm::TargetLibraryInfo library;
  llvm::AssumptionCache assumptions;
  llvm::ScalarEvolution evolution;
};

/// Of the blocks in `memory.reachedShare`, those that ordinary data leads to.
llvm::DenseSet<const llvm::BasicBlock *>
findHotBlocks(const LaneTracer &tracer, const MemoryProfile &memory);

/// Whether `loop` looks like a wait for another thread, or the retry of an
/// atomic.
bool spins(const llvm::Loop &loop);

HotPaths findHotPaths(const LaneTracer &tracer, const MemoryProfile &memory);

} // namespace kopt
