// The bytes that get past the L1 and the L2 cache.
#pragma once

#include "Performance/Time/Workload.h"

namespace kopt {

/// The reads, or the writes, of one buffer. Figures are for one block.
struct BufferTraffic {
  const llvm::Value *object = nullptr;
  bool isWritten = false;
  /// Positions among the tracer's accesses.
  std::vector<size_t> accesses;
  /// What its requests ask of L1, in whole sectors, and their lanes' own bytes.
  double requestedBytes = 0, laneBytes = 0;
  /// The distinct bytes that the block touches.
  double blockBytes = 0;
  double l2Bytes = 0, dramBytes = 0;
  /// The block's share of the distinct bytes that the grid touches.
  double leastDramBytes = 0;
};

struct CacheSetting {
  double l1Bytes = 0, l2Bytes = 0;
  /// The blocks that share an L1, that run at once, and that the grid has.
  double blocksPerSM = 1, blocksPerWave = 1, blocks = 1;
  /// By the parameter's position.
  const std::map<int64_t, int64_t> &bufferBytes;
};

std::vector<BufferTraffic> estimateTraffic(const LaneTracer &tracer,
                                           const Workload &workload,
                                           const CacheSetting &caches);

} // namespace kopt
