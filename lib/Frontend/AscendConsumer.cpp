#include "kernel-opt/Frontend/AscendConsumer.h"

#include "clang/AST/ASTConsumer.h"
#include "clang/Frontend/CompilerInstance.h"

namespace kopt {

std::unique_ptr<clang::ASTConsumer>
createAscendConsumer(clang::CompilerInstance &, Options) {
  return std::make_unique<clang::ASTConsumer>();
}

} // namespace kopt
