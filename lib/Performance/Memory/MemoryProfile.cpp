// Traces a few warps of a launch, and gathers what each access costs: its worst
// request for the findings, and its average for the latency model.
//
// An address may depend on a value that the launch does not fix:
//
//   out[threadIdx.y * pitch + threadIdx.x] = tile[threadIdx.x * pitch];
//
// The launch is then traced twice, with a round and with an odd stand-in, and
// each access keeps its better result. So the figures err towards no finding,
// as they also do by sampling only some warps and iterations.
#include "kernel-opt/Performance/Memory.h"

#include <bit>

namespace kopt {
namespace {

/// Up to eight warps, spread over the block and over the first two blocks.
std::vector<SmallVector<ThreadId, warpSize>>
sampleWarps(const ConcreteLaunch &launch) {
  constexpr int64_t mostWarps = 8;
  int64_t threads = launch.block.count(),
          warps = llvm::divideCeil(threads, warpSize);
  int64_t count = std::clamp<int64_t>(warps, 2, mostWarps);
  std::vector<SmallVector<ThreadId, warpSize>> samples(count);
  for (auto [index, lanes] : llvm::enumerate(samples)) {
    ThreadId id;
    for (unsigned axis = 0; axis < 3; ++axis)
      id.block.extents[axis] =
          index % 2 == 1 && launch.grid[axis].value_or(2) > 1;
    int64_t first =
        static_cast<int64_t>(index) * (warps - 1) / (count - 1) * warpSize;
    for (int64_t linear = first;
         linear < std::min<int64_t>(first + warpSize, threads); ++linear) {
      id.thread = {linear % launch.block[0],
                   linear / launch.block[0] % launch.block[1],
                   linear / launch.block[0] / launch.block[1]};
      lanes.push_back(id);
    }
  }
  return samples;
}

struct Totals {
  double requests = 0, wavefronts = 0, freshSectors = 0, misses = 0;
};

/// The profile under one choice of stand-ins.
class Profiler {
public:
  Profiler(const LaneTracer &tracer, const Arch &arch)
      : tracer(tracer), arch(arch), totals(tracer.accesses.size()) {
    profile.accesses.resize(tracer.accesses.size());
  }

  MemoryProfile run(const ConcreteLaunch &launch, unsigned skew) {
    auto warps = sampleWarps(launch);
    for (const auto &lanes : warps) {
      seen = {};
      Trace trace =
          tracer.run(launch, lanes, skew,
                     [&](const TracedRequest &traced) { add(traced); });
      finishVisit();
      for (const llvm::BasicBlock *block : trace.reached)
        profile.reachedShare[block] += 1.0 / warps.size();
      for (const auto &[loop, trips] : trace.loops) {
        LoopTrips &all = profile.loops[loop];
        all = {std::max(all.most, trips.most),
               lessCertain(all.certainty, trips.certainty),
               all.wasCutShort || trips.wasCutShort,
               std::max(all.projected, trips.projected)};
      }
    }
    for (auto [access, byTrip] : llvm::zip(profile.accesses, totals)) {
      // A loop's first iteration fills the cache, so use the later ones if
      // there are any.
      const Totals &sums = byTrip[byTrip[1].requests > 0];
      if (sums.requests == 0)
        continue;
      access.wavefronts = sums.wavefronts / sums.requests;
      access.freshSectors = sums.freshSectors / sums.requests;
      access.missShare = sums.misses / sums.requests;
    }
    return std::move(profile);
  }

private:
  void add(const TracedRequest &traced) {
    constexpr size_t mostSamples = 24;
    const Access &access = tracer.accesses[traced.access];
    AccessProfile &result = profile.accesses[traced.access];
    Totals &sums = totals[traced.access][!traced.isFirstTrip];
    result.isReached = true;
    result.certainty = lessCertain(result.certainty, traced.certainty);
    ++sums.requests;
    if (std::exchange(visit, traced.visit) != traced.visit)
      finishVisit();

    if (traced.certainty == Certainty::Unknown) {
      // The addresses depend on data. Assume that each lane touches a sector of
      // its own, and that shared accesses have no conflict.
      int lanes = std::popcount(traced.request.mask);
      sums.wavefronts += access.space == Space::Shared
                             ? std::max(access.bytes / 4, 1U)
                             : lanes;
      sums.freshSectors += lanes;
      ++sums.misses;
    } else if (access.space == Space::Shared) {
      SharedCost cost =
          sharedCost(traced.request, arch,
                     access.kind == Access::Kind::Load && !access.isMatrix);
      sums.wavefronts += cost.wavefronts;
      bool isWorst =
          std::pair(cost.degree(), cost.wavefronts) >
          std::pair(result.shared.degree(), result.shared.wavefronts);
      if (isWorst)
        result.shared = cost;
      if (isWorst || result.samples.size() < mostSamples)
        result.samples.push_back(traced.request);
    } else {
      addGlobal(traced, access, result, sums);
    }
  }

  void addGlobal(const TracedRequest &traced, const Access &access,
                 AccessProfile &result, Totals &sums) {
    GlobalCost cost = globalCost(traced.request);
    int fresh = 0;
    for (auto [sector, bytes] : sectorsOf(traced.request)) {
      fresh += seen[access.kind != Access::Kind::Load].insert(sector).second;
      visitBytes[sector] |= bytes;
    }
    sums.wavefronts += cost.lines;
    sums.freshSectors += fresh;
    sums.misses += fresh > 0;
    // If the address ignores an axis of the grid that the kernel uses, the
    // blocks along that axis all touch the same data.
    IdSet blocksRead = tracer.idsRead & blockIds;
    result.isReused =
        blocksRead == 0 || (traced.dependsOn & blocksRead) != blocksRead;
    if (std::pair(cost.sectors, cost.wastedBytes) >
        std::pair(result.global.sectors, result.global.wastedBytes)) {
      result.global = cost;
      worstOfVisit.emplace_back(traced.access, traced.request);
    }
  }

  /// Ends one execution of a basic block. Its accesses share sectors, as those
  /// to a struct's fields do, so a byte is unused only if none of them touched
  /// it.
  void finishVisit() {
    for (const auto &[access, request] : worstOfVisit) {
      int64_t &unused = profile.accesses[access].unusedBytes = 0;
      for (auto [sector, bytes] : sectorsOf(request))
        unused += sectorBytes - std::popcount(visitBytes[sector]);
    }
    worstOfVisit.clear();
    visitBytes.clear();
  }

  const LaneTracer &tracer;
  const Arch &arch;
  MemoryProfile profile;
  /// For first trips, and for the others.
  std::vector<std::array<Totals, 2>> totals;
  /// The sectors that this warp has read, and written.
  std::array<llvm::DenseSet<uint64_t>, 2> seen;
  /// The current execution of a basic block, the bytes that it has touched in
  /// each sector, and those of its requests that are their access's worst yet.
  size_t visit = 0;
  llvm::DenseMap<uint64_t, uint32_t> visitBytes;
  std::vector<std::pair<size_t, WarpRequest>> worstOfVisit;
};

} // namespace

MemoryProfile profileMemory(const LaneTracer &tracer,
                            const ConcreteLaunch &launch, const Arch &arch) {
  MemoryProfile profile = Profiler(tracer, arch).run(launch, /*skew=*/0);
  if (llvm::none_of(profile.accesses, [](const AccessProfile &access) {
        return access.certainty == Certainty::Sampled;
      }))
    return profile;
  // A pitch that is a multiple of 32 is the best for sectors and the worst for
  // banks, and an odd one the reverse.
  MemoryProfile odd = Profiler(tracer, arch).run(launch, /*skew=*/1);
  for (auto [mine, theirs] : llvm::zip(profile.accesses, odd.accesses))
    if (theirs.isReached &&
        std::pair(theirs.shared.degree(), theirs.global.sectors) <
            std::pair(mine.shared.degree(), mine.global.sectors))
      mine = std::move(theirs);
  return profile;
}

} // namespace kopt
