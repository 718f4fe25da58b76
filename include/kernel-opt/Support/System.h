// Files and child processes. No command ever goes through a shell.
#pragma once

#include "kernel-opt/Support/Basics.h"

namespace kopt {

Expected<std::string> readFile(StringRef path);

/// Drops the byte-order mark that some editors put before UTF-8 text.
StringRef withoutByteOrderMark(StringRef text);

/// Writes all of `content` or leaves the file as it was. "-" is standard
/// output.
Error writeFile(StringRef path, StringRef content);

std::string joinPath(StringRef folder, const Twine &name);

/// A temporary folder that is removed with its contents.
class ScratchFolder {
public:
  static Expected<ScratchFolder> create();
  ScratchFolder(ScratchFolder &&other) noexcept
      : root(std::exchange(other.root, {})) {}
  ScratchFolder &operator=(ScratchFolder &&) = delete;
  ~ScratchFolder();

  std::string path(const Twine &name) const { return joinPath(root, name); }

private:
  explicit ScratchFolder(std::string root) : root(std::move(root)) {}
  std::string root;
};

struct ProcessResult {
  /// Negative if the program crashed or ran out of time.
  int status = 0;
  /// Standard output and standard error together.
  std::string output;
  /// Of the program and the children that it waited for.
  double processorSeconds = 0;
  int64_t peakBytes = 0;

  /// The line of the output that best says why the program failed.
  std::string cause() const;
};

/// Runs `command` with no input and captures what it prints. A timeout of 0
/// means none.
Expected<ProcessResult> runCaptured(ArrayRef<std::string> command,
                                    unsigned timeoutSeconds = 0);

/// Runs `command` on this process's streams and returns its exit status.
Expected<int> runAttached(ArrayRef<std::string> command);

/// The path of one of LLVM's programs, from the release this was built with.
Expected<std::string> findLLVMProgram(StringRef name);

} // namespace kopt
