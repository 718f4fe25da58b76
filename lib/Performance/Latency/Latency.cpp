// How many resident warps does a kernel need to hide its latency?
//
//   for (...) x = x * a + b;   // each FFMA waits 4 cycles for the last
//
// An SM that can issue four FFMAs in a cycle needs 16 warps of this loop to
// stay busy. In general, by Little's law, the number is the time that one warp
// takes alone (WarpSimulation.h), divided by the time for which that warp
// occupies the busiest resource: issue slots, a unit, L2 or DRAM. Latencies
// grow as queues fill, which a fitted term adds.
//
// The result is an estimate that may err either way, so it gives warnings and
// remarks only. docs/measurements.md compares it with an H100.
#include "Performance/Latency/WarpSimulation.h"

#include "kernel-opt/Model/SourceInfo.h"
#include "kernel-opt/Support/Text.h"
#include "llvm/Support/FormatVariadic.h"

#include <cmath>

namespace kopt {
namespace {

using llvm::formatv;

/// `warps_needed` is the fewest warps that reach this share of peak throughput.
constexpr double kneeShare = 0.9;

/// The share of peak throughput that some work reaches, as a function of the
/// resident warps.
class ThroughputCurve {
public:
  ThroughputCurve(const Work &work, const Timing &timing, const Card &card)
      : work(work), timing(timing) {
    // Both measured on an H100: the share of nominal bandwidth that a stream
    // reaches, and what the L2 cache gives one SM.
    constexpr double dramEfficiency = 0.9, l2BytesPerCycle = 32;
    double dramBytesPerCycle =
        dramEfficiency * card.bandwidthGBps * 1000 / card.clockMHz / card.sms;
    dramCycles = (work.dramReadBytes + work.dramWriteBytes) / dramBytesPerCycle;
    auto consider = [&](StringRef name, double cycles) {
      if (cycles > boundCycles) {
        bound = name;
        boundCycles = cycles;
      }
    };
    // A loop's increment and branch count against the issue width only if they
    // are over a third of it. Otherwise it is unrolled already, and further
    // unrolling would hide them.
    bool isRolled = 2 * work.bookkeeping > work.instructions;
    consider("issue", (work.instructions + (isRolled ? work.bookkeeping : 0)) /
                          timing.issueWidth);
    for (auto [unit, count] : llvm::enumerate(work.units))
      consider(unitName(static_cast<Unit>(unit)),
               count / timing.units[unit].throughput);
    coreCycles = boundCycles;
    consider("L2 bandwidth", work.l2Bytes / l2BytesPerCycle);
    consider("DRAM bandwidth", dramCycles);
  }

  /// The resident warps that reach `share` of the peak. The constants are
  /// fitted to measurements on an H100; docs/latency.md lists them.
  double warpsFor(double share) const {
    // The DRAM queueing delay at half load, as a share of the idle latency. It
    // is longer if writes make the bus change direction. `peakLoad` is DRAM's
    // utilisation at peak throughput.
    constexpr double readDelay = 0.16, mixedDelay = 0.36, peakLoad = 0.92;
    // At a barrier a block waits for the slowest of all its warps' loads.
    constexpr double slowestOfBlock = 1.7;
    // Warps that run one kind of instruction take turns evenly. With a mix of
    // kinds they contend for units, and lose up to this share of their time.
    constexpr double collisionDelay = 0.6;
    double writeShare =
        work.dramWriteBytes /
        std::max(work.dramReadBytes + work.dramWriteBytes, 1e-9);
    double delay =
        timing.dramLatency *
        std::lerp(readDelay, mixedDelay, std::min(2.5 * writeShare, 1.0));
    if (work.units[static_cast<unsigned>(Unit::Barrier)] >= work.dramWaits / 2)
      delay *= slowestOfBlock;
    double dramLoad = peakLoad * share * dramCycles / boundCycles,
           coreLoad = share * coreCycles / boundCycles;
    double mix = work.instructions > 0
                     ? 1 - *llvm::max_element(work.issued) / work.instructions
                     : 0;
    double onChip =
        std::max(work.cycles - work.dramWaits * timing.dramLatency, 0.0);
    double queueing = work.dramWaits * delay * dramLoad / (1 - dramLoad) +
                      onChip * collisionDelay * mix * coreLoad * coreLoad;
    return share * (work.cycles + queueing) / boundCycles;
  }

  int64_t warpsToHideFully() const {
    return std::max<int64_t>(std::llround(warpsFor(1)), 1);
  }

  /// Scaled by the same factor by which warpsToHideFully was rounded, so that
  /// the two agree: 24 warps to hide fully give 22 here.
  int64_t warpsNeeded() const {
    return std::max<int64_t>(
        std::ceil(warpsFor(kneeShare) * warpsToHideFully() /
                      std::max(warpsFor(1), 1.0) -
                  1e-9),
        1);
  }

  /// The inverse of warpsFor, by bisection.
  double shareAt(double warps) const {
    double low = 0, high = 1;
    for (int step = 0; step < 20; ++step)
      (warpsFor((low + high) / 2) < warps ? low : high) = (low + high) / 2;
    return high;
  }

  Work work;
  /// The busiest resource, which one warp occupies for `boundCycles`.
  StringRef bound = "issue";
  /// Never zero, since even an empty kernel takes an issue slot.
  double boundCycles = 1e-3;

private:
  const Timing &timing;
  double dramCycles = 0, coreCycles = 0;
};

std::string describeWait(const StallSite &site) {
  switch (site.wait) {
  case Wait::Barrier:
    return "barrier";
  case Wait::L1:
    return "L1 cache";
  case Wait::L2:
    return "L2 cache";
  case Wait::Dram:
    return "DRAM";
  case Wait::Arithmetic:
  case Wait::Shared:
    return unitName(site.unit).str();
  }
  llvm_unreachable("every wait is handled");
}

/// The pairs of lines at which a region waits longest, with the cycles of one
/// wait.
std::vector<Stall> worstStalls(const Region &region) {
  constexpr size_t mostStalls = 3;
  llvm::MapVector<
      std::tuple<Location, Location, std::string>, StallSite,
      std::map<std::tuple<Location, Location, std::string>, unsigned>>
      byLines;
  for (const auto &[key, site] : region.stalls) {
    auto [entry, isNew] =
        byLines.insert({{locationOf(*site.producer), locationOf(*site.consumer),
                         describeWait(site)},
                        site});
    entry->second.cycles += isNew ? 0 : site.cycles;
    entry->second.occurrences += isNew ? 0 : site.occurrences;
  }
  auto sorted = byLines.takeVector();
  llvm::stable_sort(sorted, [](const auto &a, const auto &b) {
    return a.second.cycles > b.second.cycles;
  });
  std::vector<Stall> stalls;
  for (const auto &[key, site] : ArrayRef(sorted).take_front(mostStalls))
    if (site.cycles * 20 >= region.work.cycles)
      stalls.push_back({std::get<2>(key), std::get<0>(key), std::get<1>(key),
                        std::llround(site.cycles / site.occurrences),
                        site.isLoopCarried});
  return stalls;
}

std::string wholePercent(double share) {
  return percent(std::round(share * 100) / 100);
}

class LatencyReporter {
public:
  explicit LatencyReporter(const LatencyInput &input)
      : input(input), timing(timingOf(input.arch)),
        card(input.card.value_or(typicalCard(input.arch))),
        run(simulateWarp(input, timing)) {
    for (const auto &[loop, region] : run.regions)
      total.add(region.work);
  }

  Latency report(std::vector<Diagnostic> &diagnostics) {
    ThroughputCurve curve(total, timing, card);
    const LaunchReport &launch = input.launch;
    latency.warpsNeeded = curve.warpsNeeded();
    latency.warpsToHideFully = curve.warpsToHideFully();
    latency.residentWarps = launch.occupancy.warpsPerSM;
    if (launch.grid)
      latency.residentWarps =
          std::min<int64_t>(launch.occupancy.blocksPerSM,
                            llvm::divideCeil(launch.grid->count(), card.sms)) *
          llvm::divideCeil(launch.block.count(), warpSize);
    latency.hidden = latency.residentWarps >= latency.warpsNeeded;
    latency.shareOfPeak = curve.shareAt(latency.residentWarps);
    addRegions();
    addAssumptions();
    if (!latency.hidden && latency.residentWarps > 0) {
      addRemedies(curve);
      diagnostics.push_back(finding());
    }
    return std::move(latency);
  }

private:
  bool isLimitedByGrid() const {
    return latency.residentWarps < input.launch.occupancy.warpsPerSM;
  }

  /// Lists the regions that take a tenth of the time or more, hottest first.
  void addRegions() {
    std::vector<std::pair<const llvm::Loop *, const Region *>> hot;
    for (const auto &[loop, region] : run.regions)
      if (region.work.cycles * 10 >= total.cycles && region.work.cycles > 0)
        hot.emplace_back(loop, &region);
    llvm::stable_sort(hot, [](const auto &a, const auto &b) {
      return a.second->work.cycles > b.second->work.cycles;
    });
    for (auto [loop, region] : hot) {
      ThroughputCurve curve(region->work, timing, card);
      latency.regions.push_back(
          {loop ? locationOf(loop->getStartLoc().get())
                : locationOf(input.tracer.kernel),
           loop != nullptr, curve.warpsNeeded(), curve.bound.str(),
           region->work.cycles / region->passes,
           curve.boundCycles / region->passes,
           std::llround(region->work.instructions / region->passes),
           region->loadsInFlight, worstStalls(*region)});
      if (!latency.regions.back().location)
        latency.regions.back().location =
            locationOf(*loop->getHeader()->getTerminator());
    }
  }

  void addAssumptions() {
    Strings &assumptions = latency.assumptions;
    if (!input.card &&
        (total.dramReadBytes + total.dramWriteBytes > 0 || isLimitedByGrid()))
      assumptions.push_back("the card is like the " + card.name);
    if (total.dramReadBytes > 0)
      assumptions.emplace_back(
          "data that no other block reads comes from DRAM");
    if (llvm::any_of(run.regions, [](const auto &entry) {
          return entry.second.tripsAreGuessed;
        }))
      assumptions.emplace_back("loops with run-time bounds run long");
    if (run.hasGathers)
      assumptions.emplace_back("addresses that depend on data are scattered");
    if (run.isIncomplete)
      assumptions.emplace_back("calls and bulk copies take no time");
  }

  /// Suggests more independent work per thread, to overlap the stalls that
  /// `selects` picks. It takes the smallest power of two that would hide the
  /// latency, or else the largest up to `mostFactor`, and says nothing if that
  /// gains under a tenth.
  void offerParallelism(StringRef kind, int mostFactor,
                        llvm::function_ref<bool(const StallSite &)> selects,
                        llvm::function_ref<std::string(int)> describe) {
    constexpr double leastGain = 1.1;
    double stalled = 0, dramStalled = 0;
    for (const auto &[loop, region] : run.regions)
      for (const auto &[key, site] : region.stalls)
        if (selects(site)) {
          stalled += site.cycles;
          dramStalled += site.wait == Wait::Dram ? site.cycles : 0;
        }
    for (int factor = 2; factor <= mostFactor; factor *= 2) {
      Work work = total;
      // The instructions of the other chains issue in the cycles that were
      // lost.
      work.cycles = std::max(total.cycles / factor, total.cycles - stalled);
      work.cycles = std::max(
          work.cycles,
          dramStalled > 0 ? total.cycles - stalled + stalled / factor : 0);
      work.dramWaits -= dramStalled / timing.dramLatency * (1 - 1.0 / factor);
      double share =
          ThroughputCurve(work, timing, card).shareAt(latency.residentWarps);
      if (share < kneeShare && factor * 2 <= mostFactor)
        continue;
      if (share > latency.shareOfPeak * leastGain)
        latency.remedies.push_back(
            {kind.str(),
             describe(factor) + ": " + wholePercent(share) + " used", share});
      return;
    }
  }

  void addRemedies(const ThroughputCurve &curve) {
    constexpr int widestLoad = 16;
    if (int64_t warps =
            std::min<int64_t>(latency.warpsNeeded, input.arch.warpsPerSM);
        warps > latency.residentWarps &&
        // More blocks would repeat the work of a kernel that never asks which
        // block it is in.
        (!isLimitedByGrid() || (input.tracer.idsRead & blockIds))) {
      double share = curve.shareAt(warps);
      latency.remedies.push_back(
          {"more-warps",
           formatv("{0} per SM, through {1}: {2} used", counted(warps, "warp"),
                   isLimitedByGrid() ? "a larger grid" : "higher occupancy",
                   wholePercent(share)),
           share});
    }
    auto isLoad = [](const StallSite &site) { return isLoadWait(site.wait); };
    bool hasLoop =
        llvm::any_of(latency.regions,
                     [](const RegionLatency &region) { return region.isLoop; });
    offerParallelism(
        "accumulators", /*mostFactor=*/16,
        [&](const StallSite &site) {
          return site.isLoopCarried && !isLoad(site) &&
                 site.wait != Wait::Barrier;
        },
        [](int factor) {
          return formatv("{0} times the independent accumulators", factor)
              .str();
        });
    offerParallelism(
        "unroll", /*mostFactor=*/8,
        [&](const StallSite &site) {
          return site.wait != Wait::Barrier &&
                 (isLoad(site) || !site.isLoopCarried);
        },
        [&](int factor) {
          return formatv(hasLoop ? "unrolling by {0}, with the loads first"
                                 : "{0} independent elements per thread, with "
                                   "the loads first",
                         factor)
              .str();
        });
    if (total.dramLoads > 0) {
      int width =
          static_cast<int>(std::lround(total.dramLoadWidths / total.dramLoads));
      offerParallelism(
          "wider-loads", widestLoad / std::max(width, 1),
          [](const StallSite &site) { return site.wait == Wait::Dram; },
          [&](int factor) {
            return formatv("loads of {0} bytes for {1}", width * factor, width)
                .str();
          });
    }
  }

  Diagnostic finding() const {
    // The finding is only a remark if the model has gaps, or if even a full SM
    // is far from every limit, which means that the kernel does next to
    // nothing.
    bool isIdle = latency.residentWarps == input.arch.warpsPerSM &&
                  latency.warpsNeeded > 3 * latency.residentWarps;
    Diagnostic finding{
        "exposed-latency",
        run.isIncomplete || run.hasGathers || isIdle ? Severity::Remark
                                                     : Severity::Warning,
        formatv("latency is exposed: {0} per SM {1} {2} of "
                "the busiest resource, and {3} are needed",
                counted(latency.residentWarps, "warp"),
                latency.residentWarps == 1 ? "uses" : "use",
                wholePercent(latency.shareOfPeak), latency.warpsNeeded)};
    if (!latency.regions.empty() && !latency.regions.front().stalls.empty()) {
      const Stall &stall = latency.regions.front().stalls.front();
      finding.location = stall.consumer;
      finding.related.push_back(
          {formatv("a warp stalls {0} for this {1} result{2}",
                   counted(stall.cycles, "cycle"), stall.kind,
                   stall.loopCarried
                       ? ", in a chain from one iteration to the next"
                       : ""),
           stall.producer});
    }
    for (const Remedy &remedy : latency.remedies)
      finding.related.push_back({remedy.message, finding.location});
    return finding;
  }

  const LatencyInput &input;
  Timing timing;
  Card card;
  WarpRun run;
  Work total;
  Latency latency;
};

} // namespace

Latency analyzeLatency(const LatencyInput &input,
                       std::vector<Diagnostic> &diagnostics) {
  return LatencyReporter(input).report(diagnostics);
}

} // namespace kopt
