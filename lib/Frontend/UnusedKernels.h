// Finds the kernels that a file has only because it includes their header.
#pragma once

#include "kernel-opt/Report/Report.h"

namespace clang {
class FunctionDecl;
} // namespace clang

namespace kopt {

/// Adds an `unused-kernel` remark for each of `kernels` that `report` does not
/// prove and that can never run: it is defined in a header, no other file can
/// name it, and this one does not.
void remarkOnUnusedKernels(Report &report,
                           ArrayRef<const clang::FunctionDecl *> kernels);

} // namespace kopt
