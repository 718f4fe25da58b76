// What a kernel's own operation says: its bounds, its parameters, and the
// symbols that it refers to.
#include "Import/MLIR/MLIRKernel.h"

#include "mlir/Dialect/Utils/StaticValueUtils.h"

namespace kopt {

using namespace mlir;

Location locationOf(mlir::Location location) {
  auto place = location->findInstanceOf<FileLineColLoc>();
  return place ? Location{place.getFilename().str(), place.getLine(),
                          place.getColumn()}
               : Location();
}

bool containsOperation(Operation *root, OperationTest test) {
  return root
      ->walk<WalkOrder::PreOrder>([&](Operation *op) {
        return test(op) ? WalkResult::interrupt() : WalkResult::advance();
      })
      .wasInterrupted();
}

SmallVector<Operation *> collectOperations(Operation *root,
                                           OperationTest test) {
  SmallVector<Operation *> found;
  root->walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (test(op))
      found.push_back(op);
  });
  return found;
}

Operation *kernelOf(Operation *op, SymbolTableCollection &symbols) {
  auto launch = dyn_cast<gpu::LaunchFuncOp>(op);
  return launch ? symbols.lookupSymbolIn(launch->getParentOfType<ModuleOp>(),
                                         launch.getKernel())
                : nullptr;
}

std::vector<Operation *> reachableSymbols(ArrayRef<Operation *> kernels) {
  Operation *container = kernels.front()->getParentOp();
  SymbolTable symbols(container);
  llvm::SetVector<Operation *> found(kernels.begin(), kernels.end());
  for (size_t next = 0; next < found.size(); ++next)
    found[next]->walk([&](Operation *op) {
      op->getAttrDictionary().walk([&](SymbolRefAttr reference) {
        if (Operation *symbol = symbols.lookup(reference.getRootReference()))
          found.insert(symbol);
      });
    });
  std::vector<Operation *> ordered = {found.begin(), found.end()};
  llvm::sort(ordered,
             [](Operation *a, Operation *b) { return a->isBeforeInBlock(b); });
  return ordered;
}

std::optional<Dim3> readExtents(Attribute attribute) {
  SmallVector<int64_t> extents;
  if (auto words = dyn_cast_or_null<DenseI32ArrayAttr>(attribute))
    llvm::append_range(extents, words.asArrayRef());
  else if (auto longs = dyn_cast_or_null<DenseI64ArrayAttr>(attribute))
    llvm::append_range(extents, longs.asArrayRef());
  else if (auto dense = dyn_cast_or_null<DenseIntElementsAttr>(attribute))
    for (const APInt &extent : dense)
      extents.push_back(extent.trySExtValue().value_or(0));
  else if (auto array = dyn_cast_or_null<ArrayAttr>(attribute))
    for (Attribute extent : array)
      extents.push_back(getConstantIntValue(extent).value_or(0));
  if (extents.empty() || llvm::any_of(extents, [](int64_t extent) {
        return extent < 1 || extent > INT32_MAX;
      }))
    return std::nullopt;
  Dim3 dim;
  llvm::copy(ArrayRef(extents).take_front(3), dim.extents.begin());
  return dim;
}

Attribute toAttribute(MLIRContext *context, const Dim3 &size) {
  SmallVector<int32_t> extents;
  for (int64_t extent : size.extents)
    extents.push_back(std::min<int64_t>(extent, INT32_MAX));
  return DenseI32ArrayAttr::get(context, extents);
}

LaunchBounds readBounds(Operation *kernel) {
  auto extents = [&](StringRef name) {
    return readExtents(kernel->getAttr(name));
  };
  auto count = [&](StringRef name) {
    auto attribute = kernel->getAttrOfType<IntegerAttr>(name);
    return attribute && attribute.getValue().isStrictlyPositive()
               ? std::optional<int64_t>(
                     attribute.getValue().getLimitedValue(INT32_MAX))
               : std::nullopt;
  };
  LaunchBounds bounds{extents("nvvm.maxntid"),    extents("nvvm.reqntid"),
                      extents("known_grid_size"), extents("nvvm.cluster_dim"),
                      count("nvvm.minctasm"),     count("nvvm.maxnreg")};
  bounds.complete({extents("known_block_size"), std::nullopt,
                   extents("gpu.known_grid_size"),
                   extents("known_cluster_size")});
  bounds.complete({extents("gpu.known_block_size")});
  bounds.knownBlock =
      extents(kernel->hasAttr("known_block_size") ? "known_block_size"
                                                  : "gpu.known_block_size");
  return bounds;
}

Strings loweredParameterNames(TypeRange types) {
  Strings names;
  for (auto [index, type] : llvm::enumerate(types)) {
    std::string name = "arg" + std::to_string(index);
    // A memref is passed as two pointers, an offset, its sizes and its strides.
    auto memref = dyn_cast<BaseMemRefType>(type);
    names.insert(names.end(), memref ? 2 : 1, name);
    if (!memref || !memref.hasRank())
      continue;
    names.push_back(name + ".offset");
    for (const char *part : {".size", ".stride"})
      for (int64_t axis = 0; axis < memref.getRank(); ++axis)
        names.push_back(name + part + std::to_string(axis));
  }
  return names;
}

int64_t elementBytesOf(MemRefType type) {
  Type element = type.getElementType();
  int64_t count = 1;
  if (auto vector = dyn_cast<VectorType>(element)) {
    count =
        vector.getRank() == 1 ? llvm::PowerOf2Ceil(vector.getNumElements()) : 0;
    element = vector.getElementType();
  }
  return element.isIntOrFloat() && element.getIntOrFloatBitWidth() >= 8
             ? count * llvm::PowerOf2Ceil(element.getIntOrFloatBitWidth()) / 8
             : 0;
}

std::map<unsigned, int64_t> memRefSizes(TypeRange types) {
  std::map<unsigned, int64_t> sizes;
  unsigned position = 0;
  for (Type type : types) {
    if (auto memref = dyn_cast<MemRefType>(type);
        memref && memref.hasStaticShape() && memref.getLayout().isIdentity() &&
        elementBytesOf(memref) > 0)
      sizes[position + 1] = memref.getNumElements() * elementBytesOf(memref);
    position += loweredParameterNames(type).size();
  }
  return sizes;
}

std::vector<LaunchArgument> scalarParameters(TypeRange types) {
  std::vector<LaunchArgument> parameters;
  int64_t position = 0;
  for (auto [index, type] : llvm::enumerate(types)) {
    if (type.isIntOrIndex())
      parameters.push_back({position, "arg" + std::to_string(index)});
    position += loweredParameterNames(type).size();
  }
  return parameters;
}

} // namespace kopt
