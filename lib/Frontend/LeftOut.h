// What an analysis leaves out because it is not the user's to mend.
#pragma once

#include "kernel-opt/Pipeline/Options.h"
#include "kernel-opt/Report/Report.h"

namespace clang {
class FunctionDecl;
class Preprocessor;
} // namespace clang

namespace kopt {

/// Whether `kernel` is in an excluded path, or is one of CUB's or Thrust's own
/// that was not asked for.
bool isLeftOut(const clang::FunctionDecl &kernel, const Options &options);

/// Removes the findings about performance that are in system headers.
void hideLibraryAdvice(Report &report, const clang::Preprocessor &preprocessor);

} // namespace kopt
