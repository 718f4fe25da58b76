// The value of each kind of term, given the values of its operands.
#include "Symbolic/TermEvaluator.h"

#include "Symbolic/TermKinds.h"
#include "llvm/Support/ErrorHandling.h"

namespace kopt {

using Kind = Term::Kind;
using ValueOf = llvm::function_ref<TermValue(Term)>;

int64_t evaluateBitwise(Kind kind, int64_t a, int64_t b) {
  if (kind == Kind::BitAnd)
    return a & b;
  if (kind == Kind::BitOr)
    return a | b;
  assert(kind == Kind::BitXor && "there are three bit operations");
  return a ^ b;
}

int64_t evaluatePow2(int64_t exponent) {
  return int64_t(1) << std::clamp<int64_t>(exponent, 0, Term::largestExponent);
}

/// One false operand settles an `And`, and one true operand an `Or`, even if
/// the operands before it are unknown.
static TermValue evaluateConnective(Term term, ValueOf valueOf) {
  bool settling = term.is(Kind::Or);
  TermValue result = !settling;
  for (Term operand : term->operands) {
    TermValue value = valueOf(operand);
    if (!value)
      result.reset();
    else if ((*value != 0) == settling)
      return settling;
  }
  return result;
}

static TermValue evaluateSumOrProduct(Term term, ValueOf valueOf) {
  bool isSum = term.is(Kind::Sum);
  uint64_t total = isSum ? term->value : 1;
  for (auto [index, operand] : llvm::enumerate(term->operands)) {
    TermValue value = valueOf(operand);
    if (!value)
      return std::nullopt;
    uint64_t bits = *value;
    total = isSum ? total + bits * term->coefficients[index] : total * bits;
  }
  return total;
}

static TermValue evaluateBinaryTerm(Term term, ValueOf valueOf) {
  TermValue a = valueOf(term->operands[0]);
  TermValue b = a ? valueOf(term->operands[1]) : std::nullopt;
  if (!a || !b)
    return std::nullopt;
  if (isBitOperation(term))
    return evaluateBitwise(term->kind, *a, *b);
  if (*b <= 0)
    return std::nullopt;
  return term.is(Kind::Div) ? floorQuotient(*a, *b) : floorRemainder(*a, *b);
}

TermValue evaluateOperation(Term term, ValueOf valueOf) {
  auto onFirstOperand = [&](auto operation) -> TermValue {
    TermValue value = valueOf(term->operands[0]);
    return value ? TermValue(operation(*value)) : std::nullopt;
  };
  switch (term->kind) {
  case Kind::Constant:
    return term->value;
  case Kind::Sum:
  case Kind::Product:
    return evaluateSumOrProduct(term, valueOf);
  case Kind::Div:
  case Kind::Mod:
  case Kind::BitAnd:
  case Kind::BitOr:
  case Kind::BitXor:
    return evaluateBinaryTerm(term, valueOf);
  case Kind::Pow2:
    return onFirstOperand(evaluatePow2);
  case Kind::Select:
    return onFirstOperand([&](int64_t condition) {
      return valueOf(term->operands[condition ? 1 : 2]);
    });
  case Kind::NonPositive:
    return onFirstOperand([](int64_t value) { return value <= 0; });
  case Kind::Zero:
  case Kind::Not:
    return onFirstOperand([](int64_t value) { return value == 0; });
  case Kind::And:
  case Kind::Or:
    return evaluateConnective(term, valueOf);
  case Kind::Apply:
    break;
  }
  llvm_unreachable("only the caller knows the value of a symbol");
}

} // namespace kopt
