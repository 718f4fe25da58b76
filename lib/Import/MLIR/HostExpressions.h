// The integers and the memref layouts of the host's code, as expressions.
//
// Widths and signedness are ignored, so an expression is right only for values
// that are not negative and do not overflow.
#pragma once

#include "kernel-opt/Symbolic/Expr.h"
#include "mlir/IR/AffineExpr.h"
#include "mlir/IR/OpDefinition.h"

namespace kopt {

/// The numbers of a memref's descriptor, in elements.
struct MemRefLayout {
  Expr offset;
  SmallVector<Expr> sizes, strides;
};

class HostExpressions {
public:
  /// With `namesUnknowns`, a value that cannot be followed gets a name of its
  /// own, so that two uses of it are known to be equal. Without, it is unknown.
  explicit HostExpressions(bool namesUnknowns) : namesUnknowns(namesUnknowns) {}

  /// In terms of the host function's parameters.
  Expr valueOf(mlir::OpFoldResult given);
  /// `memref` is ranked.
  MemRefLayout layoutOf(mlir::Value memref);
  /// A name that nothing else has.
  Expr unknown();

  /// The bounds of the loop variables that have been named.
  std::vector<Expr> facts;

private:
  Expr nameOf(mlir::Value value, const Twine &part = "");
  Expr compute(mlir::Operation *op);
  Expr computeArithmetic(mlir::Operation *op);
  Expr evaluate(mlir::AffineExpr expression, unsigned dimensions,
                mlir::ValueRange operands);
  MemRefLayout computeLayout(mlir::Value memref);

  bool namesUnknowns;
  unsigned depth = 0, unknownCount = 0;
  llvm::DenseMap<mlir::Value, std::string> names;
  llvm::DenseMap<mlir::Value, Expr> values;
};

} // namespace kopt
