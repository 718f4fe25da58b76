#include "Frontend/LeftOut.h"

#include "Report/Review/Exclusion.h"
#include "kernel-opt/Frontend/HostLaunches.h"
#include "clang/AST/ASTContext.h"
#include "clang/Basic/SourceManager.h"
#include "clang/Lex/HeaderSearch.h"
#include "clang/Lex/Preprocessor.h"

namespace kopt {

bool isLeftOut(const clang::FunctionDecl &kernel, const Options &options) {
  const clang::SourceManager &sources =
      kernel.getASTContext().getSourceManager();
  if (isExcluded(locationOf(kernel.getLocation(), sources).file,
                 options.excludes))
    return true;
  if (options.includesLibraries || !options.kernelPattern.empty() ||
      sources.isInMainFile(kernel.getLocation()))
    return false;
  // A project may wrap them in a namespace of its own.
  for (const clang::DeclContext *scope = kernel.getDeclContext(); scope;
       scope = scope->getParent())
    if (const auto *space = llvm::dyn_cast<clang::NamespaceDecl>(scope);
        space && llvm::is_contained({"cub", "thrust"}, space->getName()))
      return true;
  return false;
}

void hideLibraryAdvice(Report &report,
                       const clang::Preprocessor &preprocessor) {
  auto isSystemHeader = [&](StringRef path) {
    clang::OptionalFileEntryRef file =
        preprocessor.getFileManager().getOptionalFileRef(path);
    return file &&
           clang::SrcMgr::isSystem(
               preprocessor.getHeaderSearchInfo().getFileDirFlavor(*file));
  };
  llvm::erase_if(report.diagnostics, [&](const Diagnostic &finding) {
    return llvm::is_contained({"bank-conflict", "exposed-latency",
                               "redundant-sync", "uncoalesced-access"},
                              finding.id) &&
           isSystemHeader(finding.location.file);
  });
}

} // namespace kopt
