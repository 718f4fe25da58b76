// The analyses, for `clang++ -fplugin`.
#include "kernel-opt/Frontend/Consumer.h"
#include "kernel-opt/Frontend/SharedVariables.h"
#include "kernel-opt/Pipeline/Configuration.h"
#include "clang/AST/ASTConsumer.h"
#include "clang/AST/Decl.h"
#include "clang/Frontend/CompilerInstance.h"
#include "clang/Frontend/FrontendPluginRegistry.h"

namespace {

class AnalysisAction : public clang::PluginASTAction {
  /// After, so that clang's output is complete before the analysis starts.
  ActionType getActionType() override { return AddAfterMainAction; }

  bool ParseArgs(const clang::CompilerInstance &compiler,
                 const std::vector<std::string> &arguments) override {
    llvm::Error error = llvm::Error::success();
    for (const std::string &argument : arguments)
      if (!error)
        error = kopt::applyOption(options, argument, kopt::InPlugin,
                                  "-fplugin-arg-kopt-");
    // The host side of a CUDA compile analyses nothing.
    const clang::LangOptions &language = compiler.getLangOpts();
    if (!error && (!language.CUDA || language.CUDAIsDevice))
      error = kopt::configure(options, kopt::sourcePathOf(compiler));
    if (!error)
      return true;
    clang::DiagnosticsEngine &engine = compiler.getDiagnostics();
    engine.Report(engine.getCustomDiagID(clang::DiagnosticsEngine::Error, "%0"))
        << toString(std::move(error));
    return false;
  }

  std::unique_ptr<clang::ASTConsumer>
  CreateASTConsumer(clang::CompilerInstance &compiler,
                    llvm::StringRef) override {
    return kopt::createConsumer(compiler, options);
  }

  kopt::Options options;
};

/// `__attribute__((kopt_shared))`, which only the analysis header uses.
struct SharedAttribute : clang::ParsedAttrInfo {
  SharedAttribute() {
    static constexpr Spelling spellings[] = {
        {clang::AttributeCommonInfo::AS_GNU, "kopt_shared"}};
    Spellings = spellings;
  }

  AttrHandling handleDeclAttribute(clang::Sema &, clang::Decl *declaration,
                                   const clang::ParsedAttr &) const override {
    if (auto *variable = llvm::dyn_cast<clang::VarDecl>(declaration))
      kopt::markShared(*variable);
    return AttributeApplied;
  }
};

const clang::FrontendPluginRegistry::Add<AnalysisAction>
    action("kopt", "Analyse CUDA kernels");
const clang::ParsedAttrInfoRegistry::Add<SharedAttribute>
    attribute("kopt_shared", "");

} // namespace
