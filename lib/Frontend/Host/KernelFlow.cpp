// Builds the graph of KernelFlow.h, and spreads each kernel along its edges.
#include "Frontend/Host/KernelFlow.h"

#include "Frontend/Host/HostIndex.h"
#include "clang/AST/ASTContext.h"
#include "clang/AST/Attr.h"
#include "clang/AST/ExprCXX.h"
#include "clang/Basic/SourceManager.h"

namespace kopt::host {

using namespace clang;

static const FunctionDecl *asKernel(const Decl *node) {
  return node->hasAttr<CUDAGlobalAttr>() ? dyn_cast<FunctionDecl>(node)
                                         : nullptr;
}

static bool isInStandardLibrary(const Decl &declaration) {
  for (const DeclContext *scope = declaration.getDeclContext(); scope;
       scope = scope->getParent())
    if (scope->isStdNamespace())
      return true;
  return false;
}

/// Whether the edges of the function's body are in the graph.
static bool isFollowed(const FunctionDecl *function) {
  return function && function->hasBody() && !function->isDefaulted() &&
         !isInStandardLibrary(*function);
}

static const clang::Expr *objectOf(const CallExpr &call) {
  const auto *member = dyn_cast<CXXMemberCallExpr>(&call);
  return member ? member->getImplicitObjectArgument() : nullptr;
}

/// The type that is left once pointers, references and arrays are taken off.
static QualType innermost(QualType type) {
  while (type->isPointerOrReferenceType() || type->isArrayType())
    type = type->isArrayType() ? type->getAsArrayTypeUnsafe()->getElementType()
                               : type->getPointeeType();
  return type.getCanonicalType();
}

/// Whether a write through a value of `type` may change where a pointer points.
static bool isAlias(QualType type) {
  QualType pointee = type->getPointeeType();
  return !pointee.isNull() && !pointee.isConstQualified() &&
         !pointee->isFunctionType() && !pointee->isVoidType();
}

bool KernelFlow::mayHoldKernel(QualType type) const {
  if (type.isNull() || type->isVoidType())
    return false;
  const Type *inner = innermost(type).getTypePtr();
  const CXXRecordDecl *record = inner->getAsCXXRecordDecl();
  if (!record)
    return inner->isFunctionType() || inner->isVoidType();
  if (auto known = holdingTypes.find(inner); known != holdingTypes.end())
    return known->second;
  // A struct that points to itself meets this entry. The types that have no
  // definition include the driver's handles, and the library's containers hide
  // their elements behind raw storage.
  holdingTypes[inner] = true;
  bool holds = !record->hasDefinition() || isInStandardLibrary(*record) ||
               llvm::any_of(record->fields(),
                            [&](const FieldDecl *field) {
                              return mayHoldKernel(field->getType());
                            }) ||
               llvm::any_of(record->bases(), [&](const CXXBaseSpecifier &base) {
                 return mayHoldKernel(base.getType());
               });
  return holdingTypes[inner] = holds;
}

KernelFlow::Nodes KernelFlow::nodesOf(const clang::Expr *expression) const {
  Nodes nodes;
  SmallVector<const Stmt *> work{expression};
  while (!work.empty()) {
    const auto *part = dyn_cast_or_null<clang::Expr>(work.pop_back_val());
    if (!part || !mayHoldKernel(part->getType()))
      continue;
    if (const auto *name = dyn_cast<DeclRefExpr>(part)) {
      const Decl *named = name->getDecl();
      if (const auto *binding = dyn_cast<BindingDecl>(named))
        work.push_back(binding->getBinding());
      else if (isa<VarDecl>(named) || asKernel(named))
        nodes.push_back(named->getCanonicalDecl());
    } else if (const auto *member = dyn_cast<MemberExpr>(part)) {
      if (isInStandardLibrary(*member->getMemberDecl()))
        work.push_back(member->getBase());
      else
        nodes.push_back(member->getMemberDecl()->getCanonicalDecl());
    } else if (const auto *call = dyn_cast<CallExpr>(part)) {
      if (isFollowed(call->getDirectCallee())) {
        nodes.push_back(call->getDirectCallee()->getCanonicalDecl());
      } else {
        work.push_back(objectOf(*call));
        work.append(call->getArgs(), call->getArgs() + call->getNumArgs());
      }
    } else if (const auto *argument = dyn_cast<CXXDefaultArgExpr>(part)) {
      work.push_back(argument->getExpr());
    } else if (const auto *initial = dyn_cast<CXXDefaultInitExpr>(part)) {
      work.push_back(initial->getExpr());
    } else {
      llvm::append_range(work, part->children());
    }
  }
  return nodes;
}

KernelFlow::Nodes
KernelFlow::reachableFrom(const clang::Expr *expression) const {
  Nodes nodes = nodesOf(expression);
  llvm::SmallSetVector<const CXXRecordDecl *, 4> records;
  auto add = [&](QualType type) {
    const CXXRecordDecl *record = innermost(type)->getAsCXXRecordDecl();
    if (record && record->hasDefinition() && !isInStandardLibrary(*record) &&
        mayHoldKernel(type))
      records.insert(record);
  };
  add(expression->IgnoreParenCasts()->getType());
  for (size_t next = 0; next != records.size();) {
    const CXXRecordDecl *record = records[next++];
    for (const CXXBaseSpecifier &base : record->bases())
      add(base.getType());
    for (const FieldDecl *field : record->fields()) {
      nodes.push_back(field->getCanonicalDecl());
      add(field->getType());
    }
  }
  return nodes;
}

void KernelFlow::connect(ArrayRef<Node> sources, ArrayRef<Node> destinations) {
  for (Node destination : destinations)
    if (!asKernel(destination))
      for (Node source : sources)
        edges[source].push_back(destination);
}

void KernelFlow::bind(const ValueDecl &destination, const clang::Expr *value) {
  Nodes sources = nodesOf(value);
  Node node = destination.getCanonicalDecl();
  connect(sources, node);
  if (isAlias(destination.getType()))
    connect(node, sources);
}

void KernelFlow::scanCall(const FunctionDecl *callee, const clang::Expr *object,
                          ArrayRef<const clang::Expr *> arguments,
                          SourceLocation site) {
  RuntimeCall kind = callee ? classifyRuntimeCall(*callee) : RuntimeCall::None;
  if (kind == RuntimeCall::KernelHandle && arguments.size() == 2)
    connect(nodesOf(arguments[1]), nodesOf(arguments[0]));
  if (kind != RuntimeCall::None)
    return;
  const auto *method = dyn_cast_or_null<CXXMethodDecl>(callee);
  if (isFollowed(callee) && !(method && method->isVirtual())) {
    for (auto [parameter, argument] :
         llvm::zip(callee->getDefinition()->parameters(), arguments))
      bind(*parameter, argument);
    return;
  }
  // The toolkit's own functions start a kernel only if their names say so.
  StringRef name = callee && callee->getIdentifier() ? callee->getName() : "";
  bool isHarmless =
      callee && !name.contains("Launch") && !name.contains("Graph") &&
      (callee->isDefaulted() || callee->getBuiltinID() ||
       callee->getASTContext().getSourceManager().isInSystemHeader(
           callee->getLocation()));
  if (!isHarmless) {
    for (const clang::Expr *argument : arguments)
      for (Node node : reachableFrom(argument))
        exposed.try_emplace(node, site);
    return;
  }
  // A library function may store its arguments in its object, as `push_back`
  // does, or in its first argument, as `memcpy` does.
  for (const clang::Expr *argument : arguments) {
    Nodes sources = nodesOf(argument);
    if (sources.empty())
      continue;
    connect(sources, nodesOf(object ? object : arguments.front()));
    if (isInStandardLibrary(*callee))
      llvm::append_range(lent, sources);
  }
}

/// Whether a hash or a comparison of addresses would use this operation.
static bool isHashStep(const BinaryOperator &operation) {
  return operation.isComparisonOp() || operation.isMultiplicativeOp() ||
         operation.getOpcode() == BO_Add || operation.getOpcode() == BO_Xor;
}

void KernelFlow::scan(const Stmt *root, const FunctionDecl *function) {
  llvm::DenseSet<const Stmt *> hashed;
  SmallVector<const Stmt *> work{root};
  while (!work.empty()) {
    const Stmt *statement = work.pop_back_val();
    if (!statement)
      continue;
    if (const auto *lambda = dyn_cast<LambdaExpr>(statement)) {
      // Its body is added as a function of its own.
      for (const LambdaCapture &capture : lambda->captures())
        if (lambda->isInitCapture(&capture))
          bind(*capture.getCapturedVar(),
               cast<VarDecl>(capture.getCapturedVar())->getInit());
      continue;
    }
    llvm::append_range(work, statement->children());
    if (const auto *declarations = dyn_cast<DeclStmt>(statement)) {
      for (const Decl *declaration : declarations->decls())
        if (const auto *variable = dyn_cast<VarDecl>(declaration))
          bind(*variable, variable->getInit());
    } else if (const auto *assignment = dyn_cast<BinaryOperator>(statement)) {
      if (assignment->getOpcode() == BO_Assign)
        connect(nodesOf(assignment->getRHS()), nodesOf(assignment->getLHS()));
      else if (function && function->getReturnType()->isIntegerType() &&
               !function->isMain() && isHashStep(*assignment))
        for (const clang::Expr *side :
             {assignment->getLHS(), assignment->getRHS()})
          hashed.insert(side->IgnoreParenImpCasts());
    } else if (const auto *exit = dyn_cast<ReturnStmt>(statement)) {
      if (function)
        connect(nodesOf(exit->getRetValue()), function->getCanonicalDecl());
    } else if (const auto *list = dyn_cast<InitListExpr>(statement)) {
      // The elements for base classes come before those for fields.
      if (const CXXRecordDecl *record = list->getType()->getAsCXXRecordDecl();
          record && record->hasDefinition() &&
          list->getNumInits() >= record->getNumBases())
        for (auto [field, element] :
             llvm::zip(record->fields(),
                       list->inits().drop_front(record->getNumBases())))
          bind(*field, element);
    } else if (const auto *conversion = dyn_cast<CastExpr>(statement)) {
      if (conversion->getCastKind() == CK_PointerToIntegral)
        for (Node node : nodesOf(conversion->getSubExpr()))
          (hashed.contains(conversion) ? mixedIntoHash : exposed)
              .try_emplace(node, conversion->getBeginLoc());
      rebuildsPointers |=
          conversion->getCastKind() == CK_IntegralToPointer &&
          mayHoldKernel(conversion->getType()) &&
          !isa<IntegerLiteral>(conversion->getSubExpr()->IgnoreParenCasts()) &&
          !(function &&
            function->getASTContext().getSourceManager().isInSystemHeader(
                function->getLocation()));
    } else if (const auto *launch = dyn_cast<CUDAKernelCallExpr>(statement)) {
      // The interpreter reads only the host's launches.
      if (function && isDeviceOnly(*function))
        for (Node node : nodesOf(launch->getCallee()))
          exposed.try_emplace(node, launch->getBeginLoc());
    } else if (const auto *call = dyn_cast<CallExpr>(statement)) {
      ArrayRef<const clang::Expr *> arguments(call->getArgs(),
                                              call->getNumArgs());
      const clang::Expr *object = objectOf(*call);
      if (isa<CXXOperatorCallExpr>(call) &&
          isa_and_nonnull<CXXMethodDecl>(call->getDirectCallee()))
        object = arguments.consume_front();
      scanCall(call->getDirectCallee(), object, arguments, call->getExprLoc());
    } else if (const auto *made = dyn_cast<CXXConstructExpr>(statement)) {
      scanCall(made->getConstructor(), /*object=*/made,
               ArrayRef(made->getArgs(), made->getNumArgs()),
               made->getExprLoc());
    }
  }
}

void KernelFlow::addFunction(const FunctionDecl &function, bool isEntryPoint) {
  scan(function.getBody(), &function);
  if (const auto *constructor = dyn_cast<CXXConstructorDecl>(&function))
    for (const CXXCtorInitializer *initializer : constructor->inits()) {
      scan(initializer->getInit(), &function);
      if (const FieldDecl *field = initializer->getAnyMember())
        bind(*field, initializer->getInit());
    }
  if (!isEntryPoint)
    return;
  exposed.try_emplace(function.getCanonicalDecl(), function.getLocation());
  for (const ParmVarDecl *parameter : function.parameters())
    if (isAlias(parameter->getType()))
      exposed.try_emplace(parameter, parameter->getLocation());
}

void KernelFlow::addGlobal(const VarDecl &global) {
  scan(global.getInit(), /*function=*/nullptr);
  bind(global, global.getInit());
  // A table that no header declares often serves only to instantiate templates.
  if (isDeclaredInHeader(global))
    exposed.try_emplace(global.getCanonicalDecl(), global.getLocation());
}

void KernelFlow::solve() {
  if (rebuildsPointers)
    for (auto [node, site] : mixedIntoHash)
      exposed.try_emplace(node, site);
  auto spread = [&](Node start) {
    const FunctionDecl *kernel = asKernel(start);
    for (Nodes work{start}; kernel && !work.empty();) {
      Node node = work.pop_back_val();
      if (contents[node].insert(kernel))
        llvm::append_range(work, edges.lookup(node));
    }
  };
  llvm::for_each(edges.keys(), spread);
  llvm::for_each(exposed.keys(), spread);
  llvm::for_each(lent, spread);
  for (auto [node, site] : exposed)
    for (const FunctionDecl *kernel : contents.lookup(node))
      escaped.try_emplace(kernel, site);
}

KernelFlow::Kernels KernelFlow::targetsOf(const clang::Expr &pointer) const {
  Kernels targets;
  auto addAll = [&](ArrayRef<Node> nodes) {
    for (Node node : nodes)
      if (const FunctionDecl *kernel = asKernel(node))
        targets.insert(kernel);
      else
        targets.insert_range(contents.lookup(node));
  };
  addAll(reachableFrom(&pointer));
  if (targets.empty())
    addAll(lent);
  if (const auto *type =
          innermost(pointer.getType())->getAs<FunctionProtoType>())
    targets.remove_if([&](const FunctionDecl *kernel) {
      return type->getNumParams() != kernel->getNumParams();
    });
  return targets;
}

} // namespace kopt::host
