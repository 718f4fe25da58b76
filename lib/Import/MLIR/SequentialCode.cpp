#include "Import/MLIR/SequentialCode.h"

#include "Import/MLIR/Forall.h"
#include "Import/MLIR/MLIRKernel.h"
#include "Import/MLIR/Marks.h"
#include "Import/MLIR/ThreadIds.h"
#include "kernel-opt/Semantics/Primitive.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"

namespace kopt {

using namespace mlir;

static constexpr StringRef unsharedBuffer =
    "the iterations of an scf.forall share this buffer, but it is not in "
    "workgroup memory";

bool isSiteMarker(Operation *op) {
  auto assembly = dyn_cast<LLVM::InlineAsmOp>(op);
  return assembly && assembly.getAsmString().starts_with(siteInstruction);
}

static bool isThreadForall(Operation *op) {
  return isMappedForall(op) && !isBlockForall(op);
}

static bool isForThreads(Operation *op) {
  return isa_and_nonnull<gpu::GPUDialect, nvgpu::NVGPUDialect,
                         NVVM::NVVMDialect>(op->getDialect()) &&
         !isa<gpu::BarrierOp, gpu::BlockIdOp, gpu::BlockDimOp, gpu::GridDimOp,
              gpu::DynamicSharedMemoryOp, gpu::PrintfOp, gpu::ReturnOp,
              gpu::TerminatorOp, gpu::GPUFuncOp, gpu::LaunchOp,
              gpu::SubgroupSizeOp, gpu::NumSubgroupsOp, gpu::ClusterIdOp,
              gpu::ClusterDimOp, gpu::ClusterBlockIdOp,
              gpu::ClusterDimBlocksOp>(op);
}

/// Whether `op` passes `test`, or calls a function with an operation that does.
static bool isOrCalls(Operation *op, OperationTest test) {
  auto call = dyn_cast<CallOpInterface>(op);
  Operation *callee = call ? call.resolveCallable() : nullptr;
  return test(op) ||
         (callee &&
          llvm::any_of(reachableSymbols(callee), [&](Operation *each) {
            return containsOperation(each, test);
          }));
}

bool isWrittenForThreads(Operation *owner) {
  auto launch = dyn_cast<gpu::LaunchOp>(owner);
  if (!launch)
    launch = owner->getParentOfType<gpu::LaunchOp>();
  // A value from before a warp's loop may still differ by lane in it.
  DenseSet<Value> varying;
  if (launch) {
    gpu::KernelDim3 ids = launch.getThreadIds();
    varying = {ids.x, ids.y, ids.z};
  }
  auto usesVarying = [&](Operation *op) {
    return llvm::any_of(op->getOperands(),
                        [&](Value value) { return varying.contains(value); });
  };
  if (auto function = owner->getParentOfType<FunctionOpInterface>())
    function->walk([&](Operation *op) {
      if (isa<gpu::ThreadIdOp, gpu::LaneIdOp, gpu::GlobalIdOp>(op) ||
          containsOperation(op, usesVarying))
        varying.insert_range(op->getResults());
    });
  return owner
      ->walk<WalkOrder::PreOrder>([&](Operation *op) {
        if (op != owner && isThreadForall(op))
          return WalkResult::skip();
        return isOrCalls(op, isForThreads) || usesVarying(op)
                   ? WalkResult::interrupt()
                   : WalkResult::advance();
      })
      .wasInterrupted();
}

/// Whether all threads must go through `op`, to get to something in it.
static bool needsAllThreads(Operation *op) {
  return containsOperation(op, [](Operation *inner) {
    return isMappedForall(inner) ||
           isOrCalls(inner, llvm::IsaPred<gpu::BarrierOp>);
  });
}

void markUnsharedBuffers(Operation *kernel) {
  kernel->walk<WalkOrder::PreOrder>([](Operation *op) {
    if (isa<memref::AllocOp, memref::AllocaOp>(op) &&
        !nvgpu::NVGPUDialect::hasSharedMemoryAddressSpace(
            cast<MemRefType>(op->getResult(0).getType())))
      markObstacle(op, unsharedBuffer);
    return isThreadForall(op) ? WalkResult::skip() : WalkResult::advance();
  });
}

static bool onlyReads(Operation *op) {
  auto effects = getEffectsRecursively(op);
  return effects && llvm::all_of(*effects, [](const auto &effect) {
           return isa<MemoryEffects::Read>(effect.getEffect());
         });
}

namespace {

struct Sequencer {
  int64_t threads;
  Operation *kernel;

  /// Moves the operations from `first` to just before `end` under a guard.
  void giveToFirstThread(Operation *first, Operation *end) const {
    IndexBuilder build(first);
    Value number = build.threadNumber();
    build.enterIf(
        build.isZero(threads == 0 ? number : build.remainder(number, threads)));
    build.getInsertionBlock()->getOperations().splice(
        build.getInsertionPoint(), first->getBlock()->getOperations(),
        first->getIterator(), end->getIterator());
    markAssumption(kernel, Assumption::SequentialCodeRunsOnce);
  }

  void visit(Operation *op) const {
    if (isThreadForall(op) || isSiteMarker(op) ||
        op->hasTrait<OpTrait::IsTerminator>() ||
        isa<gpu::BarrierOp, memref::DeallocOp>(op))
      return;
    if (needsAllThreads(op))
      return visitRegions(op);
    if (isa<memref::AllocOp, memref::AllocaOp>(op)) {
      if (!nvgpu::NVGPUDialect::hasSharedMemoryAddressSpace(
              cast<MemRefType>(op->getResult(0).getType())))
        markObstacle(op, unsharedBuffer);
      return;
    }
    if (isMemoryEffectFree(op))
      return;
    Operation *next = op->getNextNode();
    // Every thread does a read, so that each has the value.
    if (onlyReads(op))
      markAssumption(kernel, Assumption::SequentialCodeRunsOnce);
    else if (op->use_empty())
      giveToFirstThread(op, next);
    else
      markObstacle(op, "this operation writes memory and gives a result, but "
                       "is not mapped to threads");
    IndexBuilder build(op);
    build.setInsertionPoint(next);
    build.barrier(threads);
  }

  void visitRegions(Operation *owner) const {
    for (Region &region : owner->getRegions())
      for (Block &block : region)
        for (Operation *op : llvm::to_vector(llvm::make_pointer_range(block)))
          visit(op);
  }
};

} // namespace

void runOnce(Operation *owner, int64_t threads, Operation *kernel) {
  Sequencer sequencer{threads, kernel};
  Block &body = owner->getRegion(0).front();
  if (owner == kernel ||
      llvm::any_of(llvm::make_pointer_range(body), needsAllThreads))
    sequencer.visitRegions(owner);
  else
    sequencer.giveToFirstThread(&body.front(), body.getTerminator());
}

} // namespace kopt
