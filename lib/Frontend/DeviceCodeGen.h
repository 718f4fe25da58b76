// A second code generator over the AST that clang has already compiled. It has
// its own debug information and module, so the user's output never changes, and
// it works where clang's own pass pipeline does not run (-save-temps).
#pragma once

#include "Frontend/RecordingConsumer.h"
#include "kernel-opt/Model/DeviceModule.h"
#include "clang/Frontend/CompilerInstance.h"

namespace clang {
class CodeGenerator;
} // namespace clang

namespace kopt {

class DeviceCodeGen {
public:
  /// `namesVariables` asks for full debug information, from which reports take
  /// the names of variables. Otherwise there are only line tables, which is
  /// faster.
  DeviceCodeGen(clang::CompilerInstance &compiler, bool namesVariables);
  ~DeviceCodeGen();

  /// The mangled name. It may be called only before `generate`.
  std::string symbolOf(const clang::FunctionDecl &function);

  /// Generates the device code as the build does, without the kernels whose
  /// symbols are `leftOut`. The result's `makeModule` and `emitPtx` refer to
  /// this object, which must outlive it.
  Expected<DeviceModule> generate(const RecordingConsumer &recording,
                                  ArrayRef<const clang::FunctionDecl *> kernels,
                                  const llvm::StringSet<> &leftOut);

  /// The code of an Ascend C file, unoptimised, with no target.
  Expected<DeviceModule> generateAscend(const RecordingConsumer &recording);

private:
  struct ErrorCollector;

  Error linkBuiltins(llvm::Module &module);
  Error optimize(DeviceModule &device, ArrayRef<std::string> symbols);
  Expected<std::string> emitPtx(const llvm::Module &module);

  clang::CompilerInstance &compiler;
  clang::CodeGenOptions options;
  std::unique_ptr<ErrorCollector> errors;
  clang::DiagnosticsEngine diagnostics;
  std::shared_ptr<llvm::LLVMContext> context;
  std::unique_ptr<clang::CodeGenerator> generator;
  /// The code that the build would optimise.
  std::shared_ptr<const llvm::Module> unoptimized;
};

} // namespace kopt
