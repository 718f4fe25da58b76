// Resources that can be read from MLIR without lowering it: the shared memory
// that a kernel declares, and a rough register count for a kernel that cannot
// be lowered.
#include "Import/MLIR/MLIRKernel.h"

#include "kernel-opt/Performance/SharedMemory.h"
#include "kernel-opt/Support/Text.h"
#include "mlir/Analysis/Liveness.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"

namespace kopt {

using namespace mlir;

namespace {
struct Size {
  int64_t bytes = 0;
  int64_t alignmentBytes = 1;
};
} // namespace

/// Saturates far beyond any device's memory, so that sums cannot overflow.
static int64_t multiply(int64_t a, int64_t b) {
  return std::min<uint64_t>(llvm::SaturatingMultiply<uint64_t>(a, b),
                            int64_t{1} << 48);
}

/// The size of `type` by NVPTX's rules, under which every scalar and vector is
/// aligned to its size.
static Size sizeOf(Type type) {
  auto natural = [](int64_t bits) {
    int64_t bytes =
        llvm::PowerOf2Ceil(std::max<int64_t>(llvm::divideCeil(bits, 8), 1));
    return Size{bytes, bytes};
  };
  auto repeated = [](Size element, int64_t count) {
    return Size{multiply(element.bytes, count), element.alignmentBytes};
  };
  if (type.isIntOrFloat())
    return natural(type.getIntOrFloatBitWidth());
  if (auto vector = dyn_cast<VectorType>(type)) {
    Type element = vector.getElementType();
    int64_t width = vector.getRank() > 0 ? vector.getShape().back() : 1;
    return repeated(natural(multiply(element.isIntOrFloat()
                                         ? element.getIntOrFloatBitWidth()
                                         : 64,
                                     width)),
                    vector.getNumElements() / width);
  }
  if (auto complex = dyn_cast<ComplexType>(type))
    return repeated(sizeOf(complex.getElementType()), 2);
  if (auto array = dyn_cast<LLVM::LLVMArrayType>(type))
    return repeated(sizeOf(array.getElementType()), array.getNumElements());
  if (auto record = dyn_cast<LLVM::LLVMStructType>(type)) {
    Size size;
    for (Type field : record.getBody()) {
      Size part = sizeOf(field);
      size.alignmentBytes = record.isPacked() ? 1
                                              : std::max(size.alignmentBytes,
                                                         part.alignmentBytes);
      size.bytes = llvm::alignTo(size.bytes,
                                 record.isPacked() ? 1 : part.alignmentBytes) +
                   part.bytes;
    }
    return {
        static_cast<int64_t>(llvm::alignTo(size.bytes, size.alignmentBytes)),
        size.alignmentBytes};
  }
  return natural(64);
}

/// A strided buffer spans its padding too. One of dynamic shape has size 0.
static Size bufferSize(MemRefType type) {
  Size size = sizeOf(type.getElementType());
  int64_t elements = type.hasStaticShape();
  for (int64_t extent : type.getShape())
    elements = multiply(elements, extent);
  SmallVector<int64_t> strides;
  int64_t offset = 0;
  if (elements > 0 && !type.getLayout().isIdentity() &&
      succeeded(type.getStridesAndOffset(strides, offset)) && offset >= 0 &&
      llvm::all_of(strides, [](int64_t stride) { return stride >= 0; })) {
    int64_t span = offset + 1;
    for (auto [extent, stride] : llvm::zip(type.getShape(), strides))
      span += multiply(extent - 1, stride);
    elements = std::max(elements, span);
  }
  return {multiply(size.bytes, elements), size.alignmentBytes};
}

static bool isShared(MemRefType type) {
  return nvgpu::NVGPUDialect::hasSharedMemoryAddressSpace(type);
}

namespace {

class SharedCollector {
public:
  void visit(Operation *op) {
    if (auto function = dyn_cast<gpu::GPUFuncOp>(op)) {
      for (auto [index, buffer] :
           llvm::enumerate(function.getWorkgroupAttributions())) {
        auto alignment = dyn_cast_or_null<IntegerAttr>(
            function.getWorkgroupAttributionAttr(index, "llvm.align"));
        if (auto type = dyn_cast<MemRefType>(buffer.getType()))
          add("workgroup#" + std::to_string(index), bufferSize(type),
              alignment ? alignment.getInt() : 0, /*isVisible=*/false);
      }
    } else if (auto global = dyn_cast<memref::GlobalOp>(op);
               global && isShared(global.getType())) {
      add(global.getSymName().str(), bufferSize(global.getType()),
          global.getAlignment().value_or(0), global.isPublic());
    } else if (auto variable = dyn_cast<LLVM::GlobalOp>(op);
               variable && variable.getAddrSpace() == 3) {
      bool isLocal = variable.getLinkage() == LLVM::Linkage::Internal ||
                     variable.getLinkage() == LLVM::Linkage::Private;
      add(variableNameOf(variable.getSymName()),
          sizeOf(variable.getGlobalType()), variable.getAlignment().value_or(0),
          !isLocal);
    } else if (isa<memref::AllocOp, memref::AllocaOp>(op)) {
      auto alignment = op->getAttrOfType<IntegerAttr>("alignment");
      if (auto type = cast<MemRefType>(op->getResult(0).getType());
          isShared(type))
        add("alloc@" + std::to_string(locationOf(op->getLoc()).line),
            bufferSize(type), alignment ? alignment.getInt() : 0,
            /*isVisible=*/false);
    } else if (auto barriers = dyn_cast<nvgpu::MBarrierCreateOp>(op)) {
      add("mbarrier",
          {8 * static_cast<int64_t>(
                   barriers.getBarriers().getType().getNumBarriers()),
           8},
          /*alignmentBytes=*/0, /*isVisible=*/false);
    } else if (auto reduction = dyn_cast<gpu::AllReduceOp>(op)) {
      // Upstream's expansion keeps a partial result for each warp.
      add("all_reduce@" + std::to_string(locationOf(op->getLoc()).line),
          bufferSize(MemRefType::get({warpSize}, reduction.getType())),
          /*alignmentBytes=*/0, /*isVisible=*/false);
    } else if (isa<gpu::DynamicSharedMemoryOp>(op)) {
      add(/*name=*/"", /*size=*/{}, /*alignmentBytes=*/0, /*isVisible=*/true);
    }
  }

  SharedUsage finish() {
    SharedUsage usage =
        layOutShared(std::move(variables), dynamicAlignmentBytes);
    usage.usesDynamic = dynamicAlignmentBytes > 0;
    return usage;
  }

private:
  /// A buffer of size 0 is dynamic shared memory. An alignment of 0 means that
  /// of the type.
  void add(std::string name, Size size, int64_t alignmentBytes,
           bool isVisible) {
    if (alignmentBytes <= 0)
      alignmentBytes = size.alignmentBytes;
    if (size.bytes == 0)
      dynamicAlignmentBytes = std::max(dynamicAlignmentBytes, alignmentBytes);
    else
      variables.push_back({std::move(name), size.bytes, alignmentBytes,
                           isVisible ? SharedVariable::Scope::Visible
                                     : SharedVariable::Scope::Function});
  }

  std::vector<SharedVariable> variables;
  int64_t dynamicAlignmentBytes = 0;
};

} // namespace

SharedUsage measureDeclaredShared(Operation *kernel) {
  SharedCollector collector;
  for (Operation *symbol : reachableSymbols(kernel))
    symbol->walk<WalkOrder::PreOrder>(
        [&](Operation *op) { collector.visit(op); });
  return collector.finish();
}

/// The most words live at once inside `parent`, counting only its own values.
static int64_t mostLiveWords(Operation *parent, const Liveness &liveness,
                             int64_t &budget) {
  int64_t most = 0;
  for (Region &region : parent->getRegions()) {
    for (Block &block : region) {
      for (Operation &op : block) {
        // Each liveness query scans the block, so a huge kernel is cut off.
        if (--budget < 0)
          return most;
        int64_t words = mostLiveWords(&op, liveness, budget);
        for (Value value :
             liveness.getLiveness(&block)->currentlyLiveValues(&op)) {
          Operation *definer = value.getDefiningOp();
          bool isFree = definer ? definer->hasTrait<OpTrait::ConstantLike>()
                                : isa<FunctionOpInterface>(parent) &&
                                      block.isEntryBlock();
          if (!isFree && value.getParentRegion() == &region &&
              !value.getType().isInteger(1))
            words += value.getType().isIndex()
                         ? 1
                         : llvm::divideCeil(sizeOf(value.getType()).bytes, 4);
        }
        most = std::max(most, words);
      }
    }
  }
  return most;
}

Resources estimateRoughly(Operation *kernel) {
  // The stack pointer, reserved registers and an address or two.
  constexpr int64_t overhead = 8;
  int64_t budget = 2000;
  Resources resources;
  resources.registers =
      overhead + mostLiveWords(kernel, Liveness(kernel), budget);
  for (Operation *symbol : reachableSymbols(kernel))
    symbol->walk([&](Operation *op) {
      if (isa<gpu::BarrierOp, gpu::AllReduceOp, NVVM::Barrier0Op,
              NVVM::BarrierOp>(op))
        resources.barriers = 1;
    });
  return resources;
}

} // namespace kopt
