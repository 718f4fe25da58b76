#include "Report/JSONStream.h"

#include "Support/JSONBrackets.h"
#include "llvm/ADT/StringExtras.h"

namespace kopt {

/// The length of the string, object or array that `text` starts with, or 0 if
/// it has no end.
static size_t lengthOfValue(StringRef text) {
  return readJSONUntil(text, [](int64_t depth) { return depth == 0; });
}

/// The objects in `array`, or nothing if it is not just a list of objects.
static std::optional<std::vector<StringRef>> splitArray(StringRef array) {
  std::vector<StringRef> objects;
  if (!array.consume_front("["))
    return std::nullopt;
  do {
    array = array.ltrim();
    size_t length = array.starts_with("{") ? lengthOfValue(array) : 0;
    if (length == 0)
      return std::nullopt;
    objects.push_back(array.take_front(length));
    array = array.drop_front(length).ltrim();
  } while (array.consume_front(","));
  return array == "]" ? std::optional(std::move(objects)) : std::nullopt;
}

std::string takeEntries(StringRef document, ArrayRef<StringRef> keys,
                        llvm::MutableArrayRef<std::vector<StringRef>> entries) {
  size_t start = document.find_first_of("[{\"");
  if (start == StringRef::npos || document[start] != '{')
    return document.str();
  std::string rest = document.take_front(start + 1).str();
  StringRef key;
  for (document = document.drop_front(start + 1); !document.empty();) {
    size_t length =
        StringRef("[{\"").contains(document[0]) ? lengthOfValue(document) : 1;
    StringRef value = document.take_front(length == 0 ? SIZE_MAX : length);
    document = document.drop_front(value.size());
    const StringRef *wanted = llvm::find(keys, key);
    std::optional<std::vector<StringRef>> objects =
        wanted == keys.end() ? std::nullopt : splitArray(value);
    if (objects)
      entries[wanted - keys.begin()] = std::move(*objects);
    if (value.starts_with("\""))
      key = value.trim('"');
    rest += objects ? "[]" : value;
  }
  return rest;
}

} // namespace kopt
