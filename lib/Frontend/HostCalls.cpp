// The host interpreter: calls, constructors and lambdas.
#include "HostInterpreter.h"

#include "clang/AST/Attr.h"
#include "clang/Basic/SourceManager.h"

namespace kopt::host {

using clang::dyn_cast;
using clang::dyn_cast_or_null;
using clang::FunctionDecl;
using clang::isa;
using clang::QualType;
using Op = Expr::Op;

static StringRef nameOf(const clang::NamedDecl &declaration) {
  return declaration.getIdentifier() ? declaration.getName() : "";
}

void Interpreter::reset() {
  memory = Memory();
  state = State();
  frames.clear();
  foreignCallers.clear();
  deviceFacts.clear();
  steps = 0;
}

void Interpreter::runRoot(const FunctionDecl &function,
                          const LauncherCall *call) {
  reset();
  // The caller can reach what it passes by reference.
  auto unknown = [&](StringRef name, bool isShared) {
    Place place = memory.allocate(name);
    memory.forget(state, place);
    if (isShared)
      addressOf(place);
    return place;
  };
  if (call) {
    foreignCallers = call->callers;
    state.dependsOnDevice = call->dependsOnDevice;
    // The caller's symbols must stay distinct from this file's.
    for (const CallValue &value : call->values)
      value.value.mentions([&](StringRef name) {
        memory.nameCounts[name.take_until(
            [](char letter) { return letter == '.' || letter == '\''; })] = 1;
        return false;
      });
  }
  Frame root{&function};
  root.self = isa<clang::CXXMethodDecl>(function)
                  ? unknown("this", /*isShared=*/true)
                  : Place();
  root.result = memory.allocate("");
  for (const clang::ParmVarDecl *parameter : function.parameters())
    root.variables[parameter] =
        unknown(nameOf(*parameter), parameter->getType()->isReferenceType());
  for (const clang::ParmVarDecl *parameter : function.parameters())
    if (StringRef(parameter->getType().getAsString())
            .contains("cudaDeviceProp"))
      state.dependsOnDevice = true;
  for (const CallValue &value :
       call ? ArrayRef(call->values) : ArrayRef<CallValue>())
    if (value.parameter >= 0 && value.parameter < function.getNumParams())
      memory.write(
          state,
          {root.variables[function.getParamDecl(value.parameter)].object,
           value.path},
          value.value);
  enter(std::move(root));
}

void Interpreter::runInitializer(const clang::VarDecl &global) {
  reset();
  frames.emplace_back();
  evaluateForEffects(*global.getInit());
}

void Interpreter::enter(Frame entered) {
  const FunctionDecl &function = *entered.function;
  frames.push_back(std::move(entered));
  if (const auto *constructor =
          dyn_cast<clang::CXXConstructorDecl>(&function)) {
    for (const clang::CXXCtorInitializer *initializer : constructor->inits()) {
      const clang::FieldDecl *field = initializer->getMember();
      if (field && field->getIdentifier())
        bind(frame().self.at(field->getName()), *initializer->getInit(),
             field->getType());
      else if (initializer->isBaseInitializer() &&
               !initializer->isBaseVirtual())
        initialize(
            basePart(frame().self, QualType(initializer->getBaseClass(), 0)),
            *initializer->getInit());
      else
        initialize(initializer->isDelegatingInitializer() ? frame().self
                                                          : memory.allocate(""),
                   *initializer->getInit());
    }
  }
  execute(function.getBody());
  joinAll(frame().returned);
  frames.pop_back();
}

static bool isSmall(const clang::Stmt *body) {
  constexpr size_t mostNodes = 300;
  SmallVector<const clang::Stmt *, 64> nodes{body};
  for (size_t next = 0; next < nodes.size() && nodes.size() <= mostNodes;
       ++next)
    if (nodes[next])
      llvm::append_range(nodes, nodes[next]->children());
  return nodes.size() <= mostNodes;
}

bool Interpreter::shouldEnter(const FunctionDecl &callee) const {
  constexpr size_t deepestCalls = 16;
  const FunctionDecl *definition = callee.getDefinition();
  const auto *method = dyn_cast<clang::CXXMethodDecl>(&callee);
  if (!definition || !definition->getBody() ||
      (method && method->isVirtual()) || frames.size() > deepestCalls ||
      isOverBudget() || classifyRuntimeCall(callee) != RuntimeCall::None ||
      llvm::any_of(frames, [&](const Frame &each) {
        return each.function == definition;
      }))
    return false;
  if (index.isRelevant(callee))
    return true;
  // Of the libraries, only helpers such as std::min and dim3's constructor.
  bool isLibrary =
      context.getSourceManager().isInSystemHeader(definition->getLocation());
  return (!isLibrary || definition->isConstexpr() ||
          nameOf(callee).starts_with("make_uint") ||
          (method && nameOf(*method->getParent()) == "dim3")) &&
         isSmall(definition->getBody());
}

/// A function that is not entered may change whatever it can reach. A library
/// function is taken to keep no pointer, so it reaches only its arguments.
void Interpreter::callOpaque(const FunctionDecl *callee, const Place &self,
                             ArrayRef<const clang::Expr *> arguments,
                             ArrayRef<Place> places) {
  bool isLibrary =
      callee &&
      (context.getSourceManager().isInSystemHeader(callee->getLocation()) ||
       callee->getBuiltinID());
  bool isQuery =
      callee && classifyRuntimeCall(*callee) == RuntimeCall::DeviceQuery;
  bool mayAnswer =
      !isLibrary && !(callee && callee->getReturnType()->isVoidType());
  deviceReads += mayAnswer;
  // A C++ library may run code that it was given earlier, as std::function
  // does.
  isLibrary =
      isLibrary && (callee->isExternC() || callee->getBuiltinID() ||
                    nameOf(*callee).starts_with("cuda") ||
                    callee->getOverloadedOperator() == clang::OO_LessLess);
  if (!callee ||
      !(callee->isImplicit() ||
        context.getSourceManager().isInSystemHeader(callee->getLocation())) ||
      nameOf(*callee).contains("Async") ||
      (nameOf(*callee).ends_with("Synchronize") &&
       nameOf(*callee) != "cudaDeviceSynchronize"))
    state.lastLaunch = nullptr;
  else if (llvm::is_contained({"cudaDeviceSynchronize", "cudaMemcpy"},
                              nameOf(*callee)))
    state.lastLaunch = std::make_shared<PreviousLaunch>();

  const auto *method = dyn_cast_or_null<clang::CXXMethodDecl>(callee);
  if (self.object && !(method && method->isConst()))
    memory.forget(state, self);
  for (auto [argument, place] : llvm::zip(arguments, places)) {
    QualType type = argument->getType();
    Value value = memory.read(state, place);
    if (value.function && value.function->hasAttr<clang::CUDAGlobalAttr>() &&
        !(callee && nameOf(*callee).starts_with("cudaFunc")) && !isQuery)
      facts.usesOf(symbolOf(*value.function)).settings.incomplete = true;
    // It may run a callback or an object's own code.
    isLibrary &=
        !value.function &&
        !(type->isRecordType() && !context.getSourceManager().isInSystemHeader(
                                      type->getAsRecordDecl()->getLocation()));
    if (argument->isGLValue() && !type.isConstQualified() && place.object) {
      memory.forget(state, place);
      if (!isLibrary)
        addressOf(place);
    }
    if (value.pointee().object && type->isPointerType() &&
        !type->getPointeeType().isConstQualified())
      memory.forget(state, {value.place.object});
    // An answer that lands where it is not tracked could decide anything later.
    if (isQuery && argument == arguments.front() && type->isPointerType()) {
      state.dependsOnDevice |= !value.pointee().object;
      if (value.pointee().object)
        deviceFacts.insert(value.place.object);
    }
  }
  if (!isLibrary)
    memory.forgetExposed(state);
  if (callee && index.isRelevant(*callee))
    skipped.insert(callee->getDefinition());
  if (callee && callee->isNoReturn())
    state.isReachable = false;
}

void Interpreter::invoke(const FunctionDecl *callee, const clang::Expr &site,
                         const Place &self,
                         ArrayRef<const clang::Expr *> arguments,
                         const Place &result) {
  unsigned firstLocal = memory.nextObject();
  const FunctionDecl *definition =
      callee && shouldEnter(*callee) ? callee->getDefinition() : nullptr;
  SmallVector<Place> places;
  for (auto [position, argument] : llvm::enumerate(arguments)) {
    const clang::ParmVarDecl *parameter =
        definition && position < definition->getNumParams()
            ? definition->getParamDecl(position)
            : nullptr;
    places.push_back(
        argument->isGLValue()
            ? locate(*argument)
            : memory.allocate(parameter ? nameOf(*parameter) : ""));
    if (!argument->isGLValue())
      initialize(places.back(), *argument);
  }
  if (!definition) {
    if (callee && index.isForeignLauncher(*callee))
      recordForeignCall(*callee, site, places);
    callOpaque(callee, self, arguments, places);
    memory.forget(state, result);
    return memory.release(state, firstLocal);
  }

  Frame entered{definition,
                locationOf(site.getExprLoc(), context.getSourceManager()), self,
                memory.allocate("")};
  Place returned = entered.result;
  memory.forget(state, returned);
  for (auto [parameter, place] : llvm::zip(definition->parameters(), places))
    entered.variables[parameter] = place;
  if (const auto *method = dyn_cast<clang::CXXMethodDecl>(definition);
      method && method->getParent()->isLambda()) {
    entered.self = {};
    for (auto [position, captured] :
         llvm::enumerate(method->getParent()->captures())) {
      Place field = self.at(Twine(position));
      bool isCopy = captured.getCaptureKind() == clang::LCK_ByCopy ||
                    captured.getCaptureKind() == clang::LCK_StarThis;
      Place place = isCopy ? field : memory.read(state, field).pointee();
      if (captured.capturesThis())
        entered.self = place;
      else if (captured.capturesVariable())
        entered.variables[captured.getCapturedVar()] = place;
    }
  }
  enter(std::move(entered));
  memory.copy(state, result, returned);
  // A returned reference may be to a temporary argument, as with std::min.
  if (!definition->getReturnType()->isReferenceType())
    memory.release(state, firstLocal);
}

std::optional<Value> Interpreter::callBuiltin(const FunctionDecl &callee,
                                              const clang::CallExpr &call) {
  StringRef name = nameOf(callee);
  bool isLibrary =
      callee.getBuiltinID() ||
      context.getSourceManager().isInSystemHeader(callee.getLocation());
  if (!isLibrary || isa<clang::CXXMethodDecl>(callee) || call.getNumArgs() == 0)
    return std::nullopt;
  const clang::Expr &first = *call.getArg(0);
  if (name == "__builtin_expect")
    return evaluate(first);
  if ((name == "move" || name == "forward") && call.getNumArgs() == 1 &&
      callee.isInStdNamespace())
    return Value::pointerTo(locate(first));
  if (name == "ceil" || name == "ceilf" || name == "floor" ||
      name == "floorf") {
    // For the positive values that launches are made of.
    Value value = evaluate(first);
    if (value.numerator.constant().value_or(0) < 0 ||
        value.denominator.constant().value_or(1) < 1)
      return Value();
    Expr raised = Expr::binary(
        Op::Subtract, Expr::binary(Op::Add, value.numerator, value.denominator),
        1);
    return Expr::binary(Op::Divide,
                        name.starts_with("ceil") ? raised : value.numerator,
                        value.denominator);
  }
  if ((name == "min" || name == "max") && call.getNumArgs() == 2 &&
      call.getType()->isIntegerType()) {
    Expr one = evaluate(first).integer();
    Value extreme = Expr::binary(name == "min" ? Op::Min : Op::Max, one,
                                 evaluate(*call.getArg(1)).integer());
    if (!call.isGLValue())
      return extreme;
    Place place = memory.allocate("");
    memory.write(state, place, extreme);
    return Value::pointerTo(place);
  }
  return std::nullopt;
}

void Interpreter::call(const Place &result, const clang::CallExpr &call) {
  if (const auto *launch = dyn_cast<clang::CUDAKernelCallExpr>(&call))
    return launchWithChevrons(*launch);
  const FunctionDecl *callee = call.getDirectCallee();
  if (!callee)
    callee = evaluate(*call.getCallee()).function;
  if (callee && callRuntime(classifyRuntimeCall(*callee), call))
    return memory.forget(state, result);
  if (std::optional<Value> value =
          callee ? callBuiltin(*callee, call) : std::nullopt)
    return memory.write(state, result, *value);

  ArrayRef<const clang::Expr *> arguments(call.getArgs(), call.getNumArgs());
  const auto *method = dyn_cast_or_null<clang::CXXMethodDecl>(callee);
  Place self;
  if (const auto *member = dyn_cast<clang::CXXMemberCallExpr>(&call);
      member && member->getImplicitObjectArgument()) {
    const clang::Expr &object = *member->getImplicitObjectArgument();
    self =
        object.getType()->isPointerType() ? locateSelf(object) : locate(object);
  } else if (method && isa<clang::CXXOperatorCallExpr>(call) &&
             !method->isExplicitObjectMemberFunction()) {
    self = locate(*arguments.consume_front());
  }
  if (method && method->isTrivial() &&
      (method->isCopyAssignmentOperator() ||
       method->isMoveAssignmentOperator())) {
    memory.copy(state, self, locate(*arguments.front()));
    return memory.write(state, result, Value::pointerTo(self));
  }
  invoke(callee, call, self, arguments, result);
}

void Interpreter::construct(const Place &place,
                            const clang::CXXConstructExpr &construction) {
  const clang::CXXConstructorDecl *constructor = construction.getConstructor();
  if (constructor->isCopyOrMoveConstructor() &&
      (constructor->isTrivial() || constructor->getParent()->isLambda()))
    return memory.copy(state, place, locate(*construction.getArg(0)));
  if (construction.requiresZeroInitialization())
    memory.write(state, place, Value::zero());
  if (!constructor->isTrivial())
    invoke(constructor, construction, place,
           ArrayRef(construction.getArgs(), construction.getNumArgs()),
           memory.allocate(""));
  if (construction.getType()->isArrayType() && !constructor->isTrivial())
    memory.forget(state, place);
}

void Interpreter::capture(const Place &place, const clang::LambdaExpr &lambda) {
  for (auto [position, captured, initializer] :
       llvm::enumerate(lambda.captures(), lambda.capture_inits())) {
    Place field = place.at(Twine(position));
    if (!initializer)
      continue;
    if (captured.getCaptureKind() == clang::LCK_ByRef)
      memory.write(state, field, addressOf(locate(*initializer)));
    else
      initialize(field, *initializer);
  }
}

} // namespace kopt::host
