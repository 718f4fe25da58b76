#include "Import/MLIR/Lowering.h"

#include "Import/MLIR/Collectives.h"
#include "Import/MLIR/MLIRKernel.h"
#include "Import/MLIR/Marks.h"
#include "Import/MLIR/MemoryOperations.h"
#include "Import/MLIR/OpaqueOperations.h"
#include "kernel-opt/Dialect/Pipe.h"
#include "kernel-opt/Import/LLVMInput.h"
#include "kernel-opt/Semantics/Primitive.h"
#include "mlir/Conversion/Passes.h"
#include "mlir/Dialect/Arith/Transforms/Passes.h"
#include "mlir/Dialect/LLVMIR/Transforms/Passes.h"
#include "mlir/Dialect/Linalg/Passes.h"
#include "mlir/Dialect/MemRef/Transforms/Passes.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/SCF/Transforms/Passes.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Interfaces/VectorInterfaces.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "mlir/Transforms/Passes.h"

namespace kopt {

using namespace mlir;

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

static constexpr StringRef blockLabel = "// kopt.block ";

/// Upstream's conversions merge blocks that look alike, which would turn the
/// barriers in the two arms of a divergent branch into one that all threads
/// reach. So each block gets inline assembly that no other has.
static void labelBlocks(gpu::GPUModuleOp module) {
  unsigned count = 0;
  module.walk([&](Block *block) {
    if (block->getParent()->hasOneBlock())
      return;
    auto builder = OpBuilder::atBlockBegin(block);
    OperationState state(block->front().getLoc(),
                         LLVM::InlineAsmOp::getOperationName());
    state.addAttribute("asm_string",
                       builder.getStringAttr(blockLabel + Twine(count++)));
    state.addAttribute("constraints", builder.getStringAttr(""));
    state.addAttribute("has_side_effects", builder.getUnitAttr());
    builder.create(state);
  });
}

static void eraseBlockLabels(gpu::GPUModuleOp module) {
  module.walk([](LLVM::InlineAsmOp assembly) {
    if (assembly.getAsmString().starts_with(blockLabel))
      assembly.erase();
  });
}

/// Whether every transfer has few enough rows to give each its own access.
/// Otherwise the rows go through a local buffer, in a loop.
static bool hasOnlySmallTransfers(Operation *root) {
  constexpr int64_t mostRows = 32;
  return !containsOperation(root, [](Operation *op) {
    auto transfer = dyn_cast<VectorTransferOpInterface>(op);
    return transfer && transfer.getVectorType().getRank() > 1 &&
           transfer.getVectorType().getNumElements() >
               mostRows * transfer.getVectorType().getShape().back();
  });
}

namespace {

/// A copy of some kernels, on its way to LLVM IR.
class Lowering {
public:
  explicit Lowering(ArrayRef<Operation *> kernels)
      : wrapper(ModuleOp::create(kernels.front()->getLoc())) {
    auto builder = OpBuilder::atBlockBegin(wrapper->getBody());
    device = gpu::GPUModuleOp::create(builder, wrapper->getLoc(), "kernels");
    // The data layout of the kernels' module sets the width of `index`.
    if (Attribute layout =
            kernels.front()->getParentOp()->getAttr("dlti.dl_spec"))
      device->setAttr("dlti.dl_spec", layout);
    builder.setInsertionPointToStart(device.getBody());
    for (Operation *symbol : reachableSymbols(kernels))
      builder.clone(*symbol);
  }

  /// Fails on what has a meaning that a lowering would silently lose.
  Error check() {
    if (Error error = findMarkedObstacle(device))
      return error;
    for (Operation *op : collectOperations(device, [](Operation *op) {
           auto forall = dyn_cast<scf::ForallOp>(op);
           return forall && forall.getMapping() &&
                  !forall.getMapping()->empty();
         }))
      return obstacleAt(op,
                        "this scf.forall has a mapping that is not "
                        "modelled, or is in a function that a kernel calls");
    for (Operation *op : collectOperations(device, [](Operation *op) {
           return isa<scf::ParallelOp>(op) && op->hasAttr("mapping");
         }))
      return obstacleAt(op, "this scf.parallel could not be mapped to threads");
    for (Operation *op : collectOperations(device, [](Operation *op) {
           return isa<gpu::AllReduceOp>(op) &&
                  containsOperation(op, [&](Operation *inner) {
                    return inner != op && !isMemoryEffectFree(inner);
                  });
         }))
      return obstacleAt(op, "the body of this reduction has side effects");
    return Error::success();
  }

  /// Runs rewrites that may crash on IR that they were not written for.
  Error rewrite(llvm::function_ref<Error()> work) {
    std::optional<Note> problem;
    if (Error crash = guarded(device.getContext(), [&] {
          if (Error error = work())
            problem = toNote(std::move(error));
          return success();
        }))
      return crash;
    return problem ? llvm::make_error<Obstacle>(*problem) : Error::success();
  }

  Error prepare() {
    pipe::lowerToCalls(device);
    device.walk(passTensorMapsAsPointers);
    return prepareMemoryOperations(device);
  }

  Error convert(bool forVerifier) {
    return guarded(device.getContext(), [&] {
      return success(succeeded(run(forVerifier,
                                   [&](PassManager &passes) {
                                     addControlFlowPasses(passes);
                                   })) &&
                     succeeded(run(forVerifier, [&](PassManager &passes) {
                       addLLVMPasses(passes, forVerifier);
                     })));
    });
  }

  Expected<std::unique_ptr<llvm::Module>>
  translate(llvm::LLVMContext &context) {
    for (Operation *op : collectOperations(
             device, [](Operation *op) { return !isLowered(op); }))
      return obstacleAt(op, "'" + op->getName().getStringRef() +
                                "' has no lowering to LLVM IR");
    std::unique_ptr<llvm::Module> module;
    if (Error error = guarded(device.getContext(), [&] {
          PassManager passes = PassManager::on<ModuleOp>(device.getContext());
          passes.addPass(LLVM::createDIScopeForLLVMFuncOpPass());
          if (succeeded(passes.run(*wrapper)) && succeeded(verify(*wrapper)))
            module = translateModuleToLLVMIR(device, context, "kernels",
                                             /*disableVerification=*/true);
          return success(module != nullptr);
        }))
      return error;
    if (Error invalid = verifyInput(*module))
      return invalid;
    return module;
  }

  gpu::GPUModuleOp device;

private:
  LogicalResult run(bool keepsBlocks,
                    llvm::function_ref<void(PassManager &)> add) {
    if (keepsBlocks)
      labelBlocks(device);
    PassManager passes = PassManager::on<ModuleOp>(device.getContext());
    // Some `gpu` operations do not verify with a numbered address space.
    passes.enableVerifier(false);
    add(passes);
    if (failed(passes.run(*wrapper)))
      return failure();
    eraseBlockLabels(device);
    return success();
  }

  void addControlFlowPasses(PassManager &passes) const {
    passes.addPass(createConvertLinalgToLoopsPass());
    passes.addPass(createForallToForLoopPass());
    passes.addPass(createConvertNVGPUToNVVMPass());
    passes.addPass(createConvertVectorToSCFPass(
        VectorTransferToSCFOptions().enableFullUnroll(
            hasOnlySmallTransfers(device))));
    passes.addPass(memref::createExpandStridedMetadataPass());
    passes.addPass(createLowerAffinePass());
    passes.addPass(createSCFToControlFlowPass());
  }

  static void addLLVMPasses(PassManager &passes, bool forVerifier) {
    passes.addPass(createConvertComplexToStandardPass());
    passes.addPass(arith::createArithExpandOpsPass());
    passes.addPass(createConvertNVVMToLLVMPass());
    if (!forVerifier)
      passes.addNestedPass<gpu::GPUModuleOp>(createCanonicalizerPass());
    ConvertGpuOpsToNVVMOpsOptions gpuOptions;
    gpuOptions.hasRedux = true;
    passes.addNestedPass<gpu::GPUModuleOp>(
        createConvertGpuOpsToNVVMOps(gpuOptions));
    ConvertVectorToLLVMPassOptions vectorOptions;
    vectorOptions.force32BitVectorIndices = !forVerifier;
    passes.addPass(createConvertVectorToLLVMPass(vectorOptions));
    passes.addPass(createConvertToLLVMPass());
    if (!forVerifier)
      passes.addNestedPass<gpu::GPUModuleOp>(createCanonicalizerPass());
    passes.addPass(createReconcileUnrealizedCastsPass());
  }

  OwningOpRef<ModuleOp> wrapper;
};

} // namespace

Expected<std::unique_ptr<llvm::Module>>
lowerForPerformance(ArrayRef<Operation *> kernels, llvm::LLVMContext &context) {
  Lowering lowering(kernels);
  if (Error error = lowering.check())
    return error;
  if (Error error = lowering.rewrite([&] {
        expandCollectives(lowering.device);
        return lowering.prepare();
      }))
    return error;
  if (Error error = lowering.convert(/*forVerifier=*/false))
    return error;
  return lowering.translate(context);
}

Expected<VerifierCode> lowerForVerifier(ArrayRef<Operation *> kernels,
                                        llvm::LLVMContext &context) {
  Lowering lowering(kernels);
  StandIns standIns(lowering.device);
  OpaqueOperations opaque(lowering.device, standIns);
  if (Error error = lowering.check())
    return error;
  if (Error error = lowering.rewrite([&]() -> Error {
        if (Error error = opaque.replaceForeign())
          return error;
        modelCollectives(lowering.device, standIns);
        modelMemoryOperations(lowering.device, standIns);
        keepBarriersStrict(lowering.device);
        return lowering.prepare();
      }))
    return error;
  if (Error error = lowering.convert(/*forVerifier=*/true))
    return error;
  Expected<bool> hadLeftovers = opaque.replaceLeftovers();
  if (!hadLeftovers)
    return hadLeftovers.takeError();
  if (*hadLeftovers)
    if (Error error = lowering.convert(/*forVerifier=*/true))
      return error;
  Expected<std::unique_ptr<llvm::Module>> module = lowering.translate(context);
  if (!module)
    return module.takeError();
  standIns.expand(**module);
  return VerifierCode{std::move(*module), opaque.assumptions,
                      opaque.widenedAccesses};
}

} // namespace kopt
