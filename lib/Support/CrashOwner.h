// Says whose fault a crash is, in a program that is not ours.
#pragma once

#include "llvm/Support/PrettyStackTrace.h"

#include <mutex>

namespace kopt {

/// While one exists, the crash report of clang or mlir-opt asks for a report to
/// kernel-opt, and not to LLVM.
class CrashOwner {
public:
  static constexpr const char *message =
      "kernel-opt crashed. Please report it, with the input and this trace.\n";

  CrashOwner() {
    std::scoped_lock lock(mutex);
    if (owners++ == 0)
      previous = llvm::getBugReportMsg();
    llvm::setBugReportMsg(message);
  }
  CrashOwner(const CrashOwner &) = delete;
  CrashOwner &operator=(const CrashOwner &) = delete;
  ~CrashOwner() {
    std::scoped_lock lock(mutex);
    if (--owners == 0)
      llvm::setBugReportMsg(previous);
  }

private:
  /// Passes run on several threads at once.
  static inline std::mutex mutex;
  static inline unsigned owners = 0;
  static inline const char *previous = nullptr;
};

} // namespace kopt
