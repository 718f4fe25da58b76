// `--kopt-patch`: writes a report's repairs as a unified diff. The repairs were
// planned on IR, so the edited source is first compiled and verified again.
// Clang's `-remap-file` substitutes the edited copies, and the user's files are
// never touched.
#include "Driver/Modes.h"

#include "Driver/EditedFile.h"
#include "kernel-opt/Support/System.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FileSystem.h"

namespace kopt {

using EditsByFile = std::map<std::string, std::vector<Edit>>;

/// The edits of all findings. Instantiations of one template bring the same
/// edits, so an edit that an earlier finding has is taken once.
static EditsByFile collectEdits(const Report &report) {
  EditsByFile files;
  for (const Diagnostic &finding : report.diagnostics) {
    EditsByFile known = files;
    for (const Edit &edit : finding.fixes)
      if (!llvm::is_contained(known[edit.location.file], edit))
        files[edit.location.file].push_back(edit);
  }
  return files;
}

/// Fails if a kernel that was repaired still has a fault, or if one that was
/// proved is proved no longer.
static Error checkRepairs(const Report &before, const Report &after) {
  for (const KernelReport &kernel : after.kernels) {
    auto old = llvm::find_if(before.kernels, [&](const KernelReport &each) {
      return each.symbol == kernel.symbol && each.arch == kernel.arch;
    });
    if (old == before.kernels.end() || !old->sync || !kernel.sync)
      continue;
    bool isRepaired =
        llvm::any_of(before.diagnostics, [&](const Diagnostic &finding) {
          return finding.kernel == kernel.name && !finding.fixes.empty();
        });
    if (old->sync->isProved() ? !kernel.sync->isProved()
                              : isRepaired && kernel.sync->isFault())
      return makeError("the repair of '" + kernel.name +
                       "' does not verify, so no patch is written");
  }
  return Error::success();
}

/// `patch` refuses absolute paths, which a compilation database has.
static StringRef pathInPatch(StringRef path) {
  llvm::SmallString<128> current;
  std::ignore = llvm::sys::fs::current_path(current);
  current += "/";
  path.consume_front(current);
  return path;
}

Error writePatch(const Session &session, const Report &report,
                 ArrayRef<AnalysisJob> jobs) {
  Expected<ScratchFolder> scratch = ScratchFolder::create();
  if (!scratch)
    return scratch.takeError();
  std::string patch;
  Strings remaps;
  for (const auto &[path, edits] : collectEdits(report)) {
    Expected<std::string> text = readFile(path);
    if (!text)
      return text.takeError();
    Expected<EditedFile> edited = applyEdits(pathInPatch(path), *text, edits);
    if (!edited)
      return edited.takeError();
    std::string copy = scratch->path(Twine(remaps.size()));
    if (Error error = writeFile(copy, edited->text))
      return error;
    remaps.insert(remaps.end(), {"-Xclang", "-remap-file", "-Xclang",
                                 llvm::join_items(';', path, copy)});
    patch += edited->diff;
  }
  std::vector<AnalysisResult> results(remaps.empty() ? 0 : jobs.size());
  forEachWithProgress("checking the repairs", results.size(), session.options,
                      [&](size_t index) {
                        AnalysisJob job = jobs[index];
                        Command patched = *job.command;
                        llvm::append_range(patched.flags, remaps);
                        job.command = &patched;
                        llvm::erase_if(job.options, [](StringRef option) {
                          return !option.starts_with("host-facts-in=");
                        });
                        job.options.insert(
                            job.options.end(),
                            {"checks=sync", "register-source=estimate"});
                        results[index] = runAnalysis(session, job);
                      });
  for (const AnalysisResult &result : results) {
    if (!result.failure.empty())
      return makeError(
          "the repaired source " +
          Twine(result.isCutShort ? "was not checked" : "does not compile") +
          ", so no patch is written: " + result.failure);
    if (Error error = checkRepairs(report, result.report))
      return error;
  }
  return writeFile(session.options.patch, patch);
}

} // namespace kopt
