// What each kind of term means for known operands. Code that evaluates terms
// supplies what is its own (the values of variables, a cache, the cost in
// steps) and leaves the operations to this file.
#pragma once

#include "kernel-opt/Symbolic/Term.h"

namespace kopt {

/// The value of a term, or nothing if it is not known.
using TermValue = std::optional<int64_t>;

/// Applies the outermost operation of `term`, which must not be an `Apply`.
///
/// `valueOf` is asked for the operands from left to right, and only for those
/// that are needed: not for the other side of a `Select`, nor for the rest of
/// an `And` or `Or` that one operand has settled.
///
/// Nothing if a needed operand is unknown, or a divisor is not positive. Sums
/// and products wrap at 64 bits.
TermValue evaluateOperation(Term term,
                            llvm::function_ref<TermValue(Term)> valueOf);

/// `kind` is `BitAnd`, `BitOr` or `BitXor`.
int64_t evaluateBitwise(Term::Kind kind, int64_t a, int64_t b);

/// The value of `Pow2`, whose exponent is clamped.
int64_t evaluatePow2(int64_t exponent);

} // namespace kopt
