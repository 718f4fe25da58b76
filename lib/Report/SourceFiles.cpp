// Reads source files and separates each line's code from its comments.
// Fingerprints need the code, and NOLINT needs the comments. The scan knows
// string literals and comment markers, but no more of any language.
#include "Report/SourceFiles.h"

#include "kernel-opt/Support/Limits.h"
#include "kernel-opt/Support/System.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/JSON.h"

namespace kopt {

/// The string or character literal at the start of `text`, or else its first
/// byte.
static StringRef nextToken(StringRef text) {
  for (StringRef quote : {R"('"')", R"('\"')"})
    if (text.starts_with(quote))
      return quote;
  if (!text.starts_with("\""))
    return text.take_front();
  size_t end = 1;
  while (end < text.size() && text[end] != '"')
    end += text[end] == '\\' ? 2 : 1;
  return text.take_front(end + 1);
}

/// `isInBlock` says whether a `/*` is open, before the line and after it.
static void separateComments(SourceLine &line, StringRef marker,
                             bool &isInBlock) {
  for (StringRef rest = line.text; !rest.empty();) {
    if (isInBlock) {
      isInBlock = !rest.contains("*/");
      auto [comment, after] = rest.split("*/");
      line.comments += comment.str() + "\n";
      rest = after;
    } else if (rest.consume_front(marker)) {
      line.comments += std::exchange(rest, "");
    } else if (marker == "//" && rest.consume_front("/*")) {
      isInBlock = true;
    } else {
      StringRef token = nextToken(rest);
      if (!llvm::isSpace(token.front()))
        line.code += token;
      rest = rest.drop_front(token.size());
    }
  }
}

static std::vector<SourceLine> splitLines(StringRef whole, StringRef file) {
  // Triton's locations name Python files.
  StringRef marker =
      file.ends_with(".py")                                          ? "#"
      : file.ends_with_insensitive(".ll") || file.ends_with(".llir") ? ";"
                                                                     : "//";
  std::vector<SourceLine> lines;
  bool isInBlock = false;
  for (StringRef rest = withoutByteOrderMark(whole); !rest.empty();) {
    SourceLine &line = lines.emplace_back();
    line.text = rest.take_front(rest.find_first_of("\r\n"));
    separateComments(line, marker, isInBlock);
    rest = rest.drop_front(line.text.size());
    rest.consume_front("\r");
    rest.consume_front("\n");
  }
  if (!lines.empty())
    lines.front().markBytes = whole.size() - withoutByteOrderMark(whole).size();
  return lines;
}

ArrayRef<SourceLine> SourceFiles::linesOf(StringRef file) {
  auto [entry, isNew] = files.try_emplace(file);
  if (isNew && file == "<stdin>")
    entry->second = splitLines(standardInput, file);
  else if (isNew && file != "-" && llvm::sys::fs::is_regular_file(file))
    entry->second = splitLines(
        llvm::expectedToOptional(readFileWithin(file, mostInputBytes))
            .value_or(""),
        file);
  return entry->second;
}

const SourceLine *SourceFiles::lineAt(const Location &location) {
  if (location.line < 1)
    return nullptr;
  ArrayRef<SourceLine> lines = linesOf(location.file);
  return location.line <= std::ssize(lines) ? &lines[location.line - 1]
                                            : nullptr;
}

std::string asUTF8(StringRef text) {
  return llvm::json::isUTF8(text) ? text.str() : llvm::json::fixUTF8(text);
}

} // namespace kopt
