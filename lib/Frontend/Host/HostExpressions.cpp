// The host interpreter: the values of casts, operators and literals.
#include "Frontend/Host/HostInterpreter.h"

#include "Frontend/Host/HostArithmetic.h"
#include "Frontend/Host/LibraryCalls.h"
#include "kernel-opt/Support/Text.h"
#include "llvm/Support/SaveAndRestore.h"

namespace kopt::host {

using clang::cast;
using clang::dyn_cast;
using clang::isa;
using clang::QualType;
using Op = Expr::Op;

const clang::Expr &unwrap(const clang::Expr &expression) {
  const clang::Expr *inner = expression.IgnoreParens();
  if (const auto *full = dyn_cast<clang::FullExpr>(inner))
    return unwrap(*full->getSubExpr());
  if (const auto *bound = dyn_cast<clang::CXXBindTemporaryExpr>(inner))
    return unwrap(*bound->getSubExpr());
  if (const auto *argument = dyn_cast<clang::CXXDefaultArgExpr>(inner))
    return unwrap(*argument->getExpr());
  if (const auto *member = dyn_cast<clang::CXXDefaultInitExpr>(inner))
    return unwrap(*member->getExpr());
  if (const auto *parameter =
          dyn_cast<clang::SubstNonTypeTemplateParmExpr>(inner))
    return unwrap(*parameter->getReplacement());
  if (const auto *conversion = dyn_cast<clang::CastExpr>(inner))
    if (llvm::is_contained({clang::CK_NoOp, clang::CK_ConstructorConversion,
                            clang::CK_UserDefinedConversion},
                           conversion->getCastKind()))
      return unwrap(*conversion->getSubExpr());
  return *inner;
}

Value HostInterpreter::wrap(const Value &value, QualType type,
                            const clang::Expr &site) {
  int64_t exact = value.integer().constant().value_or(0);
  // A cast of an unsigned word with its top bit set only renames its bits.
  const auto *cast = llvm::dyn_cast<clang::CastExpr>(&site);
  bool isSigned =
      type->isSignedIntegerType() &&
      (!cast || context.getIntWidth(cast->getSubExpr()->getType()) > 32);
  if (type->isIntegerType() && context.getIntWidth(type) == 32 &&
      !overflows.current &&
      exact > (isSigned ? INT32_MAX : int64_t{UINT32_MAX}))
    overflows.current = {
        "the host computes " + grouped(exact) + " here, which '" +
            type.getUnqualifiedType().getAsString() + "' cannot hold",
        locationOf(site.getExprLoc(), context.getSourceManager())};
  return wrapToType(value, type, context);
}

Value HostInterpreter::load(const Place &place, QualType type) {
  deviceReads += deviceDependent.contains(place.object);
  if (place.isHeap() && type->isIntegralOrEnumerationType())
    if (Expr number = memory.loadHeapNumber(place).integer(); number.isKnown())
      return number;
  // What lies behind a pointer that comes from outside is an input too.
  if (const Target *target =
          place.address ? soleTarget(*place.address) : nullptr;
      target && !place.object && !type->isPointerType() &&
      !target->isAllocation && !memory.isLost(target->buffer))
    return Value::input();
  if (type.isVolatileQualified() || (!place.object && !type->isPointerType()))
    return {};
  if (place.index.isKnown() && type->isPointerType())
    return Memory::readPointerElement(state, place);
  Value value = Memory::read(state, place);
  if (value.kind != Value::Kind::Named && value.kind != Value::Kind::Zero)
    return value;
  // A pointer keeps its name, so that two uses of one buffer can be recognised.
  if (value.kind == Value::Kind::Named && type->isPointerType())
    return Value::handle(value.targets());
  // Symbols range over the integers, so an unknown float stays unknown.
  return value.kind == Value::Kind::Zero || type->isIntegralOrEnumerationType()
             ? Value(value.integer())
             : Value();
}

Value HostInterpreter::addressOf(const Place &place) {
  state.escaped.insert(place.object);
  return Value::pointerTo(place);
}

Place basePart(const Place &object, QualType base) {
  return object.at("_" + base->getAsRecordDecl()->getNameAsString());
}

Place basePart(Place object, const clang::CastExpr &cast) {
  for (const clang::CXXBaseSpecifier *base : cast.path())
    object = base->isVirtual() ? Place{object.object, "", /*isExact=*/false}
                               : basePart(object, base->getType());
  return object;
}

Place HostInterpreter::locateSelf(const clang::Expr &pointer) {
  return isa<clang::CXXThisExpr>(unwrap(pointer)) ? frame().self
                                                  : evaluate(pointer).pointee();
}

Value HostInterpreter::evaluateCast(const clang::CastExpr &cast) {
  const clang::Expr &operand = *cast.getSubExpr();
  switch (cast.getCastKind()) {
  case clang::CK_LValueToRValue:
    return load(isa<clang::ConditionalOperator>(unwrap(operand))
                    ? temporary(operand)
                    : locate(operand),
                operand.getType());
  case clang::CK_FunctionToPointerDecay:
    return Memory::read(state, locate(operand));
  case clang::CK_ArrayToPointerDecay:
    return addressOf(firstElementOf(locate(operand)));
  case clang::CK_NullToPointer:
    evaluateForEffects(operand);
    return Expr(0);
  case clang::CK_PointerToIntegral:
  case clang::CK_IntegralToPointer: {
    Value value = evaluate(operand);
    return value.kind == Value::Kind::Handle ? value : Value();
  }
  case clang::CK_IntegralCast:
    return wrap(evaluate(operand), cast.getType(), cast);
  case clang::CK_IntegralToBoolean:
  case clang::CK_PointerToBoolean:
    return evaluateCondition(operand);
  case clang::CK_IntegralToFloating:
  case clang::CK_FloatingCast: {
    Value value = evaluate(operand);
    if (value.kind == Value::Kind::Real)
      return roundToType(value.real, cast.getType());
    bool rounds = context.getTypeSize(cast.getType()) < 64 &&
                  value.numerator.constant().value_or(0) > largestExactFloat;
    return rounds ? Value() : value;
  }
  case clang::CK_FloatingToIntegral: {
    Value value = evaluate(operand);
    if (value.kind == Value::Kind::Real && value.real > 0 &&
        value.real < INT32_MAX)
      value = Expr(static_cast<int64_t>(value.real));
    return wrapToType(
        Expr::binary(Op::Divide, value.numerator, value.denominator),
        cast.getType(), context);
  }
  case clang::CK_BitCast: {
    // Through a pointer of another type, any part may be written.
    Value value = evaluate(operand);
    auto isToPointer = [](QualType type) {
      return type->isPointerType() && type->getPointeeType()->isPointerType();
    };
    bool keepsType =
        cast.getType()->isVoidPointerType() ||
        (isToPointer(cast.getType()) && isToPointer(operand.getType())) ||
        value.kind != Value::Kind::Pointer;
    if (!keepsType && !value.targets().empty() &&
        !isToPointer(operand.getType()))
      return Value::handle(value.targets());
    return keepsType
               ? value
               : Value::pointerTo({value.place.object, "", /*isExact=*/false});
  }
  case clang::CK_DerivedToBase:
  case clang::CK_UncheckedDerivedToBase:
    return Value::pointerTo(basePart(locateSelf(operand), cast));
  default:
    evaluateForEffects(operand);
    return {};
  }
}

Value HostInterpreter::evaluateUnary(const clang::UnaryOperator &operation) {
  const clang::Expr &operand = *operation.getSubExpr();
  QualType type = operand.getType();
  if (operation.isIncrementDecrementOp()) {
    Place place = locate(operand);
    Value old = load(place, type);
    store(place,
          wrapToType(
              combine(operation.isIncrementOp() ? clang::BO_Add : clang::BO_Sub,
                      old, type, Expr(1), context.IntTy),
              type, context),
          type);
    if (operand.refersToBitField())
      memory.forget(state, place);
    return operation.isPostfix() ? old : Value::pointerTo(place);
  }
  switch (operation.getOpcode()) {
  case clang::UO_AddrOf:
    return type->isFunctionType() ? Memory::read(state, locate(operand))
                                  : addressOf(locate(operand));
  case clang::UO_LNot:
    return evaluateCondition(operand).negated();
  case clang::UO_Minus:
    return wrapToType(
        computeBinary(clang::BO_Sub, Expr(0), evaluate(operand), type), type,
        context);
  case clang::UO_Not:
    return wrapToType(
        Expr::binary(Op::Subtract, -1, evaluate(operand).integer()), type,
        context);
  case clang::UO_Plus:
    return evaluate(operand);
  default:
    evaluateForEffects(operand);
    return {};
  }
}

Value HostInterpreter::evaluateBinary(const clang::BinaryOperator &operation) {
  const clang::Expr &left = *operation.getLHS(), &right = *operation.getRHS();
  if (operation.isLogicalOp()) {
    bool isAnd = operation.getOpcode() == clang::BO_LAnd;
    Expr first = evaluateCondition(left), second;
    branch(
        isAnd ? first : first.negated(),
        [&] { second = evaluateCondition(right); }, [] {});
    return Expr::binary(isAnd ? Op::And : Op::Or, first, second);
  }
  if (operation.isCommaOp()) {
    evaluateForEffects(left);
    return right.isGLValue() ? Value::pointerTo(locate(right))
                             : evaluate(right);
  }
  if (operation.isPtrMemOp()) {
    addressOf(left.isGLValue() ? locate(left) : evaluate(left).pointee());
    return {};
  }
  if (!operation.isAssignmentOp()) {
    Value first = evaluate(left);
    // A mask, a remainder or a mix of bits takes a wrapped value on purpose.
    Value result = wrap(combine(operation.getOpcode(), first, left.getType(),
                                evaluate(right), right.getType()),
                        operation.getType(), operation);
    if (operation.isBitwiseOp() || operation.getOpcode() == clang::BO_Rem)
      overflows.current.reset();
    return result;
  }
  uint64_t readsBefore = deviceReads;
  Value value;
  std::optional<Note> overflow =
      overflows.during([&] { value = evaluate(right); });
  Place place;
  overflows.during([&] { place = locate(left); });
  if (overflow || (place.path.empty() && !operation.isCompoundAssignmentOp()))
    overflows.store(place.object, overflow);
  if (deviceReads != readsBefore && place.object)
    deviceDependent.insert(place.object);
  if (operation.isCompoundAssignmentOp()) {
    bool mixesKinds =
        left.getType()->isFloatingType() != right.getType()->isFloatingType();
    auto kind = clang::BinaryOperator::getOpForCompoundAssignment(
        operation.getOpcode());
    Value old = wrapToType(
        load(place, left.getType()),
        cast<clang::CompoundAssignOperator>(operation).getComputationLHSType(),
        context);
    value = mixesKinds ? Value()
                       : wrapToType(combine(kind, old, left.getType(), value,
                                            right.getType()),
                                    left.getType(), context);
  }
  store(place, left.refersToBitField() ? Value() : value, left.getType());
  return Value::pointerTo(place);
}

Value HostInterpreter::evaluate(const clang::Expr &wrapped) {
  const clang::Expr &expression = unwrap(wrapped);
  llvm::SaveAndRestore nested(depth, depth + 1);
  ++steps;
  if (depth > deepestNesting || expression.isValueDependent()) {
    memory.forgetAll(state);
    return {};
  }
  if (repeatedPointers.contains(&expression))
    return evaluateRepeated(expression);
  if (expression.isGLValue())
    return load(locate(expression), expression.getType());
  if (const auto *conversion = dyn_cast<clang::CastExpr>(&expression))
    return evaluateCast(*conversion);
  if (const auto *unary = dyn_cast<clang::UnaryOperator>(&expression))
    return evaluateUnary(*unary);
  if (const auto *binary = dyn_cast<clang::BinaryOperator>(&expression))
    return evaluateBinary(*binary);
  if (isa<clang::CXXThisExpr>(expression))
    return addressOf(frame().self);
  if (const auto *literal = dyn_cast<clang::FloatingLiteral>(&expression)) {
    // Below this, a double holds every whole number exactly.
    constexpr double exactDoubleLimit = 1e15;
    double number = literal->getValueAsApproximateDouble();
    return literal->getValue().isInteger() && number < exactDoubleLimit
               ? Value(Expr(static_cast<int64_t>(number)))
               : roundToType(number, literal->getType());
  }
  if (llvm::isa<clang::CXXNullPtrLiteralExpr>(expression))
    return Expr(0);
  if (const auto *allocation = dyn_cast<clang::CXXNewExpr>(&expression);
      allocation && !allocation->isArray() &&
      allocation->getNumPlacementArgs() == 0)
    return evaluateNew(*allocation);
  if (clang::Expr::EvalResult result;
      expression.getType()->isIntegralOrEnumerationType() &&
      expression.EvaluateAsInt(result, context))
    return result.Val.getInt().isRepresentableByInt64()
               ? Value(Expr(result.Val.getInt().getExtValue()))
           : result.Val.getInt().getBitWidth() == 64
               ? Value::ofUnsigned(result.Val.getInt().getZExtValue())
               : Value();
  if (isa<clang::CallExpr, clang::ConditionalOperator, clang::InitListExpr,
          clang::CXXConstructExpr, clang::LambdaExpr,
          clang::ImplicitValueInitExpr>(expression))
    return load(temporary(expression), expression.getType());

  // Any other expression has an unknown value, but its operands have effects.
  if (!isa<clang::UnaryExprOrTypeTraitExpr>(expression))
    for (const clang::Stmt *child : expression.children())
      execute(child);
  // Both operands of `a ?: b` were run above, though the second may not run.
  if (isa<clang::BinaryConditionalOperator>(expression))
    memory.forgetAll(state);
  if (const auto *allocation = dyn_cast<clang::CXXNewExpr>(&expression);
      allocation && allocation->getNumPlacementArgs() > 0)
    memory.forgetEscaped(state);
  if (const auto *deletion = dyn_cast<clang::CXXDeleteExpr>(&expression);
      deletion && !isSelfContained(deletion->getArgument()->getType()))
    forgetReachable();
  if (isa<clang::CXXThrowExpr>(expression))
    state.isReachable = false;
  return {};
}

/// Whether `root` makes a temporary whose destructor may reach the program's
/// data, or with `ofShapes` a tensor's shape.
static bool destroysGuard(const clang::Stmt *root, bool ofShapes) {
  for (SmallVector<const clang::Stmt *> work{root}; !work.empty();)
    if (const clang::Stmt *part = work.pop_back_val()) {
      if (const auto *bound = dyn_cast<clang::CXXBindTemporaryExpr>(part);
          bound && !isSelfContained(bound->getType()) &&
          !(ofShapes && resizesNoTensor(bound->getType())))
        return true;
      llvm::append_range(work, part->children());
    }
  return false;
}

void HostInterpreter::evaluateForEffects(const clang::Expr &expression) {
  if (expression.isGLValue())
    locate(expression);
  else
    evaluate(expression);
  if (isa<clang::ExprWithCleanups>(expression) &&
      destroysGuard(&expression, /*ofShapes=*/false))
    destroysGuard(&expression, /*ofShapes=*/true) ? forgetReachable()
                                                  : forgetAllButShapes();
}

} // namespace kopt::host
