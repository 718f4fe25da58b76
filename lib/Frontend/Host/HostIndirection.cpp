// The host interpreter: pointer arithmetic, and the pointers that are kept in
// the heap and in the library's containers.
#include "Frontend/Host/HostInterpreter.h"

#include "Frontend/Host/HostArithmetic.h"
#include "Frontend/Host/HostScalars.h"
#include "clang/Basic/SourceManager.h"
#include "llvm/ADT/StringExtras.h"

namespace kopt::host {

using clang::dyn_cast;
using clang::QualType;
using Op = Expr::Op;

Place HostInterpreter::elementOf(const Place &first, const Expr &index,
                                 QualType type) const {
  if (!first.isWholePointee()) {
    Place element = advance(first, index);
    element.offsetBytes =
        Expr::binary(Op::Add, first.offsetBytes,
                     Expr::binary(Op::Multiply, index, bytesOf(type, context)));
    element.isPart = true;
    return element;
  }
  return Value::handle(
             moved(*first.address,
                   Expr::binary(Op::Multiply, index, bytesOf(type, context))))
      .pointee();
}

Value HostInterpreter::combine(clang::BinaryOperatorKind kind,
                               const Value &left, QualType leftType,
                               const Value &right, QualType rightType) {
  if (kind == clang::BO_Add && rightType->isPointerType() &&
      !leftType->isPointerType())
    return combine(kind, right, rightType, left, leftType);
  bool isEquality = kind == clang::BO_EQ || kind == clang::BO_NE;
  if (Address a = left.targets(), b = right.targets();
      isEquality && leftType->isPointerType() && !a.empty() && !b.empty()) {
    Expr same = areEqual(
        a, b, [&] { return Expr::symbol(memory.freshName("sameBuffer")); });
    return kind == clang::BO_EQ ? same : same.negated();
  }
  // Arithmetic on a pointer to a member stays in the buffer around it.
  if (Address member = left.targets();
      left.kind == Value::Kind::Pointer && !member.empty() &&
      leftType->isPointerType() &&
      !leftType->getPointeeType()->isPointerType() &&
      !leftType->getPointeeType()->isRecordType())
    return combine(kind, Value::handle(member), leftType, right, rightType);
  if (left.kind != Value::Kind::Handle)
    return computeBinary(kind, left, right, leftType);

  // An address that is cast to an integer moves in bytes.
  Expr unit = leftType->isPointerType()
                  ? bytesOf(leftType->getPointeeType(), context)
                  : 1;
  const Target *a = soleTarget(left.address), *b = soleTarget(right.address);
  if (right.kind == Value::Kind::Handle || rightType->isPointerType())
    return kind == clang::BO_Sub && a && b && a->buffer == b->buffer
               ? Expr::binary(Op::Divide,
                              difference(a->offsetBytes, b->offsetBytes), unit)
               : Expr();
  if (kind != clang::BO_Add && kind != clang::BO_Sub)
    return {};
  // An offset that is not known gets a symbol, so that it cancels between two
  // pointers that are computed from this one.
  Expr count = right.integer().isKnown()
                   ? right.integer()
                   : Expr::symbol(memory.freshName(movingOffsetName));
  return Value::handle(moved(
      left.address, Expr::binary(kind == clang::BO_Add ? Op::Add : Op::Subtract,
                                 0, Expr::binary(Op::Multiply, count, unit))));
}

void HostInterpreter::store(const Place &place, const Value &value,
                            QualType type) {
  // The host can write managed memory, and so reset a flag.
  if (Address address = Value::pointerTo(place).targets(); !address.empty()) {
    Expr bytes = bytesOf(type, context), number = value.integer();
    std::vector<HostValue> nonZeros;
    if (type->isIntegerType() && number.constant().value_or(0) != 0)
      nonZeros.push_back({{-1, "", 0}, bytes.constant().value_or(1), number});
    writeDevice(address, bytes, std::move(nonZeros));
  } else if (place.address) {
    writeDevice(*place.address, {});
  }
  memory.noteHeapStore(place, value);
  // Of the heap, only the pointers are tracked.
  memory.write(state, place.object || type->isPointerType() ? place : Place(),
               value);
}

Value HostInterpreter::evaluateNew(const clang::CXXNewExpr &allocation) {
  Value pointer = Value::handle(
      {{.buffer = memory.freshName("heap"), .isAllocation = true}});
  if (const clang::Expr *initializer = allocation.getInitializer())
    initialize(pointer.pointee(), *initializer);
  return pointer;
}

bool HostInterpreter::callSwap(const clang::FunctionDecl &callee,
                               const clang::CallExpr &call) {
  if (!callee.getIdentifier() || callee.getName() != "swap" ||
      !callee.isInStdNamespace() || call.getNumArgs() != 2 ||
      !call.getArg(0)->getType().isTriviallyCopyableType(context))
    return false;
  QualType type = call.getArg(0)->getType();
  Place a = locate(*call.getArg(0)), b = locate(*call.getArg(1));
  if (type->isPointerType()) {
    Value one = load(a, type), other = load(b, type);
    store(a, other, type);
    store(b, one, type);
    return true;
  }
  Place kept = memory.allocate("");
  memory.copy(state, kept, a);
  memory.copy(state, a, b);
  memory.copy(state, b, kept);
  if (deviceDependent.contains(a.object) || deviceDependent.contains(b.object))
    deviceDependent.insert({a.object, b.object});
  deviceDependent.erase(0);
  return true;
}

std::optional<Value>
HostInterpreter::callShapeGetter(const clang::CXXMethodDecl &method,
                                 const Place &self,
                                 ArrayRef<const clang::Expr *> arguments) {
  // Other const methods, such as `item`, may read what a kernel has written.
  static constexpr StringRef getters[] = {"size",   "extent", "shape", "dim",
                                          "stride", "numel",  "width", "height",
                                          "rows",   "cols",   "length"};
  if (!method.isConst() || !method.getIdentifier() ||
      !llvm::is_contained(getters, method.getName()) ||
      !method.getReturnType()->isIntegerType() || shouldEnter(method) ||
      !self.object || Memory::read(state, self).kind != Value::Kind::Named)
    return std::nullopt;
  // A copy of a handle would keep its name when the original is resized.
  if (method.getPrimaryTemplate() || !memory.hasOwnName(state, self))
    return std::nullopt;
  // A field that was assigned may be the one that the getter reads.
  if (auto next = state.memory.upper_bound(self);
      next != state.memory.end() && next->first.object == self.object &&
      next->first.path.starts_with(self.path))
    return std::nullopt;
  // No real member has two underscores in a row.
  std::string field = method.getName().str() + "__";
  for (const clang::Expr *argument : arguments) {
    std::optional<llvm::APSInt> axis =
        argument->getIntegerConstantExpr(context);
    if (!axis || axis->isNegative())
      return std::nullopt;
    field += llvm::toString(*axis, /*Radix=*/10) + "_";
  }
  // The object may be a handle, whose copies can change its shape.
  addressOf(self);
  return Memory::read(state, self.at(field));
}

std::optional<Value>
HostInterpreter::callAccessor(const clang::FunctionDecl &callee,
                              const Place &self,
                              ArrayRef<const clang::Expr *> arguments) {
  if (!context.getSourceManager().isInSystemHeader(callee.getLocation()) ||
      shouldEnter(callee))
    return std::nullopt;
  StringRef name = callee.getIdentifier() ? callee.getName() : "";
  if (name == "raw_pointer_cast" && arguments.size() == 1) {
    const clang::Expr *wrapper = arguments[0];
    return Value::handle(Memory::read(state, locate(*wrapper)).targets());
  }
  const auto *method = dyn_cast<clang::CXXMethodDecl>(&callee);
  if (!method || !method->getParent()->getIdentifier())
    return std::nullopt;
  // These own one buffer for as long as nothing else is called on them.
  StringRef owner = method->getParent()->getName();
  if (owner == "vector_base" && name == "resize" && self.object &&
      self.isExact &&
      llvm::isa<clang::ClassTemplateSpecializationDecl>(method->getParent())) {
    Expr count = evaluate(*arguments[0]).integer();
    for (const clang::Expr *other : arguments.drop_front())
      evaluateForEffects(*other);
    memory.replace(state, self,
                   allocateVector(*method->getParent(), count, *arguments[0]));
    return Value();
  }
  clang::OverloadedOperatorKind kind = callee.getOverloadedOperator();
  bool isElement = kind == clang::OO_Subscript &&
                   callee.getReturnType()->isReferenceType() &&
                   arguments.size() == 1;
  if (!llvm::is_contained({"vector", "unique_ptr", "__shared_ptr",
                           "__shared_ptr_access", "vector_base"},
                          owner) ||
      !(isElement || (arguments.empty() && (name == "data" || name == "get" ||
                                            kind == clang::OO_Arrow))))
    return std::nullopt;
  Value whole = Memory::read(state, self);
  Value first = whole.kind == Value::Kind::Handle ? whole
                : whole.name.empty() ? Value()
                                     : Value::handle({{whole.name}});
  if (!isElement)
    return first;
  return Value::pointerTo(
      elementOf(first.pointee(), evaluate(*arguments[0]).integer(),
                callee.getReturnType().getNonReferenceType()));
}

Value HostInterpreter::evaluateRepeated(const clang::Expr &pointer) {
  std::shared_ptr<Value> shared = repeatedPointers.lookup(&pointer);
  repeatedPointers.erase(&pointer);
  if (shared->kind == Value::Kind::Unknown)
    *shared = evaluate(pointer);
  if (shared->kind == Value::Kind::Unknown)
    *shared = Value::handle({{memory.freshName("buffer")}});
  return *shared;
}

} // namespace kopt::host
