// The analyses as a clang AST consumer, to run after clang's own.
#pragma once

#include "kernel-opt/Pipeline/Options.h"

namespace clang {
class ASTConsumer;
class CompilerInstance;
} // namespace clang

namespace kopt {

/// The file that `compiler` compiles, as seen from the current folder.
std::string sourcePathOf(const clang::CompilerInstance &compiler);

/// Does its work in the device compiles of a CUDA file, and leaves the
/// compiler's output as it is.
std::unique_ptr<clang::ASTConsumer>
createConsumer(clang::CompilerInstance &compiler, Options options);

} // namespace kopt
