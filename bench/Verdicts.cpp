#include "Verdicts.h"

#include "kernel-opt/Report/Formats.h"
#include "kernel-opt/Support/System.h"
#include "kernel-opt/Support/Text.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Parallel.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/Regex.h"

#include <map>
#include <sys/resource.h>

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

static Expected<Report> verify(const Input &input, StringRef arch,
                               const CorpusOptions &options) {
  constexpr unsigned timeoutSeconds = 600;
  Expected<ScratchFolder> scratch = ScratchFolder::create();
  if (!scratch)
    return scratch.takeError();
  std::string report = scratch->path("report.json");
  bool isCuda = StringRef(input.path).ends_with(".cu");
  Strings command =
      isCuda ? Strings{options.kernelCC, "--kopt-only", "--kopt-checks=sync"}
             : Strings{joinPath(llvm::sys::path::parent_path(options.kernelCC),
                                "kernel-opt"),
                       "--verify-sync"};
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
  return result->status > FaultFound ? makeError(result->cause())
                                     : readReport(report);
}

namespace {

struct Tally {
  std::map<std::string, int64_t> all, withShared, reasons;
  std::vector<double> milliseconds;
  int64_t files = 0, unreadable = 0, crashes = 0;

  void add(const KernelReport &kernel) {
    ++all[kernel.sync->verdict];
    if (kernel.resources.staticSharedBytes > 0 ||
        kernel.resources.usesDynamicShared)
      ++withShared[kernel.sync->verdict];
    milliseconds.push_back(kernel.sync->milliseconds.value_or(0));
    std::string reason = kernel.sync->reason;
    for (llvm::Regex name("'[^']+'"); name.match(reason);)
      reason = name.sub("NAME", reason);
    if (!reason.empty())
      ++reasons[reason];
  }

  static void printVerdicts(StringRef label,
                            std::map<std::string, int64_t> counts) {
    int64_t total = counts["proved"] + counts["fault"] + counts["unknown"];
    llvm::outs() << llvm::formatv(
        "{0}: {1} proved ({2}), {3} faulty, {4} unknown, of {5}\n", label,
        counts["proved"],
        percent(static_cast<double>(counts["proved"]) /
                std::max<int64_t>(total, 1)),
        counts["fault"], counts["unknown"], total);
  }

  void print() {
    llvm::outs() << llvm::formatv("files: {0} analysed, {1} with no kernel or "
                                  "not compiling, {2} crashes\n",
                                  files, unreadable, crashes);
    printVerdicts("kernels", all);
    printVerdicts("with shared memory", withShared);
    llvm::sort(milliseconds);
    rusage usage{};
    getrusage(RUSAGE_CHILDREN, &usage);
    if (!milliseconds.empty())
      llvm::outs() << llvm::formatv(
          "time per kernel: median {0:f1} ms, 90th percentile {1:f0} ms, most "
          "{2:f0} ms\npeak memory of a whole compile: {3} MB\n",
          milliseconds[milliseconds.size() / 2],
          milliseconds[milliseconds.size() * 9 / 10], milliseconds.back(),
          usage.ru_maxrss / 1024);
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
                      const CorpusOptions &options, bool listsKernels) {
  std::vector<Input> inputs;
  for (StringRef path : paths)
    if (Error error =
            findInputs(path, options, {".cu", ".mlir", ".ll", ".bc"}, inputs))
      return error;
  Tally tally;
  std::mutex mutex;
  llvm::parallelForEach(inputs, [&](const Input &input) {
    Expected<Report> report = verify(input, arch, options);
    std::scoped_lock lock(mutex);
    if (!report) {
      std::string cause = toString(report.takeError());
      ++(cause == "crash" ? tally.crashes : tally.unreadable);
      if (listsKernels || cause == "crash")
        llvm::outs() << "skipped\t" << input.path << "\t" << cause << "\n";
      return;
    }
    ++tally.files;
    for (const KernelReport &kernel : report->kernels) {
      tally.add(kernel);
      if (listsKernels)
        llvm::outs() << llvm::formatv(
            "{0}\t{1}\t{2}\t{3:f0} ms\t{4}\t{5}\n", kernel.sync->verdict,
            input.path, kernel.name, tally.milliseconds.back(),
            kernel.sync->location.line, kernel.sync->reason);
    }
    for (const Diagnostic &finding : report->diagnostics)
      if (finding.severity == Severity::Error)
        llvm::outs() << finding.location.str() << ": " << finding.message
                     << " [" << finding.id << "]\n";
    llvm::outs().flush();
  });
  tally.print();
  return Error::success();
}

Error measureScaling(StringRef arch, const CorpusOptions &options) {
  // Each statement is repeated with its number for `#`.
  const std::pair<StringRef, StringRef> shapes[] = {
      {"one interval", "s[t + 128 * (# % 90)] += in[t + #];"},
      {"many intervals",
       "s[t] = x; __syncthreads(); x += s[(t + #) % 128]; __syncthreads();"},
      {"padded indices", "{ int i = t * 90 + # % 90; s[i + (i >> 5)] += x; }"},
      {"guarded global", "if (g + # * 128 < n) out[g + # * 128] += x;"},
      {"runtime pitch",
       "if (t < n) out[(blockIdx.x * 4096 + #) * n + t] = x;"}};
  Expected<ScratchFolder> scratch = ScratchFolder::create();
  if (!scratch)
    return scratch.takeError();
  for (auto [name, statement] : shapes) {
    llvm::outs() << name << ":";
    for (int count : {90, 900}) {
      std::string source =
          "__global__ void k(const float *in, float *out, float *sum, int n) "
          "{\n"
          "__shared__ float s[12000]; int t = threadIdx.x;\n"
          "int g = blockIdx.x * 128 * 4096 + t; float x = in[t];\n";
      for (int index = 0; index < count; ++index) {
        for (char letter : statement)
          source +=
              letter == '#' ? std::to_string(index) : std::string(1, letter);
        source += "\n";
      }
      source += "sum[g] = x; }\n"
                "void run(float *a, float *b, float *c, int n) {\n"
                "k<<<8, 128>>>(a, b, c, n); }\n";
      if (Error error = writeFile(scratch->path("k.cu"), source))
        return error;
      Expected<Report> report = verify({scratch->path("k.cu")}, arch, options);
      if (!report)
        return report.takeError();
      const SyncReport &sync = *report->kernels.front().sync;
      llvm::outs() << llvm::formatv("  {0} statements, {1} in {2:f0} ms", count,
                                    sync.verdict,
                                    sync.milliseconds.value_or(0));
    }
    llvm::outs() << "\n";
  }
  return Error::success();
}

} // namespace kopt::bench
