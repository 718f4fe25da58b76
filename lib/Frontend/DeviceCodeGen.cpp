// Runs clang's code generator and optimiser with the build's options, and reads
// from the AST what the IR does not say about each kernel.
#include "Frontend/DeviceCodeGen.h"

#include "Frontend/AtomicScopes.h"
#include "Frontend/CastAlignments.h"
#include "Frontend/TilingMembers.h"
#include "kernel-opt/Frontend/HostLaunches.h"
#include "kernel-opt/Model/Prepare.h"
#include "kernel-opt/Semantics/Pipes.h"
#include "kernel-opt/Support/Text.h"
#include "clang/AST/ASTContext.h"
#include "clang/AST/ASTDiagnostic.h"
#include "clang/AST/Attr.h"
#include "clang/AST/GlobalDecl.h"
#include "clang/Basic/TargetInfo.h"
#include "clang/CodeGen/BackendUtil.h"
#include "clang/CodeGen/ModuleBuilder.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/DiagnosticPrinter.h"
#include "llvm/Transforms/IPO/GlobalDCE.h"
#include "llvm/Transforms/Utils/Cloning.h"

#include <climits>

namespace kopt {

using clang::FunctionDecl;

/// Keeps the first error of the generator or the back end, and prints nothing.
struct DeviceCodeGen::ErrorCollector : clang::DiagnosticConsumer {
  void HandleDiagnostic(clang::DiagnosticsEngine::Level level,
                        const clang::Diagnostic &diagnostic) override {
    if (level >= clang::DiagnosticsEngine::Error && first.empty())
      diagnostic.FormatDiagnostic(first);
  }

  static void handleBackEnd(const llvm::DiagnosticInfo *diagnostic,
                            void *self) {
    llvm::SmallString<128> &first = static_cast<ErrorCollector *>(self)->first;
    if (diagnostic->getSeverity() != llvm::DS_Error || !first.empty())
      return;
    llvm::raw_svector_ostream stream(first);
    llvm::DiagnosticPrinterRawOStream printer(stream);
    diagnostic->print(printer);
  }

  Error take() {
    return first.empty()
               ? Error::success()
               : makeError(StringRef(std::exchange(first, {})).trim());
  }

  llvm::SmallString<128> first;
};

static clang::CodeGenOptions analysisOptions(clang::CodeGenOptions options,
                                             bool namesVariables) {
  options.setDebugInfo(namesVariables
                           ? llvm::codegenoptions::DebugInfoConstructor
                           : llvm::codegenoptions::DebugLineTablesOnly);
  options.DebugColumnInfo = true;
  options.DebugCompilationDir = ".";
  options.DebugPrefixMap.clear();
  options.DisableLLVMPasses = false;
  // The build's own plugins must not run twice, nor its side files be
  // rewritten.
  options.PassPlugins.clear();
  options.PassBuilderCallbacks.clear();
  options.OptRecordFile.clear();
  options.SplitDwarfOutput.clear();
  options.StackUsageOutput.clear();
  options.PrepareForLTO = options.PrepareForThinLTO = false;
  options.TimePasses = false;
  return options;
}

DeviceCodeGen::DeviceCodeGen(clang::CompilerInstance &compiler,
                             bool namesVariables)
    : compiler(compiler),
      options(analysisOptions(compiler.getCodeGenOpts(), namesVariables)),
      errors(std::make_unique<ErrorCollector>()),
      diagnostics(clang::DiagnosticIDs::create(), compiler.getDiagnosticOpts(),
                  errors.get(), /*ShouldOwnClient=*/false),
      context(std::make_shared<llvm::LLVMContext>()) {
  diagnostics.setSourceManager(&compiler.getSourceManager());
  diagnostics.SetArgToStringFn(&clang::FormatASTNodeDiagnosticArgument,
                               &compiler.getASTContext());
  context->setDiagnosticHandlerCallBack(ErrorCollector::handleBackEnd,
                                        errors.get());
  generator = clang::CreateLLVMCodeGen(
      diagnostics, compiler.getFrontendOpts().Inputs.front().getFile(),
      compiler.getVirtualFileSystemPtr(), compiler.getHeaderSearchOpts(),
      compiler.getPreprocessorOpts(), options, *context);
  generator->Initialize(compiler.getASTContext());
}

DeviceCodeGen::~DeviceCodeGen() = default;

std::string DeviceCodeGen::symbolOf(const FunctionDecl &function) {
  if (llvm::isa<clang::CXXConstructorDecl, clang::CXXDestructorDecl>(function))
    return "";
  return generator
      ->GetMangledName(
          function.hasAttr<clang::CUDAGlobalAttr>()
              ? clang::GlobalDecl(&function, clang::KernelReferenceKind::Kernel)
              : clang::GlobalDecl(&function))
      .str();
}

Error DeviceCodeGen::linkBuiltins(llvm::Module &module) {
  llvm::DenseSet<const llvm::Function *> own;
  for (const llvm::Function &function : module)
    if (!function.isDeclaration())
      own.insert(&function);
  for (const clang::CodeGenOptions::BitcodeFileToLink &file :
       options.LinkBitcodeFiles)
    if (Error error = linkLibdevice(module, file.Filename))
      return error;
  // Library functions inline only if their target and float modes are the
  // caller's.
  auto kernel = llvm::find_if(module, [](const llvm::Function &function) {
    return function.getCallingConv() == llvm::CallingConv::PTX_Kernel;
  });
  for (llvm::Function &function : module)
    if (kernel != module.end() && !function.isDeclaration() &&
        !own.contains(&function))
      for (StringRef name :
           {"target-cpu", "target-features", "denormal-fp-math",
            "denormal-fp-math-f32", "no-trapping-math", "frame-pointer"})
        if (kernel->hasFnAttribute(name))
          function.addFnAttr(kernel->getFnAttribute(name));
  return Error::success();
}

Expected<std::string> DeviceCodeGen::emitPtx(const llvm::Module &module) {
  std::unique_ptr<llvm::Module> stripped = llvm::CloneModule(module);
  llvm::StripDebugInfo(*stripped);
  clang::CodeGenOptions backEnd = options;
  backEnd.setDebugInfo(llvm::codegenoptions::NoDebugInfo);
  backEnd.DisableLLVMPasses = true;
  llvm::SmallString<0> ptx;
  clang::emitBackendOutput(compiler, backEnd,
                           compiler.getTarget().getDataLayoutString(),
                           stripped.get(), clang::Backend_EmitAssembly,
                           compiler.getVirtualFileSystemPtr(),
                           std::make_unique<llvm::raw_svector_ostream>(ptx));
  if (Error error = errors->take())
    return error;
  return std::string(ptx);
}

/// Records the field names of the kernel's next parameter by their byte offset,
/// so that a report can say `params.rows`.
static void nameMembers(Kernel &kernel, clang::QualType type, int64_t offset,
                        const std::string &path) {
  const clang::RecordDecl *record = type->getAsRecordDecl();
  if (!record || !record->isCompleteDefinition()) {
    if (!path.empty())
      kernel.memberNames.try_emplace({kernel.parameterNames.size(), offset},
                                     path);
    return;
  }
  for (const clang::FieldDecl *field : record->fields())
    nameMembers(
        kernel, field->getType(),
        offset + static_cast<int64_t>(
                     record->getASTContext().getFieldOffset(field) / CHAR_BIT),
        field->getName().empty() ? path
                                 : path + "." + field->getNameAsString());
}

/// Carries over the attributes that clang reads but leaves out of the IR.
static void addDroppedAttributes(const FunctionDecl &declaration,
                                 llvm::Function &function,
                                 LaunchBounds &bounds) {
  auto valueOf = [&](const clang::Expr *expression) -> int64_t {
    std::optional<llvm::APSInt> value =
        expression
            ? expression->getIntegerConstantExpr(declaration.getASTContext())
            : std::nullopt;
    return value ? std::max<int64_t>(value->getLimitedValue(INT32_MAX), 1) : 1;
  };
  if (const auto *cluster = declaration.getAttr<clang::CUDAClusterDimsAttr>())
    bounds.cluster = Dim3(valueOf(cluster->getX()), valueOf(cluster->getY()),
                          valueOf(cluster->getZ()));
  // The analysis header spells `__maxnreg__` this way.
  for (const auto *note : declaration.specific_attrs<clang::AnnotateAttr>())
    if (note->getAnnotation() == "kopt.maxnreg" && note->args_size() == 1)
      function.addFnAttr("nvvm.maxnreg",
                         std::to_string(valueOf(*note->args_begin())));
}

Expected<DeviceModule>
DeviceCodeGen::generateAscend(const RecordingConsumer &recording) {
  recording.replay(*generator);
  generator->HandleTranslationUnit(compiler.getASTContext());
  if (Error error = errors->take())
    return error;
  DeviceModule device{
      context, std::unique_ptr<llvm::Module>(generator->ReleaseModule())};
  Preparer(defaultArch).retarget(*device.module);
  for (llvm::Function &function : *device.module) {
    for (StringRef name : {"target-cpu", "target-features", "tune-cpu"})
      function.removeFnAttr(name);
    if (function.isDeclaration() ||
        function.getSection() != ascendKernelSection)
      continue;
    Kernel &kernel = device.kernels.emplace_back(
        Kernel{function.getName().str(), displayName(function.getName())});
    const auto *declaration = llvm::dyn_cast_or_null<FunctionDecl>(
        generator->GetDeclForMangledName(kernel.symbol));
    if (!declaration)
      continue;
    kernel.location =
        locationOf(declaration->getLocation(), compiler.getSourceManager());
    if (declaration->getNumParams() != function.arg_size())
      continue;
    for (const clang::ParmVarDecl *parameter : declaration->parameters())
      kernel.parameterNames.push_back(parameter->getNameAsString());
    kernel.tilingMembers = findTilingMembers(*declaration);
  }
  return device;
}

Error DeviceCodeGen::optimize(DeviceModule &device,
                              ArrayRef<std::string> symbols) {
  llvm::StringSet<> wanted(llvm::from_range, symbols);
  llvm::ValueToValueMapTy map;
  device.module =
      llvm::CloneModule(*unoptimized, map, [&](const llvm::GlobalValue *value) {
        const auto *function = llvm::dyn_cast<llvm::Function>(value);
        return !function ||
               function->getCallingConv() != llvm::CallingConv::PTX_Kernel ||
               wanted.contains(function->getName());
      });
  // The optimiser starts on each function before it finds that none calls it.
  llvm::ModuleAnalysisManager unused;
  llvm::GlobalDCEPass().run(*device.module, unused);
  clang::emitBackendOutput(compiler, options,
                           compiler.getTarget().getDataLayoutString(),
                           device.module.get(), clang::Backend_EmitNothing,
                           compiler.getVirtualFileSystemPtr(), nullptr);
  llvm::erase_if(device.kernels, [&](const Kernel &kernel) {
    return wanted.contains(kernel.symbol) &&
           !device.module->getFunction(kernel.symbol);
  });
  if (device.arch == compiler.getTargetOpts().CPU)
    device.emitPtx = [this, module = device.module.get()] {
      return emitPtx(*module);
    };
  return errors->take();
}

Expected<DeviceModule>
DeviceCodeGen::generate(const RecordingConsumer &recording,
                        ArrayRef<const FunctionDecl *> kernels,
                        const llvm::StringSet<> &leftOut) {
  recording.replay(*generator);
  generator->HandleTranslationUnit(compiler.getASTContext());
  if (Error error = errors->take())
    return error;
  llvm::StringMap<const FunctionDecl *> declarations;
  for (const FunctionDecl *kernel : kernels)
    declarations[symbolOf(*kernel)] = kernel;
  DeviceModule device{context,
                      std::unique_ptr<llvm::Module>(generator->ReleaseModule()),
                      compiler.getTargetOpts().CPU};
  if (Error error = linkBuiltins(*device.module))
    return error;

  for (llvm::Function &function : *device.module)
    if (const auto *declaration = llvm::dyn_cast_or_null<FunctionDecl>(
            function.isDeclaration()
                ? nullptr
                : generator->GetDeclForMangledName(function.getName())))
      markCastAlignments(*declaration, function);
  device.kernels = findKernels(*device.module);
  for (Kernel &kernel : device.kernels) {
    const FunctionDecl *declaration = declarations.lookup(kernel.symbol);
    if (!declaration)
      continue;
    llvm::Function &function = *device.module->getFunction(kernel.symbol);
    kernel.location =
        locationOf(declaration->getLocation(), compiler.getSourceManager());
    addDroppedAttributes(*declaration, function, kernel.bounds);
    kernel.bounds.complete(readBounds(function));
    if (declaration->getNumParams() == function.arg_size())
      for (const clang::ParmVarDecl *parameter : declaration->parameters()) {
        nameMembers(kernel, parameter->getType(), /*offset=*/0, /*path=*/"");
        kernel.parameterNames.push_back(parameter->getNameAsString());
      }
  }
  // A kernel that is left out may still have been generated for its address.
  llvm::erase_if(device.kernels, [&](const Kernel &kernel) {
    return leftOut.contains(kernel.symbol);
  });
  if (hasAtomicScopes(*device.module)) {
    std::unique_ptr<llvm::Module> copy = llvm::CloneModule(*device.module);
    dropAtomicScopes(*copy);
    unoptimized = std::move(copy);
    applyAtomicScopes(*device.module);
  }
  device.source = std::move(device.module);
  if (!unoptimized)
    unoptimized = device.source;
  device.isUnoptimized = options.OptimizationLevel == 0;
  device.makeModule = [this](DeviceModule &made,
                             ArrayRef<std::string> symbols) {
    return optimize(made, symbols);
  };
  return device;
}

} // namespace kopt
