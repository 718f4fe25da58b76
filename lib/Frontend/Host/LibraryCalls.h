// What functions of the C, C++ and CUDA libraries are known not to do.
//
//   cudaGetDeviceProperties(&device, 0);
//   std::vector<float> input(n);
//   std::cout << device.name << std::endl;
//
// The address of `device` has escaped, but neither of the other two statements
// can reach it, so what is known of it stays.
#pragma once

#include "clang/AST/Decl.h"

namespace kopt::host {

/// Whether the library's operations on `type` reach nothing but the object
/// itself: it refers to no other, and has no functions of the program's own.
bool isSelfContained(clang::QualType type, unsigned depth = 0);

/// Whether `callee` is of the C++ library and works only on such types.
bool isSelfContained(const clang::FunctionDecl &callee);

/// Whether the library function `callee` changes nothing behind its pointers,
/// though they are not `const`.
bool writesNothing(const clang::FunctionDecl &callee);

/// Whether what the library function `callee` returns or writes comes from
/// outside the program, as with `atoi` and `scanf`.
bool readsInput(const clang::FunctionDecl &callee);

/// Its identifier, or "" for a constructor, an operator and the like.
llvm::StringRef nameOf(const clang::NamedDecl &declaration);

/// Whether it is in the namespace `at`, `c10` or `torch`, in a system header or
/// one whose path names PyTorch.
bool isOfPyTorch(const clang::Decl &declaration);

/// Whether the destructor of `type` leaves the shapes of tensors alone.
bool resizesNoTensor(clang::QualType type);

/// Whether a library function leaves the shapes of PyTorch's tensors alone.
bool resizesNoTensor(const clang::FunctionDecl &callee);

} // namespace kopt::host
