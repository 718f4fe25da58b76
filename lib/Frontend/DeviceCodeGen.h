// A second code generator over the AST that clang has already compiled. It has
// its own debug information and module, so the user's output never changes, and
// it works where clang's own pass pipeline does not run (-save-temps).
#pragma once

#include "kernel-opt/Pipeline/Analyze.h"
#include "clang/AST/ASTConsumer.h"
#include "clang/Frontend/CompilerInstance.h"

namespace clang {
class CodeGenerator;
} // namespace clang

namespace kopt {

/// Keeps what the parser tells its consumer, to tell another one later.
class RecordingConsumer : public clang::ASTConsumer {
public:
  bool HandleTopLevelDecl(clang::DeclGroupRef group) override;
  void HandleInlineFunctionDefinition(clang::FunctionDecl *function) override;
  void HandleTagDeclDefinition(clang::TagDecl *tag) override;
  void HandleTagDeclRequiredDefinition(const clang::TagDecl *tag) override;
  void HandleCXXStaticMemberVarInstantiation(clang::VarDecl *variable) override;
  void HandleVTable(clang::CXXRecordDecl *record) override;

  void replay(clang::ASTConsumer &consumer) const;

private:
  std::vector<std::function<void(clang::ASTConsumer &)>> events;
};

class DeviceCodeGen {
public:
  DeviceCodeGen(clang::CompilerInstance &compiler, bool namesVariables);
  ~DeviceCodeGen();

  /// Valid until `generate`.
  std::string symbolOf(const clang::FunctionDecl &function);

  /// Generates and optimises the device code as the build does. The result
  /// refers to this object.
  Expected<DeviceModule>
  generate(const RecordingConsumer &recording,
           ArrayRef<const clang::FunctionDecl *> kernels);

  /// The code of an Ascend C file, unoptimised, with no target.
  Expected<DeviceModule> generateAscend(const RecordingConsumer &recording);

private:
  struct ErrorCollector;

  Error linkBuiltins(llvm::Module &module);
  Expected<std::string> emitPtx(const llvm::Module &module);

  clang::CompilerInstance &compiler;
  clang::CodeGenOptions options;
  std::unique_ptr<ErrorCollector> errors;
  clang::DiagnosticsEngine diagnostics;
  std::shared_ptr<llvm::LLVMContext> context;
  std::unique_ptr<clang::CodeGenerator> generator;
};

} // namespace kopt
