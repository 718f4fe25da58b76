// From what one block costs to the time of a launch.
//
// A block takes `aloneCycles` with an SM to itself, and occupies each resource
// for some of those. With n blocks on an SM, a round of them takes at least the
// longer of that and n times the busiest resource's share. Near the point where
// the two meet it takes longer than either, since queues form. Sweeps of
// microbenchmarks over the number of resident warps show how much longer.
#pragma once

#include "kernel-opt/Report/Report.h"
#include "kernel-opt/Target/Card.h"

#include <map>

namespace kopt {

inline constexpr StringRef issueResource = "issue", l1Resource = "l1",
                           l2Resource = "l2", dramResource = "dram",
                           blocksResource = "blocks";

/// The larger of `a` and `b` if they are far apart, and up to 26% more if not.
double overlapped(double a, double b);

struct BlockCost {
  /// For its slowest warp if no other got in the way, and for the whole block.
  double warpCycles = 0, aloneCycles = 0;
  /// The cycles for which it occupies each resource of its SM, and each one
  /// that all SMs share.
  std::map<StringRef, double> ofSM, ofCard;

  /// Takes `cycles` off what it asks of a resource of the SM.
  void relieve(StringRef resource, double cycles);
};

struct GridShape {
  int64_t blocks = 1, blocksPerSM = 1, clusterBlocks = 1;
};

/// The blocks that run at once. A cluster must fit in one GPC, which can leave
/// some SMs idle.
int64_t blocksPerWave(const Card &card, int64_t blocksPerSM,
                      int64_t clusterBlocks);

/// Fills `microseconds`, `bound` and `demands`.
TimeReport timeLaunch(const BlockCost &cost, const GridShape &grid,
                      const Card &card);

} // namespace kopt
