#include "kernel-opt/Semantics/InlinePtx.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/InstrTypes.h"

namespace kopt {

static std::string withoutComments(StringRef text) {
  std::string result;
  while (!text.empty()) {
    if (text.starts_with("//")) {
      text = text.drop_until([](char letter) { return letter == '\n'; });
    } else if (text.consume_front("/*")) {
      text = text.split("*/").second;
      result += ' ';
    } else {
      result += text.front();
      text = text.drop_front();
    }
  }
  return result;
}

/// Drops the scope braces before a statement, and moves its labels to `labels`.
static StringRef withoutPrefixes(StringRef statement, Strings &labels) {
  while (true) {
    // LLVM spells a literal brace `$(` or `$)` in assembly with dialects.
    statement = statement.ltrim(" \t\r\n{}");
    if (statement.consume_front("$(") || statement.consume_front("$)"))
      continue;
    size_t nameEnd = statement.find_if_not([](char letter) {
      return llvm::isAlnum(letter) || StringRef("_$%=").contains(letter);
    });
    StringRef rest = statement.substr(nameEnd);
    rest.consume_front("{:uid}");
    rest = rest.ltrim();
    if (!rest.starts_with(":") || rest.starts_with("::"))
      return statement;
    labels.push_back(statement.drop_back(rest.size()).rtrim().str());
    statement = rest.drop_front();
  }
}

static Strings splitOperands(StringRef text) {
  Strings operands;
  int depth = 0;
  size_t start = 0;
  for (size_t at = 0; at <= text.size(); ++at) {
    if (at < text.size() && (text[at] != ',' || depth > 0)) {
      depth += StringRef("{[(").contains(text[at]) -
               StringRef("}])").contains(text[at]);
      continue;
    }
    if (StringRef operand = text.slice(start, at).trim(); !operand.empty())
      operands.push_back(operand.str());
    start = at + 1;
  }
  return operands;
}

/// Evaluating an operand recurses once for each of its operators, so a huge one
/// could overflow the stack.
static bool nestsTooDeeply(StringRef operand) {
  constexpr size_t mostOperators = 256;
  return operand.count('!') + operand.count('+') + operand.count('-') >
         mostOperators;
}

std::vector<PtxInstruction> parseInlinePtx(StringRef text) {
  std::vector<PtxInstruction> instructions;
  std::string code = withoutComments(text);
  Strings labels;
  for (StringRef statement : llvm::split(code, ';')) {
    statement = withoutPrefixes(statement, labels);
    PtxInstruction instruction;
    if (statement.consume_front("@")) {
      auto [guard, rest] = llvm::getToken(statement);
      instruction.guard = guard.str();
      statement = rest.ltrim();
    }
    if (statement.empty() || !llvm::isAlpha(statement.front()))
      continue;
    StringRef mnemonic = statement.take_while([](char letter) {
      return llvm::isAlnum(letter) || StringRef("_.:").contains(letter);
    });
    instruction.mnemonic = mnemonic.str();
    instruction.labels = std::exchange(labels, {});
    instruction.operands = splitOperands(statement.drop_front(mnemonic.size()));
    // No rule has this name, so its effects are unknown.
    if (nestsTooDeeply(instruction.guard) ||
        llvm::any_of(instruction.operands, nestsTooDeeply))
      instruction = {"overlong"};
    instructions.push_back(std::move(instruction));
  }
  return instructions;
}

std::optional<unsigned> placeholderIndex(StringRef operand) {
  unsigned index = 0;
  if (!operand.consume_front("$"))
    return std::nullopt;
  bool braced = operand.consume_front("{");
  if (operand.consumeInteger(10, index) ||
      (braced ? !operand.ends_with("}") : !operand.empty()))
    return std::nullopt;
  return index;
}

const llvm::Value *asmOperand(const llvm::CallBase &call, StringRef operand) {
  // Placeholders number the outputs first.
  llvm::Type *result = call.getType();
  unsigned outputs = result->isStructTy() ? result->getStructNumElements()
                                          : !result->isVoidTy();
  std::optional<unsigned> index = placeholderIndex(operand);
  return index && *index - outputs < call.arg_size()
             ? call.getArgOperand(*index - outputs)
             : nullptr;
}

std::optional<int64_t> asmConstant(const llvm::CallBase &call,
                                   StringRef operand) {
  if (int64_t literal = 0; !operand.getAsInteger(0, literal))
    return literal;
  const auto *constant =
      llvm::dyn_cast_or_null<llvm::ConstantInt>(asmOperand(call, operand));
  return constant ? constant->getValue().trySExtValue() : std::nullopt;
}

} // namespace kopt
