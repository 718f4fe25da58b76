// Follows the brackets of JSON text without parsing it.
#pragma once

#include "kernel-opt/Support/Basics.h"

namespace kopt {

/// Reads `text` until `isDone` holds for the depth of brackets after a
/// character that leaves no string open. Returns how much it has read, or 0 if
/// it never holds.
template <typename Test>
size_t readJSONUntil(StringRef text, Test isDone) {
  int64_t depth = 0;
  bool inString = false;
  for (size_t at = 0; at < text.size(); ++at) {
    char letter = text[at];
    if (letter == '"')
      inString = !inString;
    else if (inString)
      at += letter == '\\';
    else
      depth +=
          (letter == '[' || letter == '{') - (letter == ']' || letter == '}');
    if (!inString && isDone(depth))
      return at + 1;
  }
  return 0;
}

} // namespace kopt
