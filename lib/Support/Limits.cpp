// Reads input without ever holding much more of it than the limit allows.
#include "kernel-opt/Support/Limits.h"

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
  // Growing by steps would take up to three times the memory.
  if (fs::file_status status;
      !fs::status(file, status) && fs::is_regular_file(status))
    text.reserve(status.getSize());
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

} // namespace kopt
