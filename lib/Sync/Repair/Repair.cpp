// Searches for the synchronisation to add to a kernel, or to take from it.
//
//   tile[t] = in[t];  /* site 0 */  x = 2 * t;  /* site 1 */  y = tile[t ^ 1];
//
// It starts from a plan with everything that could help at every site, here two
// block barriers, or from the barriers that the kernel has. Search.h then takes
// away what is not needed.
#include "Sync/Repair/Search.h"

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
  case Level::Grid:
    return "a grid barrier";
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

/// Calibrates `trial`, or returns false if its kernel has a fault even with
/// `most`. An unrolled kernel has hundreds of sites, each of which costs a few
/// verifications. If those in `boundaries` are enough to prove it, the others
/// are taken out of `most`.
static bool startTrial(Trial &trial, SyncPlan &most,
                       const std::set<unsigned> &boundaries) {
  constexpr size_t fewSites = 24;
  if (trial.ownSites.size() > fewSites) {
    trial.skipRaceFreeArrays();
    SyncPlan coarse = most;
    std::erase_if(coarse, [&](const auto &entry) {
      return trial.ownSites.contains(entry.first) &&
             !boundaries.contains(entry.first);
    });
    // Most kernels lack only barriers.
    SyncPlan barriers = coarse;
    for (auto &[site, action] : barriers)
      if (trial.ownSites.contains(site))
        action = {.barrier = action.barrier};
    SmallVector<SyncPlan, 2> starts{barriers};
    if (coarse != barriers)
      starts.push_back(coarse);
    for (const SyncPlan &plan : starts)
      if (trial.verify(plan).report.isProved()) {
        most = plan;
        trial.calibrate(most, /*isProved=*/true);
        return true;
      }
  }
  if (trial.verify(most).report.isFault())
    return false;
  trial.calibrate(most);
  return true;
}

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
  std::set<unsigned> boundaries;
  for (Trial &trial : llvm::make_filter_range(all, isTouched))
    boundaries.merge(addAllThatMayHelp(trial, most, depths));
  std::erase_if(
      most, [&](const auto &entry) { return !wanted.contains(entry.first); });

  for (auto [index, trial] : llvm::enumerate(all)) {
    if (!isTouched(trial))
      continue;
    if (isOverBudget(trials))
      return {.isOverBudget = true};
    bool isHopeless = !startTrial(trial, most, boundaries);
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
  result.plan = minimizePlan(most, trials, depths);
  if (isOverBudget(trials))
    return {.isOverBudget = true};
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
  SyncPlan kept = minimizePlan(existing, trials, depths);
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
