// The preprocessor does not parse the branches that it skips, so conditional
// blocks are judged by their text.
#include "Frontend/ClangTestWatcher.h"

#include "Model/Assumptions.h"
#include "kernel-opt/Frontend/HostLaunches.h"
#include "kernel-opt/Sync/Verify.h"
#include "clang/Basic/SourceManager.h"
#include "clang/Lex/Token.h"
#include "llvm/ADT/StringExtras.h"

namespace kopt {

void ClangTestWatcher::note(const clang::Token &name) {
  clang::SourceLocation place = sources.getExpansionLoc(name.getLocation());
  if (llvm::is_contained({"__clang__", "__CUDA__", "__NVPTX__"},
                         name.getIdentifierInfo()->getName()) &&
      !sources.isInSystemHeader(place))
    open.push_back(place);
}

/// Whether a conditional block has more than comments, pragmas and errors.
static bool selectsCode(StringRef block) {
  for (StringRef line : llvm::drop_begin(llvm::split(block, '\n'))) {
    line = line.trim();
    if (line.consume_front("#") ? line.ltrim().starts_with("define") ||
                                      line.ltrim().starts_with("include")
                                : !line.empty() && !line.starts_with("//"))
      return true;
  }
  return false;
}

void ClangTestWatcher::Endif(clang::SourceLocation end,
                             clang::SourceLocation start) {
  while (!open.empty() && sources.isWrittenInSameFile(start, open.back()) &&
         start < open.back()) {
    if (!sources.isWrittenInSameFile(start, end) ||
        selectsCode(
            {sources.getCharacterData(start),
             sources.getFileOffset(end) - sources.getFileOffset(start)}))
      tests.push_back(open.back());
    open.pop_back();
  }
}

void ClangTestWatcher::qualifyProofs(
    Report &report, ArrayRef<clang::SourceRange> deviceCode) const {
  if (tests.empty())
    return;
  auto inDeviceCode = llvm::find_if(tests, [&](clang::SourceLocation test) {
    return sources.isInMainFile(test) &&
           llvm::any_of(deviceCode, [&](clang::SourceRange range) {
             clang::CharSourceRange text = sources.getExpansionRange(range);
             return text.isValid() && text.getBegin() < test &&
                    test < text.getEnd();
           });
  });
  for (KernelReport &kernel : report.kernels) {
    if (!kernel.sync || !kernel.sync->isProved())
      continue;
    if (inDeviceCode == tests.end()) {
      kernel.sync->assumptions.push_back(
          spell(Assumption::ClangTestsDoNotMatter));
      continue;
    }
    Kernel described{kernel.symbol, kernel.name};
    described.location = locationOf(*inDeviceCode, sources);
    Verdict verdict = unverifiable(
        described, "device code tests for clang, so nvcc may build other code");
    kernel.sync = std::move(verdict.report);
    llvm::erase_if(report.diagnostics, [&](const Diagnostic &finding) {
      return finding.id == "redundant-sync" && finding.kernel == kernel.name;
    });
    for (Diagnostic &remark : verdict.diagnostics)
      report.diagnostics.emplace_back(std::move(remark)).archs = {kernel.arch};
  }
}

} // namespace kopt
