// A kernel in the source file itself is left alone, and so is one whose block
// an option gives: the user means those to be verified without their launch.
#include "Frontend/UnusedKernels.h"

#include "Report/Review/LostProofs.h"
#include "kernel-opt/Frontend/HostLaunches.h"
#include "clang/AST/ASTContext.h"
#include "clang/Basic/SourceManager.h"

namespace kopt {

void remarkOnUnusedKernels(Report &report,
                           ArrayRef<const clang::FunctionDecl *> kernels) {
  auto isGiven = [](const LaunchReport &launch) {
    return launch.location || launch.source == LaunchSource::Option;
  };
  for (const clang::FunctionDecl *function : kernels) {
    const clang::SourceManager &sources =
        function->getASTContext().getSourceManager();
    if (function->isExternallyVisible() || function->isReferenced() ||
        function->isTemplateInstantiation() ||
        sources.isInMainFile(sources.getExpansionLoc(function->getLocation())))
      continue;
    Location location = locationOf(function->getLocation(), sources);
    for (const KernelReport &kernel : report.kernels)
      if (kernel.location == location && kernel.sync &&
          !kernel.sync->isProved() && llvm::none_of(kernel.launches, isGiven))
        report.diagnostics.push_back(
            {unusedKernelId.str(),
             Severity::Remark,
             "'" + kernel.name +
                 "' is static and never used, so it needs no proof",
             kernel.name,
             location,
             {},
             {kernel.arch}});
  }
}

} // namespace kopt
