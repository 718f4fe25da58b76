// Reads and writes files, and runs child processes, with errors that name the
// file or program and the cause.
#include "kernel-opt/Support/System.h"

#include "llvm/Config/llvm-config.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Program.h"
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
static Error writeAll(llvm::raw_fd_ostream &out, StringRef content) {
  out << content;
  out.flush();
  std::error_code error = out.error();
  out.clear_error();
  return llvm::errorCodeToError(error);
}

/// For a device or a pipe, which a rename would replace by a regular file.
static Error writeInPlace(StringRef path, StringRef content) {
  std::error_code error;
  llvm::raw_fd_ostream out(path, error);
  return error ? llvm::errorCodeToError(error) : writeAll(out, content);
}

static Error writeAtomically(StringRef path, StringRef content) {
  // Renaming onto a symbolic link would replace the link, not its file.
  llvm::SmallString<128> target;
  if (fs::real_path(path, target))
    target = path;
  // writeToOutput gives every name but "-" and "/dev/null" a raw_fd_ostream,
  // and writeFile sends neither of those here.
  return llvm::writeToOutput(target, [&](llvm::raw_ostream &out) {
    return writeAll(static_cast<llvm::raw_fd_ostream &>(out), content);
  });
}

Error writeFile(StringRef path, StringRef content) {
  if (path == "-") {
    (llvm::outs() << content).flush();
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

std::string joinPath(StringRef folder, const Twine &name) {
  llvm::SmallString<128> path(folder);
  llvm::sys::path::append(path, name);
  return std::string(path);
}

Expected<ScratchFolder> ScratchFolder::create() {
  llvm::SmallString<128> path;
  if (std::error_code error = fs::createUniqueDirectory("kernel-opt", path))
    return makeError("cannot create a temporary folder: " + error.message());
  std::ignore = fs::make_absolute(path);
  return ScratchFolder(std::string(path));
}

ScratchFolder::~ScratchFolder() {
  if (!root.empty())
    std::ignore = fs::remove_directories(root);
}

std::string ProcessResult::cause() const {
  SmallVector<StringRef> lines;
  StringRef(output).split(lines, '\n', /*MaxSplit=*/-1, /*KeepEmpty=*/false);
  for (StringRef line : lines)
    if (line.contains("error:") || line.contains("error   :") ||
        line.contains("fatal") || line.contains("ERROR"))
      return line.trim().str();
  return lines.empty() ? "exit status " + std::to_string(status)
                       : lines.back().trim().str();
}

static Expected<ProcessResult> run(ArrayRef<std::string> command,
                                   ArrayRef<std::optional<StringRef>> redirects,
                                   unsigned timeoutSeconds) {
  assert(!command.empty() && "a command starts with its program");
  llvm::ErrorOr<std::string> program =
      llvm::sys::findProgramByName(command.front());
  if (!program)
    return makeError("cannot find the program '" + command.front() + "'");
  SmallVector<StringRef> arguments(command.begin(), command.end());
  ProcessResult result;
  bool notStarted = false;
  std::optional<llvm::sys::ProcessStatistics> usage;
  result.status = llvm::sys::ExecuteAndWait(
      *program, arguments, std::nullopt, redirects, timeoutSeconds,
      /*MemoryLimit=*/0, &result.output, &notStarted, &usage);
  if (usage) {
    result.processorSeconds =
        std::chrono::duration<double>(usage->TotalTime).count();
    result.peakBytes = static_cast<int64_t>(usage->PeakMemory) * 1024;
  }
  if (notStarted)
    return makeError("cannot run '" + command.front() + "': " + result.output);
  return result;
}

Expected<ProcessResult> runCaptured(ArrayRef<std::string> command,
                                    unsigned timeoutSeconds) {
  Expected<ScratchFolder> scratch = ScratchFolder::create();
  if (!scratch)
    return scratch.takeError();
  std::string log = scratch->path("output");
  Expected<ProcessResult> result =
      run(command, {StringRef(), log, log}, timeoutSeconds);
  if (!result)
    return result;
  Expected<std::string> output = readFile(log);
  if (!output)
    return output.takeError();
  result->output.insert(0, *output);
  return result;
}

Expected<int> runAttached(ArrayRef<std::string> command) {
  Expected<ProcessResult> result = run(command, {}, /*timeoutSeconds=*/0);
  if (!result)
    return result.takeError();
  if (result->status < 0)
    return makeError("'" + command.front() +
                     "' was stopped: " + result->output);
  return result->status;
}

Expected<std::string> findLLVMProgram(StringRef name) {
  std::string built = joinPath(KOPT_LLVM_TOOLS_DIR, name);
  if (fs::can_execute(built))
    return built;
  std::string versioned = (name + "-" + Twine(LLVM_VERSION_MAJOR)).str();
  if (llvm::ErrorOr<std::string> path = llvm::sys::findProgramByName(versioned))
    return *path;
  return makeError("cannot find '" + versioned +
                   "'; install it or add it to PATH");
}

} // namespace kopt
