// Records the calls that clang's parser makes on an AST consumer, so that a
// code generator which is created after the parse can be given the same calls.
#pragma once

#include "clang/AST/ASTConsumer.h"
#include "llvm/ADT/DenseSet.h"

#include <functional>
#include <vector>

namespace kopt {

class RecordingConsumer : public clang::ASTConsumer {
public:
  bool HandleTopLevelDecl(clang::DeclGroupRef group) override;
  void HandleInlineFunctionDefinition(clang::FunctionDecl *function) override;
  void HandleTagDeclDefinition(clang::TagDecl *tag) override;
  void HandleTagDeclRequiredDefinition(const clang::TagDecl *tag) override;
  void HandleCXXStaticMemberVarInstantiation(clang::VarDecl *variable) override;
  void HandleVTable(clang::CXXRecordDecl *record) override;

  /// Leaves a function's definition out of the replay.
  void skip(const clang::Decl &function) { skipped.insert(&function); }
  void replay(clang::ASTConsumer &consumer) const;

private:
  std::vector<std::function<void(clang::ASTConsumer &)>> events;
  llvm::DenseSet<const clang::Decl *> skipped;
};

} // namespace kopt
