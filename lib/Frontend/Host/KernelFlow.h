// Finds where the addresses of kernels may go in a file's host code.
//
// The host interpreter knows which kernel a pointer holds only while the
// pointer stays in memory that it tracks. This analysis covers the rest:
//
//   plan->kernel = scale;           // the field `kernel` may hold `scale`
//   plan->kernel<<<1, 64>>>(data);  // so this may launch `scale`
//   enqueue(plan);                  // and so may code that is not in the file
//
// It is a flow-insensitive, field-based points-to analysis. Each variable,
// field and function result whose type can hold a kernel is a node, and each
// initialisation, assignment, argument and `return` is an edge. Since the order
// of statements is ignored, a node may list kernels that it never holds.
#pragma once

#include "kernel-opt/Support/Basics.h"
#include "clang/AST/Expr.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/ADT/SetVector.h"

namespace kopt::host {

class KernelFlow {
public:
  using Kernels = llvm::SmallSetVector<const clang::FunctionDecl *, 4>;
  using Escapes =
      llvm::MapVector<const clang::FunctionDecl *, clang::SourceLocation>;

  /// With `isEntryPoint`, other files call the function and get its results.
  void addFunction(const clang::FunctionDecl &function, bool isEntryPoint);
  void addGlobal(const clang::VarDecl &global);
  /// Call it once, after all the code has been added.
  void solve();

  /// The kernels that this file may put into `pointer`. If there are none, the
  /// ones that it lends to the standard library, which may hand them back.
  Kernels targetsOf(const clang::Expr &pointer) const;
  /// The kernels that code which is not read may launch, each with a place
  /// where that code gets hold of it.
  const Escapes &escapes() const { return escaped; }

private:
  using Node = const clang::Decl *;
  using Nodes = SmallVector<Node, 4>;

  bool mayHoldKernel(clang::QualType type) const;
  /// The nodes whose contents `expression` may yield.
  Nodes nodesOf(const clang::Expr *expression) const;
  /// The same, with the fields of the structs that it leads to.
  Nodes reachableFrom(const clang::Expr *expression) const;
  void connect(ArrayRef<Node> sources, ArrayRef<Node> destinations);
  void bind(const clang::ValueDecl &destination, const clang::Expr *value);
  void scan(const clang::Stmt *root, const clang::FunctionDecl *function);
  void scanCall(const clang::FunctionDecl *callee, const clang::Expr *object,
                ArrayRef<const clang::Expr *> arguments,
                clang::SourceLocation site);

  llvm::MapVector<Node, Nodes> edges;
  /// The nodes that code outside the file can read.
  llvm::MapVector<Node, clang::SourceLocation> exposed;
  /// What goes into a hash. It is exposed too if the file `rebuildsPointers`
  /// from integers, since a kernel's address may then come back out.
  llvm::MapVector<Node, clang::SourceLocation> mixedIntoHash;
  bool rebuildsPointers = false;
  /// The nodes that are passed to the standard library.
  Nodes lent;
  llvm::DenseMap<Node, Kernels> contents;
  Escapes escaped;
  mutable llvm::DenseMap<const clang::Type *, bool> holdingTypes;
};

} // namespace kopt::host
