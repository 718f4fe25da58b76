// The host interpreter: calls, constructors and lambdas.
#include "Frontend/Host/HostInterpreter.h"

#include "Frontend/Host/HostArithmetic.h"
#include "Frontend/Host/LibraryCalls.h"
#include "clang/AST/Attr.h"
#include "clang/Basic/SourceManager.h"
#include "llvm/Support/SaveAndRestore.h"

namespace kopt::host {

using clang::dyn_cast;
using clang::dyn_cast_or_null;
using clang::FunctionDecl;
using clang::isa;
using clang::QualType;
using Op = Expr::Op;

void HostInterpreter::reset() {
  memory = Memory();
  state = State();
  frames.clear();
  foreignCallers.clear();
  deviceDependent.clear();
  overflows = {};
  tensors.clear();
  deviceLog = DeviceLog();
  earlierSteps += std::exchange(steps, 0);
  graph = CapturedGraph();
  readsExportedGlobal = hasNonBlockingStream = false;
  declareGlobals();
  declareConstants();
}

void HostInterpreter::runRoot(const FunctionDecl &function,
                              const LauncherCall *call) {
  reset();
  if (function.isMain())
    initializeGlobals();
  // The arguments come from outside, unless they are those of a call in this
  // file that was not followed.
  bool hasInputs =
      !skipped.contains(&function) && !index.isCalledIndirectly(function);
  // An object that is passed by reference has escaped: its owner can reach it.
  auto unknown = [&](StringRef name, bool hasEscaped) {
    Place place = memory.allocate(name);
    memory.forget(state, place, hasInputs);
    if (hasEscaped)
      addressOf(place);
    return place;
  };
  if (call) {
    foreignCallers = call->callers;
    state.dependsOnDevice = call->dependsOnDevice;
    // The caller's symbols must stay distinct from this file's.
    for (const CallValue &value : call->values)
      value.value.mentions([&](StringRef name) {
        memory.reserveName(name);
        return false;
      });
  }
  Frame root{&function};
  root.self = isa<clang::CXXMethodDecl>(function)
                  ? unknown("this", /*hasEscaped=*/true)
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
    if (value.parameter >= 0 && value.parameter < function.getNumParams()) {
      auto [path, buffer] = StringRef(value.path).split(sharedBufferMark);
      memory.write(
          state,
          {root.variables[function.getParamDecl(value.parameter)].object,
           path.str()},
          buffer.empty()
              ? Value(value.value)
              : Value::handle({{"argument'" + buffer.str(), value.value}}));
    }
  enter(std::move(root));
}

void HostInterpreter::runInitializer(const clang::VarDecl &global) {
  reset();
  frames.emplace_back();
  evaluateForEffects(*global.getInit());
}

void HostInterpreter::enter(Frame entered) {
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
  overflows.during([&] { execute(function.getBody()); });
  overflows.read(frame().result.object);
  joinAll(frame().returned);
  frames.pop_back();
}

/// Whether a function is cheap enough to enter although it leads to no launch.
/// One that sets up device memory is worth more.
static bool isSmall(const clang::Stmt *body) {
  constexpr size_t fewNodes = 300, mostNodes = 3000;
  SmallVector<const clang::Stmt *, 64> nodes{body};
  for (size_t next = 0; next < nodes.size() && nodes.size() <= mostNodes;
       ++next)
    if (nodes[next])
      llvm::append_range(nodes, nodes[next]->children());
  auto usesDeviceMemory = [](const clang::Stmt *node) {
    const auto *call = dyn_cast_or_null<clang::CallExpr>(node);
    const FunctionDecl *callee = call ? call->getDirectCallee() : nullptr;
    return callee && (nameOf(*callee).starts_with("cudaMalloc") ||
                      nameOf(*callee).starts_with("cudaMem"));
  };
  return nodes.size() <= fewNodes ||
         (nodes.size() <= mostNodes && llvm::any_of(nodes, usesDeviceMemory));
}

bool HostInterpreter::shouldEnter(const FunctionDecl &callee) const {
  constexpr size_t deepestCalls = 16;
  const FunctionDecl *definition = callee.getDefinition();
  const auto *method = dyn_cast<clang::CXXMethodDecl>(&callee);
  if (!definition || !definition->getBody() || definition->isInvalidDecl() ||
      (method && method->isVirtual()) || frames.size() > deepestCalls ||
      isOverBudget() || classifyRuntimeCall(callee) != RuntimeCall::None ||
      llvm::any_of(frames, [&](const Frame &each) {
        return each.function == definition;
      }))
    return false;
  if (index.isRelevant(callee))
    return true;
  // From system headers, only helpers such as std::min and the constructor of
  // dim3 are entered.
  bool isLibrary =
      isOfPyTorch(callee) ||
      context.getSourceManager().isInSystemHeader(definition->getLocation());
  // The containers are `constexpr` since C++20, but their insides say nothing.
  if (isLibrary && method &&
      llvm::is_contained({"vector", "basic_string", "unique_ptr"},
                         nameOf(*method->getParent())))
    return false;
  return (!isLibrary || definition->isConstexpr() ||
          nameOf(callee).starts_with("make_uint") ||
          (method && nameOf(*method->getParent()) == "dim3")) &&
         isSmall(definition->getBody());
}

void HostInterpreter::invoke(const FunctionDecl *callee,
                             const clang::Expr &site, const Place &self,
                             ArrayRef<const clang::Expr *> arguments,
                             const Place &result) {
  unsigned firstLocal = memory.nextObject();
  const FunctionDecl *definition =
      callee && shouldEnter(*callee) ? callee->getDefinition() : nullptr;
  SmallVector<Place> places;
  llvm::SaveAndRestore repeats(repeatedPointers);
  if (callee && index.isRelevant(*callee))
    repeatedPointers = findRepeatedPointers(arguments, context);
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
    memory.forget(state, result, givesInput(callee));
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
    // The closure object holds the captures, by position. Inside the body,
    // `this` means the captured one.
    entered.self = {};
    for (auto [position, captured] :
         llvm::enumerate(method->getParent()->captures())) {
      Place field = self.at(Twine(position));
      bool isCopy = captured.getCaptureKind() == clang::LCK_ByCopy ||
                    captured.getCaptureKind() == clang::LCK_StarThis;
      Place place = isCopy ? field : Memory::read(state, field).pointee();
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

std::optional<Value> HostInterpreter::callBuiltin(const FunctionDecl &callee,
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
  if (name == "ceil" || name == "ceilf" || name == "floor" || name == "floorf")
    return roundFraction(evaluate(first),
                         /*roundsUp=*/name.starts_with("ceil"));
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

void HostInterpreter::call(const Place &result, const clang::CallExpr &call) {
  if (const auto *launch = dyn_cast<clang::CUDAKernelCallExpr>(&call))
    return launchWithChevrons(*launch);
  const FunctionDecl *callee = call.getDirectCallee();
  if (!callee)
    callee = evaluate(*call.getCallee()).function;
  if (callee && (callRuntime(classifyRuntimeCall(*callee), call) ||
                 callAllocator(*callee, call) || callSwap(*callee, call)))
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
  if (std::optional<Value> value =
          method ? callShaped(*method, self, arguments) : std::nullopt)
    return memory.write(state, result, *value);
  if (std::optional<Value> value =
          callee ? callAccessor(*callee, self, arguments) : std::nullopt)
    return memory.write(state, result, *value);
  if (std::optional<Value> value =
          method ? callShapeGetter(*method, self, arguments) : std::nullopt)
    return memory.write(state, result, *value);
  invoke(callee, call, self, arguments, result);
}

void HostInterpreter::construct(const Place &place,
                                const clang::CXXConstructExpr &construction) {
  const clang::CXXConstructorDecl *constructor = construction.getConstructor();
  if (constructor->isCopyOrMoveConstructor() &&
      (constructor->isTrivial() || constructor->getParent()->isLambda())) {
    Place source = locate(*construction.getArg(0));
    memory.copy(state, place, source);
    // A pointer on the heap has a name even if nothing was seen to write it.
    if (source.isHeap() && place.object)
      for (const clang::FieldDecl *field : constructor->getParent()->fields())
        if (field->getType()->isObjectPointerType() && field->getIdentifier())
          memory.write(state, place.at(field->getName()),
                       Memory::read(state, source.at(field->getName())));
    return;
  }
  if (constructShaped(place, construction) ||
      constructDeviceVector(place, construction))
    return;
  // A smart pointer is the pointer that it is made from.
  if (constructor->getParent()->isInStdNamespace() &&
      nameOf(*constructor->getParent()) == "unique_ptr" &&
      construction.getNumArgs() > 0 &&
      construction.getArg(0)->getType()->isPointerType()) {
    Value pointer = evaluate(*construction.getArg(0));
    for (const clang::Expr *rest : llvm::drop_begin(construction.arguments()))
      evaluateForEffects(*rest);
    return memory.write(
        state, place, pointer.kind == Value::Kind::Handle ? pointer : Value());
  }
  if (construction.requiresZeroInitialization())
    memory.write(state, place, Value::zero());
  if (!constructor->isTrivial())
    invoke(constructor, construction, place,
           ArrayRef(construction.getArgs(), construction.getNumArgs()),
           memory.allocate(""));
  if (construction.getType()->isArrayType() && !constructor->isTrivial())
    memory.forget(state, place);
}

void HostInterpreter::capture(const Place &place,
                              const clang::LambdaExpr &lambda) {
  for (auto [position, captured, initializer] :
       llvm::enumerate(lambda.captures(), lambda.capture_inits())) {
    Place field = place.at(Twine(position));
    if (!initializer)
      continue;
    if (captured.getCaptureKind() != clang::LCK_ByRef) {
      initialize(field, *initializer);
      continue;
    }
    // Whoever gets the closure can change the variable only through its body.
    Place referent = locate(*initializer);
    const clang::ValueDecl &variable = *captured.getCapturedVar();
    memory.write(state, field,
                 isa<clang::VarDecl>(variable) &&
                         isOnlyRead(variable, lambda.getBody())
                     ? Value::pointerTo(referent)
                     : addressOf(referent));
  }
}

} // namespace kopt::host
