// Storing terms, and what is known of each: its range, its alignment and what
// it depends on. These are computed once, from the operands', when a term is
// made. They are conservative: a range may be too wide, and an alignment too
// small.
#include "kernel-opt/Symbolic/Term.h"

#include "Symbolic/TermEvaluator.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/MathExtras.h"

namespace kopt {

using Kind = Term::Kind;

static bool isUnbounded(int64_t bound) {
  return bound == INT64_MIN || bound == INT64_MAX;
}

Interval Interval::ofSigned(unsigned bits) {
  return bits == 1    ? Interval{0, 1}
         : bits >= 64 ? Interval()
                      : Interval{llvm::minIntN(bits), llvm::maxIntN(bits)};
}

Interval Interval::operator+(const Interval &other) const {
  auto add = [](int64_t a, int64_t b, int64_t none) {
    int64_t sum = 0;
    return isUnbounded(a) || isUnbounded(b) || llvm::AddOverflow(a, b, sum)
               ? none
               : sum;
  };
  return {add(low, other.low, INT64_MIN), add(high, other.high, INT64_MAX)};
}

Interval Interval::operator*(const Interval &other) const {
  auto times = [](int64_t a, int64_t b) -> int64_t {
    int64_t product = 0;
    if (a != 0 && b != 0 &&
        (isUnbounded(a) || isUnbounded(b) || llvm::MulOverflow(a, b, product)))
      return (a < 0) == (b < 0) ? INT64_MAX : INT64_MIN;
    return product;
  };
  auto [least, most] =
      std::minmax({times(low, other.low), times(low, other.high),
                   times(high, other.low), times(high, other.high)});
  // A low bound that overflowed upwards must not read as "no bound", nor the
  // other way round.
  return {std::min(least, INT64_MAX - 1), std::max(most, INT64_MIN + 1)};
}

int64_t floorQuotient(int64_t a, int64_t b) { return a / b - (a % b < 0); }

/// Takes the divisor to be positive, since the quotient is otherwise
/// unspecified.
static Interval rangeOfQuotient(const Interval &a, Interval b) {
  b = {std::max<int64_t>(b.low, 1), std::max<int64_t>(b.high, 1)};
  return {a.low == INT64_MIN ? a.low
                             : floorQuotient(a.low, a.low < 0 ? b.low : b.high),
          a.high == INT64_MAX
              ? a.high
              : floorQuotient(a.high, a.high < 0 ? b.high : b.low)};
}

static Interval rangeOfBits(Kind kind, const Interval &a, const Interval &b) {
  if (kind == Kind::BitAnd && (a.low >= 0 || b.low >= 0))
    return {0, std::min(a.low >= 0 ? a.high : INT64_MAX,
                        b.low >= 0 ? b.high : INT64_MAX)};
  auto ones = [](int64_t most) -> int64_t {
    return llvm::maskTrailingOnes<uint64_t>(llvm::bit_width<uint64_t>(most));
  };
  if (a.low >= 0 && b.low >= 0)
    return {0, ones(std::max(a.high, b.high))};
  int64_t most = ones(std::max({a.high, b.high, ~a.low, ~b.low}));
  return {~most, most};
}

static Interval rangeOf(const TermNode &node) {
  auto of = [&](unsigned index) { return node.operands[index]->range; };
  Interval range{node.value, node.value};
  switch (node.kind) {
  case Kind::Constant:
    return range;
  case Kind::Apply:
    return node.symbol->range;
  case Kind::Sum:
    for (auto [part, factor] : llvm::zip(node.operands, node.coefficients))
      range = range + part->range * Interval{factor, factor};
    return range;
  case Kind::Product:
    range = {1, 1};
    for (Term factor : node.operands)
      range = range * factor->range;
    return range;
  case Kind::Div:
    return rangeOfQuotient(of(0), of(1));
  case Kind::Mod:
    range = {0, of(1).high == INT64_MAX ? INT64_MAX
                                        : std::max<int64_t>(of(1).high, 1) - 1};
    if (of(0).low >= 0)
      range.high = std::min(range.high, of(0).high);
    return range;
  case Kind::BitAnd:
  case Kind::BitOr:
  case Kind::BitXor:
    return rangeOfBits(node.kind, of(0), of(1));
  case Kind::Pow2:
    return {evaluatePow2(of(0).low), evaluatePow2(of(0).high)};
  case Kind::Select:
    return {std::min(of(1).low, of(2).low), std::max(of(1).high, of(2).high)};
  case Kind::NonPositive:
  case Kind::Zero:
  case Kind::Not:
  case Kind::And:
  case Kind::Or:
    return {0, 1};
  }
  llvm_unreachable("every kind of term is handled");
}

static unsigned trailingZerosOf(const TermNode &node) {
  auto of = [&](unsigned index) { return node.operands[index]->trailingZeros; };
  auto zeros = [](uint64_t value) -> unsigned {
    return llvm::countr_zero(value);
  };
  unsigned count = 0;
  switch (node.kind) {
  case Kind::Constant:
  case Kind::Sum:
    count = zeros(node.value);
    for (auto [part, factor] : llvm::zip(node.operands, node.coefficients))
      count = std::min(count, part->trailingZeros + zeros(factor));
    return count;
  case Kind::Apply:
    return node.symbol->trailingZeros;
  case Kind::Product:
    for (Term factor : node.operands)
      count += factor->trailingZeros;
    return count;
  case Kind::BitAnd:
    return std::max(of(0), of(1));
  case Kind::Mod:
  case Kind::BitOr:
  case Kind::BitXor:
    return std::min(of(0), of(1));
  case Kind::Select:
    return std::min(of(1), of(2));
  default:
    return 0;
  }
}

static void profile(llvm::FoldingSetNodeID &identity, Kind kind,
                    ArrayRef<Term> operands, int64_t value,
                    ArrayRef<int64_t> coefficients, const Symbol *symbol) {
  identity.AddInteger(static_cast<unsigned>(kind));
  identity.AddInteger(value);
  identity.AddPointer(symbol);
  for (Term operand : operands)
    identity.AddInteger(operand->id);
  for (int64_t coefficient : coefficients)
    identity.AddInteger(coefficient);
}

void TermNode::Profile(llvm::FoldingSetNodeID &identity) const {
  profile(identity, kind, operands, value, coefficients, symbol);
}

Term TermPool::intern(Kind kind, ArrayRef<Term> operands, int64_t value,
                      ArrayRef<int64_t> coefficients, const Symbol *symbol) {
  assert((kind == Kind::Apply) == (symbol != nullptr) &&
         "applications, and only they, have a symbol");
  assert(coefficients.size() == (kind == Kind::Sum ? operands.size() : 0) &&
         "a sum has one coefficient for each operand");
  llvm::FoldingSetNodeID identity;
  profile(identity, kind, operands, value, coefficients, symbol);
  void *place = nullptr;
  TermNode *node = index.FindNodeOrInsertPos(identity, place);
  if (!node) {
    node = &nodes.emplace_back();
    node->kind = kind;
    node->value = value;
    node->symbol = symbol;
    node->operands.assign(operands);
    node->coefficients.assign(coefficients);
    node->pool = this;
    node->id = nodes.size() - 1;
    node->range = rangeOf(*node);
    node->trailingZeros =
        std::min<unsigned>(trailingZerosOf(*node), Term::largestExponent);
    node->dependence = symbol ? symbol->dependence : 0;
    for (Term operand : operands) {
      assert(operand->pool == this && "terms of two pools do not mix");
      node->dependence |= operand->dependence;
      node->depth = std::max(node->depth, operand->depth + 1);
    }
    index.InsertNode(node, place);
  }
  if (kind != Kind::Constant && node->range.low == node->range.high)
    return number(node->range.low);
  return node;
}

Term TermPool::number(int64_t value) {
  return intern(Kind::Constant, {}, value);
}

const Symbol *TermPool::declare(Symbol symbol) {
  return &symbols.emplace_back(std::move(symbol));
}

Term TermPool::apply(const Symbol *symbol, ArrayRef<Term> operands) {
  return intern(Kind::Apply, operands, /*value=*/0, /*coefficients=*/{},
                symbol);
}

Term Term::number(int64_t value) const { return node->pool->number(value); }

static std::string nameOfOperation(Term term) {
  switch (term->kind) {
  case Kind::Apply:
    return term->symbol->name;
  case Kind::Product:
    return "mul";
  case Kind::Div:
    return "div";
  case Kind::Mod:
    return "mod";
  case Kind::BitAnd:
    return "bitand";
  case Kind::BitOr:
    return "bitor";
  case Kind::BitXor:
    return "xor";
  case Kind::Pow2:
    return "pow2";
  case Kind::Select:
    return "select";
  case Kind::NonPositive:
    return "le0";
  case Kind::Zero:
    return "eq0";
  case Kind::Not:
    return "not";
  case Kind::And:
    return "and";
  case Kind::Or:
    return "or";
  case Kind::Constant:
  case Kind::Sum:
    break;
  }
  llvm_unreachable("constants and sums are not printed as calls");
}

/// Prints `levels` levels of operations, and "..." for what lies below them.
static std::string spell(Term term, unsigned levels) {
  if (term.is(Kind::Constant))
    return std::to_string(term->value);
  if (levels == 0 && !term->operands.empty())
    return "...";
  Strings parts;
  for (Term operand : term->operands)
    parts.push_back(spell(operand, levels - 1));
  if (term.is(Kind::Sum)) {
    for (auto [part, factor] : llvm::zip(parts, term->coefficients))
      if (factor != 1)
        part.insert(0, std::to_string(factor) + " * ");
    if (term->value != 0)
      parts.push_back(std::to_string(term->value));
    return "(" + llvm::join(parts, " + ") + ")";
  }
  std::string name = nameOfOperation(term);
  return parts.empty() ? name : name + "(" + llvm::join(parts, ", ") + ")";
}

std::string Term::str() const {
  constexpr unsigned deepest = 8;
  return node ? spell(*this, deepest) : "?";
}

} // namespace kopt
