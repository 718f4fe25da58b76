// Spells terms in infix form, with only the parentheses that a reader needs.
#include "Symbolic/TermPrinter.h"

#include "llvm/ADT/StringExtras.h"

namespace kopt {

using Kind = Term::Kind;

namespace {

/// As in C, except that the operands of a bitwise operator, and `&&` inside
/// `||`, always get parentheses.
constexpr int choice = 0, logical = 1, bitwiseLevel = 2, comparing = 3,
              additive = 4, multiplying = 5, primary = 6;

} // namespace

TermPrinter::Spelling TermPrinter::spell(Term term) {
  constexpr size_t longestInline = 72;
  if (auto found = known.find(term); found != known.end())
    return found->second;
  Spelling spelling = spellNew(term);
  if (spelling.text.size() > longestInline) {
    std::string name = "%" + std::to_string(++nameCount);
    definitions.push_back(name + " = " + spelling.text);
    spelling = {name, primary};
  }
  return known[term] = spelling;
}

std::string TermPrinter::nameOf(const Symbol &symbol) {
  std::string name = newNames.lookup_or(&symbol, symbol.name);
  SmallVector<const Symbol *, 1> &all = namesakes[name];
  if (!llvm::is_contained(all, &symbol))
    all.push_back(&symbol);
  size_t index = llvm::find(all, &symbol) - all.begin();
  return name + (index == 0 ? "" : "." + std::to_string(index + 1));
}

std::string TermPrinter::operand(Term term, int leastPrecedence) {
  Spelling spelling = spell(term);
  return spelling.precedence < leastPrecedence ? "(" + spelling.text + ")"
                                               : spelling.text;
}

TermPrinter::Spelling TermPrinter::join(Term term, StringRef symbol,
                                        int precedence) {
  Strings parts;
  for (Term part : term->operands)
    parts.push_back(
        operand(part, precedence == bitwiseLevel ? primary : precedence + 1));
  return {llvm::join(parts, symbol), precedence};
}

TermPrinter::Spelling TermPrinter::spellSum(const Linear &sum) {
  std::string text;
  auto append = [&](int64_t factor, const std::string &part) {
    std::string size = std::to_string(llvm::AbsoluteValue(factor));
    if (text.empty())
      text = factor < 0 ? "-" : "";
    else
      text += factor < 0 ? " - " : " + ";
    if (part.empty())
      text += size;
    else
      text += size == "1" ? part : size + " * " + part;
  };
  // `63 - t` reads better than `-t + 63`.
  bool startsWithConstant =
      sum.parts.empty() || (sum.parts[0].second < 0 && sum.constant > 0);
  if (startsWithConstant)
    append(sum.constant, "");
  for (auto [part, factor] : sum.parts)
    append(factor,
           operand(part, factor == 1 || part.is(Kind::Product) ? multiplying
                                                               : primary));
  if (sum.constant != 0 && !startsWithConstant)
    append(sum.constant, "");
  return {text, additive};
}

/// A comparison is kept as `sum <= 0` or `sum == 0`. Moving the negative parts
/// to the right gives back `i < n` from `i - n + 1 <= 0`.
TermPrinter::Spelling TermPrinter::spellComparison(Term comparison,
                                                   bool isNegated) {
  Linear whole(comparison->operands[0]), left, right;
  for (auto [part, factor] : whole.parts)
    if (factor > 0 || factor == INT64_MIN)
      left.parts.emplace_back(part, factor);
    else
      right.parts.emplace_back(part, -factor);
  bool isEquality = comparison.is(Kind::Zero);
  bool isStrict = !isEquality && whole.constant == 1 && !right.parts.empty() &&
                  !left.parts.empty();
  if (left.parts.empty() || whole.constant == INT64_MIN)
    left.constant = whole.constant;
  else if (!isStrict)
    right.constant = -whole.constant;
  StringRef symbol = isNegated ? " > " : " <= ";
  if (isEquality)
    symbol = isNegated ? " != " : " == ";
  else if (isStrict)
    symbol = isNegated ? " >= " : " < ";
  // The sides are spelled in turn, so that names are numbered in reading order.
  std::string text = spellSum(left).text + symbol.str();
  return {text + spellSum(right).text, comparing};
}

TermPrinter::Spelling TermPrinter::spellNew(Term term) {
  switch (term->kind) {
  case Kind::Constant:
    return {std::to_string(term->value), primary};
  case Kind::Apply: {
    std::string text = nameOf(*term->symbol);
    if (!term->operands.empty())
      text += "(" + join(term, ", ", choice).text + ")";
    return {text, primary};
  }
  case Kind::Sum:
    return spellSum(Linear(term));
  case Kind::Product:
    return join(term, " * ", multiplying);
  case Kind::Div:
    return join(term, " / ", multiplying);
  case Kind::Mod:
    return join(term, " % ", multiplying);
  case Kind::BitAnd:
    return join(term, " & ", bitwiseLevel);
  case Kind::BitOr:
    return join(term, " | ", bitwiseLevel);
  case Kind::BitXor:
    return join(term, " ^ ", bitwiseLevel);
  case Kind::Pow2:
    return {"pow2(" + print(term->operands[0]) + ")", primary};
  case Kind::Select: {
    std::string text = operand(term->operands[0], logical) + " ? ";
    text += operand(term->operands[1], logical) + " : ";
    return {text + operand(term->operands[2], logical), choice};
  }
  case Kind::NonPositive:
  case Kind::Zero:
    return spellComparison(term, /*isNegated=*/false);
  case Kind::Not:
    if (Term inner = term->operands[0];
        inner.is(Kind::Zero) || inner.is(Kind::NonPositive))
      return spellComparison(inner, /*isNegated=*/true);
    return {"!" + operand(term->operands[0], primary), primary};
  case Kind::And:
    return join(term, " && ", logical);
  case Kind::Or:
    return join(term, " || ", logical);
  }
  llvm_unreachable("every kind of term is handled");
}

} // namespace kopt
