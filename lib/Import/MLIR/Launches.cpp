#include "Import/MLIR/Launches.h"

#include "Import/MLIR/Buffers.h"
#include "Model/HostValues.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"

namespace kopt {

using namespace mlir;

namespace {

class ArgumentReader {
public:
  ArgumentReader(ValueRange operands, Operation *kernel) : operands(operands) {
    // A kernel that is already lowered may take a bare pointer for a memref.
    auto lowered = dyn_cast_or_null<LLVM::LLVMFuncOp>(kernel);
    hasBarePointers = lowered && lowered.getNumArguments() == operands.size();
    int64_t position = 0;
    for (Value operand : operands) {
      positions.push_back(position);
      position +=
          hasBarePointers ? 1 : loweredParameterNames(operand.getType()).size();
    }
  }

  std::vector<LaunchArgument> readScalars(HostExpressions &host) const {
    std::vector<LaunchArgument> arguments;
    for (auto [index, operand] : llvm::enumerate(operands))
      if (operand.getType().isIntOrIndex())
        arguments.push_back({positions[index], "arg" + std::to_string(index),
                             host.valueOf(operand)});
    return arguments;
  }

  /// Adds the strides that the host fixes and the types leave open.
  void addKnownStrides(std::vector<LaunchArgument> &arguments,
                       HostExpressions &host) const {
    for (auto [index, operand] : llvm::enumerate(operands)) {
      auto type = dyn_cast<MemRefType>(operand.getType());
      if (!hasDescriptor(index) || type.getLayout().isIdentity())
        continue;
      int64_t position = positions[index] + 3 + type.getRank();
      for (const Expr &stride : host.layoutOf(operand).strides) {
        if (stride.constant())
          arguments.push_back({position, "", stride});
        ++position;
      }
    }
  }

  /// Null if no two arguments share a buffer.
  std::shared_ptr<const HostValues> readAliases() const {
    SmallVector<unsigned> indices;
    SmallVector<Value> pointers;
    for (auto [index, operand] : llvm::enumerate(operands))
      if (isa<MemRefType, LLVM::LLVMPointerType>(operand.getType())) {
        indices.push_back(index);
        pointers.push_back(operand);
      }
    HostExpressions host(/*namesUnknowns=*/true);
    HostValues all;
    for (const BufferCase &found : findBuffers(pointers, host)) {
      ArgumentCase own = describe(found, indices, host);
      auto same = llvm::find_if(all.cases, [&](const ArgumentCase &known) {
        return known.values == own.values;
      });
      if (same == all.cases.end())
        all.cases.push_back(std::move(own));
      else
        same->isDoubtful &= own.isDoubtful;
    }
    return all.cases.size() == 1 && all.cases[0].values.empty()
               ? nullptr
               : std::make_shared<HostValues>(std::move(all));
  }

  /// Gives `launch` the sizes of the memrefs that the host allocates.
  void addAllocations(Launch &launch, HostExpressions &host) const {
    std::vector<HostAllocation> found;
    std::vector<LaunchArgument> layouts;
    for (auto [index, operand] : llvm::enumerate(operands)) {
      auto type = dyn_cast<MemRefType>(operand.getType());
      Value whole = operand;
      while (auto cast = whole.getDefiningOp<memref::CastOp>())
        whole = cast.getSource();
      Operation *allocation = whole.getDefiningOp();
      if (!type || !type.getLayout().isIdentity() ||
          elementBytesOf(type) == 0 ||
          !isa_and_nonnull<gpu::AllocOp, memref::AllocOp>(allocation))
        continue;
      Expr bytes = elementBytesOf(type);
      for (const Expr &size : host.layoutOf(whole).sizes)
        bytes = Expr::binary(Expr::Op::Multiply, bytes, size);
      found.push_back({{positions[index] + hasDescriptor(index)},
                       bytes,
                       /*offsetBytes=*/0,
                       /*condition=*/1,
                       locationOf(allocation->getLoc())});
      if (hasDescriptor(index) && !type.hasStaticShape())
        addLayout(layouts, index, host);
    }
    // Pointers that share a buffer come with a host of their own, whose names
    // differ.
    if (found.empty() || launch.hostValues)
      return;
    ArgumentCase own{.allocations = std::move(found)};
    if (!layouts.empty()) {
      own.arguments = launch.arguments;
      llvm::append_range(own.arguments, layouts);
    }
    launch.hostValues =
        std::make_shared<HostValues>(HostValues{{std::move(own)}});
  }

private:
  bool hasDescriptor(unsigned index) const {
    return !hasBarePointers && isa<MemRefType>(operands[index].getType());
  }

  /// `indices` has the operand of each of the case's places.
  ArgumentCase describe(const BufferCase &found, ArrayRef<unsigned> indices,
                        HostExpressions &host) const {
    ArgumentCase own;
    own.isDoubtful = found.isDoubtful;
    for (auto [index, place] : llvm::zip(indices, found.places)) {
      auto isFellow = [&](const BufferPlace &other) {
        return other.isSameBuffer(place);
      };
      auto global = place.buffer.getDefiningOp<memref::GetGlobalOp>();
      if (!global && llvm::count_if(found.places, isFellow) < 2)
        continue;
      std::string buffer =
          global ? HostValue::variableMark + global.getName().str()
                 : std::to_string(llvm::find_if(found.places, isFellow) -
                                  found.places.begin());
      // Accesses go through the second pointer of a descriptor.
      own.values.push_back(
          {{positions[index] + hasDescriptor(index)},
           /*bytes=*/8,
           place.offsetBytes.isKnown() ? place.offsetBytes : host.unknown(),
           /*isPointer=*/true,
           buffer});
      if (hasDescriptor(index))
        addLayout(own.arguments, index, host);
    }
    if (!own.values.empty()) {
      llvm::append_range(own.arguments, readScalars(host));
      own.facts = host.facts;
    }
    return own;
  }

  void addLayout(std::vector<LaunchArgument> &arguments, unsigned index,
                 HostExpressions &host) const {
    MemRefLayout layout = host.layoutOf(operands[index]);
    int64_t position = positions[index] + 2;
    for (const Expr &value : llvm::concat<const Expr>(
             ArrayRef(layout.offset), layout.sizes, layout.strides))
      arguments.push_back({position++, "", value});
  }

  ValueRange operands;
  bool hasBarePointers = false;
  /// Of each operand's first parameter in the lowered kernel.
  SmallVector<int64_t> positions;
};

} // namespace

Launch readLaunch(gpu::LaunchFuncOp op, Operation *kernel) {
  HostExpressions host(/*namesUnknowns=*/false);
  auto extents = [&](gpu::KernelDim3 dim) {
    return ExprDim3{host.valueOf(dim.x), host.valueOf(dim.y),
                    host.valueOf(dim.z)};
  };
  Launch launch;
  launch.block = extents(op.getBlockSizeOperandValues());
  launch.grid = extents(op.getGridSizeOperandValues());
  if (op.hasClusterSize())
    launch.cluster = extents(op.getClusterSizeOperandValues());
  launch.dynamicSharedBytes =
      op.getDynamicSharedMemorySize()
          ? host.valueOf(Value(op.getDynamicSharedMemorySize()))
          : Expr(0);
  launch.location = locationOf(op.getLoc());
  // MLIR's CUDA runtime sets the attribute before each launch.
  launch.optsIn = true;
  ArgumentReader reader(op.getKernelOperands(), kernel);
  launch.arguments = reader.readScalars(host);
  reader.addKnownStrides(launch.arguments, host);
  launch.hostValues = reader.readAliases();
  reader.addAllocations(launch, host);
  return launch;
}

std::vector<Launch> readCalls(Operation *kernel, Operation *root) {
  std::vector<Launch> launches;
  LaunchBounds bounds = readBounds(kernel);
  root->walk([&](CallOpInterface call) {
    if (call.resolveCallable() != kernel)
      return;
    Launch &launch = launches.emplace_back();
    if (bounds.knownBlock)
      launch.block = toExprs(*bounds.knownBlock);
    if (bounds.knownGrid)
      launch.grid = toExprs(*bounds.knownGrid);
    launch.location = locationOf(call.getLoc());
    launch.hostValues =
        ArgumentReader(call.getArgOperands(), kernel).readAliases();
  });
  if (llvm::none_of(launches, [](const Launch &launch) {
        return launch.hostValues != nullptr;
      }))
    launches.clear();
  return launches;
}

} // namespace kopt
