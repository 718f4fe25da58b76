// Traces the warps of a typical block through the whole kernel. Then, with each
// lane standing for another warp or block, short traces show how far apart the
// warps' and the blocks' addresses lie.
#include "Performance/Time/Workload.h"

#include "Performance/Time/TypicalBlock.h"
#include "kernel-opt/Model/Machine.h"
#include "kernel-opt/Model/Uniformity.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/AssumptionCache.h"
#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IntrinsicInst.h"

#include <bit>
#include <cmath>
#include <set>

namespace kopt {

using namespace llvm;

/// The extent that stands for an open one of the grid.
static constexpr int64_t typicalExtent = 1024;

/// The tracer puts each buffer at a multiple of 2^40, which differs between
/// traces.
static int64_t offsetOf(uint64_t address) { return SignExtend64<40>(address); }

/// Whether the exits of `loop` depend on a size that the launch leaves open,
/// and not only on what the kernel loads.
static bool hasOpenBound(const Loop &loop, const ConcreteLaunch &launch) {
  SmallVector<BasicBlock *> exiting;
  loop.getExitingBlocks(exiting);
  SmallSetVector<const Value *, 16> work;
  for (const BasicBlock *block : exiting)
    work.insert(block->getTerminator());
  for (size_t next = 0; next < work.size(); ++next) {
    const auto *parameter = dyn_cast<Argument>(work[next]);
    if (parameter && parameter->getType()->isIntegerTy() &&
        !launch.arguments.contains(parameter->getArgNo()))
      return true;
    const auto *step = dyn_cast<Instruction>(work[next]);
    if (!step)
      continue;
    if (StringRef name = specialRegisterOf(*step);
        name.consume_front("nctaid.") && !launch.grid[name[0] - 'x'])
      return true;
    int64_t offset = 0;
    if (const auto *load = dyn_cast<LoadInst>(step))
      parameter = dyn_cast<Argument>(GetPointerBaseWithConstantOffset(
          load->getPointerOperand(), offset, load->getDataLayout()));
    else
      work.insert_range(step->operand_values());
    if (parameter && parameter->hasByValAttr() &&
        !launch.members.contains({parameter->getArgNo(), offset}))
      return true;
  }
  return false;
}

namespace {

class Measurer {
public:
  Measurer(const LaneTracer &tracer, const ConcreteLaunch &launch,
           const Arch &arch)
      : tracer(tracer), launch(launch), arch(arch),
        warps(divideCeil(launch.block.count(), warpSize)),
        origins(tracer.accesses.size()) {
    for (unsigned axis = 0; axis < 3; ++axis) {
      bool isRead = tracer.idsRead >> (3 + axis) & 1;
      grid.extents[axis] = std::max<int64_t>(
          launch.grid[axis].value_or(isRead ? typicalExtent : 1), 1);
    }
    typical.place = middleOf(grid);
    result.tracedBlocks = static_cast<double>(grid.count());
    result.accesses.resize(tracer.accesses.size());
    result.memory.accesses.resize(tracer.accesses.size());
    for (const Access &access : tracer.accesses) {
      auto &[group, offset] = places.emplace_back();
      if (access.space != Space::Shared || access.bytes != 4 ||
          access.kind == Access::Kind::Atomic ||
          !isa<LoadInst, StoreInst>(access.instruction) ||
          access.instruction->isVolatile())
        continue;
      group = {access.instruction->getParent(),
               GetPointerBaseWithConstantOffset(access.address, offset,
                                                tracer.kernel.getDataLayout()),
               access.kind};
      offset += access.offsetBytes;
      neighbours[group].insert(offset);
    }
  }

  Workload run() {
    traceWarps();
    findFrequencies();
    findRoles();
    findStrides();
    return std::move(result);
  }

private:
  /// The first request of an access, from which its strides are measured.
  struct Origin {
    size_t warp = 0;
    unsigned lane = 0;
    int64_t offset = 0;
    SmallVector<double, 4> iterations;
  };

  double guessTrips(const Loop &loop, ScalarEvolution &evolution) {
    if (unsigned constant = evolution.getSmallConstantTripCount(&loop))
      return constant;
    bool isOpen = hasOpenBound(loop, launch);
    double trips = isOpen ? longLoop : spins(loop) ? 1 : dataLoop;
    // The remainder of an unrolled loop runs half of its most, on average.
    if (unsigned most = evolution.getSmallConstantMaxTripCount(&loop);
        most > 0 && most < trips)
      return divideCeil(most, 2);
    if (trips > 1 && result.paths.guessed.insert(&loop).second && isOpen)
      result.openLoops.push_back(&loop);
    return trips;
  }

  void traceWarps() {
    KernelEvolution analyses(tracer);
    DenseMap<const Loop *, double> guesses;
    auto guess = [&](const Loop &loop) {
      auto [entry, isNew] = guesses.try_emplace(&loop);
      return isNew ? entry->second = guessTrips(loop, analyses.evolution)
                   : entry->second;
    };
    auto trace = [&](const Dim3 &block, int64_t warp, auto visit) {
      SmallVector<ThreadId, warpSize> lanes;
      for (int64_t linear = warp * warpSize;
           linear < std::min((warp + 1) * warpSize, launch.block.count());
           ++linear)
        lanes.push_back({placeIn(launch.block, linear), block});
      return tracer.run(
          launch, lanes,
          {.loops = TraceOptions::Loops::Whole, .guessTrips = guess}, visit);
    };
    auto ignore = [](const TracedRequest &) {};
    if (trace(typical.place, 0, ignore).branchesOn & blockIds)
      typical = findTypicalBlock(grid, [&](const Dim3 &block) {
        double work = 0;
        for (auto [code, times] : trace(block, 0, ignore).executions)
          work += times * static_cast<double>(code->size());
        return work;
      });
    result.busyShare = typical.share;
    for (int64_t warp = 0; warp < warps; ++warp) {
      traces.push_back(trace(typical.place, warp,
                             [&](const TracedRequest &each) { add(each); }));
      for (auto [block, times] : traces.back().executions) {
        double &most = result.executions[block];
        most = std::max(most, times);
        result.memory.reachedShare[block] += times / warps;
      }
      result.hasUncountedLoop |=
          any_of(traces.back().guessed,
                 [&](const Loop *loop) { return !guesses.contains(loop); });
    }
  }

  /// ptxas knows where shared variables lie, and so merges neighbouring words
  /// that LLVM has left apart. Returns how many this one is merged with, itself
  /// included, and makes `request` that of all of them.
  unsigned mergeWords(size_t access, WarpRequest &request) const {
    const auto &[group, offset] = places[access];
    auto others = neighbours.find(group);
    for (int64_t bytes : {16, 8}) {
      int64_t into = request.addresses[std::countr_zero(request.mask)] % bytes;
      bool merges = others != neighbours.end();
      for (int64_t word = 0; merges && word < bytes; word += 4)
        merges = others->second.contains(offset - into + word);
      for (unsigned lane = 0; merges && lane < warpSize; ++lane)
        merges = !request.isActive(lane) ||
                 static_cast<int64_t>(request.addresses[lane] % bytes) == into;
      if (!merges)
        continue;
      for (uint64_t &address : request.addresses)
        address -= into;
      request.bytes = bytes;
      return bytes / 4;
    }
    return 1;
  }

  void add(const TracedRequest &traced) {
    const Access &access = tracer.accesses[traced.access];
    const WarpRequest &request = traced.request;
    AccessLoad &load = result.accesses[traced.access];
    // A long memcpy or memset becomes a loop, here of 4 bytes at a time.
    const auto *copy = dyn_cast<MemIntrinsic>(access.instruction);
    double repeats = 1, bytes = access.bytes;
    if (copy && copy->getLengthInBytes()) {
      bytes = 4;
      repeats = std::ceil(copy->getLengthInBytes()->roundToDouble() / bytes);
    }
    double count = traced.weight * repeats, lanes = std::popcount(request.mask),
           fewest = std::ceil(lanes * bytes / cacheLineBytes),
           wavefronts = fewest;
    bool isScattered = traced.certainty == Certainty::Unknown;
    load.isScattered |= isScattered && !access.isOpaque;
    load.requests += count;
    load.laneBytes += count * lanes * bytes;
    double collisions = 1;
    if (access.kind == Access::Kind::Atomic && !isScattered) {
      SmallDenseMap<uint64_t, int> lanesAt;
      for (unsigned lane = 0; lane < warpSize; ++lane)
        if (request.isActive(lane))
          collisions = std::max<double>(
              collisions, ++lanesAt[request.addresses[lane] >> 1]);
    }
    load.collisions += count * collisions;
    if (access.isOpaque) {
      load.sectors += count * fewest * cacheLineBytes / sectorBytes;
    } else if (access.space == Space::Shared) {
      // 32 random words fall on the busiest of 32 banks about 3.5 times.
      constexpr double randomConflicts = 3.5;
      WarpRequest merged = request;
      double words = isScattered ? 1 : mergeWords(traced.access, merged);
      result.mergedRequests += count * (1 - 1 / words);
      SharedCost cost = sharedCost(
          merged, arch, access.kind == Access::Kind::Load && !access.isMatrix);
      fewest = isScattered ? fewest : cost.fewest / words;
      wavefronts =
          isScattered
              ? std::max(fewest, fewest * randomConflicts * lanes / warpSize)
              : std::max(cost.wavefronts / words, collisions / words);
    } else {
      GlobalCost cost = globalCost(request);
      wavefronts = isScattered ? lanes : cost.lines;
      fewest = std::min(fewest, wavefronts);
      load.sectors += count * (isScattered ? lanes : cost.sectors);
      if (!isScattered)
        notePlace(traced, load);
    }
    load.wavefronts += count * wavefronts;
    load.fewestWavefronts += count * fewest;
  }

  /// A request that differs from the first in one loop's iteration gives that
  /// loop's stride. The latest is used, which evens out a `/` or a `%`.
  void notePlace(const TracedRequest &traced, AccessLoad &load) {
    const WarpRequest &request = traced.request;
    std::optional<Origin> &origin = origins[traced.access];
    if (!origin) {
      unsigned first = std::countr_zero(request.mask);
      origin = {traces.size(), first, offsetOf(request.addresses[first]),
                SmallVector<double, 4>(traced.iterations)};
      load.loops.resize(traced.iterations.size());
      for (unsigned lane = 0; lane < warpSize; ++lane)
        if (int64_t offset = offsetOf(request.addresses[lane]);
            request.isActive(lane))
          load.first.add(offset, offset + request.bytes);
      return;
    }
    if (origin->warp != traces.size() || !request.isActive(origin->lane) ||
        count_if(zip(traced.iterations, origin->iterations), [](auto pair) {
          return std::get<0>(pair) != std::get<1>(pair);
        }) != 1)
      return;
    for (auto [loop, now, then] :
         zip(load.loops, traced.iterations, origin->iterations))
      if (now > then)
        loop.strideBytes = std::llround(
            static_cast<double>(offsetOf(request.addresses[origin->lane]) -
                                origin->offset) /
            (now - then));
  }

  /// How often the busiest warp enters `loop`.
  double entriesOf(const Loop &loop) const {
    double entries = 0;
    for (const BasicBlock *from : predecessors(loop.getHeader()))
      if (!loop.contains(from))
        entries = std::max(entries, result.executions.lookup(from));
    return std::clamp(
        entries, 1.0,
        std::max(result.executions.lookup(loop.getHeader()), 1.0));
  }

  void findFrequencies() {
    HotPaths &paths = result.paths;
    paths.blocks = findHotBlocks(tracer, result.memory);
    for (auto &[block, share] : result.memory.reachedShare) {
      double times = result.executions[block];
      share /= times;
      const Loop *loop = tracer.loops.getLoopFor(block);
      if (loop && loop->getHeader() == block) {
        paths.trips[loop] = times / entriesOf(*loop);
        times = entriesOf(*loop);
        loop = loop->getParentLoop();
      }
      paths.frequency[block] = std::min(
          times / (loop ? result.executions[loop->getHeader()] : 1), 1.0);
    }
    erase_if(result.openLoops, [&](const Loop *loop) {
      return !paths.blocks.contains(loop->getHeader());
    });
    for (auto [access, load, profile] :
         zip(tracer.accesses, result.accesses, result.memory.accesses)) {
      const BasicBlock *block = access.instruction->getParent();
      if (!paths.blocks.contains(block))
        load = {};
      // A predicate in inline PTX may leave some executions with no request.
      profile.wavefronts =
          load.requests == 0
              ? 0
              : load.wavefronts / (result.executions[block] * warps *
                                   result.memory.reachedShare[block]);
      const Loop *loop = tracer.loops.getLoopFor(block);
      for (Repeat &repeat : reverse(load.loops)) {
        repeat.count = paths.trips.lookup(loop);
        loop = loop->getParentLoop();
      }
    }
  }

  /// Two warps have different roles if each runs a loop that the other does
  /// not.
  void findRoles() {
    auto hasOwnLoop = [&](const Trace &one, const Trace &other) {
      return any_of(tracer.loops, [&](const Loop *loop) {
        return one.executions.lookup(loop->getHeader()) > 2 &&
               !other.reached.contains(loop->getHeader());
      });
    };
    SmallVector<const Trace *> distinct;
    for (const Trace &trace : traces)
      if (all_of(distinct, [&](const Trace *known) {
            return hasOwnLoop(trace, *known) && hasOwnLoop(*known, trace);
          }))
        distinct.push_back(&trace);
    if (distinct.size() > 1)
      for (const Trace *trace : distinct)
        result.roles.push_back(trace->reached);
  }

  /// For each access, where each of `threads` makes its first request. Nothing
  /// if that depends on data.
  std::vector<std::optional<std::vector<int64_t>>>
  findOffsets(ArrayRef<ThreadId> threads) const {
    std::vector<std::optional<std::vector<int64_t>>> offsets(
        tracer.accesses.size(), std::vector<int64_t>());
    for (; !threads.empty(); threads = threads.drop_front(
                                 std::min<size_t>(warpSize, threads.size())))
      tracer.run(launch, threads.take_front(warpSize),
                 {.loops = TraceOptions::Loops::Once, .lanesAreWarps = true},
                 [&](const TracedRequest &traced) {
                   auto &own = offsets[traced.access];
                   if (traced.certainty == Certainty::Unknown)
                     own.reset();
                   for (unsigned lane = 0; own && lane < warpSize; ++lane)
                     if (traced.request.isActive(lane))
                       own->push_back(offsetOf(traced.request.addresses[lane]));
                 });
    return offsets;
  }

  void findStrides() {
    constexpr int64_t mostBlocks = 256;
    std::vector<ThreadId> byWarp, byBlock, overGrid;
    for (int64_t warp = 0; warp < warps; ++warp)
      byWarp.push_back({placeIn(launch.block, warp * warpSize), typical.place});
    int64_t blocks = grid.count();
    for (int64_t block = 0; block < std::min(blocks, mostBlocks); ++block)
      byBlock.push_back({{0, 0, 0}, placeIn(grid, block)});
    for (int64_t part = 0; part < warpSize; ++part)
      overGrid.push_back(
          {{0, 0, 0},
           placeIn(grid, part + 1 == warpSize ? blocks - 1
                                              : blocks / warpSize * part)});
    result.sampledBlocks = static_cast<double>(byBlock.size());
    auto inBlock = findOffsets(byWarp), inWave = findOffsets(byBlock),
         inGrid = findOffsets(overGrid);
    for (auto [index, load] : enumerate(result.accesses)) {
      auto repeatsOf = [](const auto &offsets, size_t count) {
        return offsets && !offsets->empty()
                   ? findRepeats(*offsets)
                   : SmallVector<Repeat>{
                         {unknownStride, static_cast<double>(count)}};
      };
      if (load.requests == 0 || tracer.accesses[index].space != Space::Global)
        continue;
      load.warps = repeatsOf(inBlock[index], byWarp.size());
      load.blocks = repeatsOf(inWave[index], byBlock.size());
      const auto &spread = inGrid[index];
      load.gridExtentBytes = spread && !spread->empty()
                                 ? static_cast<double>(*max_element(*spread) -
                                                       *min_element(*spread))
                                 : INFINITY;
    }
  }

  const LaneTracer &tracer;
  const ConcreteLaunch &launch;
  const Arch &arch;
  int64_t warps;
  Dim3 grid;
  TypicalBlock typical;
  std::vector<Trace> traces;
  std::vector<std::optional<Origin>> origins;
  /// Words of shared memory that one basic block accesses alike, at constant
  /// offsets from one pointer.
  using Group = std::tuple<const BasicBlock *, const Value *, Access::Kind>;
  std::vector<std::pair<Group, int64_t>> places;
  std::map<Group, std::set<int64_t>> neighbours;
  Workload result;
};

} // namespace

Workload measureWorkload(const LaneTracer &tracer, const ConcreteLaunch &launch,
                         const Arch &arch) {
  return Measurer(tracer, launch, arch).run();
}

} // namespace kopt
