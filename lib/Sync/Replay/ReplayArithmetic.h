// LLVM's arithmetic on single scalars in a replay, with the commoner functions
// of the math library. Operands and results are bits, as in a Datum.
#pragma once

#include "kernel-opt/Support/Basics.h"

namespace llvm {
class Instruction;
class Type;
class User;
} // namespace llvm

namespace kopt {

/// What an instruction or a constant expression gives for one scalar of each
/// operand. Nothing if the operation is undefined or is not modelled.
std::optional<int64_t> evaluateLeaf(const llvm::User &user, unsigned opcode,
                                    ArrayRef<int64_t> in);

/// What an `atomicrmw` stores. Nothing if its operation is not modelled.
std::optional<int64_t> evaluateUpdate(const llvm::Instruction &instruction,
                                      int64_t old, int64_t operand);

/// `value`, rounded to a floating-point type.
int64_t bitsOfReal(double value, const llvm::Type &type);

} // namespace kopt
