// Integers are expressions over symbols. Floating-point values are fractions of
// two such expressions, which is enough for `(int)ceil(n / 256.0)`.
#include "Frontend/Host/HostArithmetic.h"

#include "clang/AST/Expr.h"

#include <cmath>

namespace kopt::host {

using clang::QualType;
using Op = Expr::Op;

Value wrapToType(const Value &value, QualType type,
                 const clang::ASTContext &context) {
  bool isWide = value.kind == Value::Kind::Wide;
  if (!type->isIntegralOrEnumerationType() ||
      (value.kind != Value::Kind::Number && !isWide))
    return value;
  std::optional<int64_t> number =
      (isWide ? value.numerator : value.integer()).constant();
  unsigned bits = context.getIntWidth(type);
  if (!number)
    return bits >= 32 || type->isBooleanType() ? value : Value();
  bool isSigned = type->isSignedIntegerOrEnumerationType();
  if (bits > 64)
    return isWide || (*number < 0 && !isSigned) ? Value() : value;
  if (bits == 64)
    return isSigned ? Value(Expr(*number)) : Value::ofUnsigned(*number);
  return Expr(isSigned ? llvm::SignExtend64(*number, bits)
                       : *number & ((int64_t{1} << bits) - 1));
}

std::optional<double> realOf(const Value &value) {
  if (value.kind == Value::Kind::Real)
    return value.real;
  if (value.kind == Value::Kind::Zero)
    return 0;
  std::optional<int64_t> above = value.numerator.constant(),
                         below = value.denominator.constant();
  if (value.kind != Value::Kind::Number || !above || !below || *below == 0)
    return std::nullopt;
  return static_cast<double>(*above) / static_cast<double>(*below);
}

Value roundToType(double real, QualType type) {
  if (type->isSpecificBuiltinType(clang::BuiltinType::Double))
    return Value::ofReal(real);
  return type->isSpecificBuiltinType(clang::BuiltinType::Float) &&
                 std::abs(real) <= std::numeric_limits<float>::max()
             ? Value::ofReal(static_cast<float>(real))
             : Value();
}

static std::optional<Op> operatorFor(clang::BinaryOperatorKind kind) {
  StringRef spelling = clang::BinaryOperator::getOpcodeStr(kind);
  const InfixOperator *found =
      llvm::find_if(infixOperators(), [&](const InfixOperator &infix) {
        return infix.spelling == spelling;
      });
  return found == infixOperators().end() ? std::nullopt
                                         : std::optional(found->op);
}

/// One operation on floats, done in double precision, rounds to the same float.
static Value computeReal(Op op, const Value &left, const Value &right,
                         QualType type) {
  auto exactly = [](const Value &value) {
    return value.kind == Value::Kind::Real || value.denominator == 1
               ? realOf(value)
               : std::nullopt;
  };
  std::optional<double> a = exactly(left), b = exactly(right);
  if (!a || !b)
    return {};
  switch (op) {
  case Op::Add:
    return roundToType(*a + *b, type);
  case Op::Subtract:
    return roundToType(*a - *b, type);
  case Op::Multiply:
    return roundToType(*a * *b, type);
  case Op::Divide:
    return *b == 0 ? Value() : roundToType(*a / *b, type);
  default:
    return {};
  }
}

Value computeBinary(clang::BinaryOperatorKind kind, const Value &left,
                    const Value &right, QualType operandType) {
  std::optional<Op> op = operatorFor(kind);
  if (!op)
    return {};
  if (operandType->isPointerType()) {
    bool moves = (op == Op::Add || op == Op::Subtract) &&
                 right.kind != Value::Kind::Pointer;
    return moves ? Value::pointerTo(advance(
                       left.pointee(), Expr::binary(*op, 0, right.integer())))
                 : Value();
  }
  if (!operandType->isFloatingType())
    return Expr::binary(*op, left.integer(), right.integer());
  // A sign is written as a subtraction from 0.
  if (op == Op::Subtract && left.integer() == 0 &&
      right.kind == Value::Kind::Real)
    return Value::ofReal(-right.real);
  if (left.kind == Value::Kind::Real || right.kind == Value::Kind::Real)
    return computeReal(*op, left, right, operandType);
  if (left.kind != Value::Kind::Number || right.kind != Value::Kind::Number)
    return {};
  // After a division, a further step could round differently from the fraction.
  if (left.denominator != 1 || right.denominator != 1)
    return {};
  if (op == Op::Divide)
    return {left.numerator, right.numerator};
  Expr result = Expr::binary(*op, left.numerator, right.numerator);
  return result.constant().value_or(0) > largestExactFloat ? Value()
                                                           : Value(result);
}

Value roundFraction(const Value &value, bool roundsUp) {
  if (value.numerator.constant().value_or(0) < 0 ||
      value.denominator.constant().value_or(1) < 1)
    return {};
  Expr raised = Expr::binary(
      Op::Subtract, Expr::binary(Op::Add, value.numerator, value.denominator),
      1);
  return Expr::binary(Op::Divide, roundsUp ? raised : value.numerator,
                      value.denominator);
}

} // namespace kopt::host
