#include "Import/MLIR/HostExpressions.h"

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Interfaces/FunctionInterfaces.h"
#include "llvm/ADT/TypeSwitch.h"
#include "llvm/Support/SaveAndRestore.h"

namespace kopt {

using namespace mlir;
using Op = Expr::Op;

static constexpr unsigned deepest = 16;

static Expr ceilDivide(const Expr &a, const Expr &b) {
  return Expr::binary(
      Op::Divide, Expr::binary(Op::Subtract, Expr::binary(Op::Add, a, b), 1),
      b);
}

Expr HostExpressions::unknown() {
  return Expr::symbol("host.value" + std::to_string(unknownCount++));
}

Expr HostExpressions::nameOf(Value value, const Twine &part) {
  auto argument = dyn_cast<BlockArgument>(value);
  Operation *owner = argument ? argument.getOwner()->getParentOp() : nullptr;
  if (argument && argument.getOwner()->isEntryBlock() &&
      isa<FunctionOpInterface>(owner) &&
      (namesUnknowns || part.isTriviallyEmpty()))
    return Expr::symbol(
        ("host.arg" + Twine(argument.getArgNumber()) + part).str());
  if (!namesUnknowns)
    return {};
  if (!names.contains(value))
    names[value] = unknown().name().str();
  Expr symbol = Expr::symbol((names[value] + part).str());
  auto loop = dyn_cast_or_null<LoopLikeOpInterface>(owner);
  if (!loop || loop.getSingleInductionVar() != value)
    return symbol;
  if (std::optional<OpFoldResult> lower = loop.getSingleLowerBound())
    facts.push_back(Expr::binary(Op::GreaterEqual, symbol, valueOf(*lower)));
  if (std::optional<OpFoldResult> upper = loop.getSingleUpperBound())
    facts.push_back(Expr::binary(Op::Less, symbol, valueOf(*upper)));
  std::erase(facts, Expr());
  return symbol;
}

Expr HostExpressions::valueOf(OpFoldResult given) {
  if (auto attribute = dyn_cast<Attribute>(given))
    return cast<IntegerAttr>(attribute).getInt();
  auto value = cast<Value>(given);
  if (APInt constant; matchPattern(value, m_ConstantInt(&constant)))
    return constant.trySExtValue() ? Expr(constant.getSExtValue()) : Expr();
  if (auto known = values.find(value); known != values.end())
    return known->second;
  llvm::SaveAndRestore deeper(depth, depth + 1);
  Operation *op = value.getDefiningOp();
  Expr result = op && depth <= deepest ? compute(op) : Expr();
  if (!result.isKnown())
    result = nameOf(value);
  return values[value] = result;
}

Expr HostExpressions::evaluate(AffineExpr expression, unsigned dimensions,
                               ValueRange operands) {
  if (auto constant = dyn_cast<AffineConstantExpr>(expression))
    return constant.getValue();
  if (auto dimension = dyn_cast<AffineDimExpr>(expression))
    return valueOf(operands[dimension.getPosition()]);
  if (auto symbol = dyn_cast<AffineSymbolExpr>(expression))
    return valueOf(operands[dimensions + symbol.getPosition()]);
  auto binary = cast<AffineBinaryOpExpr>(expression);
  Expr a = evaluate(binary.getLHS(), dimensions, operands),
       b = evaluate(binary.getRHS(), dimensions, operands);
  switch (expression.getKind()) {
  case AffineExprKind::Add:
    return Expr::binary(Op::Add, a, b);
  case AffineExprKind::Mul:
    return Expr::binary(Op::Multiply, a, b);
  case AffineExprKind::Mod:
    return Expr::binary(Op::Remainder, a, b);
  case AffineExprKind::FloorDiv:
    return Expr::binary(Op::Divide, a, b);
  default:
    return ceilDivide(a, b);
  }
}

Expr HostExpressions::compute(Operation *op) {
  auto combine = [&](AffineMap map, Op kind) {
    std::optional<Expr> result;
    for (AffineExpr each : map.getResults()) {
      Expr value = evaluate(each, map.getNumDims(), op->getOperands());
      result = result ? Expr::binary(kind, *result, value) : value;
    }
    return result.value_or(Expr());
  };
  return llvm::TypeSwitch<Operation *, Expr>(op)
      .Case<affine::AffineApplyOp, affine::AffineMinOp>(
          [&](auto apply) { return combine(apply.getMap(), Op::Min); })
      .Case([&](affine::AffineMaxOp max) {
        return combine(max.getMap(), Op::Max);
      })
      .Case([&](memref::DimOp dim) {
        auto type = dyn_cast<MemRefType>(dim.getSource().getType());
        std::optional<int64_t> axis = dim.getConstantIndex();
        return type && axis && *axis >= 0 && *axis < type.getRank()
                   ? layoutOf(dim.getSource()).sizes[*axis]
                   : Expr();
      })
      .Default([&](Operation *) { return computeArithmetic(op); });
}

Expr HostExpressions::computeArithmetic(Operation *op) {
  // An expression is the signed reading of its bits. As in CUDA's host code, a
  // symbolic value of 32 bits or more is taken to fit its type.
  bool isUnsigned = isa<arith::IndexCastUIOp, arith::ExtUIOp, arith::DivUIOp,
                        arith::MinUIOp, arith::MaxUIOp, arith::CeilDivUIOp>(op);
  auto read = [&](unsigned index) -> Expr {
    Expr given = valueOf(op->getOperand(index));
    Type type = op->getOperand(index).getType();
    unsigned bits = type.isInteger() ? type.getIntOrFloatBitWidth() : 64;
    if (!isUnsigned || (bits >= 32 && given.constant().value_or(0) >= 0))
      return given;
    return bits < 64 ? Expr::binary(Op::BitAnd, given,
                                    llvm::maskTrailingOnes<uint64_t>(bits))
                     : Expr();
  };
  auto binary = [&](Op kind) {
    Expr left = read(0);
    return Expr::binary(kind, left, read(1));
  };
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
        Expr left = read(0);
        return ceilDivide(left, read(1));
      })
      .Default([](Operation *) { return Expr(); });
}

/// What the defining operation says. The rest is left out or unknown.
MemRefLayout HostExpressions::computeLayout(Value memref) {
  auto isRanked = [](Value value) { return isa<MemRefType>(value.getType()); };
  auto valuesOf = [&](ArrayRef<OpFoldResult> given) {
    return llvm::map_to_vector(
        given, [&](OpFoldResult each) { return valueOf(each); });
  };
  Operation *op = memref.getDefiningOp();
  if (!op || depth > deepest)
    return {};
  if (isa<memref::CastOp, memref::MemorySpaceCastOp, memref::AssumeAlignmentOp>(
          op) &&
      isRanked(op->getOperand(0)))
    return layoutOf(op->getOperand(0));
  if (isa<memref::ExpandShapeOp, memref::CollapseShapeOp, memref::TransposeOp>(
          op))
    return {layoutOf(op->getOperand(0)).offset};
  if (auto alloc = dyn_cast<memref::AllocOp>(op))
    return {{}, valuesOf(alloc.getMixedSizes())};
  if (auto alloc = dyn_cast<gpu::AllocOp>(op))
    return {
        {},
        valuesOf(getMixedValues(alloc.getType().getShape(),
                                alloc.getDynamicSizes(), op->getContext()))};
  if (auto cast = dyn_cast<memref::ReinterpretCastOp>(op))
    return {valueOf(cast.getMixedOffsets()[0]), valuesOf(cast.getMixedSizes()),
            valuesOf(cast.getMixedStrides())};
  auto view = dyn_cast<memref::SubViewOp>(op);
  if (!view)
    return {};
  MemRefLayout whole = layoutOf(view.getSource()), part{whole.offset};
  llvm::SmallBitVector dropped = view.getDroppedDims();
  for (auto [axis, start, size, step] :
       llvm::enumerate(view.getMixedOffsets(), view.getMixedSizes(),
                       view.getMixedStrides())) {
    part.offset = Expr::binary(
        Op::Add, part.offset,
        Expr::binary(Op::Multiply, valueOf(start), whole.strides[axis]));
    if (dropped[axis])
      continue;
    part.sizes.push_back(valueOf(size));
    part.strides.push_back(
        Expr::binary(Op::Multiply, valueOf(step), whole.strides[axis]));
  }
  return part;
}

MemRefLayout HostExpressions::layoutOf(Value memref) {
  llvm::SaveAndRestore deeper(depth, depth + 1);
  auto type = cast<MemRefType>(memref.getType());
  MemRefLayout layout = computeLayout(memref);
  layout.sizes.resize(type.getRank());
  layout.strides.resize(type.getRank());
  SmallVector<int64_t> strides;
  int64_t offset = 0;
  if (failed(type.getStridesAndOffset(strides, offset))) {
    offset = ShapedType::kDynamic;
    strides.assign(type.getRank(), ShapedType::kDynamic);
  }
  auto complete = [&](Expr &value, int64_t ofType, const Twine &part) {
    if (ShapedType::isStatic(ofType))
      value = ofType;
    else if (!value.isKnown())
      value = nameOf(memref, part);
  };
  complete(layout.offset, offset, ".offset");
  Expr inner = 1;
  for (int64_t axis = type.getRank() - 1; axis >= 0; --axis) {
    complete(layout.sizes[axis], type.getDimSize(axis), ".size" + Twine(axis));
    if (type.getLayout().isIdentity())
      layout.strides[axis] = inner;
    complete(layout.strides[axis], strides[axis], ".stride" + Twine(axis));
    inner = Expr::binary(Op::Multiply, inner, layout.sizes[axis]);
  }
  return layout;
}

} // namespace kopt
