#include "Verdicts.h"

#include "kernel-opt/Report/Formats.h"
#include "kernel-opt/Support/System.h"
#include "kernel-opt/Support/Text.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Parallel.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Regex.h"

#include <map>

namespace kopt::bench {

/// The launch on a file's second line, as GPUVerify's benchmarks give it.
static Strings launchInHeader(StringRef path) {
  std::string text = llvm::expectedToOptional(readFile(path)).value_or("");
  StringRef line = StringRef(text).split('\n').second.split('\n').first;
  Strings options;
  for (StringRef name : {"block", "grid"})
    if (SmallVector<StringRef> match;
        llvm::Regex(("--" + name + "Dim=\\[?([0-9,]+)").str())
            .match(line, &match))
      options.push_back((name + "=" + match[1]).str());
  return options;
}

Expected<Verification> verify(const Input &input, StringRef arch,
                              const CorpusOptions &options, StringRef check) {
  constexpr unsigned timeoutSeconds = 600;
  Expected<ScratchFolder> scratch = ScratchFolder::create();
  if (!scratch)
    return scratch.takeError();
  std::string report = scratch->path("report.json");
  bool isCuda = StringRef(input.path).ends_with(".cu");
  Strings command =
      isCuda ? Strings{options.kernelCC, "--kopt-only",
                       ("--kopt-checks=" + check).str()}
             : Strings{joinPath(llvm::sys::path::parent_path(options.kernelCC),
                                "kernel-opt"),
                       ("--verify-" + check).str()};
  Strings own = launchInHeader(input.path);
  own.insert(own.end(), {("arch=" + arch).str(), "register-source=estimate",
                         "timing", "report=" + report});
  for (const std::string &option : own)
    command.push_back((isCuda ? "--kopt-" : "--") + option);
  if (isCuda)
    llvm::append_range(command, input.flags);
  command.push_back(input.path);
  Expected<ProcessResult> result = runCaptured(command, timeoutSeconds);
  if (!result)
    return result.takeError();
  StringRef output = result->output;
  if (result->status < 0 || output.contains("Stack dump") ||
      output.contains("Segmentation fault"))
    return makeError("crash");
  if (result->status > FaultFound)
    return makeError(result->cause());
  Expected<Report> read = readReport(report);
  if (!read)
    return read.takeError();
  return Verification{std::move(*read), std::move(*result)};
}

namespace {

struct Tally {
  std::map<VerdictKind, int64_t> all, withShared;
  /// Why kernels are unknown, with quoted names left out so that they group.
  std::map<std::string, int64_t> reasons;
  std::vector<double> milliseconds;
  std::string largest;
  int64_t files = 0, unreadable = 0, crashes = 0, peakBytes = 0,
          sharedProved = 0;

  void add(const KernelReport &kernel, const SyncReport &verdict) {
    ++all[verdict.kind()];
    sharedProved += verdict.isProved() || verdict.isSharedProved;
    if (kernel.resources.staticSharedBytes > 0 ||
        kernel.resources.usesDynamicShared)
      ++withShared[verdict.kind()];
    milliseconds.push_back(verdict.milliseconds.value_or(0));
    std::string reason = verdict.reason;
    for (llvm::Regex name("'[^']+'"); name.match(reason);)
      reason = name.sub("NAME", reason);
    if (!reason.empty())
      ++reasons[reason];
  }

  static void printVerdicts(StringRef label,
                            std::map<VerdictKind, int64_t> counts) {
    int64_t proved = counts[VerdictKind::Proved],
            faulty = counts[VerdictKind::Fault],
            unknown = counts[VerdictKind::Unknown];
    int64_t total = proved + faulty + unknown;
    llvm::outs() << llvm::formatv(
        "{0}: {1} proved ({2}), {3} faulty, {4} unknown, of {5}\n", label,
        proved,
        percent(static_cast<double>(proved) / std::max<int64_t>(total, 1)),
        faulty, unknown, total);
  }

  void print() {
    llvm::outs() << llvm::formatv("files: {0} analysed, {1} with no kernel or "
                                  "not compiling, {2} crashes\n",
                                  files, unreadable, crashes);
    printVerdicts("kernels", all);
    printVerdicts("with shared memory", withShared);
    llvm::outs() << "proved apart from global memory: " << sharedProved << "\n";
    llvm::sort(milliseconds);

    if (!milliseconds.empty())
      llvm::outs() << llvm::formatv(
          "time per kernel: median {0:f1} ms, 90th percentile {1:f0} ms, most "
          "{2:f0} ms\npeak memory of a whole compile: {3} MB, for {4}\n",
          milliseconds[milliseconds.size() / 2],
          milliseconds[milliseconds.size() * 9 / 10], milliseconds.back(),
          peakBytes >> 20, largest);
    std::vector<std::pair<std::string, int64_t>> ranked(reasons.begin(),
                                                        reasons.end());
    llvm::stable_sort(ranked,
                      [](auto &a, auto &b) { return a.second > b.second; });
    for (const auto &[reason, count] : ranked)
      llvm::outs() << llvm::formatv("{0,6}  {1}\n", count, reason);
  }
};

} // namespace

Error measureVerdicts(ArrayRef<std::string> paths, StringRef arch,
                      const CorpusOptions &options, StringRef check,
                      bool listsKernels) {
  std::vector<Input> inputs;
  for (StringRef path : paths)
    if (Error error = findInputs(
            path, options, {".cu", ".mlir", ".ll", ".bc", ".ptx"}, inputs))
      return error;
  Tally tally;
  std::mutex mutex;
  llvm::parallelForEach(inputs, [&](const Input &input) {
    Expected<Verification> run = verify(input, arch, options, check);
    std::scoped_lock lock(mutex);
    if (!run) {
      std::string cause = toString(run.takeError());
      ++(cause == "crash" ? tally.crashes : tally.unreadable);
      if (listsKernels || cause == "crash")
        llvm::outs() << "skipped\t" << input.path << "\t" << cause << "\n";
      return;
    }
    ++tally.files;
    if (run->process.peakBytes > tally.peakBytes) {
      tally.peakBytes = run->process.peakBytes;
      tally.largest = input.path;
    }
    for (const KernelReport &kernel : run->report.kernels) {
      const SyncReport &verdict =
          *(check == "sync" ? kernel.sync : kernel.safety);
      tally.add(kernel, verdict);
      if (listsKernels)
        llvm::outs() << llvm::formatv("{0}\t{1}\t{2}\t{3:f0} ms\t{4}\t{5}\n",
                                      verdict.verdict, input.path, kernel.name,
                                      tally.milliseconds.back(),
                                      verdict.location.line, verdict.reason);
    }
    for (const Diagnostic &finding : run->report.diagnostics)
      if (finding.severity == Severity::Error)
        llvm::outs() << finding.location.str() << ": " << finding.message
                     << " [" << finding.id << "]\n";
    llvm::outs().flush();
  });
  tally.print();
  return Error::success();
}

} // namespace kopt::bench
