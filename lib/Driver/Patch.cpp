// The repairs in a report as a unified diff, once they have been verified
// again.
#include "Analysis.h"

#include "kernel-opt/Support/System.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"

namespace kopt {

using EditsByFile = std::map<std::string, std::vector<Edit>>;

/// Instantiations of one template bring the same edits.
static EditsByFile collectEdits(const Report &report) {
  EditsByFile files;
  for (const Diagnostic &finding : report.diagnostics) {
    EditsByFile known = files;
    for (const Edit &edit : finding.fixes)
      if (!llvm::is_contained(known[edit.location.file], edit))
        files[edit.location.file].push_back(edit);
  }
  for (std::vector<Edit> &edits : llvm::make_second_range(files))
    llvm::stable_sort(edits, [](const Edit &a, const Edit &b) {
      return a.offsetBytes < b.offsetBytes;
    });
  return files;
}

/// With their line ends.
static std::vector<StringRef> linesOf(StringRef text) {
  std::vector<StringRef> lines;
  for (; !text.empty(); text = text.drop_front(lines.back().size()))
    lines.push_back(
        text.take_front(std::min(text.find('\n'), text.size() - 1) + 1));
  return lines;
}

/// What each line becomes.
static Strings applyEdits(ArrayRef<StringRef> lines, ArrayRef<Edit> edits) {
  Strings changed;
  int64_t start = 0;
  for (StringRef line : lines) {
    std::string &text = changed.emplace_back(line);
    int64_t end = start + line.size() + !line.ends_with("\n");
    for (; !edits.empty() && edits.front().offsetBytes < end;
         edits = edits.drop_front())
      text.insert(edits.front().offsetBytes - start + text.size() - line.size(),
                  edits.front().text);
    start = end;
  }
  return changed;
}

static std::string unifiedDiff(StringRef path, ArrayRef<StringRef> lines,
                               ArrayRef<std::string> changed) {
  constexpr size_t context = 3;
  // A tab tells `patch` where a name with spaces ends.
  std::string diff = llvm::formatv("--- {0}\t\n+++ {0}\t\n", path);
  int64_t growth = 0;
  for (size_t first = 0; first < lines.size(); ++first) {
    if (lines[first] == changed[first])
      continue;
    size_t last = first;
    for (size_t next = first; next < lines.size() && next <= last + 2 * context;
         ++next)
      last = lines[next] == changed[next] ? last : next;
    // A line that only gains lines after it is context itself.
    bool isFirstKept = StringRef(changed[first]).starts_with(lines[first]) &&
                       lines[first].ends_with("\n");
    size_t begin = first - std::min(first, context - isFirstKept),
           end = std::min(last + context + 1, lines.size()), count = 0;
    std::string hunk;
    auto add = [&](char mark, StringRef line) {
      hunk += mark + line.str() +
              (line.ends_with("\n") ? "" : "\n\\ No newline at end of file\n");
      count += mark != '-';
    };
    for (size_t index = begin; index < end; ++index) {
      std::vector<StringRef> parts = linesOf(changed[index]);
      bool isKept = parts.front() == lines[index];
      add(isKept ? ' ' : '-', lines[index]);
      for (StringRef part : llvm::drop_begin(parts, isKept))
        add('+', part);
    }
    diff += llvm::formatv("@@ -{0},{1} +{2},{3} @@\n{4}", begin + 1,
                          end - begin, begin + 1 + growth, count, hunk);
    growth += count - (end - begin);
    first = last;
  }
  return diff;
}

/// An error unless each repaired kernel is free of faults, and no other is the
/// worse for it.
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
    if (old->sync->verdict == "proved"
            ? kernel.sync->verdict != "proved"
            : isRepaired && kernel.sync->verdict == "fault")
      return makeError("the repair of '" + kernel.name +
                       "' does not verify, so no patch is written");
  }
  return Error::success();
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
    std::vector<StringRef> lines = linesOf(*text);
    Strings changed = applyEdits(lines, edits);
    std::string copy = scratch->path(Twine(remaps.size()));
    if (Error error = writeFile(copy, llvm::join(changed, "")))
      return error;
    remaps.insert(remaps.end(), {"-Xclang", "-remap-file", "-Xclang",
                                 llvm::join_items(';', path, copy)});
    patch += unifiedDiff(path, lines, changed);
  }
  for (AnalysisJob job : remaps.empty() ? ArrayRef<AnalysisJob>() : jobs) {
    Command patched = *job.command;
    llvm::append_range(patched.flags, remaps);
    job.command = &patched;
    job.options = {"checks=sync", "register-source=estimate"};
    AnalysisResult result = runAnalysis(session, job);
    if (!result.failure.empty())
      return makeError(
          "the repaired source does not compile, so no patch is written: " +
          result.failure);
    if (Error error = checkRepairs(report, result.report))
      return error;
  }
  return writeFile(session.options.patch, patch);
}

} // namespace kopt
