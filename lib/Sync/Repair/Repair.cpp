// Searches for the synchronisation to add to a kernel, or to take from it.
//
//   tile[t] = in[t];  /* site 0 */  x = 2 * t;  /* site 1 */  out[x] = tile[63
//   - t];
//
// The search starts from a plan with everything that could help at every site,
// here two block barriers. It then drops or weakens one part after another, and
// keeps each change with which the verifier finds no new potential fault. Every
// plan that it keeps has been verified, so the result is as sound as a proof.
// Nothing can be dropped from it, though a different plan may be smaller.
#include "Sync/Repair/Trial.h"

#include "kernel-opt/Model/SourceInfo.h"
#include "kernel-opt/Semantics/Primitive.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"

namespace kopt {

using Level = SyncAction::Level;

static const char *nameOf(Level level) {
  switch (level) {
  case Level::None:
    return "";
  case Level::Warp:
    return "a warp barrier";
  case Level::Block:
    return "a block barrier";
  case Level::Cluster:
    return "a cluster barrier";
  }
  llvm_unreachable("every level is handled");
}

Strings SyncAction::describe() const {
  Strings parts;
  for (auto [isThere, text] :
       {std::pair(waitsForGrid, "a wait for the previous kernel"),
        {copyWait.has_value(), "a wait for copies"},
        {waitsForBulk, "a wait for bulk copies"},
        {waitsForProducts, "a wait for wgmma"},
        {fencesProxy, "a proxy fence"},
        {fences, "a fence"},
        {barrier != Level::None, nameOf(barrier)}})
    if (isThere)
      parts.emplace_back(text);
  return parts;
}

namespace {

bool isOverBudget(const std::deque<Trial> &trials) {
  int64_t spent = 0;
  for (const Trial &trial : trials)
    spent += trial.stepsSpent;
  return !trials.empty() && spent > trials.front().options.searchSteps;
}

class Search {
public:
  Search(std::deque<Trial> &trials, std::map<unsigned, size_t> depths)
      : trials(trials), depths(std::move(depths)) {}

  /// The better of sweeping forwards, which keeps the last place that works,
  /// and backwards, which keeps the first.
  SyncPlan minimize(const SyncPlan &start) {
    SyncPlan forwards = sweep(start, /*isBackwards=*/false);
    if (costOf(forwards).first <= 1)
      return forwards;
    SyncPlan backwards = sweep(start, /*isBackwards=*/true);
    return costOf(backwards) < costOf(forwards) ? backwards : forwards;
  }

private:
  using Change = llvm::function_ref<void(SyncAction &)>;

  /// The number of parts, and then a weight that grows with the strength of
  /// each barrier and the loops around it.
  std::pair<size_t, size_t> costOf(const SyncPlan &result) const {
    std::pair<size_t, size_t> cost;
    for (const auto &[site, action] : result) {
      cost.first += action.describe().size();
      cost.second += (1 + 4 * depthOf(site)) * (1 + strengthOf(action.barrier));
    }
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

  void applyWhere(ArrayRef<unsigned> order, Change change) {
    SmallVector<unsigned> sites;
    for (unsigned site : order) {
      SyncAction changed = plan[site];
      change(changed);
      if (changed != plan[site])
        sites.push_back(site);
    }
    if (!sites.empty())
      apply(sites, change);
  }

  /// Drops and then weakens each kind of part, at the innermost sites first.
  SyncPlan sweep(const SyncPlan &start, bool isBackwards) {
    constexpr int mostGroups = 7;
    plan = start;
    auto order = llvm::to_vector(llvm::make_first_range(plan));
    if (isBackwards)
      std::reverse(order.begin(), order.end());
    llvm::stable_sort(
        order, [&](unsigned a, unsigned b) { return depthOf(a) > depthOf(b); });
    auto lower = [&](Level from, Level to) {
      applyWhere(order, [&](SyncAction &action) {
        action.barrier = action.barrier == from ? to : action.barrier;
      });
    };
    for (Level level : {Level::Warp, Level::Block, Level::Cluster})
      lower(level, Level::None);
    // Waiting for the groups that the kernel commits is better than adding a
    // commit.
    auto useOwnGroups = [](SyncAction &action) {
      action.copyWait = action.copyWait ? std::optional(0) : std::nullopt;
    };
    if (llvm::any_of(plan,
                     [](const auto &entry) { return entry.second.copyWait; }))
      tryChange(order, useOwnGroups);
    applyWhere(order, [](SyncAction &action) { action.copyWait.reset(); });
    for (bool SyncAction::*part :
         {&SyncAction::waitsForBulk, &SyncAction::waitsForProducts,
          &SyncAction::fences, &SyncAction::fencesProxy,
          &SyncAction::waitsForGrid})
      applyWhere(order, [&](SyncAction &action) { action.*part = false; });
    lower(Level::Cluster, Level::Block);
    lower(Level::Block, Level::Warp);
    for (int groups = 0; groups <= mostGroups; ++groups)
      applyWhere(order, [&](SyncAction &action) {
        if (action.copyWait == groups - 1)
          action.copyWait = groups;
      });
    std::erase_if(
        plan, [](const auto &entry) { return entry.second == SyncAction(); });
    return plan;
  }

  std::deque<Trial> &trials;
  std::map<unsigned, size_t> depths;
  SyncPlan plan;
};

} // namespace

RepairResult planInsertions(ArrayRef<NormalKernel> kernels,
                            ArrayRef<SyncSite> sites,
                            const VerifyOptions &options) {
  RepairResult result;
  std::deque<Trial> all, trials;
  std::vector<VerdictKind> verdicts;
  for (const NormalKernel &kernel : kernels)
    verdicts.push_back(
        all.emplace_back(kernel, sites, options).verify({}).report.kind());
  std::set<unsigned> wanted;
  for (auto [trial, verdict] : llvm::zip(all, verdicts))
    if (verdict != VerdictKind::Proved)
      wanted.insert(trial.ownSites.begin(), trial.ownSites.end());
  auto isTouched = [&](const Trial &trial) {
    return llvm::any_of(trial.ownSites,
                        [&](unsigned site) { return wanted.contains(site); });
  };
  SyncPlan most;
  std::map<unsigned, size_t> depths;
  for (const Trial &trial : llvm::make_filter_range(all, isTouched))
    addAllThatMayHelp(trial, most, depths);
  std::erase_if(
      most, [&](const auto &entry) { return !wanted.contains(entry.first); });

  for (auto [index, trial] : llvm::enumerate(all)) {
    if (!isTouched(trial))
      continue;
    if (isOverBudget(trials))
      return {};
    bool isHopeless = trial.verify(most).report.isFault();
    if (!isHopeless)
      trial.calibrate(most);
    if (isHopeless || !trial.isJudged)
      for (unsigned site : trial.ownSites)
        most.erase(site);
    else
      trials.push_back(trial);
    if (verdicts[index] == VerdictKind::Fault &&
        (isHopeless || !trial.isJudged))
      result.unrepairable.push_back(index);
  }
  // A kernel that is left alone may have taken sites away from the others.
  for (Trial &trial : trials)
    if (!trial.accepts(most))
      trial.calibrate(most);
  result.plan = Search(trials, depths).minimize(most);
  if (isOverBudget(trials))
    return {};
  for (auto [index, trial] : llvm::enumerate(all))
    if (verdicts[index] == VerdictKind::Unknown &&
        llvm::any_of(trial.ownSites,
                     [&](unsigned site) { return result.plan.contains(site); }))
      result.conservative.push_back(index);
  return result;
}

SyncPlan planRemovals(ArrayRef<NormalKernel> kernels, ArrayRef<SyncSite> sites,
                      SyncPlan existing, const VerifyOptions &options,
                      bool trustsAssumptions) {
  VerifyOptions careful = options;
  careful.isStrict = !trustsAssumptions;
  careful.ordersAtomics = true;
  std::deque<Trial> trials;
  std::map<unsigned, size_t> depths;
  SyncPlan unreached = existing, most;
  for (const NormalKernel &kernel : kernels) {
    Trial &trial = trials.emplace_back(kernel, sites, careful);
    addAllThatMayHelp(trial, most, depths);
    trial.calibrate(existing);
    // A kernel with a fault keeps what it has.
    trial.isJudged &= trial.toleratedKeys.empty() ||
                      !hasFault(kernel, sites, existing, options);
    for (unsigned site : trial.ownSites)
      unreached.erase(site);
  }
  std::erase_if(existing, [&](const auto &entry) {
    return unreached.contains(entry.first);
  });
  SyncPlan kept = Search(trials, depths).minimize(existing);
  kept.merge(unreached);
  return kept;
}

bool hasFault(const NormalKernel &kernel, ArrayRef<SyncSite> sites,
              const SyncPlan &plan, const VerifyOptions &options) {
  return Trial(kernel, sites, options).verify(plan).report.isFault();
}

Diagnostic describeUnrepairable(const Kernel &kernel) {
  return {"not-repaired", Severity::Remark,
          "'" + kernel.name +
              "' is left unchanged: no barrier, wait or fence that can be "
              "added cures its fault",
          kernel.name, kernel.location};
}

Diagnostic describeCaution(const Kernel &kernel) {
  return {"sync-inserted", Severity::Remark,
          "some accesses of '" + kernel.name +
              "' could not be told apart, and are ordered to be safe",
          kernel.name, kernel.location};
}

/// Whether `barrier` is written in the kernel itself, and not in a library
/// algorithm or a function that other kernels may call.
static bool isKernelsOwn(const llvm::Instruction &barrier) {
  const llvm::DILocation *place = barrier.getDebugLoc().get();
  for (; place && place->getInlinedAt(); place = place->getInlinedAt())
    if (!place->getFilename().contains("cooperative_groups") &&
        !place->getFilename().contains("__clang_cuda"))
      return false;
  return place && place->getLine() > 0;
}

std::vector<Diagnostic> findRedundantBarriers(const NormalKernel &kernel,
                                              const VerifyOptions &options,
                                              bool trustsAssumptions) {
  PlannedKernel marked(*kernel.function, {}, {});
  std::vector<Location> places;
  SyncPlan existing;
  for (llvm::Instruction &call :
       llvm::make_early_inc_range(llvm::instructions(marked.function))) {
    std::optional<Primitive> primitive = primitiveOf(call);
    auto is = [&](unsigned operand, int64_t value) {
      return call.getOperand(operand) ==
             llvm::ConstantInt::getSigned(call.getType(), value);
    };
    bool isBlock = primitive == Primitive::Barrier && is(1, 0) && is(2, 0) &&
                   call.use_empty() &&
                   !(flagsOf(call) & (AtAnySite | OnlyArrives));
    if ((!isBlock && !(primitive == Primitive::WarpBarrier && is(1, -1))) ||
        !isKernelsOwn(call))
      continue;
    size_t site = llvm::find(places, locationOf(call)) - places.begin();
    if (site == places.size())
      places.push_back(locationOf(call));
    existing[site].barrier = isBlock ? Level::Block : Level::Warp;
    llvm::IRBuilder<> builder(&call);
    emitPrimitive(builder, Primitive::Site,
                  {builder.getInt64(0), builder.getInt64(site)});
    call.eraseFromParent();
  }
  if (existing.empty())
    return {};
  SyncPlan kept = planRemovals(NormalKernel{&marked.function, kernel.kernel},
                               std::vector<SyncSite>(places.size()), existing,
                               options, trustsAssumptions);
  std::vector<Diagnostic> remarks;
  for (const auto &[site, action] : existing)
    if (kept[site] != action)
      remarks.push_back(
          {"redundant-sync", Severity::Remark,
           kept[site].barrier == Level::Warp
               ? "'__syncwarp()' would do for this barrier in '" +
                     kernel.kernel.name + "'"
               : "this barrier is not needed in '" + kernel.kernel.name + "'",
           kernel.kernel.name, places[site]});
  return remarks;
}

} // namespace kopt
