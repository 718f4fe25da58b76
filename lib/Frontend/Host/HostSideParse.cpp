// The second parse keeps the device's target and language options, so that the
// kernels get the same symbols. It drives the parser itself, since a
// FrontendAction would start the plugins again.
#include "Frontend/Host/HostSideParse.h"

#include "Frontend/DeviceCodeGen.h"
#include "Frontend/Tolerance/ErrorLog.h"
#include "kernel-opt/Frontend/HostLaunches.h"
#include "clang/AST/ASTConsumer.h"
#include "clang/Basic/Builtins.h"
#include "clang/Frontend/CompilerInstance.h"
#include "clang/Lex/Preprocessor.h"
#include "clang/Lex/PreprocessorOptions.h"
#include "clang/Parse/ParseAST.h"

namespace kopt::host {

/// The device's command without its outputs and the macros of its target.
static std::shared_ptr<clang::CompilerInvocation>
hostInvocation(clang::CompilerInstance &device) {
  auto invocation =
      std::make_shared<clang::CompilerInvocation>(device.getInvocation());
  invocation->getDependencyOutputOpts() = clang::DependencyOutputOptions();
  // Those headers were precompiled for the device.
  invocation->getPreprocessorOpts().ImplicitPCHInclude.clear();
  invocation->getHeaderSearchOpts().Verbose = false;
  clang::DiagnosticOptions &diagnostics = invocation->getDiagnosticOpts();
  diagnostics.VerifyDiagnostics = false;
  diagnostics.IgnoreWarnings = true;
  diagnostics.ErrorLimit = 0;
  diagnostics.DiagnosticLogFile.clear();
  diagnostics.DiagnosticSerializationFile.clear();
  for (const auto &[name, state] : device.getPreprocessor().macros())
    if (StringRef macro = name->getName();
        macro == "__CUDA_ARCH__" ||
        (macro.starts_with("__CUDA_ARCH_") &&
         (macro.contains("_FEAT_") || macro.ends_with("_SPECIFIC__"))))
      invocation->getPreprocessorOpts().addMacroUndef(macro);
  return invocation;
}

std::optional<HostFacts> readHostSide(clang::CompilerInstance &device,
                                      const HostFacts *foreign) {
  const clang::FrontendInputFile &input =
      device.getFrontendOpts().Inputs.front();
  // Standard input and pipes cannot be read twice.
  const clang::SourceManager &sources = device.getSourceManager();
  clang::OptionalFileEntryRef file =
      sources.getFileEntryRefForID(sources.getMainFileID());
  if (!input.isFile() || input.getFile() == "-" || !file || file->isNamedPipe())
    return std::nullopt;
  clang::IgnoringDiagConsumer silence;
  clang::CompilerInstance compiler(hostInvocation(device));
  compiler.setVirtualFileSystem(device.getVirtualFileSystemPtr());
  compiler.createDiagnostics(&silence, /*ShouldOwnClient=*/false);
  compiler.createFileManager();
  compiler.createSourceManager();
  if (!compiler.createTarget() || !compiler.InitializeSourceManager(input))
    return std::nullopt;
  compiler.createPreprocessor(clang::TU_Complete);
  clang::Preprocessor &preprocessor = compiler.getPreprocessor();
  preprocessor.getBuiltinInfo().initializeBuiltins(
      preprocessor.getIdentifierTable(), preprocessor.getLangOpts());
  compiler.createASTContext();
  compiler.setASTConsumer(std::make_unique<clang::ASTConsumer>());
  compiler.createSema(clang::TU_Complete, /*CompletionConsumer=*/nullptr);
  // This parse is still for a GPU, so it objects to the host functions that
  // `__host__ __device__` code now calls.
  ErrorLog errors(compiler, /*forHost=*/true);
  clang::ParseAST(compiler.getSema());
  if (!errors.recover())
    return std::nullopt;

  DeviceCodeGen generator(compiler, /*namesVariables=*/false);
  return analyzeHostCode(
             compiler.getASTContext(),
             [&](const clang::FunctionDecl &function) {
               return generator.symbolOf(function);
             },
             foreign)
      .facts;
}

} // namespace kopt::host
