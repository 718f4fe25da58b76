// What one typical block of a launch does from start to end: how often its
// warps run each piece of code, and which addresses they use.
#pragma once

#include "Performance/Latency/HotPaths.h"
#include "Performance/Time/Footprint.h"

namespace kopt {

/// All the requests that a block makes at one access.
struct AccessLoad {
  double requests = 0;
  /// Passes through the banks or the L1 cache, and how many there would be with
  /// no conflict and with neighbouring addresses.
  double wavefronts = 0, fewestWavefronts = 0;
  double sectors = 0, laneBytes = 0;
  /// For an atomic: the lanes that have the same address as the busiest one.
  double collisions = 0;
  /// The addresses depend on data, so there is no `first`.
  bool isScattered = false;

  /// The bytes of one request, and how warps and loops move them. Each of
  /// `loops` is for one of the loops around the access, the outermost first.
  Footprint first;
  SmallVector<Repeat> warps, loops;
  /// The same for the first blocks of the grid, which run together.
  SmallVector<Repeat> blocks;
  /// How far apart the grid's blocks start.
  double gridExtentBytes = 0;
};

struct Workload {
  /// `frequency` is that of the warp which runs a block most.
  HotPaths paths;
  /// Its `reachedShare` turns that into the average over the block's warps.
  MemoryProfile memory;
  /// How often the busiest warp runs each hot block.
  llvm::DenseMap<const llvm::BasicBlock *, double> executions;
  /// If warps are specialised, the blocks that each kind of warp runs.
  std::vector<llvm::DenseSet<const llvm::BasicBlock *>> roles;
  /// In the order of the tracer's accesses.
  std::vector<AccessLoad> accesses;
  /// The requests that ptxas saves by merging accesses of shared memory.
  double mergedRequests = 0;
  /// The number of blocks that `AccessLoad::blocks` covers.
  double sampledBlocks = 1;
  /// The blocks of the grid that was traced, which is made up if it is open.
  double tracedBlocks = 1;
  /// If blocks differ: the share of them that would do the grid's work, were
  /// each like this one.
  double busyShare = 1;
  /// Some loop's counter does not near its bound by equal steps, and the trace
  /// gave up on it.
  bool hasUncountedLoop = false;
  /// The loops whose trips depend on an argument that the launch leaves open.
  SmallVector<const llvm::Loop *> openLoops;
};

Workload measureWorkload(const LaneTracer &tracer, const ConcreteLaunch &launch,
                         const Arch &arch);

} // namespace kopt
