// Analyses Ascend C, which clang reads as plain C++ against our own header.
#pragma once

#include "kernel-opt/Pipeline/Options.h"

#include <memory>

namespace clang {
class ASTConsumer;
class CompilerInstance;
} // namespace clang

namespace kopt {

std::unique_ptr<clang::ASTConsumer>
createAscendConsumer(clang::CompilerInstance &compiler, Options options);

} // namespace kopt
