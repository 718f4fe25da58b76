// The places in CUDA source where a statement can be added.
#pragma once

#include "kernel-opt/Sync/Repair.h"
#include "clang/AST/ASTContext.h"

namespace kopt {

struct SourceSite {
  SyncSite traits;
  /// The code that follows the site starts somewhere in this range.
  Location begin, end;
  /// The end of the token before the site, and a token whose line has the
  /// indentation to use.
  clang::SourceLocation after, aligned;
  /// For a body with no braces: the end of its last token, and the statement
  /// that it belongs to.
  clang::SourceLocation bodyEnd, owner;
  /// The line of its function's name, and whether that is `operator()`.
  int64_t function = 0;
  bool isInCallOperator = false;
};

/// The sites between the statements of device functions, outside system headers
/// and macros. A template has one set for all its instantiations.
std::vector<SourceSite> findSourceSites(clang::ASTContext &context);

/// The edits that put `statements` at the site, with braces around a body that
/// has none.
std::vector<Edit> spellAt(const SourceSite &site,
                          ArrayRef<std::string> statements,
                          const clang::SourceManager &sources);

} // namespace kopt
