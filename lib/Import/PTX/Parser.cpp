// Splits a PTX module into its declarations and statements. It checks only what
// the lifter relies on, so it accepts some text that ptxas would refuse.
#include "Import/PTX/Syntax.h"

#include "kernel-opt/Semantics/InlinePtx.h"
#include "kernel-opt/Support/Limits.h"
#include "kernel-opt/Support/Text.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/MathExtras.h"

namespace kopt::ptx {
namespace {

/// After the first error there is no input left, which ends every loop.
class Parser {
public:
  explicit Parser(Module &module) : module(module), rest(module.text) {}

  Error parse() {
    if (peekDirective() != "version")
      fail("expected '.version', with which PTX begins");
    while (!atEnd())
      parseModuleItem();
    if (module.target.empty())
      fail("the module has no '.target'");
    return error.empty() ? Error::success() : makeError(error);
  }

private:
  void fail(const Twine &message) {
    if (error.empty())
      error = module.describeError(rest, message);
    rest = rest.take_back(0);
  }

  bool atEnd() { return (rest = rest.ltrim()).empty(); }
  bool accept(StringRef token) { return !atEnd() && rest.consume_front(token); }
  void expect(StringRef token) {
    if (!accept(token))
      fail("expected '" + token + "'");
  }

  /// The next word if it starts with a dot, without that.
  StringRef peekDirective() {
    if (atEnd() || rest.front() != '.')
      return "";
    return rest.drop_front().take_while([](char letter) {
      return llvm::isAlnum(letter) || letter == '_' || letter == ':';
    });
  }
  bool acceptDirective(StringRef name) {
    return peekDirective() == name && accept(".") && accept(name);
  }

  StringRef identifier() {
    StringRef name = atEnd() ? rest : takeIdentifier(rest);
    if (name.empty())
      fail("expected a name");
    return name;
  }
  bool atNumber() { return !atEnd() && llvm::isDigit(rest.front()); }
  uint64_t number(uint64_t most = INT32_MAX) {
    uint64_t value = 0;
    StringRef after = rest = rest.ltrim();
    if (after.consumeInteger(0, value) || value > most) {
      fail("expected a number of at most " + grouped(most));
      return 0;
    }
    rest = after;
    rest.consume_front("U");
    return value;
  }

  /// Takes the text before `end`, and `end` itself.
  StringRef upTo(char end) {
    size_t length = rest.find(end);
    if (length == StringRef::npos) {
      fail("expected '" + Twine(end) + "' after this");
      return rest;
    }
    StringRef text = rest.take_front(length);
    rest = rest.drop_front(length + 1);
    return text;
  }
  void skipLine() { rest = rest.substr(rest.find('\n')); }

  /// A string, with the escapes of an assembler.
  std::string quoted() {
    expect("\"");
    std::string result;
    for (StringRef text = upTo('"'); !text.empty(); text = text.drop_front()) {
      unsigned code = 0;
      if (text.size() > 1 && text.consume_front("\\") && text.size() >= 3 &&
          !text.take_front(3).getAsInteger(8, code))
        text = text.drop_front(2);
      result += code ? static_cast<char>(code) : text.front();
    }
    return result;
  }

  size_t offset() const { return rest.data() - module.text.data(); }

  /// A statement that starts here. The comments that the last one has left
  /// behind say whether an `asm` statement has begun or ended.
  Statement startStatement(unsigned scope) {
    StringRef passed = StringRef(module.original).slice(counted, offset());
    line += passed.count('\n');
    if (size_t last = passed.rfind('\n'); last != StringRef::npos)
      lineStart = counted + last + 1;
    if (size_t mark = passed.rfind(" inline asm"); mark != StringRef::npos)
      isInAsm = passed.take_front(mark).ends_with("begin");
    counted = offset();
    return {.isFromInlineAsm = isInAsm,
            .scope = scope,
            .line = line,
            .column = static_cast<unsigned>(counted - lineStart + 1)};
  }

  void parseModuleItem() {
    if (acceptDirective("version")) {
      number();
      expect(".");
      number();
    } else if (acceptDirective("target")) {
      do
        if (StringRef name = identifier();
            name.starts_with("sm_") || name.starts_with("compute_"))
          module.target = name;
      while (accept(","));
    } else if (acceptDirective("address_size")) {
      if (!accept("64"))
        fail("only 64-bit addresses are supported");
    } else if (acceptDirective("section")) {
      parseSection();
    } else if (acceptDirective("alias")) {
      StringRef name = identifier();
      expect(",");
      module.aliases.emplace_back(name, identifier());
      expect(";");
    } else if (accept("@@DWARF") || acceptDirective("loc")) {
      skipLine();
    } else if (!parseAnywhere()) {
      parseDeclaration();
    }
  }

  /// What may stand both inside and outside a function.
  bool parseAnywhere() {
    if (acceptDirective("pragma")) {
      do
        quoted();
      while (accept(","));
      expect(";");
    } else if (acceptDirective("file")) {
      std::string &path = module.files[number()];
      path = quoted();
      // LLVM may give the folder and the name apart.
      if (rest.ltrim(" \t").starts_with("\"")) {
        std::string name = quoted();
        path = name.starts_with("/") ? name : path + "/" + name;
      }
      while (accept(","))
        number(UINT64_MAX);
    } else {
      return accept(";");
    }
    return true;
  }

  /// Of the debug sections, only the names of inlined functions are kept.
  void parseSection() {
    bool hasStrings = upTo('{').trim() == ".debug_str";
    StringRef body = upTo('}');
    std::string *current = nullptr;
    for (StringRef row : llvm::split(hasStrings ? body : "", '\n')) {
      row = row.trim();
      if (row.consume_back(":"))
        current = &module.debugStrings[row];
      else if (current && row.consume_front(".b8"))
        for (StringRef item : llvm::split(row, ','))
          if (unsigned code = 0; !item.trim().getAsInteger(0, code) && code)
            *current += static_cast<char>(code);
    }
  }

  /// Returns the word, or "" if there is none.
  StringRef parseLinkage() {
    StringRef word = peekDirective();
    return llvm::is_contained({"extern", "visible", "weak", "common"}, word) &&
                   acceptDirective(word)
               ? word
               : "";
  }

  void skipAttribute() {
    if (!acceptDirective("attribute"))
      return;
    expect("(");
    for (size_t open = 1; open > 0 && !atEnd();)
      open += upTo(')').count('(') - 1;
  }

  void parseDeclaration() {
    StringRef linkage = parseLinkage();
    if (bool isKernel = acceptDirective("entry");
        isKernel || acceptDirective("func"))
      parseFunction(isKernel);
    else if (parseStateSpace(peekDirective()) > StateSpace::Local)
      parseVariables(module.variables, linkage);
    else
      fail("expected a directive, a variable or a function");
  }

  /// All of a declaration that comes before the name.
  Variable parseVariableType() {
    constexpr uint64_t mostAlignment = uint64_t{1} << 30;
    Variable variable;
    std::optional<StateSpace> space = parseStateSpace(peekDirective());
    if (!space)
      fail("expected a state space, such as '.param'");
    variable.space = space.value_or(StateSpace::Register);
    acceptDirective(peekDirective());
    bool hasType = false;
    for (StringRef word; skipAttribute(), !(word = peekDirective()).empty();) {
      std::optional<ScalarType> type = ScalarType::parse(word);
      bool isVector = llvm::is_contained({"v2", "v4", "v8"}, word);
      if (!type && !isVector && word != "align" && word != "ptr" &&
          !(variable.isPointer && parseStateSpace(word)))
        fail("unknown type or attribute '." + word + "'");
      acceptDirective(word);
      hasType |= type.has_value();
      variable.type = type.value_or(variable.type);
      variable.isPointer |= word == "ptr";
      if (isVector)
        variable.lanes = word[1] - '0';
      if (word != "align")
        continue;
      variable.alignment = number(mostAlignment);
      if (!llvm::isPowerOf2_64(variable.alignment))
        fail("an alignment must be a power of two");
    }
    if (!hasType)
      fail("expected a type");
    return variable;
  }

  /// The name, and the extents that follow it.
  Variable parseDeclarator(Variable variable) {
    constexpr uint64_t mostElements = uint64_t{1} << 36;
    variable.name = identifier();
    if (accept("<")) {
      variable.rangeSize = number();
      expect(">");
    }
    while (accept("[")) {
      StringRef text = upTo(']').trim();
      std::optional<uint64_t> extent =
          text.empty() ? 0 : evaluateConstant(text, {.bits = 64});
      variable.elements = llvm::SaturatingMultiply(
          variable.elements.value_or(1), extent.value_or(UINT64_MAX));
      if (*variable.elements > mostElements)
        fail("an array's size must be a constant of at most 2^36");
    }
    if (variable.space == StateSpace::Parameter && variable.bytes() > mebibyte)
      fail("a parameter may have at most 1 MiB");
    if (variable.elements && variable.space == StateSpace::Register)
      fail("a register cannot be an array");
    return variable;
  }

  void parseVariables(std::vector<Variable> &variables, StringRef linkage) {
    Variable common = parseVariableType();
    common.isExtern = linkage == "extern";
    common.isVisible = !linkage.empty();
    do {
      Variable &variable = variables.emplace_back(parseDeclarator(common));
      if (!accept("="))
        continue;
      size_t length = 0;
      for (int depth = 0; length < rest.size() && rest[length] != ';' &&
                          (depth > 0 || rest[length] != ',');
           ++length)
        depth += (rest[length] == '{') - (rest[length] == '}');
      variable.initializer = rest.take_front(length).trim();
      rest = rest.drop_front(length);
    } while (accept(","));
    expect(";");
  }

  void parseParameters(std::vector<Variable> &parameters) {
    if (!accept("(") || accept(")"))
      return;
    do {
      if (parseStateSpace(peekDirective()) > StateSpace::Parameter)
        fail("expected '.param' or '.reg'");
      parameters.push_back(parseDeclarator(parseVariableType()));
    } while (accept(","));
    expect(")");
  }

  void parseFunction(bool isKernel) {
    Function &function = module.functions.emplace_back();
    function.isKernel = isKernel;
    function.line = startStatement(0).line;
    skipAttribute();
    if (!isKernel)
      parseParameters(function.results);
    function.name = identifier();
    parseParameters(function.parameters);
    for (StringRef word; !(word = peekDirective()).empty();) {
      if (parseAnywhere())
        continue;
      acceptDirective(word);
      auto &numbers = function.directives.emplace_back(word, 0).second;
      if (atNumber())
        do
          numbers.push_back(number());
        while (accept(","));
    }
    function.isDefined = accept("{");
    if (function.isDefined)
      parseBody(function);
    else
      expect(";");
  }

  SourcePosition parsePosition() {
    constexpr uint64_t lastColumn = UINT16_MAX;
    SourcePosition position;
    position.file = number();
    position.line = number(UINT32_MAX);
    position.column = std::min(number(), lastColumn);
    return position;
  }

  LineDirective parseLine() {
    LineDirective directive{parsePosition()};
    directive.comment = StringRef(module.original)
                            .slice(offset(), module.text.find('\n', offset()));
    while (accept(",")) {
      if (accept("inlined_at")) {
        directive.inlinedAt = parsePosition();
        continue;
      }
      expect("function_name");
      accept(".");
      directive.functionLabel = identifier();
      if (accept("+"))
        number();
    }
    return directive;
  }

  /// A label, or else an instruction.
  void parseLabelOrInstruction(Function &function, Statement statement) {
    StringRef after = rest, name = takeIdentifier(after);
    after = after.ltrim();
    if (name.empty() || after.starts_with("::") || !after.consume_front(":")) {
      if (!llvm::isAlpha(rest.front()) && rest.front() != '@')
        return fail("expected an instruction");
      statement.text = upTo(';');
      return function.statements.push_back(statement);
    }
    rest = after;
    if (acceptDirective("branchtargets")) {
      function.branchTargets[name] = upTo(';');
    } else if (acceptDirective("callprototype") ||
               acceptDirective("calltargets")) {
      upTo(';');
    } else {
      statement.kind = Statement::Kind::Label;
      statement.text = name;
      function.statements.push_back(statement);
    }
  }

  void parseBody(Function &function) {
    function.outerScopes = {0};
    for (SmallVector<unsigned> open{0}; !open.empty();) {
      if (atEnd())
        return fail("expected '}' at the end of '" + function.name + "'");
      Statement statement = startStatement(open.back());
      if (accept("{")) {
        if (open.size() == deepestIRNesting)
          return fail("blocks nest more than " + Twine(deepestIRNesting) +
                      " deep");
        function.outerScopes.push_back(open.back());
        open.push_back(function.outerScopes.size() - 1);
      } else if (accept("}")) {
        open.pop_back();
      } else if (acceptDirective("loc")) {
        statement.kind = Statement::Kind::Line;
        statement.index = function.lines.size();
        function.lines.push_back(parseLine());
        function.statements.push_back(statement);
      } else if (parseAnywhere()) {
        continue;
      } else if (rest.front() == '.') {
        statement.kind = Statement::Kind::Declaration;
        statement.index = function.variables.size();
        parseVariables(function.variables, parseLinkage());
        for (; statement.index < function.variables.size(); ++statement.index)
          function.statements.push_back(statement);
      } else {
        parseLabelOrInstruction(function, statement);
      }
    }
  }

  Module &module;
  StringRef rest;
  std::string error;
  /// The lines have been counted up to the offset `counted`.
  size_t counted = 0, lineStart = 0;
  unsigned line = 1;
  bool isInAsm = false;
};

} // namespace

Expected<std::unique_ptr<Module>> parseModule(StringRef name, StringRef text) {
  auto module = std::make_unique<Module>();
  module->name = name;
  module->original = text;
  module->text = blankPtxComments(text);
  if (Error error = Parser(*module).parse())
    return error;
  return module;
}

} // namespace kopt::ptx
