#include "kernel-opt/Semantics/InlinePtx.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/InstrTypes.h"

namespace kopt {

std::string blankPtxComments(StringRef text) {
  std::string result = text.str();
  for (size_t at = text.find_first_of("/\""); at < text.size();
       at = text.find_first_of("/\"", at)) {
    StringRef rest = text.drop_front(at);
    bool isBlock = rest.starts_with("/*");
    if (!isBlock && !rest.starts_with("//")) {
      // A file's name may have two slashes in it.
      at += rest.front() == '"'
                ? std::min(rest.find_first_of("\"\n", 1), rest.size()) + 1
                : 1;
      continue;
    }
    size_t length = isBlock ? std::min(rest.find("*/", 2), rest.size()) + 2
                            : rest.find('\n');
    for (char letter : rest.take_front(length))
      result[at++] = letter == '\n' ? '\n' : ' ';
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

Strings splitPtxOperands(StringRef text) {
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

std::optional<PtxInstruction> parsePtxInstruction(StringRef statement) {
  PtxInstruction instruction;
  if (statement.consume_front("@")) {
    statement = statement.ltrim();
    if (statement.consume_front("!"))
      instruction.guard = "!";
    auto [guard, rest] = llvm::getToken(statement);
    instruction.guard += guard;
    statement = rest.ltrim();
  }
  if (statement.empty() || !llvm::isAlpha(statement.front()))
    return std::nullopt;
  StringRef mnemonic = statement.take_while([](char letter) {
    return llvm::isAlnum(letter) || StringRef("_.:").contains(letter);
  });
  instruction.mnemonic = mnemonic.str();
  instruction.operands =
      splitPtxOperands(statement.drop_front(mnemonic.size()));
  // No rule has this name, so its effects are unknown.
  if (nestsTooDeeply(instruction.guard) ||
      llvm::any_of(instruction.operands, nestsTooDeeply))
    return PtxInstruction{"overlong"};
  return instruction;
}

SmallVector<StringRef> elementsOfPtxOperand(StringRef operand,
                                            bool withCoordinates) {
  if (withCoordinates && operand.consume_front("[")) {
    auto [surface, coordinates] = operand.rtrim("] ").split(',');
    SmallVector<StringRef> elements = elementsOfPtxOperand(coordinates.trim());
    elements.insert(elements.begin(), surface.trim());
    return elements;
  }
  if (operand.consume_front("$("))
    operand.consume_back("$)");
  else if (operand.consume_front("{"))
    operand.consume_back("}");
  // A tensor copy's coordinates follow its map, and are not modelled.
  else if (operand.consume_front("["))
    return {operand.split(',').first.rtrim("] ")};
  SmallVector<StringRef> elements;
  for (StringRef part : llvm::split(operand, operand.contains('|') ? '|' : ','))
    elements.push_back(part.trim());
  return elements;
}

bool hasDestination(const PtxInstruction &instruction) {
  if (instruction.operands.empty() || instruction.operands[0].starts_with("["))
    return false;
  auto [opcode, rest] = StringRef(instruction.mnemonic).split('.');
  if (opcode == "bar" || opcode == "barrier")
    return rest.contains("red.");
  if (opcode == "tcgen05")
    return rest.starts_with("ld.");
  if (opcode == "wgmma")
    return rest.starts_with("mma");
  return !llvm::is_contained({"bra", "brx", "call", "cp", "kopt", "nanosleep",
                              "pmevent", "setmaxnreg", "stackrestore"},
                             opcode);
}

std::vector<PtxInstruction> parseInlinePtx(StringRef text) {
  std::vector<PtxInstruction> instructions;
  std::string code = blankPtxComments(text);
  Strings labels;
  for (StringRef statement : llvm::split(code, ';'))
    if (std::optional<PtxInstruction> instruction =
            parsePtxInstruction(withoutPrefixes(statement, labels))) {
      instruction->labels = std::exchange(labels, {});
      instructions.push_back(std::move(*instruction));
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
