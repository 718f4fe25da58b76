// What each finding costs: the launch is timed again as if it had been
// followed, and nothing else had changed.
#include "Performance/Time/Time.h"

#include "kernel-opt/Model/SourceInfo.h"
#include "kernel-opt/Support/Text.h"
#include "llvm/Support/FormatVariadic.h"

#include <cmath>

namespace kopt {
namespace {

using llvm::formatv;

/// A finding that would gain less is only a remark.
constexpr double leastGain = 0.03;

class Ranker {
public:
  Ranker(const TimeModel &model, std::vector<Diagnostic> &findings)
      : model(model), tracer(model.input.latency.tracer), findings(findings),
        now(model.microsecondsWith(model.cost)) {}

  std::vector<TimeGain> run() {
    for (Diagnostic &finding : findings) {
      if (finding.id == "bank-conflict")
        rateConflict(finding);
      else if (finding.id == "uncoalesced-access")
        rate(finding, coalesced(finding.location), "coalesce this access");
      else if (finding.id == "exposed-latency")
        rateLatency(finding);
    }
    findReloads();
    findSpills();
    rateOccupancy();
    llvm::stable_sort(findings, [](const Diagnostic &a, const Diagnostic &b) {
      return a.gain > b.gain;
    });
    llvm::stable_sort(gains, [](const TimeGain &a, const TimeGain &b) {
      return a.microseconds < b.microseconds;
    });
    return std::move(gains);
  }

private:
  double gainOf(double microseconds) const {
    return std::max(1 - microseconds / now, 0.0);
  }

  void offer(StringRef kind, const std::string &change, const Location &place,
             double microseconds) {
    if (gainOf(microseconds) >= leastGain)
      gains.push_back({kind.str(), change, place, microseconds});
  }

  void rate(Diagnostic &finding, double microseconds,
            const std::string &change) {
    offer(finding.id, change, finding.location, microseconds);
    noteCost(finding, microseconds);
  }

  void noteCost(Diagnostic &finding, double microseconds) const {
    finding.gain = gainOf(microseconds);
    if (*finding.gain < leastGain)
      finding.severity = Severity::Remark;
    finding.related.push_back(
        {*finding.gain < leastGain
             ? "this costs under 3% of the predicted time"
             : "this costs " + percent(std::round(100 * *finding.gain) / 100) +
                   " of the predicted time",
         finding.location});
  }

  bool isAt(size_t index, const Location &place) const {
    return locationOf(*tracer.accesses[index].instruction) == place;
  }

  double withoutConflicts(llvm::function_ref<bool(size_t)> isCured) const {
    BlockCost cost = model.cost;
    double spare = 0;
    for (auto [index, load] : llvm::enumerate(model.workload.accesses))
      if (tracer.accesses[index].space == Space::Shared && isCured(index))
        spare += load.wavefronts - load.fewestWavefronts;
    cost.relieve(l1Resource, spare / model.timing[Unit::Shared].throughput);
    return model.microsecondsWith(cost);
  }

  /// One padding cures every conflict of an array, so it is offered once.
  void rateConflict(Diagnostic &finding) {
    auto isHere = [&](size_t index) { return isAt(index, finding.location); };
    noteCost(finding, withoutConflicts(isHere));
    for (auto [index, access] : llvm::enumerate(tracer.accesses)) {
      const llvm::Value *array = objectOf(access);
      if (access.space != Space::Shared || !isHere(index) ||
          !padded.insert(array).second)
        continue;
      std::string name = array ? variableName(*array) : "";
      offer(finding.id,
            "remove the bank conflicts of " +
                (name.empty() ? "this array" : "'" + name + "'"),
            finding.location, withoutConflicts([&](size_t other) {
              return objectOf(tracer.accesses[other]) == array;
            }));
    }
  }

  double coalesced(const Location &place) const {
    BlockCost cost = model.cost;
    for (const BufferTraffic &buffer : model.traffic) {
      double spare = 0, all = 0, wasted = 0;
      for (size_t index : buffer.accesses) {
        const AccessLoad &load = model.workload.accesses[index];
        all += load.wavefronts;
        if (!isAt(index, place))
          continue;
        spare += load.wavefronts - load.fewestWavefronts;
        wasted += std::max(load.sectors * sectorBytes - load.laneBytes, 0.0);
      }
      cost.relieve(l1Resource, spare / model.timing[Unit::Memory].throughput);
      // The same bytes are needed, in fewer and fuller requests.
      double needed = std::min(buffer.l2Bytes, buffer.requestedBytes - wasted),
             share = 1 - spare / all;
      cost.ofCard[l2Resource] -= model.l2CyclesOf(buffer) * (1 - share);
      cost.ofCard[dramResource] -=
          spare > 0
              ? model.dramCyclesOf(std::max(buffer.dramBytes - needed, 0.0))
              : 0;
    }
    return model.microsecondsWith(cost);
  }

  /// The remedies say what share of the busiest resource's rate they reach.
  void rateLatency(Diagnostic &finding) {
    const std::optional<Latency> &latency = model.input.latency.launch.latency;
    const Remedy *best = nullptr;
    for (const Remedy &remedy : latency->remedies)
      if (!best || remedy.shareOfPeak > best->shareOfPeak)
        best = &remedy;
    if (!best)
      return;
    BlockCost cost = model.cost;
    double factor = std::min(latency->shareOfPeak / best->shareOfPeak, 1.0);
    cost.aloneCycles -= cost.warpCycles * (1 - factor);
    for (const auto &[name, cycles] : cost.ofSM)
      cost.aloneCycles = std::max(cost.aloneCycles, cycles);
    rate(finding, model.microsecondsWith(cost),
         StringRef(best->message).rsplit(':').first.str());
  }

  const llvm::Instruction &busiestOf(const BufferTraffic &buffer) const {
    size_t index = *llvm::max_element(buffer.accesses, [&](size_t a, size_t b) {
      return model.workload.accesses[a].laneBytes <
             model.workload.accesses[b].laneBytes;
    });
    return *tracer.accesses[index].instruction;
  }

  /// The time for which warps wait for loads of `buffer`, in L1 hits.
  double waitingFor(const BufferTraffic &buffer) const {
    constexpr double l2Hits = 8, dramHits = 12;
    double requests = 0;
    for (size_t index : buffer.accesses)
      requests += model.workload.accesses[index].requests;
    return requests *
           (1 + (l2Hits * buffer.l2Bytes + dramHits * buffer.dramBytes) /
                    buffer.requestedBytes);
  }

  /// A block that loads each byte many times could load it once, into a tile or
  /// into registers that serve several results. A few scalars are no tile, and
  /// a value with several uses is in such a register already.
  void findReloads() {
    // A thread that computes this many results shares each load between them.
    constexpr unsigned results = 4;
    constexpr double sparedShare = 1 - 1.0 / results;
    BlockCost cost = model.cost;
    const BufferTraffic *worst = nullptr;
    double spared = 0, waits = 0;
    auto loadsOf = [](const BufferTraffic &buffer) {
      return buffer.laneBytes / buffer.blockBytes;
    };
    for (const BufferTraffic &buffer : model.traffic) {
      double requests = 0, wavefronts = 0;
      for (size_t index : buffer.accesses) {
        requests += model.workload.accesses[index].requests;
        wavefronts += model.workload.accesses[index].wavefronts;
      }
      waits += buffer.isWritten ? 0 : waitingFor(buffer);
      if (buffer.isWritten || !(loadsOf(buffer) >= results) ||
          buffer.blockBytes <= cacheLineBytes ||
          busiestOf(buffer).hasNUsesOrMore(results))
        continue;
      spared += waitingFor(buffer) * sparedShare;
      cost.relieve(l1Resource, wavefronts * sparedShare /
                                   model.timing[Unit::Memory].throughput);
      cost.relieve(issueResource,
                   requests * sparedShare / model.timing.issueWidth);
      cost.ofCard[l2Resource] -=
          model.l2CyclesOf(buffer) *
          std::max(1 - buffer.blockBytes / buffer.l2Bytes, 0.0);
      if (!worst || buffer.laneBytes > worst->laneBytes)
        worst = &buffer;
    }
    if (!worst)
      return;
    // A warp also waits for fewer loads.
    cost.aloneCycles -= cost.warpCycles * spared / waits;
    for (const auto &[resource, cycles] : cost.ofSM)
      cost.aloneCycles = std::max(cost.aloneCycles, cycles);
    double after = model.microsecondsWith(cost);
    if (after > now * (1 - leastGain))
      return;
    std::string name = variableName(*worst->object);
    Diagnostic &finding = findings.emplace_back(
        Diagnostic{"reloaded-data", Severity::Warning,
                   formatv("a block loads each element of {0} about {1} times",
                           name.empty() ? "this array" : "'" + name + "'",
                           grouped(std::llround(loadsOf(*worst)))),
                   "", locationOf(busiestOf(*worst))});
    finding.related.push_back(
        {"let each thread compute several results from values that it keeps in "
         "registers, or stage a tile in shared memory",
         finding.location});
    rate(finding, after, "reuse each loaded value for 4 results");
  }

  void findSpills() {
    const Resources &resources = model.input.resources;
    if (model.spillRequests == 0)
      return;
    BlockCost cost = model.cost;
    cost.relieve(l1Resource, model.spillRequests);
    cost.relieve(issueResource, model.spillRequests / model.timing.issueWidth);
    Diagnostic &finding = findings.emplace_back(Diagnostic{
        "register-spill",
        resources.registerSource == RegisterSource::Ptxas ? Severity::Warning
                                                          : Severity::Remark,
        grouped(resources.spillBytes) +
            " B of registers are spilled to local memory",
        "",
        resources.peakPressure ? resources.peakPressure->location
                               : Location()});
    finding.related.push_back(
        {resources.registerCap
             ? formatv("the kernel is capped at {0} registers; raise the cap, "
                       "or keep fewer values live",
                       *resources.registerCap)
                   .str()
             : "keep fewer values live, as with a smaller tile for each thread",
         finding.location});
    rate(finding, model.microsecondsWith(cost), "avoid the spills");
  }

  void rateOccupancy() {
    BlockCost fewerBlocks = model.cost;
    fewerBlocks.ofCard[blocksResource] /= 4;
    offer("block-work", "launch a quarter of the blocks, with 4 times the work",
          {}, model.microsecondsWith(fewerBlocks));
    for (const Advice &advice : model.input.latency.launch.advice) {
      if (advice.kind == "block-size" || advice.kind == "launch-bounds")
        continue;
      GridShape grid = model.grid;
      grid.blocksPerSM = advice.blocksPerSM;
      offer("occupancy", StringRef(advice.message).split(':').first.str(), {},
            *timeLaunch(model.cost, grid, model.card).microseconds);
    }
  }

  const TimeModel &model;
  const LaneTracer &tracer;
  std::vector<Diagnostic> &findings;
  double now;
  std::vector<TimeGain> gains;
  llvm::DenseSet<const llvm::Value *> padded;
};

} // namespace

std::vector<TimeGain> rankFindings(const TimeModel &model,
                                   std::vector<Diagnostic> &findings) {
  return Ranker(model, findings).run();
}

} // namespace kopt
