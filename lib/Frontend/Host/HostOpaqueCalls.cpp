// The host interpreter: the effects of a call that is not entered.
#include "Frontend/Host/HostInterpreter.h"

#include "Frontend/Host/HostScalars.h"
#include "Frontend/Host/LibraryCalls.h"
#include "clang/AST/Attr.h"
#include "clang/Basic/SourceManager.h"
#include "llvm/ADT/StringExtras.h"

namespace kopt::host {

using clang::dyn_cast_or_null;
using clang::FunctionDecl;
using clang::QualType;

/// A call that may queue work on a stream, or wait for part of it, hides which
/// launch came last. One that waits for the whole device leaves none running,
/// which an empty PreviousLaunch stands for.
void HostInterpreter::updateLastLaunch(const FunctionDecl *callee) {
  StringRef name = callee ? nameOf(*callee) : "";
  hasNonBlockingStream |= name.starts_with("cudaStreamCreateWith");
  // A copy or a fill on the default stream comes after the kernels of every
  // stream but those that are non-blocking.
  bool isTransfer =
      name.starts_with("cudaMemcpy") || name.starts_with("cudaMemset");
  const PreviousLaunch *last = state.lastLaunch.get();
  if (!callee ||
      !(callee->isImplicit() ||
        context.getSourceManager().isInSystemHeader(callee->getLocation())) ||
      name.contains("Async") || name.contains("Launch") ||
      (name.ends_with("Synchronize") && name != "cudaDeviceSynchronize"))
    state.lastLaunch = nullptr;
  else if (name == "cudaDeviceSynchronize" ||
           (isTransfer &&
            (!hasNonBlockingStream || (last && last->stream == "0"))))
    state.lastLaunch = std::make_shared<PreviousLaunch>();
}

bool HostInterpreter::givesInput(const FunctionDecl *callee) const {
  if (!callee)
    return false;
  bool isLibrary =
      callee->getBuiltinID() ||
      context.getSourceManager().isInSystemHeader(callee->getLocation());
  return isLibrary ? readsInput(*callee) : !callee->hasBody();
}

/// What a library function may write through a pointer to `place`: the member,
/// or the array of which it is an element.
static Place reachOf(const Place &place) {
  StringRef path = place.path;
  while (!path.empty()) {
    size_t lastStep = path.drop_back().rfind('/') + 1;
    if (!llvm::isDigit(path[lastStep]) && path[lastStep] != '-')
      break;
    path = path.take_front(lastStep);
  }
  return {place.object, path.str()};
}

/// Whether the call is given a size, and it is that of what `pointer` points
/// to before it is cast.
static bool coversPointee(const clang::Expr &pointer, const State &state,
                          ArrayRef<Place> places,
                          const clang::ASTContext &context) {
  QualType type = pointer.IgnoreParenCasts()->getType();
  Expr bytes =
      bytesOf(type->isPointerType() ? type->getPointeeType() : type, context);
  return places.size() >= 3 && bytes.isKnown() &&
         Memory::read(state, places[2]).integer() == bytes;
}

bool HostInterpreter::callMemoryFunction(
    StringRef name, ArrayRef<const clang::Expr *> arguments,
    ArrayRef<Place> places) {
  if ((name != "memset" && name != "memcpy") || places.size() != 3 ||
      !coversPointee(*arguments[0], state, places, context))
    return false;
  auto typeAt = [&](size_t position) {
    return arguments[position]->IgnoreParenCasts()->getType();
  };
  Place to = Memory::read(state, places[0]).pointee();
  Value source = Memory::read(state, places[1]);
  if (!to.object || !to.isExact || !typeAt(0)->isPointerType())
    return false;
  if (name == "memset" && source.integer() == 0)
    memory.write(state, to, Value::zero());
  else if (name == "memcpy" && context.hasSameType(typeAt(0), typeAt(1)))
    memory.copy(state, to, source.pointee());
  else
    return false;
  return true;
}

// The callee may change its arguments and every escaped object. A C library
// function is assumed to keep no pointer, so it changes only its arguments,
// and so does a C++ one on self-contained types.
void HostInterpreter::callOpaque(const FunctionDecl *callee, const Place &self,
                                 ArrayRef<const clang::Expr *> arguments,
                                 ArrayRef<Place> places) {
  bool isLibrary =
      callee &&
      (context.getSourceManager().isInSystemHeader(callee->getLocation()) ||
       callee->getBuiltinID() || isOfPyTorch(*callee));
  if (isLibrary && (writesNothing(*callee) ||
                    callMemoryFunction(nameOf(*callee), arguments, places))) {
    updateLastLaunch(callee);
    return;
  }
  bool isInput = givesInput(callee);
  bool isPlain = isLibrary && isSelfContained(*callee);
  bool keepsShapes = callee && resizesNoTensor(*callee);
  bool isQuery =
      callee && classifyRuntimeCall(*callee) == RuntimeCall::DeviceQuery;
  // The user's own function may be a wrapper around a device query.
  bool mayReturnDeviceProperty =
      !isLibrary && !(callee && callee->getReturnType()->isVoidType());
  deviceReads += mayReturnDeviceProperty;
  // A C++ library may run code that it was given earlier, as std::function
  // does.
  bool reachesOnlyArguments =
      isLibrary && (callee->isExternC() || callee->getBuiltinID() ||
                    nameOf(*callee).starts_with("cuda") ||
                    callee->getOverloadedOperator() == clang::OO_LessLess);
  updateLastLaunch(callee);
  applyToDevice(callee, isLibrary, arguments, places);
  if (!isLibrary)
    forgetGlobals();

  const auto *method = dyn_cast_or_null<clang::CXXMethodDecl>(callee);
  if (!(method && method->isConst()))
    memory.rename(state, self, isInput);
  // An object that is not tracked may be any tensor or vector that has escaped.
  auto mayChangeAny = [&](const Place &place,
                          const clang::CXXRecordDecl *type) {
    if (place.object || !type || !holdsShape(*type))
      return;
    keepsShapes = isPlain = false;
  };
  if (method && !method->isConst() && !method->isStatic())
    mayChangeAny(self, method->getParent());
  for (auto [argument, place] : llvm::zip(arguments, places)) {
    QualType type = argument->getType();
    if (argument->isGLValue() && !type.isConstQualified())
      mayChangeAny(place, type->getAsCXXRecordDecl());
    Value value = Memory::read(state, place);
    if (value.function && value.function->hasAttr<clang::CUDAGlobalAttr>() &&
        !(callee && nameOf(*callee).starts_with("cudaFunc")) && !isQuery)
      recorder.markSettingsIncomplete(*value.function);
    // The callee may call a closure with any arguments, then or later.
    if (const clang::CXXRecordDecl *closure = type->getAsCXXRecordDecl();
        closure && closure->isLambda() && !(method && method->isImplicit()))
      for (const FunctionDecl *function : index.relevantFunctions())
        if (function->getParent() == closure)
          skipped.insert(function);
    // Given a function or an object of the user's, a library may run the user's
    // code.
    isPlain &= !value.function || context.getSourceManager().isInSystemHeader(
                                      value.function->getLocation());
    keepsShapes &= !value.function && !(type->getAsCXXRecordDecl() &&
                                        type->getAsCXXRecordDecl()->isLambda());
    reachesOnlyArguments &=
        (!value.function || value.function->hasAttr<clang::CUDAGlobalAttr>()) &&
        !(type->isRecordType() && !context.getSourceManager().isInSystemHeader(
                                      type->getAsRecordDecl()->getLocation()));
    if (argument->isGLValue() && !type.isConstQualified() && place.object) {
      memory.forget(state, place, isInput);
      if (!reachesOnlyArguments)
        addressOf(place);
    }
    if (argument->isGLValue() && !type.isConstQualified() && place.isHeap())
      memory.rename(state, place);
    if (QualType pointee =
            argument->IgnoreParenCasts()->getType()->getPointeeType();
        value.pointee().isHeap() && !pointee.isNull() &&
        type->isPointerType() && !type->getPointeeType().isConstQualified() &&
        (pointee->isRecordType() || pointee->isPointerType()))
      memory.rename(state, value.pointee());
    if (value.pointee().object && type->isPointerType() &&
        !type->getPointeeType().isConstQualified()) {
      bool staysInMember =
          isLibrary && (!type->isVoidPointerType() ||
                        coversPointee(*argument, state, places, context));
      memory.forget(state,
                    staysInMember ? reachOf(value.place)
                                  : Place{value.place.object},
                    isInput);
    }
    // A query writes its result through its first argument. If that memory is
    // not tracked, any later branch may depend on the device.
    if (isQuery && argument == arguments.front() && type->isPointerType()) {
      state.dependsOnDevice |= !value.pointee().object;
      if (value.pointee().object)
        deviceDependent.insert(value.place.object);
    }
  }
  if (!reachesOnlyArguments && !isPlain)
    keepsShapes ? forgetAllButShapes() : forgetReachable();
  if (callee && index.isRelevant(*callee))
    skipped.insert(callee->getDefinition());
  if (callee && callee->isNoReturn())
    state.isReachable = false;
}

} // namespace kopt::host
