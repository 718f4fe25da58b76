// LLVM's integer operations on known values, for the two analyses that execute
// IR: the lane tracer and the replay interpreter. The lifter must not use this,
// or a mistake here would be in both a model and the replay that checks it.
//
// An operand of at most 64 bits is passed sign-extended to 64. Only the low
// `width` bits of a result have a meaning, and the caller extends them.
#pragma once

#include "llvm/ADT/ArrayRef.h"
#include "llvm/IR/InstrTypes.h"
#include "llvm/IR/Intrinsics.h"

#include <optional>

namespace kopt {

/// The result of `add`, `udiv`, `shl` or another binary integer operation. It
/// wraps, whatever flags the instruction has. Nothing for a division by zero,
/// a division of INT64_MIN by -1, or a shift by `width` or more.
std::optional<int64_t> evaluateBinary(unsigned opcode, int64_t a, int64_t b,
                                      unsigned width);

/// The result of `icmp`. It needs no width, because sign extension keeps both
/// the signed and the unsigned order.
bool evaluateComparison(llvm::CmpInst::Predicate predicate, int64_t a,
                        int64_t b);

/// The result of a minimum, maximum, absolute value, bit count, bit reversal,
/// `llvm.expect` or `llvm.ptrmask`. Nothing for any other intrinsic.
std::optional<int64_t> evaluateIntrinsic(llvm::Intrinsic::ID id,
                                         llvm::ArrayRef<int64_t> operands,
                                         unsigned width);

} // namespace kopt
