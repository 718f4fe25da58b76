// The host interpreter: calls that allocate, set or fill device memory.
#include "Frontend/Host/HostInterpreter.h"

#include "Frontend/Host/HostScalars.h"
#include "Frontend/Host/LibraryCalls.h"
#include "clang/AST/Attr.h"
#include "clang/AST/Mangle.h"

namespace kopt::host {

using clang::dyn_cast;
using clang::FunctionDecl;
using clang::QualType;

/// Without the suffixes that say on which stream the function works.
static StringRef runtimeNameOf(const FunctionDecl *callee) {
  if (!callee || !callee->getIdentifier() ||
      !callee->getDeclContext()->getRedeclContext()->isTranslationUnit())
    return "";
  StringRef name = callee->getName();
  for (StringRef suffix : {"_ptds", "_ptsz", "_v2", "Async"})
    name.consume_back(suffix);
  return name;
}

Place HostInterpreter::locateDeviceVariable(const clang::VarDecl &variable) {
  std::string &buffer = deviceVariables[variable.getCanonicalDecl()];
  if (buffer.empty())
    buffer = HostValue::variableMark +
             clang::ASTNameGenerator(context).getName(&variable);
  if (variable.hasAttr<clang::CUDAConstantAttr>())
    constantVariables.insert(buffer);
  return Value::handle({{.buffer = buffer, .isAllocation = true}}).pointee();
}

Value HostInterpreter::allocateVector(const clang::CXXRecordDecl &vector,
                                      const Expr &count,
                                      const clang::Expr &site) {
  clang::QualType element =
      llvm::cast<clang::ClassTemplateSpecializationDecl>(vector)
          .getTemplateArgs()[0]
          .getAsType();
  return Value::handle(
      {{.buffer = memory.freshName("vector"),
        .isAllocation = true,
        .bytes = Expr::binary(Expr::Op::Multiply, state.simplify(count),
                              bytesOf(element, context)),
        .allocation =
            locationOf(site.getBeginLoc(), context.getSourceManager())}});
}

bool HostInterpreter::constructDeviceVector(
    const Place &place, const clang::CXXConstructExpr &construction) {
  const auto *vector = dyn_cast<clang::ClassTemplateSpecializationDecl>(
      construction.getConstructor()->getParent());
  if (!vector || nameOf(*vector) != "device_vector" || !place.object ||
      !place.isExact || construction.getNumArgs() == 0 ||
      !construction.getArg(0)->getType()->isIntegerType())
    return false;
  Expr count = evaluate(*construction.getArg(0)).integer();
  for (const clang::Expr *other : llvm::drop_begin(construction.arguments()))
    evaluateForEffects(*other);
  memory.replace(state, place, allocateVector(*vector, count, construction));
  return true;
}

bool HostInterpreter::callAllocator(const FunctionDecl &callee,
                                    const clang::CallExpr &call) {
  StringRef name = runtimeNameOf(&callee);
  bool isAlias =
      name == "cudaGetSymbolAddress" || name == "cudaHostGetDevicePointer";
  if (call.getNumArgs() < 2 ||
      !(isAlias || llvm::is_contained({"cudaMalloc", "cudaMallocManaged",
                                       "cudaMallocPitch", "cudaMallocHost",
                                       "cudaHostAlloc", "cudaMallocFromPool"},
                                      name)))
    return false;
  // The runtime does not keep the address of the pointer that it sets, so that
  // does not escape.
  const clang::Expr &first = *call.getArg(0)->IgnoreParenCasts();
  const auto *taken = dyn_cast<clang::UnaryOperator>(&first);
  Place result = taken && taken->getOpcode() == clang::UO_AddrOf
                     ? locate(*taken->getSubExpr())
                     : evaluate(first).pointee();
  Value pointer;
  Expr bytes;
  ArrayRef<const clang::Expr *> rest =
      ArrayRef(call.getArgs(), call.getNumArgs()).drop_front();
  if (const clang::Expr &second = *rest.consume_front(); isAlias) {
    pointer = second.isGLValue() ? Value::pointerTo(locate(second))
                                 : evaluate(second);
  } else if (name == "cudaMallocPitch" && rest.size() == 2) {
    // The runtime chooses the pitch, which is at least the width.
    Place pitch = evaluate(second).pointee();
    Expr width = evaluate(*rest[0]).integer(),
         height = evaluate(*rest[1]).integer();
    memory.forget(state, pitch, /*isInput=*/true);
    Expr chosen = Memory::read(state, pitch).integer();
    constexpr int64_t pitchAlignment = 256;
    state.assume(Expr::binary(Expr::Op::GreaterEqual, chosen, width));
    state.assume(Expr::binary(
        Expr::Op::Equal,
        Expr::binary(Expr::Op::Remainder, chosen, pitchAlignment), 0));
    bytes = state.simplify(Expr::binary(Expr::Op::Multiply, chosen, height));
  } else {
    bytes = state.simplify(evaluate(second).integer());
    invoke(&callee, call, {}, rest, memory.allocate(""));
  }
  if (!result.isHeap() && (!result.object || !result.isExact)) {
    if (result.object)
      memory.forget(state, result);
    return true;
  }
  memory.rename(state, result);
  if (!isAlias) {
    std::string buffer = Memory::read(state, result).name;
    pointer = Value::handle(
        {{.buffer = buffer.empty() ? memory.freshName("buffer") : buffer,
          .isAllocation = true,
          .bytes = bytes,
          .allocation =
              locationOf(call.getBeginLoc(), context.getSourceManager())}});
    // A buffer that a loop allocates has one name in all its trips.
    if (deviceLog.isLaunchedWith(pointer.name))
      writeDevice(pointer.address, {});
  }
  if (pointer.kind == Value::Kind::Handle)
    memory.replace(state, result, pointer);
  return true;
}

void HostInterpreter::writeDevice(const Address &address, const Expr &bytes,
                                  std::vector<HostValue> nonZeros) {
  addToCapture([=, this] { writeDevice(address, bytes, nonZeros); });
  DeviceStep step{.bytes = bytes, .nonZeros = std::move(nonZeros)};
  for (const Target &target : address) {
    state.device.overwrite(target.buffer, target.offsetBytes, bytes);
    // Nothing can be left from before in a buffer that no kernel has seen.
    if (!step.nonZeros.empty() || deviceLog.isLaunchedWith(target.buffer) ||
        target.buffer.starts_with(HostValue::variableMark))
      step.pointers.push_back(withTarget({{.isPointer = true}}, target));
  }
  if (!step.pointers.empty())
    deviceLog.append(state.device, std::move(step));
}

void HostInterpreter::setDevice(const Address &address, const Expr &byte,
                                const Expr &bytes) {
  constexpr int64_t mostBytes = 256;
  std::vector<HostValue> nonZeros;
  if (int64_t value = byte.constant().value_or(0) & UINT8_MAX)
    for (int64_t offset = 0;
         offset < std::min(bytes.constant().value_or(4), mostBytes); ++offset)
      nonZeros.push_back({{-1, "", offset}, 1, value});
  writeDevice(address, bytes, std::move(nonZeros));
}

void HostInterpreter::copyToDevice(const Address &address,
                                   const clang::Expr &source, const Place &from,
                                   const Expr &bytes) {
  constexpr int64_t mostElements = 64;
  QualType type = source.IgnoreParenCasts()->getType();
  if (const clang::ArrayType *array = context.getAsArrayType(type))
    type = array->getElementType();
  else if (type->isPointerType())
    type = type->getPointeeType();
  int64_t step = bytesOf(type, context).constant().value_or(0),
          count = step > 0 ? bytes.constant().value_or(0) / step : 0;
  std::vector<Scalar> scalars;
  for (int64_t index = 0; index < std::min(count, mostElements); ++index)
    addScalarsAt(scalars, {-1, "", index * step}, state,
                 elementOf(from, index, type), type, context);
  steps += scalars.size();

  std::vector<HostValue> known, nonZeros;
  const Target *to = soleTarget(address);
  // The numbers in a plain array are a kernel's input, which stays open.
  bool keepsNumbers = to && (type->isRecordType() ||
                             to->buffer.starts_with(HostValue::variableMark));
  for (const Scalar &scalar : scalars) {
    std::optional<int64_t> number =
        state.simplify(scalar.value.value).constant();
    HostValue value = scalar.value;
    value.value = number ? Expr(*number) : Expr();
    if (const Target *target = soleTarget(scalar.address))
      known.push_back(withTarget(scalar, *target));
    else if (number && keepsNumbers)
      known.push_back(value);
    if (number.value_or(0) != 0)
      nonZeros.push_back(value);
  }
  writeDevice(address, bytes, std::move(nonZeros));
  std::optional<int64_t> start = to ? to->offsetBytes.constant() : std::nullopt;
  if (!start || !llvm::isInt<48>(*start) || !to->isAllocation || known.empty())
    return;
  std::shared_ptr<const DeviceState::Contents> &old =
      state.device.contents[to->buffer];
  DeviceState::Contents contents = old ? *old : DeviceState::Contents();
  contents.isConstant = constantVariables.contains(to->buffer);
  for (HostValue &value : known) {
    value.slot.offsetBytes = value.slot.offsetBytes.value_or(0) + *start;
    contents.values.push_back(std::move(value));
  }
  old = std::make_shared<DeviceState::Contents>(std::move(contents));
}

void HostInterpreter::declareConstants() {
  frames.emplace_back();
  for (const clang::VarDecl *constant : index.fixedConstants()) {
    Place start = temporary(*constant->getInit());
    std::vector<Scalar> scalars;
    addScalarsAt(scalars, {-1, "", 0}, state, start, constant->getType(),
                 context);
    memory.release(state, start.object);
    DeviceState::Contents contents{.isConstant = true, .isFixed = true};
    for (const Scalar &scalar : scalars)
      if (scalar.value.value.constant())
        contents.values.push_back(scalar.value);
    locateDeviceVariable(*constant);
    state.device.contents[deviceVariables[constant->getCanonicalDecl()]] =
        std::make_shared<DeviceState::Contents>(std::move(contents));
  }
  frames.pop_back();
}

void HostInterpreter::loseTrackOfDevice() {
  graph.isUnderstood &= !graph.isOpen;
  state.device.forgetNumbers(/*alsoConstants=*/true);
  deviceLog.append(state.device, {.isUnseen = true});
}

void HostInterpreter::applyToDevice(const FunctionDecl *callee, bool isLibrary,
                                    ArrayRef<const clang::Expr *> arguments,
                                    ArrayRef<Place> places) {
  StringRef name = runtimeNameOf(callee);
  auto valueAt = [&](size_t index) {
    return index < places.size() ? Memory::read(state, places[index]) : Value();
  };
  auto numberAt = [&](size_t index) {
    return state.simplify(valueAt(index).integer());
  };
  if (callGraph(name))
    return;
  bool isToSymbol = name == "cudaMemcpyToSymbol";
  if ((isToSymbol || name == "cudaMemcpy" || name == "cudaMemset") &&
      places.size() >= 3) {
    Value to = isToSymbol && arguments[0]->isGLValue()
                   ? Value::pointerTo(places[0])
                   : valueAt(0);
    Address address =
        isToSymbol ? moved(to.address, numberAt(3)) : to.targets();
    if (address.empty() && (isToSymbol || !to.pointee().object))
      loseTrackOfDevice();
    else if (name == "cudaMemset")
      setDevice(address, numberAt(1), numberAt(2));
    else
      copyToDevice(address, *arguments[1], valueAt(1).pointee(), numberAt(2));
    return;
  }
  // C's and C++'s own libraries reach the device only through their arguments.
  // Others, such as Thrust, also take pointers in wrappers.
  // Each device has its own copy of a variable, and a reset clears them.
  if (!isLibrary ||
      llvm::is_contained(
          {"cudaGraphLaunch", "cudaSetDevice", "cudaDeviceReset"}, name) ||
      (name.empty() && !callee->getBuiltinID() &&
       !StringRef(callee->getQualifiedNameAsString()).starts_with("std::") &&
       !arguments.empty()))
    loseTrackOfDevice();
  for (auto [index, argument] : llvm::enumerate(arguments))
    if (QualType type = argument->getType();
        type->isPointerType() && !type->getPointeeType().isConstQualified())
      writeDevice(valueAt(index).targets(), {});
}

} // namespace kopt::host
