// The host interpreter: evaluates the arguments of `<<<...>>>` and of the CUDA
// runtime's launch and attribute calls, and hands them to the LaunchRecorder.
#include "Frontend/Host/HostInterpreter.h"

#include "Frontend/Host/LaunchArguments.h"
#include "Frontend/Host/LaunchConfig.h"
#include "llvm/Support/SaveAndRestore.h"

namespace kopt::host {

using clang::FunctionDecl;

std::vector<Note> HostInterpreter::callers() const {
  std::vector<Note> notes;
  for (const Frame &each : llvm::reverse(frames))
    if (each.callSite && each.function)
      notes.push_back(
          {"in '" + each.function->getNameAsString() + "', called here",
           each.callSite});
  llvm::append_range(notes, foreignCallers);
  return notes;
}

void HostInterpreter::runForUnreadCallers(const FunctionDecl &function) {
  llvm::SaveAndRestore guess(isLaunchGuessed, true);
  runRoot(function);
}

void HostInterpreter::recordLaunch(const FunctionDecl *kernel, Launch launch,
                                   ArrayRef<Value> arguments,
                                   const Value &stream,
                                   const clang::Expr &site) {
  if (graph.isOpen)
    addToCapture(
        [=, this, values = arguments.vec(), seen = state.memory, &site] {
          // The graph holds the arguments as they were when it was captured.
          llvm::SaveAndRestore then(state.memory, seen);
          recordLaunch(kernel, launch, values, stream, site);
        });
  linkToPreviousLaunch(state, launch, stream);
  if (!kernel || kernel->isDependentContext())
    return loseTrackOfDevice();
  DeviceStep step = readArguments(launch, *kernel, arguments, state, memory);
  step.kernel = recorder.symbolFor(*kernel);
  // A launch takes a copy of what the device has done so far.
  constexpr uint64_t stepsPerLaunch = 1000;
  steps += step.pointers.size() + (shouldRecord() ? stepsPerLaunch : 0);
  deviceLog.append(state.device, std::move(step));
  state.device.forgetNumbers(/*alsoConstants=*/false);
  if (!shouldRecord())
    return;
  HostValues values = *launch.hostValues;
  for (ArgumentCase &each : values.cases) {
    each.histories = {deviceLog.history()};
    each.readsExportedGlobal = readsExportedGlobal;
  }
  launch.hostValues = std::make_shared<HostValues>(std::move(values));
  launch.location = locationOf(site.getBeginLoc(), context.getSourceManager());
  launch.callers = callers();
  launch.isUnread = isLaunchGuessed;
  // Code that clang cannot read may fix a value that a witness would choose.
  if (index.hasBrokenCode())
    for (const LaunchArgument &argument : launch.arguments)
      launch.isUnread |= !argument.value.isKnown() ||
                         argument.value.mentions([&](StringRef name) {
                           return memory.isLost(name);
                         });
  recorder.addLaunch(state, *kernel, std::move(launch), stream);
}

void HostInterpreter::recordForeignCall(const FunctionDecl &callee,
                                        const clang::Expr &site,
                                        ArrayRef<Place> places) {
  if (!shouldRecord())
    return;
  std::vector<Note> notes = callers();
  notes.insert(notes.begin(),
               {"in '" + callee.getNameAsString() + "', called here",
                locationOf(site.getExprLoc(), context.getSourceManager())});
  recorder.addForeignCall(state, callee, places, std::move(notes));
}

Value HostInterpreter::evaluateArgument(const clang::Expr &argument) {
  if (!argument.getType()->isRecordType())
    return evaluate(argument);
  // A copy of a struct on the heap would lose the names of its pointers.
  const auto *copy = llvm::dyn_cast<clang::CXXConstructExpr>(&unwrap(argument));
  bool isPlainCopy = copy && copy->getConstructor()->isTrivial() &&
                     copy->getConstructor()->isCopyOrMoveConstructor();
  return Value::pointerTo(locate(isPlainCopy ? *copy->getArg(0) : argument));
}

void HostInterpreter::launchWithChevrons(
    const clang::CUDAKernelCallExpr &call) {
  const clang::CallExpr &configuration = *call.getConfig();
  if (configuration.getNumArgs() < 3)
    return;
  Value pointer = call.getDirectCallee() ? Value::of(call.getDirectCallee())
                                         : evaluate(*call.getCallee());
  Launch launch;
  std::optional<Note> overflow = overflows.during([&] {
    launch.grid = readExtents(state, locate(*configuration.getArg(0)));
    launch.block = readExtents(state, locate(*configuration.getArg(1)));
    launch.dynamicSharedBytes = evaluate(*configuration.getArg(2)).integer();
  });
  ArgumentCase wrapped;
  if (overflow)
    wrapped.overflows.push_back({-1, *overflow});
  // The default stream is written as 0, however the source spells it.
  Value stream;
  for (const clang::Expr *given :
       llvm::drop_begin(configuration.arguments(), 3))
    stream = given->isNullPointerConstant(
                 context, clang::Expr::NPC_ValueDependentIsNotNull) ||
                     llvm::isa<clang::CXXDefaultArgExpr>(given)
                 ? Value(Expr(0))
                 : evaluate(*given);
  std::vector<Value> arguments;
  llvm::SaveAndRestore repeats(
      repeatedPointers,
      findRepeatedPointers({call.getArgs(), call.getNumArgs()}, context));
  for (const clang::Expr *argument : call.arguments())
    if (std::optional<Note> own = overflows.during(
            [&] { arguments.push_back(evaluateArgument(*argument)); });
        own && argument->getType()->isIntegerType())
      wrapped.overflows.push_back({std::ssize(arguments) - 1, *own});
  if (!wrapped.overflows.empty())
    launch.hostValues =
        std::make_shared<HostValues>(HostValues{{std::move(wrapped)}});
  forEachKernel(pointer, *call.getCallee(), [&](const FunctionDecl *kernel) {
    recordLaunch(kernel, launch, arguments, stream, call);
  });
}

void HostInterpreter::setAttribute(const clang::CallExpr &call) {
  const FunctionDecl *kernel = evaluate(*call.getArg(0)).function;
  std::optional<int64_t> attribute =
      evaluate(*call.getArg(1)).integer().constant();
  Expr value = state.simplify(evaluate(*call.getArg(2)).integer());
  if (shouldRecord())
    recorder.addAttribute(
        state, kernel, attribute, value,
        locationOf(call.getBeginLoc(), context.getSourceManager()));
}

// The arguments are (kernel, three extents of the grid, three of the block,
// sharedBytes, stream, arguments).
void HostInterpreter::launchThroughDriver(const FunctionDecl *kernel,
                                          const clang::CallExpr &call) {
  auto integerAt = [&](unsigned position) {
    return evaluate(*call.getArg(position)).integer();
  };
  Launch launch;
  launch.grid = {integerAt(1), integerAt(2), integerAt(3)};
  launch.block = {integerAt(4), integerAt(5), integerAt(6)};
  launch.dynamicSharedBytes = integerAt(7);
  launch.cooperative =
      call.getDirectCallee() &&
      call.getDirectCallee()->getName().contains("Cooperative");
  Value stream = evaluate(*call.getArg(8));
  Place array = locateArgumentArray(*call.getArg(9));
  recordLaunch(kernel, launch, readArgumentArray(state, array, kernel), stream,
               call);
}

Place HostInterpreter::locateArgumentArray(const clang::Expr &pointer) {
  const clang::Expr &inner = *pointer.IgnoreParenCasts();
  return inner.getType()->isArrayType() ? firstElementOf(locate(inner))
                                        : evaluate(pointer).pointee();
}

void HostInterpreter::launchInGraph(const clang::CallExpr &call) {
  const clang::Expr &last = *call.getArg(call.getNumArgs() - 1);
  for (const clang::Expr *argument : llvm::drop_end(call.arguments()))
    evaluateForEffects(*argument);
  Place node = evaluate(last).pointee();
  Place array = Memory::read(state, node.at("kernelParams")).pointee();
  forEachKernel(Memory::read(state, node.at("func")), last,
                [&](const FunctionDecl *kernel) {
                  recordLaunch(kernel, readGraphNode(state, node),
                               readArgumentArray(state, array, kernel),
                               /*stream=*/Value(), call);
                });
  graph.hasOthers = true;
  // The node runs only when its graph is launched.
  state.lastLaunch = nullptr;
}

bool HostInterpreter::callRuntime(RuntimeCall kind,
                                  const clang::CallExpr &call) {
  unsigned count = call.getNumArgs();
  Launch launch;
  if (kind == RuntimeCall::SetAttribute && count >= 3) {
    setAttribute(call);
    return true;
  }
  auto forEachKernelAt = [&](unsigned position, KernelAction action) {
    const clang::Expr &pointer = *call.getArg(position);
    forEachKernel(evaluate(pointer), pointer, action);
    return true;
  };
  if (kind == RuntimeCall::DeviceQuery && call.getDirectCallee()) {
    queryDevice(call);
    return true;
  }
  // A handle stands for its kernel.
  if (kind == RuntimeCall::KernelHandle && count == 2) {
    Place handle = evaluate(*call.getArg(0)).pointee();
    memory.write(state, handle, evaluate(*call.getArg(1)));
    return true;
  }
  if (kind == RuntimeCall::GraphNode && count >= 2) {
    launchInGraph(call);
    return true;
  }
  if (kind == RuntimeCall::DriverLaunch && count >= 10)
    return forEachKernelAt(0, [&](const FunctionDecl *kernel) {
      launchThroughDriver(kernel, call);
    });
  // The arguments are (kernel, grid, block, arguments, sharedBytes, stream).
  if ((kind == RuntimeCall::Launch || kind == RuntimeCall::CooperativeLaunch) &&
      count >= 5) {
    launch.grid = readExtents(state, locate(*call.getArg(1)));
    launch.block = readExtents(state, locate(*call.getArg(2)));
    Place array = locateArgumentArray(*call.getArg(3));
    launch.dynamicSharedBytes = evaluate(*call.getArg(4)).integer();
    launch.cooperative = kind == RuntimeCall::CooperativeLaunch;
    return forEachKernelAt(0, [&](const FunctionDecl *kernel) {
      recordLaunch(kernel, launch, readArgumentArray(state, array, kernel),
                   count > 5 ? evaluate(*call.getArg(5)) : Value(), call);
    });
  }
  // The arguments are (configuration, kernel, arguments...). The C form,
  // cudaLaunchKernelExC, takes the kernel's arguments as an array.
  if (kind == RuntimeCall::ConfiguredLaunch && count >= 2) {
    Place configuration = evaluate(*call.getArg(0)).pointee();
    launch = readConfiguration(state, configuration);
    return forEachKernelAt(1, [&](const FunctionDecl *kernel) {
      std::vector<Value> arguments;
      llvm::SaveAndRestore repeats(
          repeatedPointers,
          findRepeatedPointers({call.getArgs(), call.getNumArgs()}, context));
      if (call.getDirectCallee() &&
          call.getDirectCallee()->getName().contains("ExC") && count == 3)
        arguments = readArgumentArray(
            state, locateArgumentArray(*call.getArg(2)), kernel);
      else
        for (const clang::Expr *argument :
             llvm::drop_begin(call.arguments(), 2))
          arguments.push_back(evaluateArgument(*argument));
      recordLaunch(kernel, launch, arguments,
                   Memory::read(state, configuration.at("stream")), call);
    });
  }
  return false;
}

} // namespace kopt::host
