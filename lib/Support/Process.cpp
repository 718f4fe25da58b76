// Runs child processes, with errors that name the program and the cause.
#include "kernel-opt/Support/System.h"

#include "Support/Cleanup.h"
#include "llvm/Config/llvm-config.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Program.h"

#include <future>

#include <unistd.h>

namespace kopt {

namespace fs = llvm::sys::fs;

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

/// LLVM's own timeout is an alarm, of which all threads share one.
static ProcessResult await(const llvm::sys::ProcessInfo &child,
                           unsigned timeoutSeconds) {
  std::promise<void> end;
  std::future<bool> isLate;
  if (timeoutSeconds > 0)
    isLate = std::async(std::launch::async, [&, ended = end.get_future()] {
      if (ended.wait_for(std::chrono::seconds(timeoutSeconds)) ==
          std::future_status::ready)
        return false;
      killTree(child.Pid);
      return true;
    });
  ProcessResult result;
  std::optional<llvm::sys::ProcessStatistics> usage;
  result.status =
      llvm::sys::Wait(child, std::nullopt, &result.output, &usage).ReturnCode;
  end.set_value();
  if (isLate.valid() && isLate.get() && result.status < 0)
    result.output =
        "it was stopped after " + std::to_string(timeoutSeconds) + " s";
  if (usage) {
    result.processorSeconds =
        std::chrono::duration<double>(usage->TotalTime).count();
    result.peakBytes = static_cast<int64_t>(usage->PeakMemory) * 1024;
  }
  withLeftovers([](Leftovers &) {});
  return result;
}

/// If `temporary` is set, the program keeps its temporary files there, so that
/// they go with that folder however the program ends.
static Expected<ProcessResult> run(ArrayRef<std::string> command,
                                   ArrayRef<std::optional<StringRef>> redirects,
                                   unsigned timeoutSeconds,
                                   StringRef temporary) {
  assert(!command.empty() && "a command starts with its program");
  llvm::ErrorOr<std::string> program =
      llvm::sys::findProgramByName(command.front());
  if (!program)
    return makeError("cannot find the program '" + command.front() + "'");
  SmallVector<StringRef> arguments(command.begin(), command.end()), variables;
  std::string ownFolder = ("TMPDIR=" + temporary).str();
  if (!temporary.empty())
    variables.push_back(ownFolder);
  for (char **each = environ; *each; ++each)
    if (temporary.empty() || !StringRef(*each).starts_with("TMPDIR="))
      variables.push_back(*each);
  llvm::sys::ProcessInfo child;
  std::string problem = "the run is cancelled";
  withLeftovers([&](const Leftovers &leftovers) {
    if (!leftovers.isCancelled)
      child =
          llvm::sys::ExecuteNoWait(*program, arguments, variables, redirects,
                                   /*MemoryLimit=*/0, &problem);
  });
  if (child.Pid == llvm::sys::ProcessInfo::InvalidPid)
    return makeError("cannot run '" + command.front() + "': " + problem);
  return await(child, timeoutSeconds);
}

Expected<ProcessResult> runCaptured(ArrayRef<std::string> command,
                                    unsigned timeoutSeconds) {
  Expected<ScratchFolder> scratch = ScratchFolder::create();
  if (!scratch)
    return scratch.takeError();
  std::string log = scratch->path("output");
  Expected<ProcessResult> result =
      run(command, {StringRef(), log, log}, timeoutSeconds, scratch->path(""));
  if (!result)
    return result;
  Expected<std::string> output = readFile(log);
  if (!output)
    return output.takeError();
  result->output.insert(0, *output);
  return result;
}

Expected<int> runAttached(ArrayRef<std::string> command) {
  Expected<ProcessResult> result =
      run(command, {}, /*timeoutSeconds=*/0, /*temporary=*/"");
  if (!result)
    return result.takeError();
  if (result->status < 0)
    return makeError("'" + command.front() +
                     "' was stopped: " + result->output);
  return result->status;
}

Expected<std::string> findLLVMProgram(StringRef name) {
  // A release package has its own LLVM, at a path relative to its programs.
  llvm::SmallString<128> folder(KOPT_LLVM_TOOLS_DIR);
  llvm::sys::path::make_absolute(
      llvm::sys::path::parent_path(fs::getMainExecutable("", nullptr)), folder);
  std::string built = joinPath(folder, name);
  if (fs::can_execute(built))
    return built;
  std::string versioned = (name + "-" + Twine(LLVM_VERSION_MAJOR)).str();
  if (llvm::ErrorOr<std::string> path = llvm::sys::findProgramByName(versioned))
    return *path;
  return makeError("cannot find '" + versioned +
                   "'; install it or add it to PATH");
}

} // namespace kopt
