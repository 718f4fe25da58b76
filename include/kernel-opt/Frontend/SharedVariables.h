// `__shared__` variables with constructors or destructors, such as
// `cuda::barrier`. nvcc accepts one and never runs them, but clang refuses it.
// The analysis compile therefore defines `__shared__` as an attribute of the
// plugin, which leaves such a variable an ordinary local until clang has
// checked it.
#pragma once

namespace clang {
class ASTContext;
class VarDecl;
} // namespace clang

namespace kopt {

/// Handles the attribute: makes `variable` shared, or marks it for
/// finishSharedVariables if clang might refuse it.
void markShared(clang::VarDecl &variable);

/// Makes shared the variables that markShared put off, in templates too.
void finishSharedVariables(clang::ASTContext &context);

} // namespace kopt
