// Clang tells a plugin nothing about the driver, so this reads /proc. On a
// system without it, each architecture reports by itself and ptxas gets default
// flags.
//
// The compiler processes of one driver share their findings through a temporary
// file that is named after the driver's process and the source.
#include "Frontend/DriverCommand.h"

#include "kernel-opt/Report/Formats.h"
#include "kernel-opt/Support/System.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/xxhash.h"

#include <unistd.h>

namespace kopt {

namespace fs = llvm::sys::fs;

static std::string readProcessFile(const Twine &process, StringRef name) {
  return llvm::expectedToOptional(
             readFile(("/proc/" + process + "/" + name).str()))
      .value_or("");
}

/// The driver's process id, unless it runs the compiler within itself.
static std::optional<int> separateDriver() {
  int parent = getppid();
  return fs::equivalent("/proc/self/exe", "/proc/" + Twine(parent) + "/exe")
             ? std::optional(parent)
             : std::nullopt;
}

Strings ptxasFlagsOfBuild(unsigned optimizationLevel, bool isRelocatable) {
  std::string commandLine =
      readProcessFile(Twine(separateDriver().value_or(getpid())), "cmdline");
  SmallVector<const char *> arguments;
  for (size_t at = 0; at < commandLine.size();
       at += strlen(arguments.back()) + 1)
    arguments.push_back(&commandLine[at]);
  llvm::BumpPtrAllocator allocator;
  llvm::consumeError(
      llvm::cl::ExpansionContext(allocator, llvm::cl::TokenizeGNUCommandLine)
          .expandResponseFiles(arguments));

  auto has = [&](StringRef flag) {
    return llvm::is_contained(arguments, flag);
  };
  bool isDebug = has("--cuda-noopt-device-debug") && has("-g");
  Strings flags{"-O" + std::to_string(isDebug ? 0 : optimizationLevel)};
  if (isRelocatable)
    flags.emplace_back("-c");
  for (auto [flag, value] : llvm::zip(arguments, llvm::drop_begin(arguments)))
    if (StringRef(flag) == "-Xcuda-ptxas")
      flags.emplace_back(value);
  return flags;
}

/// "PID-STARTTIME", which is unique although process ids are reused. It is ""
/// if the process has ended.
static std::string identityOf(StringRef process) {
  constexpr unsigned startTimeField = 19;
  std::string status = readProcessFile(process, "stat");
  SmallVector<StringRef> fields;
  StringRef(status).rsplit(") ").second.split(fields, ' ');
  return fields.size() > startTimeField
             ? (process + "-" + fields[startTimeField]).str()
             : "";
}

/// A folder that only this user can write, or "".
static std::string stateFolder() {
  llvm::SmallString<128> temporary;
  llvm::sys::path::system_temp_directory(/*erasedOnReboot=*/true, temporary);
  std::string folder =
      joinPath(temporary, "kernel-opt-builds-" + Twine(getuid()));
  fs::file_status status;
  bool isOurs =
      !fs::create_directory(folder, /*IgnoreExisting=*/true, fs::owner_all) &&
      !fs::status(folder, status, /*follow=*/false) &&
      fs::is_directory(status) && status.getUser() == getuid();
  return isOurs ? folder : "";
}

static std::string statePath(StringRef sourceFile) {
  std::optional<int> driver = separateDriver();
  std::string folder = driver ? stateFolder() : "";
  return folder.empty()
             ? ""
             : joinPath(folder,
                        identityOf(std::to_string(*driver)) + "." +
                            llvm::utohexstr(llvm::xxh3_64bits(sourceFile)));
}

/// A driver that failed, or ran no host compile, leaves its file behind.
static void removeAbandoned(StringRef folder) {
  std::error_code error;
  for (fs::directory_iterator entry(folder, error), end; entry != end && !error;
       entry.increment(error)) {
    StringRef identity =
        llvm::sys::path::filename(entry->path()).split('.').first;
    if (identityOf(identity.split('-').first) != identity)
      std::ignore = fs::remove(entry->path());
  }
}

std::vector<Diagnostic> mergeWithOtherArchs(Report &report,
                                            StringRef sourceFile) {
  std::string path = report.kernels.empty() && report.diagnostics.empty()
                         ? ""
                         : statePath(sourceFile);
  int descriptor = -1;
  if (path.empty() || fs::openFileForReadWrite(path, descriptor,
                                               fs::CD_OpenAlways, fs::OF_None))
    return report.diagnostics;
  // --offload-jobs runs the architectures at once. Closing the file unlocks it.
  llvm::raw_fd_ostream out(descriptor, /*shouldClose=*/true);
  lockf(descriptor, F_LOCK, /*len=*/0);
  llvm::SmallString<0> text;
  llvm::consumeError(fs::readNativeFileToEOF(descriptor, text));
  Report all = llvm::expectedToOptional(parseReport(text)).value_or(Report());
  std::vector<Diagnostic> fresh = all.merge(std::move(report));
  report = std::move(all);
  out.seek(0);
  out << renderJSON(report);
  out.close();
  out.clear_error();
  removeAbandoned(llvm::sys::path::parent_path(path));
  return fresh;
}

void endArchSequence(StringRef sourceFile) {
  if (std::string path = statePath(sourceFile); !path.empty())
    std::ignore = fs::remove(path);
}

} // namespace kopt
