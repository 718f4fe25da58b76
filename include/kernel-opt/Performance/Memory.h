// How a launch's warps touch memory: bank conflicts, sectors and reuse.
// docs/memory.md explains the method.
#pragma once

#include "kernel-opt/Model/LaneTrace.h"
#include "kernel-opt/Report/Report.h"

namespace kopt {

/// What the sampled warps did at one access.
struct AccessProfile {
  bool isReached = false;
  Certainty certainty = Certainty::Exact;
  /// The cost of the worst request. If the address depends on run-time values,
  /// two sets of them are tried, and the cheaper result is kept.
  SharedCost shared;
  GlobalCost global;
  /// The bytes of that request's sectors that no access of the same basic block
  /// uses either.
  int64_t unusedBytes = 0;

  /// The mean number of passes through the banks or the L1 cache.
  double wavefronts = 1;
  /// The mean number of sectors that the warp has not touched before.
  double freshSectors = 0;
  /// The share of the requests that have such a sector, and so miss L1.
  double missShare = 0;
  /// Other blocks read the same addresses, so the L2 cache serves it.
  bool isReused = false;

  /// Some distinct shared requests, to try paddings on.
  std::vector<WarpRequest> samples;

  /// The share of its L1 misses that miss L2 too, where the caches' sizes have
  /// been taken into account.
  std::optional<double> dramShare;
};

struct MemoryProfile {
  /// In the order of the tracer's accesses.
  std::vector<AccessProfile> accesses;
  /// The share of the sampled warps that reach each block, if any does.
  llvm::DenseMap<const llvm::BasicBlock *, double> reachedShare;
  llvm::DenseMap<const llvm::Loop *, LoopTrips> loops;
};

/// Traces up to eight warps through the first iterations of each loop. A cost
/// that only other warps or later iterations have is missed.
MemoryProfile profileMemory(const LaneTracer &tracer,
                            const ConcreteLaunch &launch, const Arch &arch);

/// Fills `report.accesses`, and warns about conflicts and uncoalesced accesses.
void reportAccesses(const LaneTracer &tracer, const MemoryProfile &profile,
                    const Arch &arch, MemoryReport &report,
                    std::vector<Diagnostic> &diagnostics);

/// Fills `report.indices`, and warns about indices that collide or ignore a
/// dimension. Unless `isBlockKnown`, the launch's block is only a guess.
void reportIndices(const LaneTracer &tracer, const ConcreteLaunch &launch,
                   bool isBlockKnown, MemoryReport &report,
                   std::vector<Diagnostic> &diagnostics);

} // namespace kopt
