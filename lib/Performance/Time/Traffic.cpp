// A cache keeps data from one iteration of a loop to the next if all that one
// iteration touches fits in it, counting every block that shares the cache:
//
//   for (k...)                   // if one iteration fits, each byte that the
//     for (j...) use(b[k][j]);   // whole loop touches is fetched once
//
// If it does not fit, each iteration fetches its own, and the same question is
// asked of the loops inside. For L2, the grid's waves are one more loop around
// the kernel. Warps, and the blocks of a wave, are taken to keep in step, and
// the blocks that share an SM to share no data.
#include "Performance/Time/Traffic.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/Analysis/ValueTracking.h"

#include <cmath>

namespace kopt {

using llvm::Loop;

/// DRAM transfers two sectors at a time.
static constexpr int64_t dramUnitBytes = 64;

/// The share of reuse that survives `bytes` of other traffic. A cache is not
/// quite LRU, so that falls off gradually; bench/time-constants.cu measures it.
static double survivingShare(double bytes, double capacity) {
  constexpr double allLostAt = 1.8;
  return std::clamp(allLostAt - bytes / capacity, 0.0, 1.0);
}

namespace {

/// Accesses of one buffer that move alike, as unrolled copies do.
struct Pattern {
  const Loop *loop = nullptr;
  /// What the block touches in one iteration of each loop around them, from the
  /// innermost outwards, and last in the whole kernel.
  std::vector<Footprint> byDepth;
};

struct Buffer {
  std::vector<Pattern> patterns;
  /// Of its busiest access that has a pattern.
  const AccessLoad *lead = nullptr;
  double scatteredBytes = 0, sizeBytes = INFINITY;
};

using Amounts = std::vector<double>;

class Estimator {
public:
  Estimator(const LaneTracer &tracer, const Workload &workload,
            const CacheSetting &caches)
      : tracer(tracer), workload(workload), caches(caches) {
    llvm::MapVector<std::pair<const llvm::Value *, unsigned>, BufferTraffic>
        all;
    for (auto [index, access] : llvm::enumerate(tracer.accesses)) {
      const AccessLoad &load = workload.accesses[index];
      if (access.space != Space::Global || load.requests == 0)
        continue;
      const llvm::Value *object = objectOf(access);
      if (!object)
        object = llvm::getUnderlyingObject(access.address, /*MaxLookup=*/0);
      bool isWritten = access.kind != Access::Kind::Load;
      BufferTraffic &own = all[{object, isWritten}];
      own.object = object;
      own.isWritten = isWritten;
      own.accesses.push_back(index);
      own.requestedBytes += load.sectors * sectorBytes;
      own.laneBytes += load.laneBytes;
    }
    for (auto &[key, own] : all) {
      buffers.push_back(describe(own));
      traffic.push_back(std::move(own));
    }
  }

  std::vector<BufferTraffic> run() {
    Amounts pastL1 = missesOf(nullptr, /*isL2=*/false),
            pastL2 = missesOf(nullptr, /*isL2=*/true),
            block = touchedIn(nullptr, Part::Iteration, /*isL2=*/false),
            wave = touchedIn(nullptr, Part::Iteration, /*isL2=*/true);
    double keptBetweenWaves =
        survivingShare(llvm::sum_of(wave), caches.l2Bytes);
    for (auto [index, own] : llvm::enumerate(traffic)) {
      const Buffer &buffer = buffers[index];
      double ofWave = wave[index] / caches.blocksPerWave,
             ofGrid = buffer.lead ? (wholeOf(buffer, nullptr, Part::Iteration)
                                         .extentBytes() +
                                     buffer.lead->gridExtentBytes) /
                                        caches.blocks
                                  : 0;
      own.blockBytes =
          block[index] + std::min(buffer.scatteredBytes, buffer.sizeBytes);
      own.leastDramBytes =
          std::min({ofWave, ofGrid, buffer.sizeBytes / caches.blocks});
      own.dramBytes = std::lerp(pastL2[index] / caches.blocksPerWave,
                                own.leastDramBytes, keptBetweenWaves);
      // A store goes through to L2.
      double patterned = own.requestedBytes - buffer.scatteredBytes;
      own.l2Bytes =
          own.isWritten ? patterned : std::min(pastL1[index], patterned);
      own.dramBytes =
          std::min(own.dramBytes, own.l2Bytes * dramUnitBytes / sectorBytes);
      addScattered(buffer, own);
    }
    return std::move(traffic);
  }

private:
  enum class Part : uint8_t {
    /// One iteration, without the loops inside it.
    OwnCode,
    Iteration,
    AllIterations,
  };

  Buffer describe(const BufferTraffic &own) const {
    Buffer buffer;
    if (const auto *parameter = llvm::dyn_cast<llvm::Argument>(own.object))
      if (auto size = caches.bufferBytes.find(parameter->getArgNo());
          size != caches.bufferBytes.end())
        buffer.sizeBytes = static_cast<double>(size->second);
    if (const auto *variable = llvm::dyn_cast<llvm::GlobalVariable>(own.object);
        variable && !variable->isDeclaration())
      buffer.sizeBytes = static_cast<double>(
          variable->getDataLayout().getTypeAllocSize(variable->getValueType()));
    std::vector<const AccessLoad *> examples;
    for (size_t index : own.accesses) {
      const AccessLoad &load = workload.accesses[index];
      if (load.isScattered || load.first.extentBytes() == 0) {
        buffer.scatteredBytes += load.sectors * sectorBytes;
        continue;
      }
      if (!buffer.lead || load.sectors > buffer.lead->sectors)
        buffer.lead = &load;
      const Loop *loop = tracer.loops.getLoopFor(
          tracer.accesses[index].instruction->getParent());
      size_t known = 0;
      while (known < examples.size() && (buffer.patterns[known].loop != loop ||
                                         examples[known]->warps != load.warps ||
                                         examples[known]->loops != load.loops))
        ++known;
      if (known == examples.size()) {
        examples.push_back(&load);
        buffer.patterns.push_back({loop, {Footprint()}});
      }
      buffer.patterns[known].byDepth[0].add(load.first);
    }
    for (auto [pattern, example] : llvm::zip(buffer.patterns, examples)) {
      for (Repeat repeat : example->warps)
        pattern.byDepth[0].repeat(repeat);
      for (Repeat repeat : llvm::reverse(example->loops))
        pattern.byDepth.emplace_back(Footprint(pattern.byDepth.back()))
            .repeat(repeat);
    }
    return buffer;
  }

  static unsigned depthOf(const Loop *loop) {
    return loop ? loop->getLoopDepth() : 0;
  }

  /// What one block touches of `buffer`. The null loop is the kernel.
  static Footprint wholeOf(const Buffer &buffer, const Loop *loop, Part part) {
    Footprint whole;
    for (const Pattern &pattern : buffer.patterns)
      if (pattern.loop == loop ||
          (part != Part::OwnCode &&
           (!loop || (pattern.loop && loop->contains(pattern.loop)))))
        whole.add(pattern.byDepth[depthOf(pattern.loop) - depthOf(loop) +
                                  (part == Part::AllIterations)]);
    return whole;
  }

  /// For each buffer: the bytes of one block or, for L2, of one wave.
  Amounts touchedIn(const Loop *loop, Part part, bool isL2) const {
    Amounts amounts;
    for (const Buffer &buffer : buffers) {
      Footprint whole = wholeOf(buffer, loop, part);
      if (!isL2 || !buffer.lead) {
        amounts.push_back(whole.bytes(sectorBytes));
        continue;
      }
      // A wave has more blocks than were sampled, or fewer.
      ArrayRef<Repeat> repeats = buffer.lead->blocks;
      double most = whole.extentBytes() + buffer.lead->gridExtentBytes +
                    dramUnitBytes,
             scale = caches.blocksPerWave / workload.sampledBlocks;
      for (Repeat repeat : repeats)
        whole.repeat(repeat);
      amounts.push_back(
          std::min({whole.bytes(dramUnitBytes) * (repeats.empty() ? 1 : scale),
                    most, buffer.sizeBytes}));
    }
    return amounts;
  }

  /// The bytes that miss the cache in one run of the whole of `loop`.
  Amounts missesOf(const Loop *loop, bool isL2) const {
    Amounts iteration = touchedIn(loop, Part::Iteration, isL2);
    double kept =
        isL2 ? survivingShare(llvm::sum_of(iteration), caches.l2Bytes)
             : survivingShare(llvm::sum_of(iteration) * caches.blocksPerSM,
                              caches.l1Bytes);
    Amounts once =
        loop ? touchedIn(loop, Part::AllIterations, isL2) : iteration;
    if (kept == 1)
      return once;
    Amounts each = touchedIn(loop, Part::OwnCode, isL2);
    for (const Loop *inner :
         loop ? loop->getSubLoops() : tracer.loops.getTopLevelLoops())
      if (workload.paths.blocks.contains(inner->getHeader()))
        for (auto [sum, part] : llvm::zip(each, missesOf(inner, isL2)))
          sum += part * workload.paths.frequency.lookup(inner->getHeader());
    double trips = loop ? workload.paths.trips.lookup(loop) : 1;
    for (auto [least, most] : llvm::zip(once, each))
      least = std::lerp(std::max(trips * most, least), least, kept);
    return once;
  }

  /// Addresses that depend on data are taken to fall anywhere in the buffer.
  void addScattered(const Buffer &buffer, BufferTraffic &own) const {
    auto missShare = [&](double capacity) {
      return 1 - std::min(capacity / buffer.sizeBytes, 1.0);
    };
    double bytes = buffer.scatteredBytes,
           first = std::min(bytes, buffer.sizeBytes / caches.blocks);
    own.l2Bytes += own.isWritten
                       ? bytes
                       : std::max(first, bytes * missShare(caches.l1Bytes));
    own.dramBytes += std::max(first, bytes * missShare(caches.l2Bytes) *
                                         dramUnitBytes / sectorBytes);
    own.leastDramBytes += std::min(first, own.laneBytes);
  }

  const LaneTracer &tracer;
  const Workload &workload;
  const CacheSetting &caches;
  std::vector<BufferTraffic> traffic;
  std::vector<Buffer> buffers;
};

} // namespace

std::vector<BufferTraffic> estimateTraffic(const LaneTracer &tracer,
                                           const Workload &workload,
                                           const CacheSetting &caches) {
  return Estimator(tracer, workload, caches).run();
}

} // namespace kopt
