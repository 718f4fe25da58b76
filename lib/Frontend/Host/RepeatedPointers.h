// Finds the pointers that the arguments of one call spell twice.
//
//   for (Field &field : fields)
//     smooth<<<grid, 256>>>(field.values, field.values + 1);
//
// The interpreter may not know where `field.values` leads, but it is one place.
#pragma once

#include "Frontend/Host/HostState.h"
#include "clang/AST/Expr.h"

namespace kopt::host {

/// Expressions that must be equal share one value, which is at first unknown.
using RepeatedPointers =
    llvm::DenseMap<const clang::Expr *, std::shared_ptr<Value>>;

RepeatedPointers findRepeatedPointers(ArrayRef<const clang::Expr *> arguments,
                                      const clang::ASTContext &context);

} // namespace kopt::host
