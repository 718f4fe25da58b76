// Finds out how the host code of a file uses its globals and static variables.
//
//   int blockSize = 512;  // Only read, so it is as good as a constant.
//   int repeats = 10;     // `repeats = atoi(argv[1])` assigns it.
//   int width;            // `scanf("%d", &width)` lets its address escape.
#pragma once

#include "clang/AST/Expr.h"
#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/MapVector.h"

namespace kopt::host {

/// Each includes those before it.
enum class GlobalUse : uint8_t { Read, Assigned, Escapes };

class GlobalUses {
public:
  /// Adds the uses in `root`, which may be null.
  void scan(const clang::Stmt *root);

  /// The program's host variables that are not `const` and that some code
  /// names, by their canonical declarations.
  const llvm::MapVector<const clang::VarDecl *, GlobalUse> &all() const {
    return uses;
  }
  /// Whether `variable` holds plain data with no pointers to objects, and has
  /// an initialiser that gives the same value whenever it is evaluated.
  bool hasFixedStart(const clang::VarDecl &variable, unsigned depth = 0) const;
  /// Whether it also keeps that value: this file never changes it, and no
  /// header offers it to other files.
  bool isFixed(const clang::VarDecl &variable, unsigned depth = 0) const;

  /// Whether host code names the `__constant__` variable `variable`.
  bool isNamedByHost(const clang::VarDecl &variable) const {
    return deviceVariables.contains(variable.getCanonicalDecl());
  }

private:
  llvm::DenseSet<const clang::VarDecl *> deviceVariables;
  llvm::MapVector<const clang::VarDecl *, GlobalUse> uses;
};

/// Whether a pointer to an object is part of `type`.
bool holdsPointer(clang::QualType type, unsigned depth = 0);

/// Whether `body` does nothing with `variable` but read it.
bool isOnlyRead(const clang::ValueDecl &variable, const clang::Stmt *body);

} // namespace kopt::host
