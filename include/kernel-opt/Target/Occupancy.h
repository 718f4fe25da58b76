// How many blocks fit on an SM. From 3.0 the arithmetic agrees with the
// toolkit's cuda_occupancy.h; before that, with NVIDIA's Occupancy Calculator.
#pragma once

#include "kernel-opt/Target/Arch.h"

namespace kopt {

/// What one block asks of an SM.
struct BlockDemand {
  int64_t threads = 0;
  int64_t registersPerThread = 0;
  /// Static and dynamic together. The kernel is taken to have opted in.
  int64_t sharedBytes = 0;
  int64_t barriers = 0;
  /// The preferred share of the largest carve-out.
  std::optional<unsigned> carveOutPercent;
  /// Of the SM's `tensorColumnsPerSM`.
  int64_t tensorColumns = 0;

  /// A partial warp counts whole.
  int64_t warps() const {
    return threads / warpSize + (threads % warpSize != 0);
  }
};

/// Blackwell's tensor memory. A block that finds too few columns free is
/// resident, but waits for another to exit.
inline constexpr int64_t tensorColumnsPerSM = 512;

enum class Limiter { Warps, Blocks, Registers, Shared, Barriers, TensorMemory };

/// The blocks that one resource alone would allow.
struct Limit {
  Limiter resource = Limiter::Warps;
  int64_t blocks = 0;
};

struct Occupancy {
  int64_t blocksPerSM = 0;
  int64_t warpsPerSM = 0;
  double fraction = 0;
  /// Every resource that allows no further block.
  std::vector<Limiter> limiters;
  /// Every resource that the block uses.
  std::vector<Limit> limits;
  /// Lanes of the block's last warp that hold no thread.
  int64_t idleLanes = 0;
  int64_t allocatedRegistersPerBlock = 0;
  int64_t allocatedSharedBytesPerBlock = 0;
  int64_t carveOutBytes = 0;
};

Occupancy computeOccupancy(const Arch &arch, const BlockDemand &demand);

/// The registers that one warp takes from its partition. Not for 1.x.
int64_t allocatedRegistersPerWarp(const Arch &arch, int64_t registersPerThread);

/// The most registers per thread with which `blocks` blocks of `threads` fit,
/// or 0 if the register file cannot hold them.
int64_t mostRegistersFor(const Arch &arch, int64_t threads, int64_t blocks);

/// The most shared bytes per block with which `blocks` blocks fit, or -1.
int64_t mostSharedBytesFor(const Arch &arch, BlockDemand demand,
                           int64_t blocks);

/// The block size up to `mostThreads` that keeps the most threads resident.
/// Among equals it is the nearest to 256, which leaves the scheduler several
/// blocks to overlap. `sharedBytesFor` gives a size's shared memory.
int64_t
bestBlockSize(const Arch &arch, BlockDemand demand, int64_t mostThreads,
              llvm::function_ref<int64_t(int64_t)> sharedBytesFor = nullptr);

/// How a grid spreads over a card.
struct Waves {
  int64_t sms = 0;
  int64_t blocksPerWave = 0;
  int64_t waves = 0;
  /// Blocks of the last wave if it is partial, else 0.
  int64_t tailBlocks = 0;
  int64_t busySMs = 0;
  double busyShare = 0;
  /// The share of block slots in use over all waves.
  double efficiency = 0;
};

/// All three counts must be positive.
Waves computeWaves(int64_t gridBlocks, int64_t blocksPerSM, int64_t sms);

} // namespace kopt
