// A precedence-climbing parser for the syntax that Expr::str prints.
#include "kernel-opt/Symbolic/Expr.h"

#include "kernel-opt/Support/Text.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/SaveAndRestore.h"

namespace kopt {
namespace {

class Parser {
public:
  explicit Parser(StringRef text) : rest(text) {}

  Expected<Expr> parseAll() {
    Expr result = parseConditional();
    if (!rest.trim().empty())
      fail("an operator");
    if (!problem.empty())
      return makeError(problem);
    if (!result.isKnown())
      return makeError("it overflows, divides by zero or is too long");
    return result;
  }

private:
  static constexpr unsigned deepest = 128;

  Expr fail(StringRef expected) {
    rest = rest.trim();
    if (problem.empty())
      problem = "expected " + expected.str() +
                (rest.empty() ? " at the end"
                              : " at '" + printable(rest.take_front(20)) + "'");
    rest = "";
    return {};
  }

  bool accept(StringRef token) {
    rest = rest.ltrim();
    return rest.consume_front(token);
  }

  void expect(StringRef token) {
    if (!accept(token))
      fail("'" + token.str() + "'");
  }

  Expr parseConditional() {
    llvm::SaveAndRestore nested(depth, depth + 1);
    Expr condition = parseInfix(0);
    if (!accept("?"))
      return condition;
    Expr ifTrue = parseConditional();
    expect(":");
    return Expr::select(condition, ifTrue, parseConditional());
  }

  Expr parseInfix(int loosest) {
    Expr left = parseOperand();
    while (true) {
      rest = rest.ltrim();
      const InfixOperator *infix =
          llvm::find_if(infixOperators(), [&](const InfixOperator &each) {
            return rest.starts_with(each.spelling);
          });
      if (infix == infixOperators().end() || infix->precedence < loosest)
        return left;
      accept(infix->spelling);
      left = Expr::binary(infix->op, left, parseInfix(infix->precedence + 1));
    }
  }

  Expr parseOperand() {
    llvm::SaveAndRestore nested(depth, depth + 1);
    if (depth > deepest)
      return fail("less nesting");
    if (accept("!"))
      return parseOperand().negated();
    if (accept("-"))
      return Expr::binary(Expr::Op::Subtract, 0, parseOperand());
    if (accept("(")) {
      Expr inner = parseConditional();
      expect(")");
      return inner;
    }
    // Host symbols look like `config.n` and, where a name is reused, `n'2`.
    StringRef word = rest.take_while([](char letter) {
      return llvm::isAlnum(letter) || StringRef("_.'").contains(letter);
    });
    int64_t value = 0;
    bool isNumber = !word.empty() && llvm::isDigit(word.front());
    if (word.empty() || (isNumber && word.getAsInteger(0, value)))
      return fail("a name or a number");
    rest = rest.drop_front(word.size());
    if (isNumber)
      return value;
    // This is a fact about an array, and stands as a symbol of its own.
    if (word == "distinct" && accept("(")) {
      Expr array = parseOperand();
      expect(")");
      return array.is(Expr::Op::Symbol)
                 ? Expr::symbol("distinct(" + array.name().str() + ")")
                 : fail("the name of an array");
    }
    // So does any element of an array: `indices[]`, or `indices[i]`.
    if (accept("[")) {
      rest = rest.drop_while([](char letter) { return llvm::isAlnum(letter); });
      expect("]");
      return Expr::symbol((word + "[]").str());
    }
    // A tensor's shape, such as `x.size(1)`.
    if (StringRef axis = rest.substr(1).take_while(
            [](char letter) { return llvm::isDigit(letter) || letter == '-'; });
        word.contains('.') && rest.consume_front(("(" + axis + ")").str()))
      return Expr::symbol((word + "(" + axis + ")").str());
    if ((word != "min" && word != "max") || !accept("("))
      return Expr::symbol(word);
    Expr left = parseConditional();
    expect(",");
    Expr right = parseConditional();
    expect(")");
    return Expr::binary(word == "min" ? Expr::Op::Min : Expr::Op::Max, left,
                        right);
  }

  StringRef rest;
  std::string problem;
  unsigned depth = 0;
};

} // namespace

Expected<Expr> Expr::parse(StringRef text) { return Parser(text).parseAll(); }

} // namespace kopt
