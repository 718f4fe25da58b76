// Builds the graph of direct calls, and marks as relevant each function from
// which a launch or a modelled runtime call can be reached.
#include "Frontend/Host/HostIndex.h"

#include "clang/AST/ASTContext.h"
#include "clang/AST/Attr.h"
#include "clang/AST/DynamicRecursiveASTVisitor.h"
#include "clang/AST/ExprCXX.h"
#include "clang/Basic/SourceManager.h"
#include "llvm/ADT/StringSwitch.h"

namespace kopt::host {

using namespace clang;

RuntimeCall classifyRuntimeCall(const FunctionDecl &function) {
  if (!function.getIdentifier() ||
      !function.getDeclContext()->getRedeclContext()->isTranslationUnit())
    return RuntimeCall::None;
  StringRef name = function.getName();
  // CUDA's headers rename functions, for per-thread streams and for new
  // versions.
  name.consume_back("_ptsz");
  name.consume_back("_v2");
  return llvm::StringSwitch<RuntimeCall>(name)
      .Case("cudaLaunchKernel", RuntimeCall::Launch)
      .Case("cudaLaunchCooperativeKernel", RuntimeCall::CooperativeLaunch)
      .Cases({"cudaLaunchKernelEx", "cudaLaunchKernelExC"},
             RuntimeCall::ConfiguredLaunch)
      .Cases({"cuLaunchKernel", "cuLaunchCooperativeKernel"},
             RuntimeCall::DriverLaunch)
      .Cases({"cudaGraphAddKernelNode", "cudaGraphKernelNodeSetParams",
              "cudaGraphExecKernelNodeSetParams"},
             RuntimeCall::GraphNode)
      .Cases({"cudaGetFuncBySymbol", "cudaGetKernel", "cuKernelGetFunction"},
             RuntimeCall::KernelHandle)
      .Cases({"cudaFuncSetAttribute", "cuFuncSetAttribute",
              "cuKernelSetAttribute", "cudaKernelSetAttributeForDevice"},
             RuntimeCall::SetAttribute)
      .Cases({"cudaGetDeviceProperties", "cudaDeviceGetAttribute",
              "cuDeviceGetAttribute", "cudaFuncGetAttributes"},
             RuntimeCall::DeviceQuery)
      .StartsWith("cudaOccupancy", RuntimeCall::DeviceQuery)
      .Default(RuntimeCall::None);
}

bool isDeviceOnly(const FunctionDecl &function) {
  return function.hasAttr<CUDAGlobalAttr>() ||
         (function.hasAttr<CUDADeviceAttr>() &&
          !function.hasAttr<CUDAHostAttr>());
}

bool isExported(const FunctionDecl &function) {
  return function.isExternallyVisible() && function.getIdentifier() &&
         !function.isMain() && !function.isInlined();
}

bool isDeclaredInHeader(const NamedDecl &definition) {
  const SourceManager &sources = definition.getASTContext().getSourceManager();
  return definition.isExternallyVisible() &&
         sources.isInMainFile(definition.getLocation()) &&
         llvm::any_of(definition.redecls(), [&](const Decl *declaration) {
           return !sources.isInMainFile(declaration->getLocation());
         });
}

/// The element of an array that `statement` loads or copies, whole or in part.
static const clang::Expr *elementReadBy(const Stmt &statement) {
  const clang::Expr *source = nullptr;
  if (const auto *load = dyn_cast<ImplicitCastExpr>(&statement);
      load && load->getCastKind() == CK_LValueToRValue)
    source = load->getSubExpr();
  else if (const auto *copy = dyn_cast<CXXConstructExpr>(&statement);
           copy && copy->getConstructor()->isCopyConstructor() &&
           copy->getConstructor()->isTrivial())
    source = copy->getArg(0);
  while (source) {
    source = source->IgnoreParenImpCasts();
    const auto *member = dyn_cast<MemberExpr>(source);
    if (!member || member->isArrow())
      return dyn_cast<ArraySubscriptExpr>(source);
    source = member->getBase();
  }
  return nullptr;
}

namespace {

/// The functions that a piece of code calls, and those whose address it takes.
struct References {
  SmallVector<const FunctionDecl *> callees, addresses;
  SmallVector<const clang::Expr *> readElements;
  bool hasLaunch = false, hasAssignment = false;

  void scan(const Stmt *root) {
    SmallVector<const Stmt *> work{root};
    llvm::SmallPtrSet<const Stmt *, 16> calleeNames;
    while (!work.empty()) {
      const Stmt *statement = work.pop_back_val();
      if (!statement)
        continue;
      hasLaunch |= isa<CUDAKernelCallExpr>(statement);
      const auto *binary = dyn_cast<BinaryOperator>(statement);
      const auto *unary = dyn_cast<UnaryOperator>(statement);
      hasAssignment |= (binary && binary->isAssignmentOp()) ||
                       (unary && unary->isIncrementDecrementOp());
      if (const clang::Expr *element = elementReadBy(*statement))
        readElements.push_back(element);
      if (const auto *call = dyn_cast<CallExpr>(statement);
          call && call->getDirectCallee()) {
        callees.push_back(call->getDirectCallee()->getCanonicalDecl());
        calleeNames.insert(call->getCallee()->IgnoreParenImpCasts());
      } else if (const auto *construction =
                     dyn_cast<CXXConstructExpr>(statement)) {
        callees.push_back(construction->getConstructor()->getCanonicalDecl());
      } else if (const auto *name = dyn_cast<DeclRefExpr>(statement);
                 name && isa<FunctionDecl>(name->getDecl()) &&
                 !calleeNames.contains(name)) {
        addresses.push_back(
            cast<FunctionDecl>(name->getDecl())->getCanonicalDecl());
      }
      if (const auto *member = dyn_cast<CXXDefaultInitExpr>(statement))
        work.push_back(member->getExpr());
      else if (const auto *argument = dyn_cast<CXXDefaultArgExpr>(statement))
        work.push_back(argument->getExpr());
      llvm::append_range(work, statement->children());
    }
  }
};

} // namespace

/// Lists the definitions outside namespace std.
class HostIndex::Collector : public DynamicRecursiveASTVisitor {
public:
  Collector() { ShouldVisitTemplateInstantiations = true; }

  bool TraverseNamespaceDecl(NamespaceDecl *space) override {
    return space->getName() == "std" ||
           DynamicRecursiveASTVisitor::TraverseNamespaceDecl(space);
  }

  bool VisitFunctionDecl(FunctionDecl *function) override {
    if (isDeviceOnly(*function))
      deviceCode.push_back(function->getSourceRange());
    else if (function->hasAttr<CUDADeviceAttr>() && !function->isConstexpr() &&
             !function->getDeclaredReturnType()->getContainedDeducedType() &&
             (!isExported(*function) || function->isTemplated() ||
              function->isTemplateInstantiation()) &&
             function->isThisDeclarationADefinition() &&
             !isa<CXXMethodDecl>(function))
      forBothSides.push_back(function);
    if (function->doesThisDeclarationHaveABody() &&
        !function->isDependentContext())
      functions.insert(function);
    return true;
  }

  bool VisitCXXRecordDecl(CXXRecordDecl *record) override {
    // An implicit constructor runs the default member initialisers.
    if (record->isCompleteDefinition())
      llvm::for_each(record->ctors(), [&](CXXConstructorDecl *constructor) {
        VisitFunctionDecl(constructor);
      });
    return true;
  }

  bool VisitLambdaExpr(LambdaExpr *lambda) override {
    // `cudaLaunchKernelEx` launches from a lambda, and is read as a whole.
    if (const auto *outer =
            dyn_cast<FunctionDecl>(lambda->getLambdaClass()->getDeclContext());
        outer && classifyRuntimeCall(*outer) != RuntimeCall::None)
      return true;
    if (FunctionTemplateDecl *generic = lambda->getDependentCallOperator())
      for (FunctionDecl *instance : generic->specializations())
        if (!functions.contains(instance))
          TraverseDecl(instance);
    return VisitFunctionDecl(lambda->getCallOperator());
  }

  bool VisitVarDecl(VarDecl *variable) override {
    if (variable->isFileVarDecl() && variable->hasInit() &&
        !variable->isTemplated())
      globals.push_back(variable);
    return true;
  }

  llvm::SetVector<const FunctionDecl *> functions;
  std::vector<const VarDecl *> globals;
  std::vector<SourceRange> deviceCode;
  /// The `__host__ __device__` functions that can be used only by a call or by
  /// their address.
  std::vector<const FunctionDecl *> forBothSides;
};

HostIndex::HostIndex(ASTContext &context, const SymbolNamer &symbolOf,
                     const HostFacts *foreign)
    : symbolOf(symbolOf) {
  if (foreign)
    for (const Export &entry : foreign->exports)
      foreignSymbols[entry.identifier].push_back(entry.symbol);
  Collector collector;
  collector.TraverseAST(context);
  deviceRanges = std::move(collector.deviceCode);

  llvm::DenseMap<const FunctionDecl *, SmallVector<const FunctionDecl *, 2>>
      callers;
  SmallVector<const FunctionDecl *> work;
  for (const FunctionDecl *function : collector.functions) {
    definesMain |= function->isMain();
    isBroken |= function->isInvalidDecl();
    if (function->hasAttr<CUDAGlobalAttr>())
      kernelDefinitions.push_back(function);
    if (isDeviceOnly(*function) ||
        classifyRuntimeCall(*function) != RuntimeCall::None)
      continue;
    const FunctionDecl *canonical = function->getCanonicalDecl();
    References references;
    references.scan(function->getBody());
    globals.scan(function->getBody());
    hasStartupCode |= function->hasAttr<ConstructorAttr>();
    if (const auto *constructor = dyn_cast<CXXConstructorDecl>(function))
      for (const CXXCtorInitializer *initializer : constructor->inits()) {
        references.scan(initializer->getInit());
        globals.scan(initializer->getInit());
      }
    for (const FunctionDecl *named : references.addresses)
      (function->isInvalidDecl() && !named->hasAttr<CUDAGlobalAttr>()
           ? leaked
           : addressTaken)
          .insert(named);
    reads.insert_range(references.readElements);
    for (const FunctionDecl *callee : references.callees) {
      references.hasLaunch |=
          classifyRuntimeCall(*callee) != RuntimeCall::None ||
          isForeignLauncher(*callee);
      callers[callee].push_back(canonical);
      if (callee != canonical)
        called.insert(callee);
    }
    if (references.hasLaunch)
      work.push_back(canonical);
  }
  while (!work.empty())
    if (const FunctionDecl *function = work.pop_back_val();
        relevant.insert(function).second)
      llvm::append_range(work, callers.lookup(function));

  llvm::copy_if(
      collector.functions, std::back_inserter(relevantDefinitions),
      [&](const FunctionDecl *function) { return isRelevant(*function); });
  llvm::DenseSet<const FunctionDecl *> calledAtStart;
  for (const VarDecl *global : collector.globals) {
    References references;
    references.scan(global->getInit());
    calledAtStart.insert_range(references.callees);
    globals.scan(global->getInit());
    hasStartupCode |=
        !context.getSourceManager().isInSystemHeader(global->getLocation()) &&
        references.hasAssignment;
    hasStartupCode |=
        llvm::any_of(references.callees, [&](const FunctionDecl *callee) {
          return !callee->isConstexpr() && !callee->isTrivial() &&
                 !context.getSourceManager().isInSystemHeader(
                     callee->getLocation());
        });
    addressTaken.insert_range(references.addresses);
    if (isRelevant(*global->getInit()))
      relevantVariables.push_back(global);
  }

  for (const VarDecl *global : collector.globals)
    if (global->hasAttr<CUDAConstantAttr>() &&
        !global->getType().isConstant(context) &&
        !globals.isNamedByHost(*global) && globals.hasFixedStart(*global) &&
        !(global->isExternallyVisible() &&
          context.getLangOpts().GPURelocatableDeviceCode) &&
        !isDeclaredInHeader(*global))
      constants.push_back(global);

  // A template's instances have its place, and each of them counts for it.
  llvm::DenseSet<SourceLocation> onHost;
  auto placeOf = [](const FunctionDecl *function) {
    const FunctionDecl *pattern = function->getTemplateInstantiationPattern();
    return (pattern ? pattern : function)->getCanonicalDecl()->getLocation();
  };
  for (const FunctionDecl *function : collector.forBothSides)
    if (called.contains(function->getCanonicalDecl()) ||
        calledAtStart.contains(function->getCanonicalDecl()) ||
        addressTaken.contains(function->getCanonicalDecl()) ||
        isLeaked(*function) || isRelevant(*function))
      onHost.insert(placeOf(function));
  for (const FunctionDecl *function : collector.forBothSides)
    if (!onHost.contains(placeOf(function)) && function->getBody())
      unusedRanges.push_back(function->getBody()->getSourceRange());

  // Device code can launch kernels only if it is relocatable.
  bool deviceMayLaunch = context.getLangOpts().GPURelocatableDeviceCode;
  if (!deviceMayLaunch &&
      llvm::none_of(addressTaken, [](const FunctionDecl *function) {
        return function->hasAttr<CUDAGlobalAttr>();
      }))
    return;
  for (const FunctionDecl *function : collector.functions)
    if (!isDeviceOnly(*function))
      flow.addFunction(*function, isExported(*function) && !definesMain &&
                                      !isOnlyCalledDirectly(*function));
    else if (deviceMayLaunch)
      flow.addFunction(*function, /*isEntryPoint=*/false);
  for (const VarDecl *global : collector.globals)
    flow.addGlobal(*global);
  flow.solve();
}

bool HostIndex::isRelevant(const Stmt &statement) const {
  References references;
  references.scan(&statement);
  return references.hasLaunch ||
         llvm::any_of(references.callees, [&](const FunctionDecl *callee) {
           return isRelevant(*callee) ||
                  classifyRuntimeCall(*callee) != RuntimeCall::None ||
                  isForeignLauncher(*callee);
         });
}

bool HostIndex::isLeaked(const FunctionDecl &function) const {
  // Constructors, operators and overriders are called without their names. A
  // function's own lambda has to be handed out first.
  const auto *method = dyn_cast<CXXMethodDecl>(&function);
  bool needsNoName =
      (!function.getIdentifier() || (method && method->isVirtual())) &&
      !function.getParentFunctionOrMethod();
  return leaked.contains(function.getCanonicalDecl()) ||
         (isBroken && needsNoName);
}

bool HostIndex::isForeignLauncher(const FunctionDecl &function) const {
  auto found = function.getIdentifier() && !function.hasBody()
                   ? foreignSymbols.find(function.getName())
                   : foreignSymbols.end();
  return found != foreignSymbols.end() && !function.hasAttr<CUDAGlobalAttr>() &&
         llvm::is_contained(found->second, symbolOf(function));
}

bool HostIndex::isCalledIndirectly(const FunctionDecl &function) const {
  const auto *method = dyn_cast<CXXMethodDecl>(&function);
  return addressTaken.contains(function.getCanonicalDecl()) ||
         (method &&
          (method->getParent()->isLambda() ||
           (method->isVirtual() &&
            (definesMain || called.contains(method->getCanonicalDecl())))));
}

bool HostIndex::isOnlyCalledDirectly(const FunctionDecl &function) const {
  const auto *method = dyn_cast<CXXMethodDecl>(&function);
  return called.contains(function.getCanonicalDecl()) &&
         !addressTaken.contains(function.getCanonicalDecl()) &&
         !(method && method->isVirtual());
}

} // namespace kopt::host
