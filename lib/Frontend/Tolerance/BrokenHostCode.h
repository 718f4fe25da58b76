// After an error, clang may drop a whole statement, and say nothing of later
// uses of an invalid declaration. So the AST cannot tell what broken code does,
// but the identifiers in its text bound it.
#pragma once

#include "Frontend/Tolerance/ErrorLog.h"

namespace kopt {

/// Marks each host function that has an error, or names a declaration that has
/// one, as invalid. Its body becomes one that lets every function, kernel and
/// global variable that it names escape. Returns a remark for each such
/// function that has an error of its own, or nothing if device code may be
/// affected.
std::optional<std::vector<Diagnostic>>
isolateBrokenHostCode(clang::ASTContext &context, ArrayRef<LoggedError> errors,
                      ArrayRef<Mention> mentions);

} // namespace kopt
