// Restores the scopes of nvcc's `__nv_atomic_` built-ins, which clang has no
// way to emit. share/kernel-opt/include/kopt_atomics.h spells them as
//
//   %marked = call ptr @__kopt_atomic_scope(ptr %address, i32 SCOPE)
//   atomicrmw add ptr %marked, i32 1 seq_cst
//
// and a fence as such a call directly before it.
#pragma once

namespace llvm {
class Module;
} // namespace llvm

namespace kopt {

bool hasAtomicScopes(llvm::Module &module);

/// Moves the scope of each such call to its atomic instruction or fence, and
/// removes the call. `module` must not have been optimised.
void applyAtomicScopes(llvm::Module &module);

/// Only removes the calls, which leaves the system's scope. This is for code
/// that goes to LLVM's back end, which aborts on a scope that it lacks.
void dropAtomicScopes(llvm::Module &module);

} // namespace kopt
