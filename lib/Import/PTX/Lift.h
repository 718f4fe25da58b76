// Lifts a PTX module to LLVM IR, which every analysis then reads as it would
// read a compiler's.
//
// Registers become SSA values. Arithmetic, branches, calls and plain loads and
// stores become LLVM's own instructions. Anything else becomes an `asm`
// statement of that one instruction, so the rules for inline PTX say what it
// does, and one that has no rule makes a verdict `unknown`:
//
//   mul.wide.s32 %rd2, %r1, 4;
//   add.s64      %rd3, %rd1, %rd2;   // %p = getelementptr i8, ptr %0, i64 %o
//   atom.global.add.u32 %r2, [%rd3], 1;
//                // call i32 asm "atom.global.add.u32 $0, [$1], 1;"(ptr %p)
//
// The lifter adds, moves and merges no access, so the result has the races of
// the PTX. No arithmetic is marked `nsw`, since PTX's wraps.
#pragma once

#include "Import/PTX/Recover.h"
#include "Import/PTX/Syntax.h"

namespace llvm {
class Module;
} // namespace llvm

namespace kopt::ptx {

/// Fills `module`, which is empty and has NVPTX's data layout.
Error liftModule(const Module &syntax, llvm::Module &module,
                 PointerHints isPointer);

} // namespace kopt::ptx
