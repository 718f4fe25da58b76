// Lets an analysis compile go on past the errors that do not concern device
// code. nvcc hands host code to another compiler, which may accept what clang
// does not.
#pragma once

#include "kernel-opt/Report/Report.h"
#include "clang/Frontend/CompilerInstance.h"

namespace kopt {

/// An identifier after macro expansion, at its place in a file.
struct Mention {
  const clang::IdentifierInfo *name;
  clang::SourceLocation place;
};

struct LoggedError {
  clang::SourceLocation place;
  std::string message;
};

/// Stands in front of a compile's diagnostic client while it exists.
class ErrorLog : public clang::DiagnosticConsumer {
public:
  /// The compile must have its preprocessor. In a parse `forHost`, calls across
  /// the host and the device are no errors.
  ErrorLog(clang::CompilerInstance &compiler, bool forHost);
  ~ErrorLog() override;

  void HandleDiagnostic(clang::DiagnosticsEngine::Level level,
                        const clang::Diagnostic &info) override;

  /// Call it once the file is parsed. If the errors leave the device code
  /// whole, this changes the AST so that it can be analysed, and returns a
  /// remark for each host function of which nothing can be known. The compile
  /// then counts as a success.
  std::optional<std::vector<Diagnostic>> recover();

private:
  void stepAside();

  clang::CompilerInstance &compiler;
  const bool forHost;
  llvm::IntrusiveRefCntPtr<clang::DiagnosticsEngine> diagnostics;
  clang::DiagnosticConsumer *client;
  std::unique_ptr<clang::DiagnosticConsumer> ownedClient;
  std::vector<Mention> mentions;
  std::vector<LoggedError> errors;
  bool isHopeless = false, hasBadEscape = false;
};

} // namespace kopt
