// Finds the launches in a file's host code, by abstract interpretation of its
// AST. docs/launches.md lists what is followed.
#pragma once

#include "kernel-opt/Model/HostFacts.h"
#include "clang/Basic/SourceLocation.h"

#include <functional>

namespace clang {
class ASTContext;
class FunctionDecl;
class SourceManager;
} // namespace clang

namespace kopt {

/// The symbol of a function; for a kernel, the one in device code.
using SymbolNamer = std::function<std::string(const clang::FunctionDecl &)>;

struct HostAnalysis {
  HostFacts facts;
  /// The kernels that the file defines, template instances included.
  std::vector<const clang::FunctionDecl *> kernels;
  /// The text of the functions that are marked for the device.
  std::vector<clang::SourceRange> deviceCode;
};

/// A value is reported as constant only if it is so on every path to the
/// launch. `foreign` is what the project's other files export and call, if that
/// is known.
HostAnalysis analyzeHostCode(clang::ASTContext &context,
                             const SymbolNamer &symbolOf,
                             const HostFacts *foreign);

/// Where the user sees `location`: outside macros, after `#line`.
Location locationOf(clang::SourceLocation location,
                    const clang::SourceManager &sources);

} // namespace kopt
