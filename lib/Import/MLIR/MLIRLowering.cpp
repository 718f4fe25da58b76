// Lowers kernels as upstream's gpu-lower-to-nvvm-pipeline does.
#include "Import/MLIR/MLIRKernel.h"

#include "kernel-opt/Dialect/Pipe.h"
#include "kernel-opt/Import/LLVMInput.h"
#include "kernel-opt/Semantics/Primitive.h"
#include "mlir/Conversion/Passes.h"
#include "mlir/Dialect/Arith/Transforms/Passes.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/GPU/Transforms/Passes.h"
#include "mlir/Dialect/LLVMIR/Transforms/Passes.h"
#include "mlir/Dialect/Linalg/Passes.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/MemRef/Transforms/Passes.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "mlir/Dialect/SCF/Transforms/Passes.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "mlir/Transforms/Passes.h"
#include "llvm/Support/CrashRecoveryContext.h"

namespace kopt {

using namespace mlir;

/// Runs `work`, turning its first error diagnostic, or a crash, into an Error.
static Error guarded(MLIRContext *context,
                     llvm::function_ref<LogicalResult()> work) {
  std::string cause;
  ScopedDiagnosticHandler handler(context, [&](mlir::Diagnostic &diagnostic) {
    if (cause.empty() && diagnostic.getSeverity() == DiagnosticSeverity::Error)
      cause =
          StringRef(diagnostic.str()).split('\n').first.take_front(160).str();
  });
  bool isDone = false;
  if (!llvm::CrashRecoveryContext().RunSafely(
          [&] { isDone = succeeded(work()); }))
    return makeError("an upstream conversion crashed");
  return isDone ? Error::success()
                : makeError(cause.empty() ? "an upstream conversion failed"
                                          : cause);
}

Error outlineKernels(ModuleOp root) {
  MLIRContext *context = root.getContext();
  return guarded(context, [&] {
    SmallVector<ModuleOp> modules;
    root.walk([&](ModuleOp module) { modules.push_back(module); });
    PassManager passes = PassManager::on<ModuleOp>(context);
    passes.addPass(createGpuLaunchSinkIndexComputationsPass());
    passes.addPass(createGpuKernelOutliningPass());
    for (ModuleOp module : modules)
      if (module.walk([](gpu::LaunchOp) { return WalkResult::interrupt(); })
              .wasInterrupted() &&
          failed(passes.run(module)))
        return failure();

    SmallVector<Operation *> reducing;
    // Upstream expands only the reductions that are marked uniform. The others
    // need the same resources, so mark them all.
    root.walk([](gpu::AllReduceOp reduction) { reduction.setUniform(true); });
    root.walk([&](Operation *op) {
      // The block-wide pattern is rooted at the function.
      Operation *anchor =
          isa<gpu::AllReduceOp>(op)
              ? op->getParentOfType<gpu::GPUFuncOp>().getOperation()
          : isa<gpu::SubgroupReduceOp>(op) ? op
                                           : nullptr;
      if (anchor && !llvm::is_contained(reducing, anchor))
        reducing.push_back(anchor);
    });
    if (reducing.empty())
      return success();
    context->loadDialect<arith::ArithDialect, cf::ControlFlowDialect,
                         memref::MemRefDialect, vector::VectorDialect>();
    RewritePatternSet patterns(context);
    populateGpuAllReducePatterns(patterns);
    populateGpuBreakDownSubgroupReducePatterns(patterns);
    populateGpuLowerSubgroupReduceToShufflePatterns(patterns, warpSize);
    populateGpuLowerClusteredSubgroupReduceToShufflePatterns(patterns,
                                                             warpSize);
    // A reduction that stays is reported when its kernel is lowered.
    std::ignore = applyOpPatternsGreedily(reducing, std::move(patterns));
    return success();
  });
}

/// Turns each `memref.alloc` of shared memory in a kernel into a global. The
/// compilers that emit such allocations do the same later, and upstream's
/// lowering does not.
static void hoistSharedAllocations(gpu::GPUModuleOp module) {
  SymbolTable symbols(module);
  module.walk([&](Operation *op) {
    if (!isa<memref::AllocOp, memref::AllocaOp>(op))
      return;
    auto type = cast<MemRefType>(op->getResult(0).getType());
    if (!nvgpu::NVGPUDialect::hasSharedMemoryAddressSpace(type) ||
        !type.hasStaticShape())
      return;
    OpBuilder builder(op->getContext());
    auto global = memref::GlobalOp::create(
        builder, op->getLoc(),
        "alloc@" + std::to_string(locationOf(op->getLoc()).line),
        builder.getStringAttr("private"), type, builder.getUnitAttr(),
        /*constant=*/false, op->getAttrOfType<IntegerAttr>("alignment"));
    StringAttr name = symbols.insert(global, module.getBody()->begin());
    builder.setInsertionPoint(op);
    op->replaceAllUsesWith(
        memref::GetGlobalOp::create(builder, op->getLoc(), type, name));
  });
  module.walk([](memref::DeallocOp free) {
    if (free.getMemref().getDefiningOp<memref::GetGlobalOp>())
      free.erase();
  });
}

/// Gives tensor-map arguments the pointer type that they lower to. Upstream
/// converts tensor maps before it outlines kernels, so it has no pattern for a
/// kernel argument of their type.
static void passTensorMapsAsPointers(gpu::GPUFuncOp function) {
  OpBuilder builder = OpBuilder::atBlockBegin(&function.front());
  SmallVector<Type> inputs(function.getArgumentTypes());
  for (auto [type, argument] : llvm::zip(inputs, function.getArguments())) {
    if (!isa<nvgpu::TensorMapDescriptorType>(type))
      continue;
    auto cast = UnrealizedConversionCastOp::create(builder, function.getLoc(),
                                                   type, argument);
    argument.replaceAllUsesExcept(cast.getResult(0), cast);
    argument.setType(type = LLVM::LLVMPointerType::get(function.getContext()));
  }
  function.setFunctionType(
      builder.getFunctionType(inputs, function.getResultTypes()));
}

/// Every thread of the block must reach a `gpu.barrier`, but the NVVM barrier
/// that it lowers to does not wait for threads that have exited. To keep the
/// stricter rule, it becomes a call of a function that the verifier knows.
static void keepBarriersStrict(gpu::GPUModuleOp module) {
  OpBuilder builder = OpBuilder::atBlockBegin(module.getBody());
  auto function = LLVM::LLVMFuncOp::create(
      builder, builder.getUnknownLoc(), gpuBarrierFunction,
      LLVM::LLVMFunctionType::get(LLVM::LLVMVoidType::get(module.getContext()),
                                  {}));
  module.walk([&](gpu::BarrierOp barrier) {
    builder.setInsertionPoint(barrier);
    LLVM::CallOp::create(builder, barrier.getLoc(), function, ValueRange());
    barrier.erase();
  });
}

static void addLoweringPasses(PassManager &passes, bool forSync) {
  passes.addPass(createConvertLinalgToLoopsPass());
  passes.addPass(createForallToForLoopPass());
  passes.addPass(createConvertNVGPUToNVVMPass());
  passes.addPass(createConvertVectorToSCFPass());
  passes.addPass(memref::createExpandStridedMetadataPass());
  passes.addPass(createLowerAffinePass());
  passes.addPass(createSCFToControlFlowPass());
  passes.addPass(arith::createArithExpandOpsPass());
  passes.addPass(createConvertNVVMToLLVMPass());
  if (!forSync)
    passes.addPass(createCanonicalizerPass());
  ConvertGpuOpsToNVVMOpsOptions gpuOptions;
  gpuOptions.hasRedux = true;
  passes.addNestedPass<gpu::GPUModuleOp>(
      createConvertGpuOpsToNVVMOps(gpuOptions));
  passes.addPass(createConvertVectorToLLVMPass());
  passes.addPass(createConvertToLLVMPass());
  if (!forSync)
    passes.addPass(createCanonicalizerPass());
  passes.addPass(createReconcileUnrealizedCastsPass());
  passes.addPass(LLVM::createDIScopeForLLVMFuncOpPass());
}

Expected<std::unique_ptr<llvm::Module>>
lowerKernels(ArrayRef<Operation *> kernels, llvm::LLVMContext &llvmContext,
             bool forSync) {
  MLIRContext *context = kernels.front()->getContext();
  context->loadDialect<gpu::GPUDialect, LLVM::LLVMDialect>();
  OpBuilder builder(context);
  OwningOpRef<ModuleOp> wrapper = ModuleOp::create(kernels.front()->getLoc());
  builder.setInsertionPointToStart(wrapper->getBody());
  auto device = gpu::GPUModuleOp::create(builder, wrapper->getLoc(), "kernels");
  // The data layout of the kernels' module sets the width of `index`.
  if (Attribute layout =
          kernels.front()->getParentOp()->getAttr("dlti.dl_spec"))
    device->setAttr("dlti.dl_spec", layout);
  builder.setInsertionPointToStart(device.getBody());
  for (Operation *symbol : reachableSymbols(kernels))
    builder.clone(*symbol);
  pipe::lowerToCalls(device);
  hoistSharedAllocations(device);
  device.walk(passTensorMapsAsPointers);
  if (forSync)
    keepBarriersStrict(device);

  std::unique_ptr<llvm::Module> module;
  Error error = guarded(context, [&] {
    PassManager passes = PassManager::on<ModuleOp>(context);
    addLoweringPasses(passes, forSync);
    if (succeeded(passes.run(*wrapper)) &&
        !wrapper->getOps<gpu::GPUModuleOp>().empty())
      module = translateModuleToLLVMIR(
          *wrapper->getOps<gpu::GPUModuleOp>().begin(), llvmContext, "kernels",
          /*disableVerification=*/true);
    return success(module != nullptr);
  });
  if (error)
    return error;
  if (Error invalid = verifyInput(*module))
    return invalid;
  return module;
}

} // namespace kopt
