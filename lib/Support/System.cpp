// Reads and writes files, with errors that name the file and the cause.
#include "kernel-opt/Support/System.h"

#include "Support/Cleanup.h"
#include "Support/FileWriter.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/raw_ostream.h"

namespace kopt {

namespace fs = llvm::sys::fs;

Expected<std::string> readFile(StringRef path) {
  // Read as a stream, since files under /proc report a size of zero.
  auto buffer = llvm::MemoryBuffer::getFileAsStream(path);
  if (!buffer)
    return makeError("cannot read '" + path +
                     "': " + buffer.getError().message());
  return (*buffer)->getBuffer().str();
}

StringRef withoutByteOrderMark(StringRef text) {
  text.consume_front("\xEF\xBB\xBF");
  return text;
}

/// Takes the error off the stream, whose destructor would abort on it.
static Error writeAll(llvm::raw_fd_ostream &out, ContentWriter content) {
  content(out);
  out.flush();
  std::error_code error = out.error();
  out.clear_error();
  return llvm::errorCodeToError(error);
}

/// For a device or a pipe, which a rename would replace by a regular file.
static Error writeInPlace(StringRef path, ContentWriter content) {
  std::error_code error;
  llvm::raw_fd_ostream out(path, error);
  return error ? llvm::errorCodeToError(error) : writeAll(out, content);
}

static Error writeAtomically(StringRef path, ContentWriter content) {
  // Renaming onto a symbolic link would replace the link, not its file.
  llvm::SmallString<128> target;
  if (fs::real_path(path, target))
    target = path;
  // writeToOutput gives every name but "-" and "/dev/null" a raw_fd_ostream,
  // and writeFileWith sends neither of those here.
  return llvm::writeToOutput(target, [&](llvm::raw_ostream &out) {
    return writeAll(static_cast<llvm::raw_fd_ostream &>(out), content);
  });
}

Error writeFileWith(StringRef path, ContentWriter content) {
  if (path == "-") {
    content(llvm::outs());
    llvm::outs().flush();
    return Error::success();
  }
  bool isStream = path.starts_with("/dev/") ||
                  (fs::exists(path) && !fs::is_regular_file(path));
  // The bare code, since LLVM's message would name the file a second time.
  if (std::error_code error =
          llvm::errorToErrorCode(isStream ? writeInPlace(path, content)
                                          : writeAtomically(path, content)))
    return makeError("cannot write '" + path + "': " + error.message());
  return Error::success();
}

Error writeFile(StringRef path, StringRef content) {
  return writeFileWith(path, [&](llvm::raw_ostream &out) { out << content; });
}

std::string joinPath(StringRef folder, const Twine &name) {
  llvm::SmallString<128> path(folder);
  llvm::sys::path::append(path, name);
  return std::string(path);
}

Expected<ScratchFolder> ScratchFolder::create() {
  llvm::SmallString<128> path;
  std::error_code error;
  withLeftovers([&](Leftovers &leftovers) {
    error = fs::createUniqueDirectory("kernel-opt", path);
    std::ignore = fs::make_absolute(path);
    if (!error)
      leftovers.folders.emplace(path.str());
  });
  if (error)
    return makeError("cannot create a temporary folder: " + error.message());
  return ScratchFolder(std::string(path));
}

ScratchFolder::~ScratchFolder() {
  if (!root.empty())
    withLeftovers([&](Leftovers &leftovers) {
      std::ignore = fs::remove_directories(root);
      leftovers.folders.erase(root);
    });
}

} // namespace kopt
