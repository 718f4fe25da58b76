// C++ arithmetic on the host interpreter's values.
#pragma once

#include "Frontend/Host/HostState.h"
#include "clang/AST/ASTContext.h"
#include "clang/AST/OperationKinds.h"

namespace kopt::host {

/// Every whole number up to this one is exact in a `float`.
inline constexpr int64_t largestExactFloat = 1 << 24;

/// Converts `value` to the integer type `type`; other types leave it as it is.
/// A constant wraps around. A symbolic value is assumed to fit a type of 32
/// bits or more, and becomes unknown in a narrower one.
Value wrapToType(const Value &value, clang::QualType type,
                 const clang::ASTContext &context);

/// Applies a binary operator whose left operand has `operandType`. The result
/// is not yet wrapped to its type, and is unknown if it cannot be represented.
Value computeBinary(clang::BinaryOperatorKind kind, const Value &left,
                    const Value &right, clang::QualType operandType);

/// The value of a floating-point constant.
std::optional<double> realOf(const Value &value);

/// `real`, rounded to the floating-point type `type`.
Value roundToType(double real, clang::QualType type);

/// `ceil` or `floor` of a fraction. A symbolic one is assumed to be positive,
/// as the sizes of a launch are.
Value roundFraction(const Value &value, bool roundsUp);

} // namespace kopt::host
