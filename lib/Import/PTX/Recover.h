// The steps that find again, in a lifted function, what the compiler's own IR
// had and PTX cannot say.
#pragma once

#include "kernel-opt/Support/Basics.h"

namespace llvm {
class Function;
} // namespace llvm

namespace kopt {

/// Whether the caller knows a kernel's 64-bit parameter to be a pointer.
using PointerHints = llvm::function_ref<bool(StringRef kernel, unsigned index)>;

/// Gives addresses, which PTX computes as integers, back their pointers.
/// `function` may be replaced by one whose parameters are pointers.
void recoverPointers(llvm::Function &function, PointerHints isPointer);

/// Undoes the code generator's expansions of divisions and sign extensions.
void recoverArithmetic(llvm::Function &function);

} // namespace kopt
