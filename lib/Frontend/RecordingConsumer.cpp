// These are the callbacks that clang's code generator needs for device code.
#include "Frontend/RecordingConsumer.h"

#include "clang/AST/DeclBase.h"
#include "clang/AST/DeclGroup.h"

namespace kopt {

using clang::ASTConsumer;
using clang::FunctionDecl;

bool RecordingConsumer::HandleTopLevelDecl(clang::DeclGroupRef group) {
  events.emplace_back([this, group](ASTConsumer &consumer) {
    for (clang::Decl *declaration : group)
      if (!skipped.contains(declaration) && !declaration->isInvalidDecl())
        consumer.HandleTopLevelDecl(clang::DeclGroupRef(declaration));
  });
  return true;
}

void RecordingConsumer::HandleInlineFunctionDefinition(FunctionDecl *function) {
  events.emplace_back([=](ASTConsumer &consumer) {
    consumer.HandleInlineFunctionDefinition(function);
  });
}

void RecordingConsumer::HandleTagDeclDefinition(clang::TagDecl *tag) {
  events.emplace_back(
      [=](ASTConsumer &consumer) { consumer.HandleTagDeclDefinition(tag); });
}

void RecordingConsumer::HandleTagDeclRequiredDefinition(
    const clang::TagDecl *tag) {
  events.emplace_back([=](ASTConsumer &consumer) {
    consumer.HandleTagDeclRequiredDefinition(tag);
  });
}

void RecordingConsumer::HandleCXXStaticMemberVarInstantiation(
    clang::VarDecl *variable) {
  events.emplace_back([=](ASTConsumer &consumer) {
    consumer.HandleCXXStaticMemberVarInstantiation(variable);
  });
}

void RecordingConsumer::HandleVTable(clang::CXXRecordDecl *record) {
  events.emplace_back(
      [=](ASTConsumer &consumer) { consumer.HandleVTable(record); });
}

void RecordingConsumer::replay(ASTConsumer &consumer) const {
  // Generating code can deserialise declarations, which adds events.
  for (const auto &event : std::vector(events))
    event(consumer);
}

} // namespace kopt
