// Adds and removes synchronisation in MLIR.
//
// The search for a repair (Sync/Repair.h) works on lowered kernels, and its
// answer must be mapped back to operations. So a copy of the IR gets a numbered
// marker at each site, a place where synchronisation could go:
//
//   <site 0>  memref.store %x, %tile[%t]
//   <site 1>  %y = memref.load %tile[%u]
//
// The markers survive lowering, the search answers "a block barrier at site 1",
// and that is inserted at the same site of the original. The verdict does not
// rest on this mapping, since the pass verifies the edited IR again.
#include "Passes/SyncEdits.h"

#include "Import/MLIR/Snapshot.h"
#include "Passes/PipeEdits.h"
#include "Passes/SyncSites.h"
#include "kernel-opt/Import/MLIRInput.h"
#include "kernel-opt/Pipeline/SyncInput.h"
#include "kernel-opt/Support/Text.h"
#include "kernel-opt/Target/Ascend.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"

namespace kopt {

using Level = SyncAction::Level;

Location placeOf(mlir::Operation *op) {
  auto place = op->getLoc()->findInstanceOf<mlir::FileLineColLoc>();
  return place ? Location{place.getFilename().str(), place.getLine(),
                          place.getColumn()}
               : Location();
}

namespace {

/// The kernels of a marked copy, for all their targets.
class MarkedKernels {
public:
  Error load(mlir::Operation *marked, const Options &options) {
    if (Error error = loadMLIRInput(marked, options).moveInto(lowered))
      return error;
    // Plan for the newest of the targets. It does not run warps in lockstep if
    // any does not, so its plan holds for the older ones too.
    const Arch *newest = cantFail(findArch(defaultArch));
    for (const DeviceModule &device : lowered.devices) {
      if (findAscendArch(device.arch))
        continue;
      Expected<const Arch *> arch =
          findArch(device.arch.empty() ? defaultArch : StringRef(device.arch));
      if (!arch)
        return arch.takeError();
      if (inputs.empty() || (*arch)->capability > newest->capability)
        newest = *arch;
      inputs.emplace_back(device, SyncInput::copySource(device), **arch,
                          options);
      size_t before = kernels.size();
      for (NormalKernel &kernel : inputs.back().prepareAll())
        if (options.selects(kernel.kernel.name, kernel.kernel.symbol))
          kernels.push_back(std::move(kernel));
      hasAll &= kernels.size() - before == device.kernels.size();
    }
    hasAll &= lowered.remarks.empty();
    verifyOptions.emplace(
        VerifyOptions{*newest, options.assumptions,
                      options.syncBudget.value_or(1) * Budget::defaultSteps});
    return Error::success();
  }

private:
  MLIRKernels lowered;
  std::deque<SyncInput> inputs;

public:
  std::vector<NormalKernel> kernels;
  /// No kernel is left out, by an option or because it cannot be lowered.
  bool hasAll = true;
  std::optional<VerifyOptions> verifyOptions;
};

struct Attempt {
  SyncPlan plan;
  std::vector<Kernel> unrepairable, conservative;
};

} // namespace

/// Plans a repair on a marked copy of `root`. With `splitsGuards`, each
/// `scf.if` around a site is split in two there, and the site moves between the
/// halves, where threads that skip the branch also reach a barrier.
static Expected<Attempt> planOn(mlir::Operation *root, const Options &options,
                                bool splitsGuards) {
  Snapshot copy = takeSnapshot(root);
  std::vector<SyncSite> sites;
  for (mlir::Operation *op : findSites(copy.root)) {
    mlir::Operation *place = splitsGuards ? splitGuards(op) : op;
    markSite(place, sites.size());
    sites.push_back(describeSite(place));
  }
  MarkedKernels marked;
  if (Error error = marked.load(copy.root, options))
    return error;
  RepairResult result =
      planInsertions(marked.kernels, sites, *marked.verifyOptions);
  Attempt attempt{result.plan};
  for (size_t index : result.unrepairable)
    attempt.unrepairable.push_back(marked.kernels[index].kernel);
  for (size_t index : result.conservative)
    attempt.conservative.push_back(marked.kernels[index].kernel);
  return attempt;
}

Expected<SyncEdits> insertSync(mlir::Operation *root, const Options &options) {
  SyncEdits edits;
  if (Error error = insertPipeSync(root, options, edits))
    return error;
  std::vector<Kernel> unrepairable;
  // Splitting branches changes more of the code, so it is tried only if some
  // kernel cannot be repaired without it.
  for (bool splitsGuards : {false, true}) {
    Expected<Attempt> attempt = planOn(root, options, splitsGuards);
    if (!attempt)
      return attempt.takeError();
    std::vector<mlir::Operation *> sites = findSites(root);
    for (const auto &[site, action] : attempt->plan) {
      assert(site < sites.size() &&
             "the copy has the same sites as the original");
      edits.remarks.push_back(
          {"sync-inserted", Severity::Remark,
           "inserted " + listed(action.describe()) + " before this operation",
           "", placeOf(sites[site])});
      insertAction(splitsGuards ? splitGuards(sites[site]) : sites[site],
                   action);
    }
    for (const Kernel &kernel : attempt->conservative)
      edits.remarks.push_back(describeCaution(kernel));
    unrepairable = std::move(attempt->unrepairable);
    if (unrepairable.empty())
      break;
  }
  for (const Kernel &kernel : unrepairable) {
    edits.leftFaulty.push_back(kernel.name);
    edits.remarks.push_back(describeUnrepairable(kernel));
  }
  return edits;
}

static bool isInCalledFunction(mlir::Operation *op, mlir::Operation *root) {
  auto function = op->getParentOfType<mlir::FunctionOpInterface>();
  return root
      ->walk([&](mlir::CallOpInterface call) {
        return call.resolveCallable() == function
                   ? mlir::WalkResult::interrupt()
                   : mlir::WalkResult::advance();
      })
      .wasInterrupted();
}

Expected<SyncEdits> removeRedundantSync(mlir::Operation *root,
                                        const Options &options) {
  Snapshot copy = takeSnapshot(root);
  std::vector<SyncSite> sites;
  SyncPlan existing;
  // In the copy, each barrier becomes a site whose action is that barrier. The
  // search can then try the kernel without it.
  for (mlir::Operation *barrier : findBarriers(copy.root)) {
    existing[sites.size()].barrier = levelOf(barrier);
    markSite(barrier, sites.size());
    sites.push_back({llvm::isa<mlir::gpu::BarrierOp>(barrier)});
    barrier->erase();
  }
  MarkedKernels marked;
  if (Error error = marked.load(copy.root, options))
    return error;
  // Mapping a loop adds barriers to the copy, which a compiler may not add.
  std::vector<NormalKernel> judged = marked.kernels;
  marked.hasAll &=
      std::erase_if(judged, [&](const NormalKernel &each) {
        return !options.trustsAssumptions && !each.kernel.assumptions.empty();
      }) == 0;
  SyncPlan kept = planRemovals(judged, sites, existing, *marked.verifyOptions,
                               options.trustsAssumptions);
  SyncEdits edits;
  for (auto [site, barrier] : llvm::enumerate(findBarriers(root))) {
    // A kernel that is left out may need a barrier in a function that it calls.
    if (kept[site] == existing[site] ||
        (!marked.hasAll && isInCalledFunction(barrier, root)))
      continue;
    edits.remarks.push_back({"redundant-sync", Severity::Remark,
                             kept[site].barrier == Level::Warp
                                 ? "weakened this barrier to a warp barrier"
                                 : "removed this barrier",
                             "", placeOf(barrier)});
    insertAction(barrier, kept[site]);
    barrier->erase();
  }
  for (const NormalKernel &kernel : marked.kernels)
    if (hasFault(kernel, sites, existing, *marked.verifyOptions))
      edits.leftFaulty.push_back(kernel.kernel.name);
  if (Error error = removePipeSync(root, options, edits))
    return error;
  return edits;
}

} // namespace kopt
