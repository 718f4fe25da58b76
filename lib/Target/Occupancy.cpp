// How many blocks of a kernel an SM holds at once.
//
// Each resource (warp slots, block slots, registers, shared memory and
// barriers) allows some number of blocks, once the block's demand is rounded up
// to the unit in which the hardware allocates it. The smallest of those numbers
// is the answer. It is exact, given exact demands.
#include "kernel-opt/Target/Occupancy.h"

#include "llvm/Support/MathExtras.h"

namespace kopt {

/// Demands are clamped to this. It is beyond every limit, yet small enough that
/// multiplying two cannot overflow.
static constexpr int64_t hugeCount = int64_t{1} << 26;

static int64_t roundUp(int64_t value, int64_t unit) {
  return (value + unit - 1) / unit * unit;
}

int64_t allocatedRegistersPerWarp(const Arch &arch,
                                  int64_t registersPerThread) {
  int64_t unit = arch.registerUnit;
  // NVIDIA's Occupancy Calculator gives these counts a coarser unit on Fermi.
  if (arch.major() == 2 &&
      llvm::is_contained({21, 22, 29, 30, 37, 38, 45, 46}, registersPerThread))
    unit = 128;
  return roundUp(registersPerThread * warpSize, unit);
}

static int64_t allocatedRegistersPerBlock(const Arch &arch,
                                          const BlockDemand &demand) {
  if (arch.major() > 1)
    return allocatedRegistersPerWarp(arch, demand.registersPerThread) *
           demand.warps();
  int64_t warps = roundUp(demand.warps(), arch.registerPartitions);
  return roundUp(warps * warpSize * demand.registersPerThread,
                 arch.registerUnit);
}

static int64_t blocksByRegisters(const Arch &arch, const BlockDemand &demand) {
  if (demand.registersPerThread > arch.registersPerThread)
    return 0;
  if (arch.major() == 1)
    return arch.registersPerSM / allocatedRegistersPerBlock(arch, demand);

  int64_t perWarp = allocatedRegistersPerWarp(arch, demand.registersPerThread);
  // sm_60 has two register partitions, but refuses any block that would not fit
  // the four of sm_61 and sm_62.
  int64_t launchPartitions =
      arch.capability == 60 ? 4 : arch.registerPartitions;
  if (perWarp * roundUp(demand.warps(), launchPartitions) >
      arch.registersPerBlock)
    return 0;
  int64_t warpsPerPartition =
      arch.registersPerSM / arch.registerPartitions / perWarp;
  return warpsPerPartition * arch.registerPartitions / demand.warps();
}

/// The bytes of the L1 cache that serve as shared memory: the smallest size on
/// offer that is at least the preferred one and holds a block.
static int64_t chooseCarveOut(const Arch &arch, const BlockDemand &demand,
                              int64_t allocatedBytes) {
  int64_t preferred =
      arch.sharedBytesPerSM() * demand.carveOutPercent.value_or(100) / 100;
  for (int64_t size : arch.carveOutsKiB())
    if (size * 1024 >= std::max(preferred, allocatedBytes))
      return size * 1024;
  return arch.sharedBytesPerSM();
}

Occupancy computeOccupancy(const Arch &arch, const BlockDemand &asked) {
  BlockDemand demand = asked;
  demand.threads = std::clamp<int64_t>(demand.threads, 1, hugeCount);
  demand.registersPerThread =
      std::clamp<int64_t>(demand.registersPerThread, 0, hugeCount);
  demand.sharedBytes =
      std::clamp<int64_t>(demand.sharedBytes, 0, hugeCount * hugeCount);

  Occupancy result;
  result.idleLanes = demand.warps() * warpSize - demand.threads;
  result.allocatedRegistersPerBlock = allocatedRegistersPerBlock(arch, demand);
  int64_t shared = roundUp(demand.sharedBytes + arch.reservedSharedBytes(),
                           arch.sharedUnitBytes);
  result.allocatedSharedBytesPerBlock = shared;
  result.carveOutBytes = chooseCarveOut(arch, demand, shared);

  bool launchable =
      asked.threads > 0 && asked.threads <= arch.threadsPerBlock();
  result.limits = {
      {Limiter::Warps, launchable ? arch.warpsPerSM / demand.warps() : 0},
      {Limiter::Blocks, arch.blocksPerSM}};
  if (demand.registersPerThread > 0)
    result.limits.push_back(
        {Limiter::Registers, blocksByRegisters(arch, demand)});
  if (shared > 0)
    result.limits.push_back(
        {Limiter::Shared, demand.sharedBytes > arch.sharedBytesPerBlock()
                              ? 0
                              : result.carveOutBytes / shared});
  if (demand.barriers > 0 && arch.barriersPerSM() > 0)
    result.limits.push_back(
        {Limiter::Barriers, arch.barriersPerSM() / demand.barriers});
  if (demand.tensorColumns > 0)
    result.limits.push_back(
        {Limiter::TensorMemory, tensorColumnsPerSM / demand.tensorColumns});

  result.blocksPerSM = arch.blocksPerSM;
  for (const Limit &limit : result.limits)
    result.blocksPerSM = std::min(result.blocksPerSM, limit.blocks);
  for (const Limit &limit : result.limits)
    if (limit.blocks == result.blocksPerSM)
      result.limiters.push_back(limit.resource);
  result.warpsPerSM = result.blocksPerSM * demand.warps();
  result.fraction = static_cast<double>(result.warpsPerSM) / arch.warpsPerSM;
  return result;
}

int64_t mostRegistersFor(const Arch &arch, int64_t threads, int64_t blocks) {
  BlockDemand demand{std::clamp<int64_t>(threads, 1, hugeCount),
                     arch.registersPerThread};
  // Start from the count that would fit without rounding, which is an upper
  // bound, and step down.
  demand.registersPerThread =
      std::min(demand.registersPerThread, arch.registersPerSM /
                                              (demand.warps() * warpSize) /
                                              std::max<int64_t>(blocks, 1));
  while (demand.registersPerThread > 0 &&
         blocksByRegisters(arch, demand) < blocks)
    --demand.registersPerThread;
  return demand.registersPerThread;
}

int64_t mostSharedBytesFor(const Arch &arch, BlockDemand demand,
                           int64_t blocks) {
  int64_t carveOut = computeOccupancy(arch, demand).carveOutBytes;
  int64_t allocation = carveOut / std::max<int64_t>(blocks, 1) /
                       arch.sharedUnitBytes * arch.sharedUnitBytes;
  return std::clamp<int64_t>(allocation - arch.reservedSharedBytes(), -1,
                             arch.sharedBytesPerBlock());
}

int64_t bestBlockSize(const Arch &arch, BlockDemand demand, int64_t mostThreads,
                      llvm::function_ref<int64_t(int64_t)> sharedBytesFor) {
  mostThreads = std::clamp<int64_t>(mostThreads, 1, arch.threadsPerBlock());
  auto rank = [&](int64_t threads) {
    demand.threads = threads;
    if (sharedBytesFor)
      demand.sharedBytes = sharedBytesFor(threads);
    return std::pair(computeOccupancy(arch, demand).blocksPerSM * threads,
                     -std::abs(threads - 256));
  };
  int64_t best = mostThreads;
  for (int64_t threads = warpSize; threads < mostThreads; threads += warpSize)
    if (rank(threads) > rank(best))
      best = threads;
  return best;
}

Waves computeWaves(int64_t gridBlocks, int64_t blocksPerSM, int64_t sms) {
  assert(blocksPerSM > 0 && sms > 0 && "a wave holds at least one block");
  Waves result;
  result.sms = sms;
  result.blocksPerWave = blocksPerSM * sms;
  result.tailBlocks = gridBlocks % result.blocksPerWave;
  result.waves = gridBlocks / result.blocksPerWave + (result.tailBlocks != 0);
  result.busySMs = std::min(gridBlocks, sms);
  result.busyShare = static_cast<double>(result.busySMs) / sms;
  result.efficiency =
      static_cast<double>(gridBlocks) / result.waves / result.blocksPerWave;
  return result;
}

} // namespace kopt
