// The host interpreter: the CUDA runtime's launch and attribute calls.
#include "HostInterpreter.h"

#include "clang/AST/Attr.h"

namespace kopt::host {

using clang::FunctionDecl;
using Op = Expr::Op;

// The values of cudaLaunchAttributeID and cudaFuncAttribute in driver_types.h.
static constexpr int64_t cooperativeAttribute = 2;
static constexpr int64_t clusterAttribute = 4;
static constexpr int64_t overlapAttribute = 6;
static constexpr int64_t maxDynamicSharedAttribute = 8;
static constexpr int64_t carveOutAttribute = 9;
static constexpr int64_t largeClusterAttribute = 14;

/// `value` with what the facts settle filled in.
Expr Interpreter::simplified(const Expr &value) const {
  if (value.constant() || !value.isKnown())
    return value;
  return value.substitute(fixedSymbols(state.facts))
      .rewrite([&](const Expr &part) -> Expr {
        std::optional<bool> outcome = decide(part, state.facts);
        return outcome ? Expr(*outcome) : Expr();
      });
}

std::vector<Note> Interpreter::callers() const {
  std::vector<Note> notes;
  for (const Frame &each : llvm::reverse(frames))
    if (each.callSite && each.function)
      notes.push_back(
          {"in '" + each.function->getNameAsString() + "', called here",
           each.callSite});
  llvm::append_range(notes, foreignCallers);
  return notes;
}

/// One launch for each side of a choice between block sizes. A side that is out
/// of range stays symbolic, since nothing shows that it is ever taken.
static void splitOnBlockChoice(const Launch &launch,
                               std::vector<Launch> &launches,
                               unsigned depth = 0) {
  constexpr unsigned deepest = 3;
  const Expr &width = launch.block[0];
  auto isPlausible = [](const Expr &side) {
    return side.constant().value_or(1) >= 1 &&
           side.constant().value_or(1) <= 1024;
  };
  if (depth == deepest || !width.is(Op::Select) ||
      !llvm::all_of(width.operands().drop_front(), isPlausible)) {
    launches.push_back(launch);
    return;
  }
  Expr condition = width.operands()[0];
  for (bool holds : {true, false}) {
    Launch side = launch;
    side.transform([&](const Expr &value) {
      return value.rewrite([&](const Expr &part) {
        return part == condition ? Expr(holds) : Expr();
      });
    });
    side.facts.push_back(holds ? condition : condition.negated());
    splitOnBlockChoice(side, launches, depth + 1);
  }
}

/// The same for two pointers or handles only if they are equal; "" if unknown.
static std::string identityOf(const Value &value) {
  return value.kind == Value::Kind::Named || value.kind == Value::Kind::Handle
             ? value.name
         : value.integer().isKnown() ? value.integer().str()
                                     : "";
}

void Interpreter::recordLaunch(const FunctionDecl *kernel, Launch launch,
                               ArrayRef<Value> arguments, const Value &stream,
                               const clang::Expr &site) {
  std::shared_ptr<const PreviousLaunch> previous =
      std::exchange(state.lastLaunch, nullptr);
  if (launch.overlapsPrevious && previous &&
      (previous->symbol.empty() ||
       (!previous->stream.empty() && previous->stream == identityOf(stream))))
    launch.previous = std::move(previous);
  if (!isRecording || !state.isReachable || !kernel ||
      kernel->isDependentContext())
    return;
  for (auto [position, parameter, value] :
       llvm::enumerate(kernel->parameters().take_front(arguments.size()),
                       arguments.take_front(kernel->getNumParams())))
    if (parameter->getType()->isIntegralOrEnumerationType())
      launch.arguments.push_back({static_cast<int64_t>(position),
                                  parameter->getIdentifier()
                                      ? parameter->getName().str()
                                      : "arg" + std::to_string(position),
                                  value.integer()});
    else if (parameter->getType()->isPointerType())
      launch.buffers.push_back(
          {static_cast<int64_t>(position), identityOf(value)});
  std::set<std::string> symbols;
  launch.transform([&](const Expr &value) {
    Expr result = simplified(value);
    result.mentions(
        [&](StringRef name) { return symbols.emplace(name), false; });
    return result;
  });
  for (const Expr &fact : state.facts)
    if (fact.mentions(
            [&](StringRef name) { return symbols.contains(name.str()); }))
      launch.facts.push_back(fact);
  launch.location = locationOf(site.getBeginLoc(), context.getSourceManager());
  launch.callers = callers();
  launch.dependsOnDevice = state.dependsOnDevice;
  // As in `if (threads <= device.maxThreadsPerBlock)`, with `threads` constant.
  auto isExtent = [&](const Expr &value) {
    std::optional<Dim3> block = toConstants(launch.block);
    return value.constant() > 1 && ((block && value == block->count()) ||
                                    llvm::is_contained(launch.block, value) ||
                                    llvm::is_contained(launch.grid, value));
  };
  launch.checksShape =
      state.dependsOnDevice && llvm::any_of(state.facts, [&](const Expr &fact) {
        return llvm::any_of(fact.operands(), isExtent);
      });
  auto last = std::make_shared<PreviousLaunch>(
      PreviousLaunch{symbolOf(*kernel), launch, identityOf(stream)});
  last->launch.previous = nullptr;
  state.lastLaunch = std::move(last);
  splitOnBlockChoice(launch, facts.usesOf(symbolOf(*kernel)).launches);
}

void Interpreter::recordForeignCall(const FunctionDecl &callee,
                                    const clang::Expr &site,
                                    ArrayRef<Place> places) {
  if (!isRecording || !state.isReachable)
    return;
  LauncherCall call{symbolOf(callee), {}, callers(), state.dependsOnDevice};
  call.callers.insert(
      call.callers.begin(),
      {"in '" + callee.getNameAsString() + "', called here",
       locationOf(site.getExprLoc(), context.getSourceManager())});
  for (auto [position, place] : llvm::enumerate(places))
    for (const auto &[part, value] : state.memory)
      if (part.object == place.object && place.isExact &&
          part.path.starts_with(place.path) &&
          value.kind == Value::Kind::Number && value.integer().isKnown())
        call.values.push_back({static_cast<int64_t>(position),
                               part.path.substr(place.path.size()),
                               simplified(value.integer())});
  facts.calls.push_back(std::move(call));
}

ExprDim3 Interpreter::readExtents(const Place &place) {
  auto extent = [&](StringRef axis) {
    return memory.read(state, place.at(axis)).integer();
  };
  return {extent("x"), extent("y"), extent("z")};
}

void Interpreter::launchWithChevrons(const clang::CUDAKernelCallExpr &call) {
  const clang::CallExpr &configuration = *call.getConfig();
  if (configuration.getNumArgs() < 3)
    return;
  const FunctionDecl *kernel = call.getDirectCallee()
                                   ? call.getDirectCallee()
                                   : evaluate(*call.getCallee()).function;
  Launch launch;
  launch.grid = readExtents(locate(*configuration.getArg(0)));
  launch.block = readExtents(locate(*configuration.getArg(1)));
  launch.dynamicSharedBytes = evaluate(*configuration.getArg(2)).integer();
  Value stream;
  for (const clang::Expr *given :
       llvm::drop_begin(configuration.arguments(), 3))
    stream = given->isNullPointerConstant(
                 context, clang::Expr::NPC_ValueDependentIsNotNull) ||
                     llvm::isa<clang::CXXDefaultArgExpr>(given)
                 ? Value(Expr(0))
                 : evaluate(*given);
  std::vector<Value> arguments;
  for (const clang::Expr *argument : call.arguments())
    arguments.push_back(evaluate(*argument));
  recordLaunch(kernel, launch, arguments, stream, call);
}

void Interpreter::readConfiguration(const Place &configuration,
                                    Launch &launch) {
  constexpr int64_t mostAttributes = 16;
  launch.grid = readExtents(configuration.at("gridDim"));
  launch.block = readExtents(configuration.at("blockDim"));
  launch.dynamicSharedBytes =
      memory.read(state, configuration.at("dynamicSmemBytes")).integer();
  int64_t count = memory.read(state, configuration.at("numAttrs"))
                      .integer()
                      .constant()
                      .value_or(0);
  Place first = memory.read(state, configuration.at("attrs")).pointee();
  bool isArray = first.path.ends_with("0/");
  for (int64_t position = 0;
       position < std::min(count, isArray ? mostAttributes : 1); ++position) {
    Place attribute =
        isArray
            ? Place{first.object, first.path.substr(0, first.path.size() - 2),
                    first.isExact}
                  .at(Twine(position))
            : first;
    Expr id = memory.read(state, attribute.at("id")).integer();
    if (id == clusterAttribute)
      launch.cluster = readExtents(attribute.at("val").at("clusterDim"));
    else if (id == overlapAttribute)
      launch.overlapsPrevious =
          memory
              .read(state, attribute.at("val").at(
                               "programmaticStreamSerializationAllowed"))
              .integer() != 0;
    else if (id == cooperativeAttribute)
      launch.cooperative =
          memory.read(state, attribute.at("val").at("cooperative")).integer() ==
          1;
  }
}

/// The values behind `void *arguments[] = {&a, &b}`.
std::vector<Value> Interpreter::readArgumentArray(const Place &first,
                                                  const FunctionDecl *kernel) {
  std::vector<Value> arguments;
  for (unsigned position = 0;
       kernel && first.path == "0/" && position < kernel->getNumParams();
       ++position)
    arguments.push_back(memory.read(
        state,
        memory.read(state, Place{first.object}.at(Twine(position))).pointee()));
  return arguments;
}

void Interpreter::setAttribute(const clang::CallExpr &call) {
  const FunctionDecl *kernel = evaluate(*call.getArg(0)).function;
  std::optional<int64_t> attribute =
      evaluate(*call.getArg(1)).integer().constant();
  Expr value = simplified(evaluate(*call.getArg(2)).integer());
  if (!isRecording || !state.isReachable)
    return;
  if (!kernel) {
    setUnknownKernel = true;
    return;
  }
  KernelSettings &settings = facts.usesOf(symbolOf(*kernel)).settings;
  settings.incomplete |= !attribute;
  settings.allowsLargeClusters |= attribute == largeClusterAttribute;
  if (attribute == maxDynamicSharedAttribute)
    settings.optIns.push_back(
        {value, locationOf(call.getBeginLoc(), context.getSourceManager()),
         state.dependsOnDevice});
  if (int64_t percent = value.constant().value_or(-1);
      attribute == carveOutAttribute && percent >= 0 && percent <= 100)
    settings.carveOutPercent = percent;
}

/// Returns whether it has dealt with the call.
bool Interpreter::callRuntime(RuntimeCall kind, const clang::CallExpr &call) {

  unsigned count = call.getNumArgs();
  Launch launch;
  if (kind == RuntimeCall::SetAttribute && count >= 3) {
    setAttribute(call);
    return true;
  }
  if ((kind == RuntimeCall::Launch || kind == RuntimeCall::CooperativeLaunch) &&
      count >= 5) {
    const FunctionDecl *kernel = evaluate(*call.getArg(0)).function;
    launch.grid = readExtents(locate(*call.getArg(1)));
    launch.block = readExtents(locate(*call.getArg(2)));
    Place array = evaluate(*call.getArg(3)).pointee();
    launch.dynamicSharedBytes = evaluate(*call.getArg(4)).integer();
    launch.cooperative = kind == RuntimeCall::CooperativeLaunch;
    recordLaunch(kernel, launch, readArgumentArray(array, kernel),
                 count > 5 ? evaluate(*call.getArg(5)) : Value(), call);
    return true;
  }
  if (kind == RuntimeCall::ConfiguredLaunch && count >= 2) {
    Place configuration = evaluate(*call.getArg(0)).pointee();
    readConfiguration(configuration, launch);
    const FunctionDecl *kernel = evaluate(*call.getArg(1)).function;
    std::vector<Value> arguments;
    if (call.getDirectCallee() &&
        call.getDirectCallee()->getName().contains("ExC") && count == 3)
      arguments =
          readArgumentArray(evaluate(*call.getArg(2)).pointee(), kernel);
    else
      for (const clang::Expr *argument : llvm::drop_begin(call.arguments(), 2))
        arguments.push_back(evaluate(*argument));
    recordLaunch(kernel, launch, arguments,
                 memory.read(state, configuration.at("stream")), call);
    return true;
  }
  return false;
}

} // namespace kopt::host
