// The analyses name operations by their locations, and after tiling or
// unrolling many operations have the same one. So a copy is analysed in which
// each has a column of its own, and the report's locations are then turned
// back.
#include "kernel-opt/Passes/Analysis.h"

#include "Import/MLIR/Snapshot.h"
#include "Passes/SyncEdits.h"
#include "kernel-opt/Import/MLIRInput.h"

MLIR_DEFINE_EXPLICIT_TYPE_ID(kopt::SyncAnalysis)
MLIR_DEFINE_EXPLICIT_TYPE_ID(kopt::OccupancyAnalysis)

namespace kopt {

using LocationVisitor = llvm::function_ref<void(Location &)>;

static void forEachLocation(LaunchReport &launch, LocationVisitor visit) {
  visit(launch.location);
  if (launch.latency)
    for (RegionLatency &region : launch.latency->regions) {
      visit(region.location);
      for (Stall &stall : region.stalls) {
        visit(stall.producer);
        visit(stall.consumer);
      }
    }
  if (!launch.memory)
    return;
  for (IndexForm &index : launch.memory->indices)
    visit(index.location);
  for (AccessReport &access : launch.memory->accesses)
    visit(access.location);
}

static void forEachLocation(KernelReport &kernel, LocationVisitor visit) {
  visit(kernel.location);
  for (LocalArray &array : kernel.resources.localArrays)
    visit(array.location);
  for (LinePressure &line : kernel.resources.linePressure)
    visit(line.location);
  if (std::optional<PeakPressure> &peak = kernel.resources.peakPressure) {
    visit(peak->location);
    for (LiveValue &value : peak->values)
      visit(value.location);
  }
  for (LaunchReport &launch : kernel.launches)
    forEachLocation(launch, visit);
  for (const VerdictField &field : verdictFields)
    if (auto &own = kernel.*field.member)
      visit(own->location);
}

namespace {

class LabelledCopy {
public:
  explicit LabelledCopy(mlir::Operation *root) : snapshot(takeSnapshot(root)) {
    // LLVM's debug locations have 16 bits for the column.
    constexpr int64_t lastColumn = UINT16_MAX;
    std::map<Location, int64_t> usedColumns;
    for (auto [original, copy] :
         llvm::zip(listOperations(root), listOperations(snapshot.root))) {
      Location label = placeOf(original);
      if (!label || label.line == 0)
        label = {"<unknown>", static_cast<int64_t>(byLabel.size()) + 1};
      label.column =
          std::min(++usedColumns[{label.file, label.line}], lastColumn);
      copy->setLoc(mlir::FileLineColLoc::get(root->getContext(), label.file,
                                             label.line, label.column));
      byLabel.try_emplace(label, original);
      byCopy[copy] = original;
    }
  }

  /// Null for a location outside the copied operation.
  mlir::Operation *operationAt(const Location &label) const {
    auto found = byLabel.find(label);
    return found == byLabel.end() ? nullptr : found->second;
  }

  void restore(Location &label) const {
    if (mlir::Operation *op = operationAt(label))
      label = placeOf(op);
  }

  /// What has no operation of its own is put at `kernel`.
  Finding toFinding(const Diagnostic &diagnostic,
                    mlir::Operation *kernel) const {
    auto at = [&](const Location &label) {
      mlir::Operation *op = operationAt(label);
      return op ? op : kernel;
    };
    Finding finding{diagnostic.id, diagnostic.severity, diagnostic.message,
                    at(diagnostic.location)};
    for (const Note &note : diagnostic.related)
      finding.related.push_back(
          {note.message, note.location ? at(note.location) : finding.op});
    return finding;
  }

  Snapshot snapshot;
  llvm::DenseMap<mlir::Operation *, mlir::Operation *> byCopy;

private:
  std::map<Location, mlir::Operation *> byLabel;
};

} // namespace

KernelResults::KernelResults(mlir::Operation *root, Options options) {
  problem = toString(run(root, std::move(options)));
}

Error KernelResults::run(mlir::Operation *root, Options options) {
  if (!options.checks)
    options.checks = {.occupancy = true, .sync = true};
  if (Error error = options.resolve())
    return error;
  LabelledCopy copy(root);
  Expected<MLIRKernels> lowered = loadMLIRInput(copy.snapshot.root, options);
  if (!lowered)
    return lowered.takeError();
  auto restore = [&](Location &label) { copy.restore(label); };
  Report all{{}, lowered->remarks};
  for (DeviceModule &device : lowered->devices) {
    Expected<Report> part = analyze(device, options);
    if (!part)
      return part.takeError();
    for (KernelReport &kernel : part->kernels) {
      forEachLocation(kernel, restore);
      mlir::Operation *op = copy.byCopy.lookup(
          lowered->operations[{kernel.module, kernel.symbol}]);
      KernelResult &result =
          results.emplace_back(KernelResult{op ? op : root, kernel});
      for (const Diagnostic &diagnostic : part->diagnostics)
        if (diagnostic.kernel == kernel.name)
          result.findings.push_back(copy.toFinding(diagnostic, result.op));
    }
    llvm::append_range(all.kernels, part->kernels);
    llvm::append_range(all.diagnostics, part->diagnostics);
  }
  for (Diagnostic &diagnostic : all.diagnostics) {
    restore(diagnostic.location);
    for (Note &note : diagnostic.related)
      restore(note.location);
  }
  whole.merge(std::move(all));
  return Error::success();
}

const KernelResult *KernelResults::lookup(mlir::Operation *op) const {
  for (; op; op = op->getParentOp())
    for (const KernelResult &result : results)
      if (result.op == op)
        return &result;
  return nullptr;
}

static Options withChecks(const Checks &checks) {
  Options options;
  options.checks = checks;
  // ptxas takes longer than most proofs, and no verdict depends on its counts.
  if (!checks.occupancy)
    options.registerChoice = RegisterChoice::Estimate;
  return options;
}

SyncAnalysis::SyncAnalysis(mlir::Operation *root)
    : KernelResults(root, withChecks({.sync = true})) {}

OccupancyAnalysis::OccupancyAnalysis(mlir::Operation *root)
    : KernelResults(root, withChecks({.occupancy = true})) {}

} // namespace kopt
