#include "Pipeline/WorkFolder.h"

#include "kernel-opt/Report/Formats.h"
#include "kernel-opt/Support/System.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"

namespace kopt {

namespace fs = llvm::sys::fs;

static std::string lockPath(StringRef folder) {
  return joinPath(folder, "build.lock");
}

/// The file holds JSON reports, each followed by a NUL byte.
static std::string faultsPath(StringRef folder, StringRef arch) {
  return joinPath(folder, "faults." + arch);
}

static bool lock(int descriptor) { return !fs::lockFile(descriptor); }

static int openLock(StringRef folder) {
  int descriptor = -1;
  std::ignore = fs::openFileForReadWrite(lockPath(folder), descriptor,
                                         fs::CD_OpenAlways, fs::OF_None);
  return descriptor;
}

BuildInProgress::BuildInProgress(StringRef folder)
    : descriptor(openLock(folder)), locked(lock(descriptor)) {}

BuildInProgress::~BuildInProgress() {
  if (descriptor >= 0)
    std::ignore = fs::closeFile(descriptor);
}

void awaitBuild(const Options &options) {
  if (!options.workFolder.empty())
    BuildInProgress turn(options.workFolder);
}

void keepFaults(const Report &part, const Options &options) {
  if (part.hasFault() && options.keepFaults)
    options.keepFaults(part);
  if (!part.hasFault() || options.workFolder.empty())
    return;
  std::error_code error;
  llvm::raw_fd_ostream out(faultsPath(options.workFolder, options.arch), error,
                           fs::OF_Append);
  if (!error)
    (out << renderJSON(part) << '\0').flush();
  out.clear_error();
}

Report onlyFaults(Report report) {
  for (KernelReport &kernel : report.kernels)
    for (const VerdictField &field : verdictFields)
      if (std::optional<SyncReport> &own = kernel.*field.member;
          own && !own->isFault())
        own.reset();
  return report;
}

Report takeKeptFaults(StringRef folder, StringRef arch) {
  std::string path = faultsPath(folder, arch);
  std::string text = llvm::expectedToOptional(readFile(path)).value_or("");
  std::ignore = fs::remove(path);
  return parseKeptFaults(text);
}

Report parseKeptFaults(StringRef text) {
  Report all;
  for (StringRef entry : llvm::split(text, '\0'))
    if (std::optional<Report> part =
            llvm::expectedToOptional(parseReport(entry)))
      all.merge(std::move(*part));
  return onlyFaults(std::move(all));
}

} // namespace kopt
