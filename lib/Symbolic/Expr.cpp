// Building, folding and printing the expressions that describe a launch.
#include "kernel-opt/Symbolic/Expr.h"

#include "llvm/Support/CheckedArithmetic.h"

namespace kopt {

using Op = Expr::Op;

struct Expr::Node {
  Op op;
  int64_t value = 0;
  std::string name;
  std::vector<Expr> operands;
  unsigned size = 1;
};

/// Bounds both the depth of recursion and the length of the printed form.
static constexpr unsigned mostNodes = 96;

ArrayRef<InfixOperator> infixOperators() {
  static const InfixOperator operators[] = {
      {Op::ShiftLeft, "<<", 8}, {Op::ShiftRight, ">>", 8},
      {Op::LessEqual, "<=", 7}, {Op::GreaterEqual, ">=", 7},
      {Op::Equal, "==", 6},     {Op::NotEqual, "!=", 6},
      {Op::And, "&&", 2},       {Op::Or, "||", 1},
      {Op::Multiply, "*", 10},  {Op::Divide, "/", 10},
      {Op::Remainder, "%", 10}, {Op::Add, "+", 9},
      {Op::Subtract, "-", 9},   {Op::Less, "<", 7},
      {Op::Greater, ">", 7},    {Op::BitAnd, "&", 5},
      {Op::BitXor, "^", 4},     {Op::BitOr, "|", 3}};
  return operators;
}

Expr::Expr(int64_t value)
    : node(std::make_shared<Node>(Node{Op::Constant, value})) {}

Expr Expr::symbol(StringRef name) {
  Expr result;
  result.node = std::make_shared<Node>(Node{Op::Symbol, 0, name.str()});
  return result;
}

Expr Expr::make(Op op, std::vector<Expr> operands) {
  unsigned size = 1;
  for (const Expr &operand : operands)
    size += operand.node ? operand.node->size : mostNodes;
  Expr result;
  if (size <= mostNodes)
    result.node =
        std::make_shared<Node>(Node{op, 0, "", std::move(operands), size});
  return result;
}

std::optional<int64_t> Expr::constant() const {
  return is(Op::Constant) ? std::optional(node->value) : std::nullopt;
}

bool Expr::is(Op op) const { return node && node->op == op; }

ArrayRef<Expr> Expr::operands() const {
  return node ? ArrayRef(node->operands) : ArrayRef<Expr>();
}

StringRef Expr::name() const { return node ? StringRef(node->name) : ""; }

/// Nothing on overflow or an undefined operation. An expression stands for a
/// mathematical integer, so unlike LLVM's arithmetic this never wraps.
static std::optional<int64_t> fold(Op op, int64_t a, int64_t b) {
  bool divisible = b != 0 && !(a == INT64_MIN && b == -1);
  bool shiftable = b >= 0 && b < 63;
  switch (op) {
  case Op::Add:
    return llvm::checkedAdd(a, b);
  case Op::Subtract:
    return llvm::checkedSub(a, b);
  case Op::Multiply:
    return llvm::checkedMul(a, b);
  case Op::Divide:
    return divisible ? std::optional(a / b) : std::nullopt;
  case Op::Remainder:
    return divisible ? std::optional(a % b) : std::nullopt;
  case Op::ShiftLeft:
    return shiftable ? llvm::checkedMul(a, int64_t{1} << b) : std::nullopt;
  case Op::ShiftRight:
    return shiftable ? std::optional(a >> b) : std::nullopt;
  case Op::BitAnd:
    return a & b;
  case Op::BitOr:
    return a | b;
  case Op::BitXor:
    return a ^ b;
  case Op::Less:
    return a < b;
  case Op::LessEqual:
    return a <= b;
  case Op::Greater:
    return a > b;
  case Op::GreaterEqual:
    return a >= b;
  case Op::Equal:
    return a == b;
  case Op::NotEqual:
    return a != b;
  case Op::And:
    return a != 0 && b != 0;
  case Op::Or:
    return a != 0 || b != 0;
  case Op::Min:
    return std::min(a, b);
  case Op::Max:
    return std::max(a, b);
  default:
    return std::nullopt;
  }
}

/// The comparison that holds exactly when the given one does not.
static std::optional<Op> oppositeComparison(const Expr &expr) {
  for (auto [one, other] : {std::pair(Op::Less, Op::GreaterEqual),
                            std::pair(Op::Greater, Op::LessEqual),
                            std::pair(Op::Equal, Op::NotEqual)}) {
    if (expr.is(one))
      return other;
    if (expr.is(other))
      return one;
  }
  return std::nullopt;
}

bool Expr::isTruthValue() const {
  return oppositeComparison(*this) || is(Op::And) || is(Op::Or);
}

/// The constant that `expr` adds at its root, as in `n + 256` or `n - 1`.
static std::optional<int64_t> trailingOffset(const Expr &expr) {
  if (!expr.is(Op::Add) && !expr.is(Op::Subtract))
    return std::nullopt;
  std::optional<int64_t> offset = expr.operands()[1].constant();
  return offset && expr.is(Op::Subtract) ? fold(Op::Subtract, 0, *offset)
                                         : offset;
}

Expr Expr::binary(Op op, const Expr &left, const Expr &right) {
  std::optional<int64_t> a = left.constant(), b = right.constant();
  if (a && b) {
    std::optional<int64_t> value = fold(op, *a, *b);
    return value ? Expr(*value) : Expr();
  }
  if ((op == Op::And || op == Op::Or) && (a || b)) {
    if ((a.value_or(b.value_or(0)) != 0) == (op == Op::Or))
      return op == Op::Or;
    return binary(Op::NotEqual, a ? right : left, 0);
  }
  bool additive = op == Op::Add || op == Op::Subtract;
  if (((additive || op == Op::ShiftLeft || op == Op::ShiftRight) && b == 0) ||
      ((op == Op::Multiply || op == Op::Divide) && b == 1) ||
      (op == Op::NotEqual && b == 0 && left.isTruthValue()))
    return left;
  if ((op == Op::Add && a == 0) || (op == Op::Multiply && a == 1))
    return right;
  if (op == Op::Multiply && (a == 0 || b == 0))
    return 0;
  // `n + 256 - 1` reads better as `n + 255`.
  if (std::optional<int64_t> offset = trailingOffset(left);
      additive && b && offset)
    if (std::optional<int64_t> sum = fold(op, *offset, *b);
        sum && *sum != INT64_MIN)
      return binary(*sum < 0 ? Op::Subtract : Op::Add, left.operands()[0],
                    std::abs(*sum));
  return make(op, {left, right});
}

Expr Expr::select(const Expr &condition, const Expr &ifTrue,
                  const Expr &ifFalse) {
  if (std::optional<int64_t> value = condition.constant())
    return *value ? ifTrue : ifFalse;
  if (ifTrue == ifFalse)
    return ifTrue;
  bool less = condition.is(Op::Less) || condition.is(Op::LessEqual);
  if (less || condition.is(Op::Greater) || condition.is(Op::GreaterEqual)) {
    ArrayRef<Expr> sides = condition.operands();
    if (sides[0] == ifTrue && sides[1] == ifFalse)
      return binary(less ? Op::Min : Op::Max, sides[0], sides[1]);
    if (sides[0] == ifFalse && sides[1] == ifTrue)
      return binary(less ? Op::Max : Op::Min, sides[0], sides[1]);
  }
  return make(Op::Select, {condition, ifTrue, ifFalse});
}

Expr Expr::negated() const {
  if (std::optional<Op> opposite = oppositeComparison(*this))
    return binary(*opposite, operands()[0], operands()[1]);
  if (is(Op::And) || is(Op::Or))
    return binary(is(Op::And) ? Op::Or : Op::And, operands()[0].negated(),
                  operands()[1].negated());
  return binary(Op::Equal, *this, 0);
}

Expr Expr::rewrite(llvm::function_ref<Expr(const Expr &)> replacement) const {
  if (Expr replaced = replacement(*this); replaced.isKnown())
    return replaced;
  ArrayRef<Expr> parts = operands();
  if (parts.empty())
    return *this;
  Expr first = parts[0].rewrite(replacement),
       second = parts[1].rewrite(replacement);
  return is(Op::Select) ? select(first, second, parts[2].rewrite(replacement))
                        : binary(node->op, first, second);
}

Expr Expr::substitute(const std::map<std::string, Expr> &values) const {
  return rewrite([&](const Expr &part) {
    auto found =
        part.is(Op::Symbol) ? values.find(part.node->name) : values.end();
    return found == values.end() ? Expr() : found->second;
  });
}

bool Expr::mentions(llvm::function_ref<bool(StringRef)> test) const {
  if (is(Op::Symbol))
    return test(name());
  return llvm::any_of(
      operands(), [&](const Expr &operand) { return operand.mentions(test); });
}

bool Expr::operator==(const Expr &other) const {
  if (node == other.node || !node || !other.node)
    return node == other.node;
  return node->op == other.node->op && node->value == other.node->value &&
         node->name == other.node->name &&
         node->operands == other.node->operands;
}

static const InfixOperator *infixOf(const Expr &expr) {
  const InfixOperator *found =
      llvm::find_if(infixOperators(), [&](const InfixOperator &infix) {
        return expr.is(infix.op);
      });
  return found == infixOperators().end() ? nullptr : found;
}

/// `expr`, in parentheses if it binds less tightly than `precedence`.
static std::string operandText(const Expr &expr, int precedence) {
  const InfixOperator *infix = infixOf(expr);
  bool loose = expr.is(Op::Select) || (infix && infix->precedence < precedence);
  return loose ? "(" + expr.str() + ")" : expr.str();
}

std::string Expr::str() const {
  if (!node)
    return "?";
  if (is(Op::Constant))
    return std::to_string(node->value);
  if (is(Op::Symbol))
    return node->name;
  ArrayRef<Expr> parts = operands();
  if (const InfixOperator *infix = infixOf(*this))
    return operandText(parts[0], infix->precedence) + " " +
           infix->spelling.str() + " " +
           operandText(parts[1], infix->precedence + 1);
  if (is(Op::Select))
    return operandText(parts[0], 0) + " ? " + operandText(parts[1], 0) + " : " +
           operandText(parts[2], 0);
  return (is(Op::Min) ? "min(" : "max(") + parts[0].str() + ", " +
         parts[1].str() + ")";
}

std::map<std::string, Expr> fixedSymbols(ArrayRef<Expr> facts) {
  std::map<std::string, Expr> values;
  for (const Expr &fact : facts) {
    if (fact.is(Op::And))
      values.merge(fixedSymbols(fact.operands()));
    if (!fact.is(Op::Equal))
      continue;
    for (int side : {0, 1})
      if (fact.operands()[side].is(Op::Symbol) &&
          fact.operands()[1 - side].constant())
        values.emplace(fact.operands()[side].name(), fact.operands()[1 - side]);
  }
  return values;
}

} // namespace kopt
