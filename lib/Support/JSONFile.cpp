// Guards LLVM's recursive JSON parser against input that would overflow the
// stack.
#include "kernel-opt/Support/JSONFile.h"

#include "kernel-opt/Support/Limits.h"
#include "kernel-opt/Support/System.h"

namespace kopt {

static bool nestsTooDeeply(StringRef text) {
  constexpr int deepest = 200;
  int depth = 0;
  bool inString = false;
  for (size_t at = 0; at < text.size() && depth <= deepest; ++at) {
    char letter = text[at];
    if (letter == '"')
      inString = !inString;
    else if (inString)
      at += letter == '\\';
    else
      depth +=
          (letter == '[' || letter == '{') - (letter == ']' || letter == '}');
  }
  return depth > deepest;
}

Expected<llvm::json::Value> parseJSON(StringRef text) {
  if (Error error = checkNotUTF16(text))
    return error;
  if (nestsTooDeeply(text))
    return makeError("brackets nest too deeply");
  return llvm::json::parse(withoutByteOrderMark(text));
}

Expected<llvm::json::Value> readJSONFile(StringRef path) {
  Expected<std::string> text = readFileWithin(path, mostInputBytes);
  if (!text)
    return text.takeError();
  Expected<llvm::json::Value> value = parseJSON(*text);
  if (!value)
    return makeError("'" + path +
                     "' is not valid JSON: " + toString(value.takeError()));
  return value;
}

} // namespace kopt
