// Reads a kernel's bounds from its attributes, and its launches from the
// `gpu.launch_func` operations that name it.
#include "Import/MLIR/MLIRKernel.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/IR/Matchers.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/TypeSwitch.h"

namespace kopt {

using namespace mlir;

Location locationOf(mlir::Location location) {
  auto place = location->findInstanceOf<FileLineColLoc>();
  return place ? Location{place.getFilename().str(), place.getLine(),
                          place.getColumn()}
               : Location();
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

static std::optional<Dim3> toDim3(std::optional<ArrayRef<int32_t>> extents) {
  if (!extents || extents->empty() ||
      llvm::any_of(*extents, [](int32_t extent) { return extent < 1; }))
    return std::nullopt;
  Dim3 dim;
  llvm::copy(extents->take_front(3), dim.extents.begin());
  return dim;
}

LaunchBounds readBounds(Operation *kernel) {
  auto extents = [&](StringRef name) {
    auto attribute = kernel->getAttrOfType<DenseI32ArrayAttr>(name);
    return attribute ? toDim3(attribute.asArrayRef()) : std::nullopt;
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

/// `value` as an expression in the host function's parameters; unknown where it
/// is not simple `arith`. Widths and signedness are ignored, so the result is
/// right only for values that are not negative and do not overflow.
static Expr toExpr(Value value, unsigned depth = 0) {
  using Op = Expr::Op;
  constexpr unsigned deepest = 8;
  if (APInt constant; matchPattern(value, m_ConstantInt(&constant)))
    return constant.trySExtValue() ? Expr(constant.getSExtValue()) : Expr();
  if (auto argument = dyn_cast<BlockArgument>(value)) {
    bool isParameter =
        argument.getOwner()->isEntryBlock() &&
        isa<FunctionOpInterface>(argument.getOwner()->getParentOp());
    return isParameter ? Expr::symbol("host.arg" +
                                      std::to_string(argument.getArgNumber()))
                       : Expr();
  }
  if (depth == deepest)
    return {};
  Operation *op = value.getDefiningOp();
  auto operand = [&](unsigned index) {
    return toExpr(op->getOperand(index), depth + 1);
  };
  // An expression is the signed reading of its bits. As in CUDA's host code, a
  // symbolic value of 32 bits or more is taken to fit its type.
  auto unsignedOperand = [&](unsigned index) -> Expr {
    Expr given = operand(index);
    Type type = op->getOperand(index).getType();
    unsigned bits = type.isInteger() ? type.getIntOrFloatBitWidth() : 64;
    if (bits >= 32 && given.constant().value_or(0) >= 0)
      return given;
    return bits < 64 ? Expr::binary(Op::BitAnd, given,
                                    llvm::maskTrailingOnes<uint64_t>(bits))
                     : Expr();
  };
  bool isUnsigned = isa<arith::IndexCastUIOp, arith::ExtUIOp, arith::DivUIOp,
                        arith::MinUIOp, arith::MaxUIOp, arith::CeilDivUIOp>(op);
  auto read = [&](unsigned index) {
    return isUnsigned ? unsignedOperand(index) : operand(index);
  };
  auto binary = [&](Op kind) { return Expr::binary(kind, read(0), read(1)); };
  return llvm::TypeSwitch<Operation *, Expr>(op)
      .Case<arith::IndexCastOp, arith::IndexCastUIOp, arith::ExtSIOp,
            arith::ExtUIOp>([&](auto) { return read(0); })
      .Case([&](arith::AddIOp) { return binary(Op::Add); })
      .Case([&](arith::SubIOp) { return binary(Op::Subtract); })
      .Case([&](arith::MulIOp) { return binary(Op::Multiply); })
      .Case<arith::DivUIOp, arith::DivSIOp>(
          [&](auto) { return binary(Op::Divide); })
      .Case<arith::MinUIOp, arith::MinSIOp>(
          [&](auto) { return binary(Op::Min); })
      .Case<arith::MaxUIOp, arith::MaxSIOp>(
          [&](auto) { return binary(Op::Max); })
      .Case<arith::CeilDivUIOp, arith::CeilDivSIOp>([&](auto) {
        return Expr::binary(Op::Divide,
                            Expr::binary(Op::Subtract, binary(Op::Add), 1),
                            read(1));
      })
      .Default([](Operation *) { return Expr(); });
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

Launch readLaunch(gpu::LaunchFuncOp op) {
  auto extents = [](gpu::KernelDim3 dim) {
    return ExprDim3{toExpr(dim.x), toExpr(dim.y), toExpr(dim.z)};
  };
  Launch launch;
  launch.block = extents(op.getBlockSizeOperandValues());
  launch.grid = extents(op.getGridSizeOperandValues());
  if (op.hasClusterSize())
    launch.cluster = extents(op.getClusterSizeOperandValues());
  launch.dynamicSharedBytes = op.getDynamicSharedMemorySize()
                                  ? toExpr(op.getDynamicSharedMemorySize())
                                  : Expr(0);
  launch.location = locationOf(op.getLoc());
  // MLIR's CUDA runtime sets the attribute before each launch.
  launch.optsIn = true;
  launch.arguments = scalarParameters(op.getKernelOperands().getTypes());
  auto argument = launch.arguments.begin();
  for (Value operand : op.getKernelOperands())
    if (operand.getType().isIntOrIndex())
      (argument++)->value = toExpr(operand);
  return launch;
}

} // namespace kopt
