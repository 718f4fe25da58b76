#include "Import/MLIR/MemoryOperations.h"

#include "Import/MLIR/MLIRKernel.h"
#include "Import/MLIR/Marks.h"
#include "Import/MLIR/OpaqueOperations.h"
#include "Import/MLIR/ThreadIds.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Dialect/Vector/Transforms/LoweringPatterns.h"
#include "mlir/IR/AttrTypeSubElements.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "mlir/Transforms/RegionUtils.h"
#include "llvm/Support/NVPTXAddrSpace.h"

namespace kopt {

using namespace mlir;

/// Turns each `memref.alloc` of shared memory in a kernel into a global. The
/// compilers that emit such allocations do the same later, and upstream's
/// lowering does not.
static void hoistSharedAllocations(gpu::GPUModuleOp module) {
  SymbolTable symbols(module);
  module.walk([&](Operation *op) {
    if (!isa<memref::AllocOp, memref::AllocaOp>(op))
      return;
    auto type = cast<MemRefType>(op->getResult(0).getType());
    if (!nvgpu::NVGPUDialect::hasSharedMemoryAddressSpace(type))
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
    if (auto type = dyn_cast<MemRefType>(free.getMemref().getType());
        type && nvgpu::NVGPUDialect::hasSharedMemoryAddressSpace(type))
      free.erase();
  });
}

static bool isForeignSpace(Attribute space) {
  return space && (isa<OpaqueAttr>(space) ||
                   !isUpstreamDialect(space.getDialect().getNamespace()));
}

/// Only the conversion of the `gpu` dialect knows its address spaces, so a
/// vector transfer on one of them would not be lowered. A buffer in a space of
/// the compiler's own comes from the host, since none is allocated.
static void numberAddressSpaces(gpu::GPUModuleOp module) {
  namespace spaces = llvm::NVPTXAS;
  AttrTypeReplacer replacer;
  replacer.addReplacement([](MemRefType type) -> std::optional<Type> {
    auto space = dyn_cast_or_null<gpu::AddressSpaceAttr>(type.getMemorySpace());
    if (!space && !isForeignSpace(type.getMemorySpace()))
      return std::nullopt;
    unsigned number = spaces::ADDRESS_SPACE_GENERIC;
    if (space && space.getValue() == gpu::AddressSpace::Workgroup)
      number = spaces::ADDRESS_SPACE_SHARED;
    else if (space && space.getValue() == gpu::AddressSpace::Global)
      number = spaces::ADDRESS_SPACE_GLOBAL;
    return MemRefType(MemRefType::Builder(type).setMemorySpace(
        Builder(type.getContext()).getI64IntegerAttr(number)));
  });
  replacer.recursivelyReplaceElementsIn(module, /*replaceAttrs=*/true,
                                        /*replaceLocs=*/false,
                                        /*replaceTypes=*/true);
}

static Error checkAllocation(Operation *op) {
  auto global = dyn_cast<memref::GlobalOp>(op);
  auto type =
      global ? global.getType() : cast<MemRefType>(op->getResult(0).getType());
  if (isForeignSpace(type.getMemorySpace()))
    return obstacleAt(op, "it is not known which threads share this buffer's "
                          "memory space");
  if (nvgpu::NVGPUDialect::hasSharedMemoryAddressSpace(type) &&
      !type.hasStaticShape())
    return obstacleAt(op, "this workgroup buffer has no static shape");
  return Error::success();
}

/// Upstream lowers a vector access to one of consecutive, packed bytes, even
/// where the memref's elements are not laid out in that way.
static Error checkVectorAccess(Operation *op) {
  for (Type operand : op->getOperandTypes()) {
    auto type = dyn_cast<MemRefType>(operand);
    if (!type)
      continue;
    if (type.getElementType().isIntOrFloat() &&
        type.getElementTypeBitWidth() < CHAR_BIT)
      return obstacleAt(op, "a vector access to elements of less than a byte "
                            "needs the emulation of narrow types first");
    if (!isa<VectorTransferOpInterface>(op) && type.getRank() > 0 &&
        !type.isLastDimUnitStride() &&
        llvm::any_of(
            llvm::concat<Type>(op->getOperandTypes(), op->getResultTypes()),
            [](Type each) {
              auto vector = dyn_cast<VectorType>(each);
              return vector && vector.getNumElements() > 1;
            }))
      return obstacleAt(op, "this vector access needs a stride of 1");
  }
  return Error::success();
}

/// Upstream's conversions delete a load whose value goes unused, but it races
/// like any other.
static void keepUnusedLoads(gpu::GPUModuleOp module, StandIns &standIns) {
  DenseSet<Operation *> unused;
  SmallVector<Operation *> all = collectOperations(
      module, [](Operation *op) { return op->getNumResults() > 0; });
  for (Operation *op : llvm::reverse(all)) {
    if (!wouldOpBeTriviallyDead(op) ||
        !llvm::all_of(op->getUsers(),
                      [&](Operation *user) { return unused.contains(user); }))
      continue;
    unused.insert(op);
    if (!hasEffect<MemoryEffects::Read>(op))
      continue;
    IndexBuilder build(op);
    build.setInsertionPointAfter(op);
    standIns.call(build, StandIn::AnyValue, {}, op->getResults());
  }
}

/// Upstream lowers such a copy to a call of its runtime for the host.
static void expandStridedCopy(memref::CopyOp copy) {
  auto from = dyn_cast<MemRefType>(copy.getSource().getType()),
       to = dyn_cast<MemRefType>(copy.getTarget().getType());
  if (!from || !to ||
      (from.getLayout().isIdentity() && to.getLayout().isIdentity()))
    return;
  IndexBuilder build(copy);
  SmallVector<Value> indices;
  for (int64_t axis = 0; axis < from.getRank(); ++axis)
    indices.push_back(build.enterLoop(
        build.createOrFold<memref::DimOp>(copy.getSource(), axis)));
  memref::StoreOp::create(
      build, memref::LoadOp::create(build, copy.getSource(), indices),
      copy.getTarget(), indices);
  copy.erase();
}

/// The vector operations that `convert-vector-to-llvm` expects to be gone.
static void lowerVectorOperations(gpu::GPUModuleOp module) {
  auto apply = [&](OperationTest test,
                   llvm::function_ref<void(RewritePatternSet &)> populate) {
    RewritePatternSet patterns(module.getContext());
    populate(patterns);
    std::ignore = applyOpPatternsGreedily(
        collectOperations(module, test), std::move(patterns),
        GreedyRewriteConfig().setStrictness(
            GreedyRewriteStrictness::ExistingAndNewOps));
  };
  apply(llvm::IsaPred<vector::MaskOp>, [](RewritePatternSet &patterns) {
    vector::populateVectorMaskLoweringPatternsForSideEffectingOps(patterns);
  });
  apply(llvm::IsaPred<vector::MultiDimReductionOp, vector::ScanOp>,
        [](RewritePatternSet &patterns) {
          vector::populateVectorMultiReductionLoweringPatterns(
              patterns, vector::VectorMultiReductionLowering::InnerParallel);
          vector::populateVectorScanLoweringPatterns(patterns);
        });
}

Error prepareMemoryOperations(gpu::GPUModuleOp module) {
  for (Operation *op : collectOperations(
           module,
           llvm::IsaPred<memref::AllocOp, memref::AllocaOp, memref::GlobalOp>))
    if (Error error = checkAllocation(op))
      return error;
  for (Operation *op : collectOperations(
           module,
           llvm::IsaPred<vector::LoadOp, vector::StoreOp, vector::MaskedLoadOp,
                         vector::MaskedStoreOp, vector::ExpandLoadOp,
                         vector::CompressStoreOp, VectorTransferOpInterface>))
    if (Error error = checkVectorAccess(op))
      return error;
  hoistSharedAllocations(module);
  numberAddressSpaces(module);
  module.walk(expandStridedCopy);
  lowerVectorOperations(module);
  return Error::success();
}

void modelMemoryOperations(gpu::GPUModuleOp module, StandIns &standIns) {
  keepUnusedLoads(module, standIns);
  auto exchange = [&](Operation *op, Value buffer, ValueRange indices,
                      ValueRange used) {
    IndexBuilder build(op);
    Value value =
        standIns.call(build, StandIn::AnyValue, op->getResultTypes(), used)[0];
    op->replaceAllUsesWith(memref::AtomicRMWOp::create(
        build, arith::AtomicRMWKind::assign, value, buffer, indices));
    op->erase();
  };
  module.walk([&](memref::GenericAtomicRMWOp update) {
    llvm::SetVector<Value> used;
    getUsedValuesDefinedAbove(update.getAtomicBody(), used);
    exchange(update, update.getMemref(), update.getIndices(),
             used.getArrayRef());
  });
  module.walk([&](memref::AtomicRMWOp update) {
    if (update.getKind() == arith::AtomicRMWKind::mulf ||
        update.getKind() == arith::AtomicRMWKind::muli)
      exchange(update, update.getMemref(), update.getIndices(),
               update.getValue());
  });
  module.walk([](memref::AllocOp alloc) {
    // A buffer that leaves its block of code may outlive a stack slot.
    if (!alloc.getType().hasStaticShape() || alloc.getType().getMemorySpace() ||
        llvm::any_of(alloc->getUsers(), [](Operation *user) {
          return user->hasTrait<OpTrait::IsTerminator>();
        }))
      return;
    for (Operation *user : llvm::to_vector(alloc->getUsers()))
      if (isa<memref::DeallocOp>(user))
        user->erase();
    auto builder = OpBuilder::atBlockBegin(
        &alloc->getParentOfType<FunctionOpInterface>().front());
    alloc->replaceAllUsesWith(
        memref::AllocaOp::create(builder, alloc.getLoc(), alloc.getType()));
    alloc.erase();
  });
}

} // namespace kopt
