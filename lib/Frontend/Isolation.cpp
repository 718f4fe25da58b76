#include "Frontend/Isolation.h"

#include "Pipeline/WorkFolder.h"
#include "kernel-opt/Report/Formats.h"
#include "llvm/Support/Errno.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Signals.h"

#include <csignal>

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

namespace kopt {

namespace fs = llvm::sys::fs;

/// Writes to `channel` the faults as they are found, each followed by a NUL
/// byte, and then the report or the error.
[[noreturn]] static void
runChild(int channel, Options options,
         llvm::function_ref<Expected<Report>(const Options &)> analyze) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  // Clang's handlers would delete its outputs and ask for a bug report.
  llvm::sys::unregisterHandlers();
  for (int signal : {SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGTRAP})
    std::signal(signal, SIG_DFL);
  llvm::remove_fatal_error_handler();
  llvm::install_fatal_error_handler(
      [](void *, const char *, bool) { abort(); });
  llvm::raw_fd_ostream out(channel, /*shouldClose=*/true);
  options.keepFaults = [&](const Report &part) {
    (out << renderJSON(part) << '\0').flush();
  };
  Expected<Report> report = analyze(options);
  (out << (report ? renderJSON(*report) : toString(report.takeError())))
      .flush();
  _exit(report ? 0 : 1);
}

Expected<Report>
analyzeInChild(Options options, Report &found,
               llvm::function_ref<Expected<Report>(const Options &)> analyze) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0)
    return llvm::errorCodeToError(llvm::errnoAsErrorCode());
  pid_t child = fork();
  if (child == 0)
    runChild(ends[1], std::move(options), analyze);
  std::error_code error = llvm::errnoAsErrorCode();
  close(ends[1]);
  llvm::SmallString<0> text;
  llvm::consumeError(fs::readNativeFileToEOF(ends[0], text));
  close(ends[0]);
  if (child < 0)
    return llvm::errorCodeToError(error);
  int status = 0;
  llvm::sys::RetryAfterSignal(-1, waitpid, child, &status, 0);
  StringRef last = text.substr(text.rfind('\0') + 1);
  if (WIFEXITED(status) && WEXITSTATUS(status) == 0)
    return parseReport(last);
  found = parseKeptFaults(text.str().drop_back(last.size()));
  return makeError(WIFSIGNALED(status)
                       ? "the analysis was stopped: " +
                             std::string(strsignal(WTERMSIG(status)))
                       : last.str());
}

} // namespace kopt
