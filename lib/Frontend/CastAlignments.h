// Keeps the alignment that a pointer cast promises.
//
//   float4 v = *reinterpret_cast<float4 *>(&tile[row][column]);
//
// nvcc makes this one load of 16 bytes, which faults unless it is aligned.
// Clang gives it only the alignment that it knows `tile[row][column]` to have.
// So the accesses of such a statement get the type's alignment as metadata,
// which only the safety verifier reads.
#pragma once

namespace clang {
class FunctionDecl;
} // namespace clang

namespace llvm {
class Function;
} // namespace llvm

namespace kopt {

/// `function` is the unoptimised code of `declaration`.
void markCastAlignments(const clang::FunctionDecl &declaration,
                        llvm::Function &function);

} // namespace kopt
