// Guards LLVM's recursive JSON parser against input that would overflow the
// stack.
#include "kernel-opt/Support/JSONFile.h"

#include "Support/JSONBrackets.h"
#include "kernel-opt/Support/Limits.h"
#include "kernel-opt/Support/System.h"

namespace kopt {

static bool nestsTooDeeply(StringRef text) {
  constexpr int deepest = 200;
  return readJSONUntil(text, [](int64_t depth) { return depth > deepest; }) > 0;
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
