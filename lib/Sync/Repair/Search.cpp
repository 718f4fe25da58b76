#include "Sync/Repair/Search.h"

#include "kernel-opt/Target/Timing.h"

#include <cmath>

namespace kopt {

using Level = SyncAction::Level;

bool isOverBudget(const std::deque<Trial> &trials) {
  int64_t spent = 0;
  for (const Trial &trial : trials)
    spent += trial.stepsSpent;
  return !trials.empty() && spent > trials.front().options.searchSteps;
}

/// The cycles for which a warp may stall at `action`.
static double cyclesOf(const SyncAction &action, const Timing &timing) {
  double cycles = timing[Unit::Barrier].latency * strengthOf(action.barrier) /
                  strengthOf(Level::Block);
  // The groups that stay in flight hide their share of the latency.
  if (action.copyWait)
    cycles += timing.dramLatency / (1 + std::max(*action.copyWait, 0));
  cycles += timing.dramLatency * (action.waitsForBulk + action.waitsForGrid);
  // A fence, and a wait for wgmma, drain what is in flight within the chip.
  return cycles + timing.l2Latency * (action.fences + action.fencesProxy +
                                      action.waitsForProducts);
}

namespace {

class Search {
public:
  Search(std::deque<Trial> &trials, const std::map<unsigned, size_t> &depths)
      : trials(trials), depths(depths),
        timing(timingOf(trials.front().options.arch)),
        isPipeline(llvm::all_of(
            trials, [](const Trial &trial) { return trial.runsPipeline; })) {}

  /// The cheaper of sweeping the barriers forwards, which keeps the last place
  /// that works, and backwards, which keeps the first.
  SyncPlan minimize(const SyncPlan &start) {
    SyncPlan forwards = sweep(start, /*isBackwards=*/false);
    if (llvm::count_if(llvm::make_second_range(forwards),
                       [](const SyncAction &action) {
                         return action.barrier != Level::None;
                       }) <= 1)
      return forwards;
    SyncPlan backwards = sweep(start, /*isBackwards=*/true);
    return costOf(backwards) < costOf(forwards) ? backwards : forwards;
  }

private:
  using Change = llvm::function_ref<void(SyncAction &)>;

  /// One kind of part, at the sites that are in equally many loops.
  struct Batch {
    SyncAction part;
    SmallVector<unsigned> sites;
    double cost = 0;
  };

  /// Trip counts are seldom known, so each loop is taken to run eight times.
  double costOf(const SyncAction &action, unsigned site) const {
    constexpr double usualTrips = 8;
    return cyclesOf(action, timing) * std::pow(usualTrips, depthOf(site));
  }

  double costOf(const SyncPlan &result) const {
    double cost = 0;
    for (const auto &[site, action] : result)
      cost += costOf(action, site);
    return cost;
  }

  size_t depthOf(unsigned site) const {
    auto found = depths.find(site);
    return found == depths.end() ? 0 : found->second;
  }

  /// Makes the change at all of `sites` or at none.
  bool tryChange(ArrayRef<unsigned> sites, Change change) {
    if (isOverBudget(trials))
      return false;
    SyncPlan changed = plan;
    for (unsigned site : sites)
      change(changed[site]);
    if (llvm::all_of(trials, [&](Trial &trial) {
          return llvm::none_of(sites,
                               [&](unsigned site) {
                                 return trial.ownSites.contains(site);
                               }) ||
                 trial.accepts(changed);
        })) {
      plan = std::move(changed);
      return true;
    }
    return false;
  }

  /// Makes the change at as many of `sites` as can take it, by halves.
  void apply(ArrayRef<unsigned> sites, Change change) {
    if (!tryChange(sites, change) && sites.size() > 1) {
      apply(sites.take_front(sites.size() / 2), change);
      apply(sites.drop_front(sites.size() / 2), change);
    }
  }

  /// With the same result, by trying ever shorter runs of `sites`. That has the
  /// fewest trials that succeed. In a pipeline, one that fails ends at its
  /// first hazard, and takes a thirtieth of the time.
  void applyToRuns(ArrayRef<unsigned> sites, Change change) {
    while (!sites.empty()) {
      size_t length = sites.size();
      while (length > 0 && !tryChange(sites.take_front(length), change))
        --length;
      sites = sites.drop_front(std::min(length + 1, sites.size()));
    }
  }

  void applyWhere(ArrayRef<unsigned> order, Change change) {
    SmallVector<unsigned> sites;
    for (unsigned site : order) {
      SyncAction changed = plan[site];
      change(changed);
      if (changed != plan[site])
        sites.push_back(site);
    }
    constexpr size_t fewSites = 16;
    if (isPipeline && sites.size() <= fewSites)
      applyToRuns(sites, change);
    else if (!sites.empty())
      apply(sites, change);
  }

  std::vector<Batch> rankBatches() const {
    std::map<size_t, SmallVector<unsigned>> byDepth;
    for (unsigned site : llvm::make_first_range(plan))
      byDepth[depthOf(site)].push_back(site);
    // A wait in a loop can serve for the copies before the loop, but then it
    // cannot be at the end of the body. So these go in one batch, from the top.
    std::vector<Batch> batches;
    if (!plan.empty()) {
      SyncAction wait{.copyWait = 0};
      batches.push_back({wait, llvm::to_vector(llvm::make_first_range(plan)),
                         costOf(wait, byDepth.rbegin()->second.front())});
    }
    for (const SmallVector<unsigned> &sites : llvm::make_second_range(byDepth))
      for (const SyncAction &part :
           {SyncAction{.waitsForBulk = true}, SyncAction{.waitsForGrid = true},
            SyncAction{.waitsForProducts = true}, SyncAction{.fences = true},
            SyncAction{.fencesProxy = true},
            SyncAction{.barrier = Level::Block}})
        batches.push_back({part, sites, costOf(part, sites.front())});
    llvm::stable_sort(batches, [](const Batch &a, const Batch &b) {
      return a.cost > b.cost;
    });
    return batches;
  }

  void lowerBarriers(ArrayRef<unsigned> sites, Level from, Level to) {
    applyWhere(sites, [&](SyncAction &action) {
      action.barrier = action.barrier == from ? to : action.barrier;
    });
  }

  void thinCopyWaits(ArrayRef<unsigned> sites) {
    constexpr int mostGroups = 7;
    // Waiting for the groups that the kernel commits is better than adding a
    // commit.
    if (llvm::any_of(sites,
                     [&](unsigned site) { return plan[site].copyWait; }) &&
        !tryChange(sites, [](SyncAction &action) { action.copyWait.reset(); }))
      tryChange(llvm::to_vector(llvm::make_first_range(plan)),
                [](SyncAction &action) {
                  if (action.copyWait == SyncAction::allCopies)
                    action.copyWait = 0;
                });
    applyWhere(sites, [](SyncAction &action) { action.copyWait.reset(); });
    for (int groups = 0; groups <= mostGroups; ++groups)
      applyWhere(sites, [&](SyncAction &action) {
        if (action.copyWait == groups - 1)
          action.copyWait = groups;
      });
  }

  /// A wait is always swept forwards: the later it is, the more it overlaps.
  SyncPlan sweep(const SyncPlan &start, bool isBackwards) {
    plan = start;
    // Most kernels lack only barriers.
    tryChange(llvm::to_vector(llvm::make_first_range(plan)),
              [](SyncAction &action) { action = {.barrier = action.barrier}; });
    SmallVector<unsigned> barrierSites;
    for (Batch &batch : rankBatches()) {
      if (batch.part.copyWait)
        thinCopyWaits(batch.sites);
      for (bool SyncAction::*part :
           {&SyncAction::waitsForBulk, &SyncAction::waitsForProducts,
            &SyncAction::fences, &SyncAction::fencesProxy,
            &SyncAction::waitsForGrid})
        if (batch.part.*part)
          applyWhere(batch.sites,
                     [&](SyncAction &action) { action.*part = false; });
      if (batch.part.barrier == Level::None)
        continue;
      if (isBackwards)
        std::ranges::reverse(batch.sites);
      for (Level level :
           {Level::Warp, Level::Block, Level::Cluster, Level::Grid})
        lowerBarriers(batch.sites, level, Level::None);
      llvm::append_range(barrierSites, batch.sites);
    }
    lowerBarriers(barrierSites, Level::Grid, Level::Block);
    lowerBarriers(barrierSites, Level::Cluster, Level::Block);
    lowerBarriers(barrierSites, Level::Block, Level::Warp);
    std::erase_if(
        plan, [](const auto &entry) { return entry.second == SyncAction(); });
    return plan;
  }

  std::deque<Trial> &trials;
  const std::map<unsigned, size_t> &depths;
  Timing timing;
  bool isPipeline;
  SyncPlan plan;
};

} // namespace

SyncPlan minimizePlan(const SyncPlan &start, std::deque<Trial> &trials,
                      const std::map<unsigned, size_t> &depths) {
  return trials.empty() ? SyncPlan() : Search(trials, depths).minimize(start);
}

} // namespace kopt
