// Times one warp that has an SM to itself, and sums what it demands of each
// unit and of memory.
#pragma once

#include "Performance/Latency/HotPaths.h"
#include "kernel-opt/Performance/Latency.h"
#include "llvm/ADT/MapVector.h"

namespace kopt {

/// What a stalled warp waits for.
enum class Wait { Arithmetic, Shared, Barrier, L1, L2, Dram };

/// Whether the result comes from outside the SM.
inline bool missesL1(Wait wait) {
  return wait == Wait::L2 || wait == Wait::Dram;
}

/// Whether the result is that of a load from other than shared memory.
inline bool isLoadWait(Wait wait) { return wait == Wait::L1 || missesL1(wait); }

/// All the stalls of one instruction for the result of another.
struct StallSite {
  const llvm::Instruction *producer, *consumer;
  Wait wait;
  Unit unit;
  bool isLoopCarried;
  double cycles = 0, occurrences = 0;
};

/// Sums over all the executions of some code.
struct Work {
  double cycles = 0;
  /// Issued instructions, without those of `bookkeeping`.
  double instructions = 0;
  /// Instructions that only advance a loop's induction variable or branch.
  double bookkeeping = 0;
  /// Warp instructions or wavefronts, by unit.
  std::array<double, unitCount> units{};
  /// `instructions`, by unit.
  std::array<double, unitCount> issued{};
  double l2Bytes = 0, dramReadBytes = 0, dramWriteBytes = 0;
  /// How many round trips to DRAM the warp sits through.
  double dramWaits = 0;
  /// Loads that go to DRAM, and their bytes per lane.
  double dramLoads = 0, dramLoadWidths = 0;

  void add(const Work &other, double factor = 1);
};

/// A loop without its inner loops, or the code outside every loop.
struct Region {
  Work work;
  /// How often the region runs. One pass of an unrolled loop is several
  /// iterations.
  double passes = 0;
  int64_t loadsInFlight = 0;
  bool tripsAreGuessed = false;
  llvm::MapVector<
      std::pair<const llvm::Instruction *, const llvm::Instruction *>,
      StallSite>
      stalls;
};

struct WarpRun {
  /// Null stands for the code outside every loop.
  llvm::MapVector<const llvm::Loop *, Region> regions;
  /// The same work, by the block barrier that ends it. Null stands for the end
  /// of the kernel.
  llvm::MapVector<const llvm::Instruction *, Work> phases;
  /// It runs something whose timing is not modelled, such as a call.
  bool isIncomplete = false;
  /// Some address depends on loaded data, and was taken to be scattered.
  bool hasGathers = false;
};

WarpRun simulateWarp(const LatencyInput &input, const Timing &timing);
WarpRun simulateWarp(const LatencyInput &input, const Timing &timing,
                     HotPaths paths);

/// A wgmma takes this share of the time of as many `mma.sync` instructions,
/// which do not reach the tensor cores' peak.
inline constexpr double wgmmaTimeShare = 0.625;

} // namespace kopt
