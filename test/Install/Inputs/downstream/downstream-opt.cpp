// A compiler's own opt tool, with the kernel analyses among its passes.
#include "Dialects.h"
#include "kernel-opt/Import/MLIRInput.h"
#include "kernel-opt/Passes/Analysis.h"
#include "kernel-opt/Passes/Passes.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/IR/DialectRegistry.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"

using namespace mlir;

namespace {

struct LowerTileSync : PassWrapper<LowerTileSync, OperationPass<>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(LowerTileSync)
  StringRef getArgument() const override { return "lower-tile-sync"; }
  void getDependentDialects(DialectRegistry &registry) const override {
    registry.insert<gpu::GPUDialect>();
  }

  void runOnOperation() override {
    getOperation()->walk([](downstream::SyncOp op) {
      IRRewriter(op).replaceOpWithNewOp<gpu::BarrierOp>(op);
    });
  }
};

/// Leaves each verdict on its kernel, and each fault on the operations that it
/// is about.
struct MarkFaults : PassWrapper<MarkFaults, OperationPass<>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(MarkFaults)
  MarkFaults() = default;
  MarkFaults(const MarkFaults &other) : PassWrapper(other) {}
  StringRef getArgument() const override { return "mark-faults"; }

  void runOnOperation() override {
    if (!knowsTileSync)
      return mark(getAnalysis<kopt::SyncAnalysis>());
    kopt::Options options;
    options.addLoweringPasses = [](OpPassManager &passes) {
      passes.addPass(std::make_unique<LowerTileSync>());
    };
    mark(kopt::KernelResults(getOperation(), options));
  }

  void mark(const kopt::KernelResults &results) {
    if (!results.error().empty()) {
      getOperation()->emitError(results.error());
      return signalPassFailure();
    }
    Builder builder(&getContext());
    for (const kopt::KernelResult &kernel : results.kernels()) {
      kernel.op->setAttr("tile.verdict",
                         builder.getStringAttr(kernel.report.sync->verdict));
      for (const kopt::Finding &finding : kernel.findings) {
        if (finding.severity != kopt::Severity::Error)
          continue;
        StringAttr id = builder.getStringAttr(finding.id);
        finding.op->setAttr("tile.fault", id);
        for (const kopt::RelatedOperation &related : finding.related)
          if (related.op != kernel.op)
            related.op->setAttr("tile.fault", id);
      }
    }
  }

  Option<bool> knowsTileSync{*this, "knows-tile-sync",
                             llvm::cl::desc("Lower tile.sync in the copy")};
};

} // namespace

int main(int argc, char **argv) {
  DialectRegistry registry;
  kopt::registerInputDialects(registry);
  registry.insert<downstream::TileDialect, downstream::HardwareDialect>();
  kopt::registerPasses();
  PassRegistration<LowerTileSync>();
  PassRegistration<MarkFaults>();
  return asMainReturnCode(MlirOptMain(argc, argv, "downstream-opt", registry));
}
