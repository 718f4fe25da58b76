// The host interpreter: the values of expressions.
#include "HostInterpreter.h"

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

/// A constant wraps as `type` does. A symbolic value is taken not to overflow,
/// which is safe only in a type of at least 32 bits.
Value Interpreter::fitted(const Value &value, QualType type) const {
  if (!type->isIntegralOrEnumerationType() || value.kind != Value::Kind::Number)
    return value;
  std::optional<int64_t> number = value.integer().constant();
  unsigned bits = context.getIntWidth(type);
  if (!number)
    return bits >= 32 || type->isBooleanType() ? value : Value();
  if (bits >= 64)
    return *number < 0 && !type->isSignedIntegerOrEnumerationType() ? Value()
                                                                    : value;
  return Expr(type->isSignedIntegerOrEnumerationType()
                  ? llvm::SignExtend64(*number, bits)
                  : *number & ((int64_t{1} << bits) - 1));
}

Value Interpreter::load(const Place &place, QualType type) {
  deviceReads += deviceFacts.contains(place.object);
  Value value =
      type.isVolatileQualified() ? Value() : memory.read(state, place);
  if (value.kind != Value::Kind::Named && value.kind != Value::Kind::Zero)
    return value;
  // A pointer keeps its name, which tells one buffer from another.
  if (value.kind == Value::Kind::Named && type->isPointerType()) {
    value.kind = Value::Kind::Handle;
    return value;
  }
  // A symbol stands for a whole number, so a float has none.
  return value.kind == Value::Kind::Zero || type->isIntegralOrEnumerationType()
             ? Value(value.integer())
             : Value();
}

Value Interpreter::addressOf(const Place &place) {
  state.exposed.insert(place.object);
  return Value::pointerTo(place);
}

static std::optional<Op> operatorFor(clang::BinaryOperatorKind kind) {
  StringRef spelling = clang::BinaryOperator::getOpcodeStr(kind);
  const InfixOperator *found =
      llvm::find_if(infixOperators(), [&](const InfixOperator &infix) {
        return infix.spelling == spelling;
      });
  return found == infixOperators().end() ? std::nullopt
                                         : std::optional(found->op);
}

Place advanced(Place place, const Expr &offset) {
  if (offset == 0 || !place.isExact)
    return place;
  StringRef path = place.path;
  size_t lastStep = path.empty() ? 0 : path.drop_back().rfind('/') + 1;
  int64_t position = 0;
  if (path.drop_front(lastStep).rtrim('/').getAsInteger(10, position))
    return {place.object, "", /*isExact=*/false};
  std::optional<int64_t> sum =
      Expr::binary(Op::Add, position, offset).constant();
  Place array{place.object, path.take_front(lastStep).str(), sum.has_value()};
  return array.at(Twine(sum.value_or(0)));
}

Value Interpreter::compute(clang::BinaryOperatorKind kind, const Value &left,
                           const Value &right, QualType operandType) {
  std::optional<Op> op = operatorFor(kind);
  if (!op)
    return {};
  if (operandType->isPointerType()) {
    bool moves = (op == Op::Add || op == Op::Subtract) &&
                 right.kind != Value::Kind::Pointer;
    return moves ? Value::pointerTo(advanced(
                       left.pointee(), Expr::binary(*op, 0, right.integer())))
                 : Value();
  }
  if (!operandType->isFloatingType())
    return Expr::binary(*op, left.integer(), right.integer());
  auto times = [](const Expr &a, const Expr &b) {
    return Expr::binary(Op::Multiply, a, b);
  };
  if (left.kind != Value::Kind::Number || right.kind != Value::Kind::Number)
    return {};
  // After a division, a further step could round differently from the fraction.
  if (left.denominator != 1 || right.denominator != 1)
    return {};
  if (op == Op::Divide)
    return {left.numerator, right.numerator};
  Expr result = op == Op::Multiply
                    ? times(left.numerator, right.numerator)
                    : Expr::binary(*op, left.numerator, right.numerator);
  return result.constant().value_or(0) > (1 << 24) ? Value() : Value(result);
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

/// What a pointer points to. Using `this` to reach a member does not let it
/// escape.
Place Interpreter::locateSelf(const clang::Expr &pointer) {
  return isa<clang::CXXThisExpr>(unwrap(pointer)) ? frame().self
                                                  : evaluate(pointer).pointee();
}

Value Interpreter::evaluateCast(const clang::CastExpr &cast) {
  const clang::Expr &operand = *cast.getSubExpr();
  switch (cast.getCastKind()) {
  case clang::CK_LValueToRValue:
    return load(isa<clang::ConditionalOperator>(unwrap(operand))
                    ? temporary(operand)
                    : locate(operand),
                operand.getType());
  case clang::CK_FunctionToPointerDecay:
    return memory.read(state, locate(operand));
  case clang::CK_ArrayToPointerDecay:
    return addressOf(locate(operand).at("0"));
  case clang::CK_IntegralCast:
    return fitted(evaluate(operand), cast.getType());
  case clang::CK_IntegralToBoolean:
  case clang::CK_PointerToBoolean:
    return test(operand);
  case clang::CK_IntegralToFloating:
  case clang::CK_FloatingCast: {
    Value value = evaluate(operand);
    // A float holds only 24 bits exactly.
    bool rounds = context.getTypeSize(cast.getType()) < 64 &&
                  value.numerator.constant().value_or(0) > (1 << 24);
    return rounds ? Value() : value;
  }
  case clang::CK_FloatingToIntegral: {
    Value value = evaluate(operand);
    return fitted(Expr::binary(Op::Divide, value.numerator, value.denominator),
                  cast.getType());
  }
  case clang::CK_BitCast: {
    // Through a pointer of another type, any part may be written.
    Value value = evaluate(operand);
    bool keepsType = cast.getType()->isVoidPointerType() ||
                     value.kind != Value::Kind::Pointer;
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

Value Interpreter::evaluateUnary(const clang::UnaryOperator &operation) {
  const clang::Expr &operand = *operation.getSubExpr();
  QualType type = operand.getType();
  if (operation.isIncrementDecrementOp()) {
    Place place = locate(operand);
    Value old = load(place, type);
    memory.write(state, place,
                 fitted(compute(operation.isIncrementOp() ? clang::BO_Add
                                                          : clang::BO_Sub,
                                old, Expr(1), type),
                        type));
    if (operand.refersToBitField())
      memory.forget(state, place);
    return operation.isPostfix() ? old : Value::pointerTo(place);
  }
  switch (operation.getOpcode()) {
  case clang::UO_AddrOf:
    return type->isFunctionType() ? memory.read(state, locate(operand))
                                  : addressOf(locate(operand));
  case clang::UO_LNot:
    return test(operand).negated();
  case clang::UO_Minus:
    return fitted(compute(clang::BO_Sub, Expr(0), evaluate(operand), type),
                  type);
  case clang::UO_Not:
    return fitted(Expr::binary(Op::Subtract, -1, evaluate(operand).integer()),
                  type);
  case clang::UO_Plus:
    return evaluate(operand);
  default:
    evaluateForEffects(operand);
    return {};
  }
}

/// An assignment gives a pointer to its target.
Value Interpreter::evaluateBinary(const clang::BinaryOperator &operation) {
  const clang::Expr &left = *operation.getLHS(), &right = *operation.getRHS();
  if (operation.isLogicalOp()) {
    bool isAnd = operation.getOpcode() == clang::BO_LAnd;
    Expr first = test(left), second;
    branch(
        isAnd ? first : first.negated(), [&] { second = test(right); }, [] {});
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
    return fitted(
        compute(operation.getOpcode(), first, evaluate(right), left.getType()),
        operation.getType());
  }
  uint64_t readsBefore = deviceReads;
  Value value = evaluate(right);
  Place place = locate(left);
  if (deviceReads != readsBefore && place.object)
    deviceFacts.insert(place.object);
  if (operation.isCompoundAssignmentOp()) {
    bool mixesKinds =
        left.getType()->isFloatingType() != right.getType()->isFloatingType();
    auto kind = clang::BinaryOperator::getOpForCompoundAssignment(
        operation.getOpcode());
    Value old = fitted(
        load(place, left.getType()),
        cast<clang::CompoundAssignOperator>(operation).getComputationLHSType());
    value = mixesKinds ? Value()
                       : fitted(compute(kind, old, value, left.getType()),
                                left.getType());
  }
  memory.write(state, place, left.refersToBitField() ? Value() : value);
  return Value::pointerTo(place);
}

Value Interpreter::evaluate(const clang::Expr &wrapped) {
  const clang::Expr &expression = unwrap(wrapped);
  llvm::SaveAndRestore nested(depth, depth + 1);
  ++steps;
  if (depth > deepestNesting || expression.isValueDependent()) {
    memory.forgetAll(state);
    return {};
  }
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
    double number = literal->getValueAsApproximateDouble();
    return literal->getValue().isInteger() && number < 1e15
               ? Value(Expr(static_cast<int64_t>(number)))
               : Value();
  }
  if (clang::Expr::EvalResult result;
      expression.getType()->isIntegralOrEnumerationType() &&
      expression.EvaluateAsInt(result, context))
    return result.Val.getInt().isRepresentableByInt64()
               ? Value(Expr(result.Val.getInt().getExtValue()))
               : Value();
  if (isa<clang::CallExpr, clang::ConditionalOperator, clang::InitListExpr,
          clang::CXXConstructExpr, clang::LambdaExpr,
          clang::ImplicitValueInitExpr>(expression))
    return load(temporary(expression), expression.getType());

  if (!isa<clang::UnaryExprOrTypeTraitExpr>(expression))
    for (const clang::Stmt *child : expression.children())
      execute(child);
  // Its parts may not all have run.
  if (isa<clang::BinaryConditionalOperator>(expression))
    memory.forgetAll(state);
  if (const auto *allocation = dyn_cast<clang::CXXNewExpr>(&expression);
      allocation && allocation->getNumPlacementArgs() > 0)
    memory.forgetExposed(state);
  if (isa<clang::CXXThrowExpr>(expression))
    state.isReachable = false;
  return {};
}

void Interpreter::evaluateForEffects(const clang::Expr &expression) {
  if (expression.isGLValue())
    locate(expression);
  else
    evaluate(expression);
}

} // namespace kopt::host
