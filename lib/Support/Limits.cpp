#include "kernel-opt/Support/Limits.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/ConvertUTF.h"
#include "llvm/Support/FileSystem.h"

namespace kopt {

namespace fs = llvm::sys::fs;

static Expected<std::string> readWithin(fs::file_t file, size_t mostBytes) {
  auto tooLarge = [&] {
    return makeError("it is larger than the limit of " +
                     Twine(mostBytes / mebibyte) + " MiB");
  };
  if (fs::file_status status; !fs::status(file, status) &&
                              fs::is_regular_file(status) &&
                              status.getSize() > mostBytes)
    return tooLarge();
  std::string text;
  std::vector<char> chunk(fs::DefaultReadChunkSize);
  while (text.size() <= mostBytes) {
    Expected<size_t> count = fs::readNativeFile(file, chunk);
    if (!count)
      return count.takeError();
    if (*count == 0)
      return text;
    text.append(chunk.data(), *count);
  }
  return tooLarge();
}

Expected<std::string> readFileWithin(StringRef path, size_t mostBytes) {
  auto explain = [&](Error error) {
    return makeError("cannot read '" + path +
                     "': " + toString(std::move(error)));
  };
  Expected<fs::file_t> file =
      path == "-" ? fs::getStdinHandle() : fs::openNativeFileForRead(path);
  if (!file)
    return explain(file.takeError());
  Expected<std::string> text = readWithin(*file, mostBytes);
  if (path != "-")
    std::ignore = fs::closeFile(*file);
  if (!text)
    return explain(text.takeError());
  return text;
}

Error checkNotUTF16(StringRef text) {
  return llvm::hasUTF16ByteOrderMark({text.data(), text.size()})
             ? makeError("the text is UTF-16; save it as UTF-8")
             : Error::success();
}

/// The position of the quote that closes the string at `start`, or of the end
/// of its line.
static size_t endOfString(StringRef text, size_t start, bool hasEscapes) {
  size_t at = start + 1;
  while (at < text.size() && text[at] != '"' && text[at] != '\n')
    at += hasEscapes && text[at] == '\\' ? 2 : 1;
  return at;
}

Error checkIRNesting(StringRef text, StringRef comment) {
  std::string open;
  // Each sign of `- - x` is a level of an affine expression.
  size_t signs = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    char letter = text[at];
    if (!llvm::isSpace(letter) && letter != comment.front())
      signs = letter == '-' ? signs + 1 : 0;
    if (letter == '"') {
      at = endOfString(text, at, /*hasEscapes=*/comment == "//");
    } else if (text.substr(at).starts_with(comment)) {
      at = std::min(text.find_first_of("\r\n", at), text.size());
    } else if (StringRef("([{<").contains(letter)) {
      open += letter;
    } else if (letter == '>') {
      if (open.ends_with('<') && text[at - 1] != '-')
        open.pop_back();
    } else if (StringRef(")]}").contains(letter)) {
      // A `<` that is still open here was a comparison.
      open.resize(StringRef(open).rtrim('<').size());
      if (!open.empty())
        open.pop_back();
    }
    if (open.size() + signs > deepestIRNesting)
      return makeError(Twine(text.take_front(at).count('\n') + 1) +
                       ": the nesting is deeper than the limit of " +
                       Twine(deepestIRNesting));
  }
  return Error::success();
}

} // namespace kopt
