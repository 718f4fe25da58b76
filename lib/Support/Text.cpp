// Formats numbers and lists, suggests spellings, and demangles symbols.
#include "kernel-opt/Support/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Demangle/Demangle.h"
#include "llvm/Support/FormatVariadic.h"

#include <cstdlib>

namespace kopt {

StringRef version() { return KOPT_VERSION; }

std::string grouped(int64_t number) {
  std::string text = std::to_string(number);
  int firstDigit = number < 0 ? 1 : 0;
  for (int at = static_cast<int>(text.size()) - 3; at > firstDigit; at -= 3)
    text.insert(at, ",");
  return text;
}

std::string counted(int64_t number, StringRef noun) {
  return grouped(number) + " " + noun.str() + (number == 1 ? "" : "s");
}

std::string percent(double fraction) {
  std::string digits = llvm::formatv("{0:f1}", fraction * 100);
  StringRef text = digits;
  text.consume_back(".0");
  return text.str() + "%";
}

std::string listed(ArrayRef<std::string> items, StringRef conjunction) {
  if (items.size() < 2)
    return items.empty() ? "" : items.front();
  return llvm::join(items.drop_back(), ", ") + " " + conjunction.str() + " " +
         items.back();
}

std::string foldName(StringRef name) {
  std::string folded;
  for (char letter : name)
    if (llvm::isAlnum(letter) || !llvm::isASCII(letter))
      folded += llvm::toLower(letter);
  return folded;
}

std::string suggestion(StringRef name, ArrayRef<std::string> candidates) {
  std::string folded = foldName(name);
  unsigned bestDistance = std::max<size_t>(2, folded.size() / 3) + 1;
  const std::string *best = nullptr;
  for (const std::string &candidate : candidates) {
    unsigned distance = StringRef(folded).edit_distance(foldName(candidate));
    if (distance < bestDistance && distance < folded.size()) {
      bestDistance = distance;
      best = &candidate;
    }
  }
  return best ? "; did you mean '" + *best + "'?" : "";
}

Strings splitTopLevel(StringRef text) {
  Strings parts(1);
  int depth = 0;
  for (char letter : text) {
    if (letter == ',' && depth == 0) {
      parts.emplace_back();
      continue;
    }
    depth +=
        StringRef("<([").contains(letter) - StringRef(">)]").contains(letter);
    parts.back() += letter;
  }
  for (std::string &part : parts)
    part = StringRef(part).trim().str();
  return parts;
}

std::string printable(StringRef text) {
  std::string result;
  for (unsigned char letter : text) {
    if (letter >= ' ' && letter != 0x7f)
      result += static_cast<char>(letter);
    else
      result += "\\x" + llvm::utohexstr(letter, /*LowerCase=*/true, 2);
  }
  return result;
}

StringRef plainSymbol(StringRef symbol) {
  if (size_t start = symbol.find("__Z");
      symbol.starts_with("__nv_static_") && start != StringRef::npos)
    return symbol.drop_front(start + 1);
  return symbol.starts_with("_Z") ? symbol.split("__intern__").first : symbol;
}

std::string displayName(StringRef symbol) {
  symbol = plainSymbol(symbol);
  std::string mangled = symbol.str();
  llvm::ItaniumPartialDemangler demangler;
  if (!symbol.starts_with("_Z") || demangler.partialDemangle(mangled.c_str()))
    return mangled;
  char *name = demangler.isFunction()
                   ? demangler.getFunctionName(nullptr, nullptr)
                   : demangler.finishDemangle(nullptr, nullptr);
  std::string result = name ? name : mangled;
  std::free(name);
  return result;
}

std::string variableNameOf(StringRef symbol) {
  std::string name = displayName(symbol);
  size_t scopeEnd =
      symbol.starts_with("_ZZ") ? name.rfind("::") : std::string::npos;
  return scopeEnd == std::string::npos ? name : name.substr(scopeEnd + 2);
}

} // namespace kopt
