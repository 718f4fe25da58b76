#include "Frontend/HostTiling.h"

#include "kernel-opt/Support/System.h"
#include "clang/Basic/LangOptions.h"
#include "clang/Lex/Lexer.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"

#include <map>
#include <set>

namespace kopt {

/// Without comments.
static SmallVector<StringRef> splitIntoTokens(const std::string &text) {
  clang::LangOptions language;
  language.CPlusPlus = language.LineComment = true;
  clang::Lexer lexer({}, language, text.data(), text.data(),
                     text.data() + text.size());
  SmallVector<StringRef> tokens;
  clang::Token token;
  for (bool isLast = false; !isLast;) {
    isLast = lexer.LexFromRawLexer(token);
    tokens.emplace_back(lexer.getBufferLocation() - token.getLength(),
                        token.getLength());
  }
  return tokens;
}

/// Each operator's struct, by the operator's name in lower case.
using Registrations = std::map<std::string, std::string>;

/// Appends the structs of one header, with the constants that they name.
static void copyTilingStructs(ArrayRef<StringRef> tokens, std::string &code,
                              Registrations &registered) {
  auto upTo = [](ArrayRef<StringRef> rest, StringRef end) {
    return rest.take_until([&](StringRef token) { return token == end; });
  };
  std::string structs;
  std::set<StringRef> named;
  for (ArrayRef<StringRef> rest = tokens; !rest.empty(); rest.consume_front()) {
    if (rest.front() == "BEGIN_TILING_DATA_DEF") {
      ArrayRef<StringRef> definition = upTo(rest, "END_TILING_DATA_DEF");
      structs += llvm::join(definition, " ") + "};\n";
      named.insert(definition.begin(), definition.end());
    } else if (rest.front() == "REGISTER_TILING_DATA_CLASS") {
      // A struct that is only a member of another is registered for "NameOp",
      // and the struct of one tiling key for "Name_KEY".
      ArrayRef<StringRef> call = upTo(rest, ")");
      if (call.size() > 3 && !call[2].ends_with("Op") && !call[2].contains('_'))
        registered.try_emplace(call[2].lower(), call.back());
    }
  }
  for (ArrayRef<StringRef> rest = tokens; !rest.empty(); rest.consume_front())
    if (rest.front() == "constexpr" || rest.front() == "const")
      if (ArrayRef<StringRef> statement = upTo(rest, ";"),
          head = upTo(statement, "=");
          head.size() < statement.size() && named.contains(head.back()) &&
          !llvm::is_contained(head, "("))
        code += llvm::join(statement, " ") + ";\n";
  code += structs;
}

std::string readHostTiling(StringRef source) {
  namespace path = llvm::sys::path;
  std::string folder = joinPath(path::parent_path(source), "../op_host");
  std::set<std::string> headers;
  std::error_code error;
  for (llvm::sys::fs::directory_iterator entry(folder, error), end;
       !error && entry != end; entry.increment(error))
    if (path::extension(entry->path()) == ".h")
      headers.insert(entry->path());
  std::string code;
  Registrations all;
  for (const std::string &header : headers)
    if (std::optional<std::string> text =
            llvm::expectedToOptional(readFile(header)))
      copyTilingStructs(splitIntoTokens(*text), code, all);
  // The operator `AddCustom` has its kernel in add_custom.cpp, or with a
  // suffix. Of several names that fit, the map has the longest last.
  std::string stem = path::stem(source).lower(), registered;
  llvm::erase(stem, '_');
  for (const auto &[name, type] : all)
    if (all.size() == 1 || stem.starts_with(name))
      registered = type;
  if (registered.empty())
    return "";
  return "#include <kopt/host_tiling.h>\nnamespace kopt_tiling {\n" + code +
         "using RegisteredTilingData = " + registered +
         ";\n}\nusing namespace kopt_tiling;\n";
}

} // namespace kopt
