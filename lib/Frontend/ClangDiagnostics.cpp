// Maps a finding's locations back to clang's, and its edits to fix-it hints.
#include "Frontend/ClangDiagnostics.h"

#include "kernel-opt/Support/Text.h"
#include "clang/Basic/FileManager.h"
#include "clang/Basic/SourceManager.h"

namespace kopt {

using Level = clang::DiagnosticsEngine::Level;

static clang::SourceLocation findPlace(const Location &location,
                                       clang::CompilerInstance &compiler) {
  clang::OptionalFileEntryRef file =
      location.line > 0
          ? compiler.getFileManager().getOptionalFileRef(location.file)
          : std::nullopt;
  if (!file)
    return {};
  // Under -save-temps the compiler has read only the preprocessed copy.
  clang::SourceManager &sources = compiler.getSourceManager();
  return sources.translateLineCol(
      sources.getOrCreateFileID(*file, clang::SrcMgr::C_User), location.line,
      std::max<int64_t>(location.column, 1));
}

void emitDiagnostic(const Diagnostic &finding,
                    clang::CompilerInstance &compiler, bool faultsAreErrors) {
  clang::DiagnosticsEngine &engine = compiler.getDiagnostics();
  auto report = [&](Level level, const Location &location,
                    const std::string &message) {
    clang::SourceLocation place = findPlace(location, compiler);
    engine.Report(place, engine.getCustomDiagID(level, "%0")) << printable(
        place.isInvalid() && location ? location.str() + ": " + message
                                      : message);
  };
  Level level = finding.severity == Severity::Remark ? Level::Remark
                : finding.severity == Severity::Error && faultsAreErrors
                    ? Level::Error
                    : Level::Warning;
  bool warningsWereErrors = engine.getWarningsAsErrors();
  engine.setWarningsAsErrors(false);
  report(level, finding.location, finding.message + " [" + finding.id + "]");
  for (const Note &note : finding.related)
    report(Level::Note, note.location ? note.location : finding.location,
           note.message);
  if (!finding.fixes.empty()) {
    clang::DiagnosticBuilder note = engine.Report(
        findPlace(finding.fixes.front().location, compiler),
        engine.getCustomDiagID(Level::Note, "this repairs the kernel"));
    for (const Edit &edit : finding.fixes)
      note << clang::FixItHint::CreateInsertion(
          findPlace(edit.location, compiler), edit.text);
  }
  engine.setWarningsAsErrors(warningsWereErrors);
}

} // namespace kopt
