#include "Passes/PipeEdits.h"

#include "Passes/SyncSites.h"
#include "Semantics/PipeKinds.h"
#include "kernel-opt/Dialect/Pipe.h"
#include "kernel-opt/Import/MLIRInput.h"
#include "kernel-opt/Pipeline/AscendInput.h"
#include "kernel-opt/Pipeline/SyncInput.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Interfaces/FunctionInterfaces.h"

namespace kopt {

namespace {

/// Lowers and normalises the Ascend kernels of a marked copy, and owns them.
class MarkedPipeKernels {
public:
  Error load(mlir::Operation *marked, const Options &options) {
    if (Error error = loadMLIRInput(marked, options).moveInto(lowered))
      return error;
    for (const DeviceModule &device : lowered.devices) {
      if (!findAscendArch(device.arch))
        continue;
      if (!inputs.empty() &&
          inputs.front().pipeOptions.arch.name != device.arch)
        return makeError("the kernels have different Ascend targets; the arch "
                         "option gives them one");
      inputs.emplace_back(device, SyncInput::copySource(device), options);
      for (const Kernel &kernel : device.kernels)
        if (NormalKernel normal = inputs.back().prepare(kernel);
            normal.function && options.selects(kernel.name, kernel.symbol))
          selected.push_back(std::move(normal));
        else
          hasSkipped = true;
    }
    return Error::success();
  }

  ArrayRef<NormalKernel> kernels() const { return selected; }
  /// Whether the options, or a failure to normalise it, left a kernel out.
  bool skipsKernels() const { return hasSkipped; }
  const PipeOptions &options() const {
    assert(!inputs.empty() && "the options come from a kernel's target");
    return inputs.front().pipeOptions;
  }

private:
  MLIRKernels lowered;
  std::deque<AscendInput> inputs;
  std::vector<NormalKernel> selected;
  bool hasSkipped = false;
};

} // namespace

Error insertPipeSync(mlir::Operation *root, const Options &options,
                     SyncEdits &edits) {
  std::vector<mlir::Operation *> sites = findPipeSites(root);
  if (sites.empty())
    return Error::success();
  mlir::OwningOpRef<mlir::Operation *> copy = root->clone();
  for (auto [number, op] : llvm::enumerate(findPipeSites(copy.get())))
    markSite(op, number);
  MarkedPipeKernels marked;
  if (Error error = marked.load(copy.get(), options);
      error || marked.kernels().empty())
    return error;
  PipeRepair repair = planPipeInsertions(marked.kernels(), marked.options());
  for (const auto &[site, actions] : repair.plan)
    for (const PipeAction &action : actions) {
      mlir::OpBuilder builder(sites[site]);
      mlir::Location location = sites[site]->getLoc();
      SmallVector<mlir::Value, 1> id;
      if (familyOf(action.operation) == PipeOpFamily::Flag ||
          action.operation == PipeOp::CrossSet)
        id.push_back(
            mlir::arith::ConstantIndexOp::create(builder, location, action.id));
      pipe::createSync(builder, location, action.operation,
                       static_cast<unsigned>(action.pipe), action.other, id);
      edits.remarks.push_back(
          {"sync-inserted", Severity::Remark,
           "inserted '" + action.spell() + "' before this operation", "",
           placeOf(sites[site])});
    }
  for (const Diagnostic &remark : repair.leftOut) {
    edits.leftFaulty.push_back(remark.kernel);
    edits.remarks.push_back(remark);
  }
  return Error::success();
}

Error removePipeSync(mlir::Operation *root, const Options &options,
                     SyncEdits &edits) {
  std::vector<mlir::Operation *> sites = findPipeSites(root);
  if (sites.empty())
    return Error::success();
  // The analysis identifies operations by location, and those of the input may
  // repeat or be missing. So in the copy, the n-th site is line n of a made-up
  // file.
  constexpr StringRef siteFile = "site";
  mlir::OwningOpRef<mlir::Operation *> copy = root->clone();
  for (auto [number, op] : llvm::enumerate(findPipeSites(copy.get())))
    if (pipe::syncKindOf(op))
      op->setLoc(
          mlir::FileLineColLoc::get(op->getContext(), siteFile, number + 1, 1));
  copy.get()->walk([](mlir::Operation *op) {
    if (auto fused = llvm::dyn_cast<mlir::FusedLoc>(op->getLoc());
        fused && fused.getMetadata() && !fused.getLocations().empty())
      op->setLoc(fused.getLocations().front());
  });
  MarkedPipeKernels marked;
  if (Error error = marked.load(copy.get(), options);
      error || marked.kernels().empty())
    return error;
  for (const NormalKernel &kernel : marked.kernels())
    if (verifyPipes(kernel, marked.options()).report.isFault())
      edits.leftFaulty.push_back(kernel.kernel.name);
  std::vector<mlir::Operation *> spare;
  for (const Location &place :
       findRedundantPipeSync(marked.kernels(), marked.options())) {
    mlir::Operation *op =
        place.file == siteFile ? sites[place.line - 1] : nullptr;
    // A kernel that is left out may need what it shares with the others.
    if (!op || (marked.skipsKernels() &&
                !pipe::mixOf(op->getParentOfType<mlir::FunctionOpInterface>())))
      return Error::success();
    spare.push_back(op);
  }
  for (mlir::Operation *op : spare) {
    edits.remarks.push_back(
        {"redundant-sync", Severity::Remark,
         "removed this '" + op->getName().getStringRef().str() + "'", "",
         placeOf(op)});
    op->erase();
  }
  return Error::success();
}

} // namespace kopt
