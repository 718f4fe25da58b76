#include "Frontend/Tolerance/ErrorLog.h"

#include "Frontend/Tolerance/BrokenHostCode.h"
#include "clang/AST/DynamicRecursiveASTVisitor.h"
#include "clang/Basic/DiagnosticAST.h"
#include "clang/Basic/DiagnosticSema.h"
#include "clang/Lex/Preprocessor.h"
#include "llvm/ADT/StringExtras.h"

namespace kopt {

ErrorLog::ErrorLog(clang::CompilerInstance &compiler, bool forHost)
    : compiler(compiler), forHost(forHost),
      diagnostics(compiler.getDiagnosticsPtr()),
      client(compiler.getDiagnostics().getClient()),
      ownedClient(compiler.getDiagnostics().takeClient()) {
  compiler.getDiagnostics().setClient(this, /*ShouldOwnClient=*/false);
  compiler.getPreprocessor().setTokenWatcher([this](const clang::Token &token) {
    if (token.is(clang::tok::identifier))
      mentions.push_back({token.getIdentifierInfo(), token.getLocation()});
  });
}

ErrorLog::~ErrorLog() { stepAside(); }

void ErrorLog::stepAside() {
  if (diagnostics->getClient() != this)
    return;
  bool ownsClient = ownedClient != nullptr;
  diagnostics->setClient(ownsClient ? ownedClient.release() : client,
                         ownsClient);
}

void ErrorLog::HandleDiagnostic(clang::DiagnosticsEngine::Level level,
                                const clang::Diagnostic &info) {
  DiagnosticConsumer::HandleDiagnostic(level, info);
  client->HandleDiagnostic(level, info);
  if (level < clang::DiagnosticsEngine::Error)
    return;
  switch (info.getID()) {
  case clang::diag::err_asm_invalid_escape:
    hasBadEscape = true;
    return;
  // Clang goes on as if `Shape::` were not in `struct Shape { int Shape::f();
  // }`.
  case clang::diag::err_member_extra_qualification:
    return;
  case clang::diag::err_ref_bad_target:
    if (forHost)
      return;
    break;
  default:
    break;
  }
  // The preprocessor's errors, such as a missing header, change all that
  // follows.
  isHopeless |= level == clang::DiagnosticsEngine::Fatal ||
                info.getID() < clang::diag::DIAG_START_PARSE ||
                info.getLocation().isInvalid();
  llvm::SmallString<128> message;
  info.FormatDiagnostic(message);
  errors.push_back({info.getLocation(), std::string(message)});
}

/// nvcc passes on `%laneid` as it is. Clang wants `%%laneid`, and takes only
/// one letter before a digit or a bracket for an operand's modifier.
static std::string escapeRegisters(StringRef code) {
  std::string text;
  for (size_t at = 0; at < code.size(); ++at) {
    text += code[at];
    if (code[at] != '%' || at + 1 == code.size())
      continue;
    StringRef name = code.drop_front(at + 1).take_while(
        [](char letter) { return llvm::isAlpha(letter) || letter == '_'; });
    char after = at + 2 < code.size() ? code[at + 2] : ' ';
    if (code[at + 1] == '%')
      text += code[++at];
    else if (name.size() > 1 ||
             (name.size() == 1 && !llvm::isDigit(after) && after != '['))
      text += '%';
  }
  return text;
}

namespace {

struct InlinePtxFixer : clang::DynamicRecursiveASTVisitor {
  explicit InlinePtxFixer(clang::CompilerInstance &compiler)
      : context(compiler.getASTContext()),
        preprocessor(compiler.getPreprocessor()) {
    ShouldVisitTemplateInstantiations = ShouldVisitImplicitCode = true;
  }

  bool VisitGCCAsmStmt(clang::GCCAsmStmt *statement) override {
    if (statement->isSimple() || isValid(*statement))
      return true;
    std::string code = escapeRegisters(statement->getAsmString());
    // Clang reads a literal's token again to find the places of its bytes.
    std::string spelling = "\"";
    llvm::raw_string_ostream(spelling).write_escaped(code) << '"';
    clang::Token token;
    token.startToken();
    preprocessor.CreateString(spelling, token, statement->getAsmLoc(),
                              statement->getAsmLoc());
    statement->setAsmStringExpr(clang::StringLiteral::Create(
        context, code, clang::StringLiteralKind::Ordinary, /*Pascal=*/false,
        context.getStringLiteralArrayType(context.CharTy, code.size()),
        token.getLocation()));
    return isValid(*statement);
  }

  bool isValid(const clang::GCCAsmStmt &statement) const {
    SmallVector<clang::GCCAsmStmt::AsmStringPiece> pieces;
    unsigned offset = 0;
    return statement.AnalyzeAsmString(pieces, context, offset) == 0;
  }

  clang::ASTContext &context;
  clang::Preprocessor &preprocessor;
};

} // namespace

std::optional<std::vector<Diagnostic>> ErrorLog::recover() {
  compiler.getPreprocessor().setTokenWatcher(nullptr);
  stepAside();
  clang::ASTContext &context = compiler.getASTContext();
  if (isHopeless ||
      (hasBadEscape && !InlinePtxFixer(compiler).TraverseAST(context)))
    return std::nullopt;
  std::optional<std::vector<Diagnostic>> remarks =
      errors.empty() ? std::vector<Diagnostic>()
                     : isolateBrokenHostCode(context, errors, mentions);
  if (remarks)
    client->clear();
  return remarks;
}

} // namespace kopt
