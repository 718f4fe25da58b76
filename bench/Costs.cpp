#include "Costs.h"

#include "Verdicts.h"
#include "kernel-opt/Pipeline/Output.h"
#include "kernel-opt/Report/Formats.h"
#include "kernel-opt/Support/System.h"
#include "kernel-opt/Support/Text.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"

namespace kopt::bench {

namespace {

struct Seconds {
  double processor = 0, wall = 0;
};

} // namespace

/// The time of one build, with or without the checks. Nothing if the file does
/// not compile.
static std::optional<Seconds> secondsToBuild(const Input &input, StringRef arch,
                                             const CorpusOptions &options,
                                             StringRef object, bool checks,
                                             bool usesNvcc) {
  constexpr unsigned timeoutSeconds = 600;
  Strings command{options.kernelCC};
  if (!checks)
    command.emplace_back("--kopt-checks=none");
  if (usesNvcc)
    command.insert(command.end(),
                   {"nvcc", "-x", "cu", ("-arch=" + arch).str()});
  else
    command.insert(command.end(),
                   {"-xcuda", ("--cuda-gpu-arch=" + arch).str()});
  command.emplace_back("-O3");
  llvm::append_range(command, input.flags);
  command.insert(command.end(), {"-c", input.path, "-o", object.str()});
  auto start = std::chrono::steady_clock::now();
  std::optional<ProcessResult> result =
      llvm::expectedToOptional(runCaptured(command, timeoutSeconds));
  std::chrono::duration<double> taken =
      std::chrono::steady_clock::now() - start;
  if (!result || result->status != 0)
    return std::nullopt;
  return Seconds{result->processorSeconds, taken.count()};
}

Error measureOverhead(ArrayRef<std::string> paths, StringRef arch,
                      const CorpusOptions &options, bool listsFiles,
                      bool usesNvcc) {
  std::vector<Input> inputs;
  for (StringRef path : paths)
    if (Error error = findInputs(path, options, {".cu"}, inputs))
      return error;
  Expected<ScratchFolder> scratch = ScratchFolder::create();
  if (!scratch)
    return scratch.takeError();
  std::string object = scratch->path("out.o");
  std::vector<double> added;
  Seconds plainTotal, checkedTotal;
  for (auto [index, input] : llvm::enumerate(inputs)) {
    // The second of two builds finds warmer caches, so they take turns.
    std::array<std::optional<Seconds>, 2> seconds;
    bool first = index % 2 != 0;
    seconds[first] =
        secondsToBuild(input, arch, options, object, first, usesNvcc);
    if (seconds[first])
      seconds[!first] =
          secondsToBuild(input, arch, options, object, !first, usesNvcc);
    auto [plain, checked] = seconds;
    if (!plain || !checked)
      continue;
    plainTotal.processor += plain->processor;
    plainTotal.wall += plain->wall;
    checkedTotal.processor += checked->processor;
    checkedTotal.wall += checked->wall;
    added.push_back(checked->processor / plain->processor - 1);
    if (listsFiles)
      llvm::outs() << llvm::formatv("{0}\t{1:f2} s\t{2:f2} s\n", input.path,
                                    plain->processor, checked->processor);
    llvm::outs().flush();
  }
  if (added.empty())
    return makeError("no input compiles");
  llvm::sort(added);
  llvm::outs() << llvm::formatv(
      "files: {0} built, {1} not compiling\n"
      "processor time added: median {2}, 90th percentile {3}, most {4}; {5} in "
      "all, to {6:f0} s\n"
      "wall time added: {7} in all\n",
      added.size(), inputs.size() - added.size(),
      percent(added[added.size() / 2]), percent(added[added.size() * 9 / 10]),
      percent(added.back()),
      percent(checkedTotal.processor / plainTotal.processor - 1),
      plainTotal.processor, percent(checkedTotal.wall / plainTotal.wall - 1));
  return Error::success();
}

/// A kernel and its launch. `statement` is repeated with its number for `#`.
static std::string generateKernel(int number, StringRef statement, int count) {
  std::string source = llvm::formatv(
      "__global__ void k{0}(const float *in, float *out, float *sum, int n) "
      "{{\n__shared__ float s[12000]; int t = threadIdx.x;\n"
      "int g = blockIdx.x * 128 * 4096 + t; float x = in[t + {0}];\n",
      number);
  for (int index = 0; index < count; ++index) {
    for (char letter : statement)
      source += letter == '#' ? std::to_string(index) : std::string(1, letter);
    source += "\n";
  }
  source += llvm::formatv("sum[g] = x; }\n"
                          "void run{0}(float *a, float *b, float *c, int n) "
                          "{{\nk{0}<<<8, 128>>>(a, b, c, n); }\n",
                          number);
  return source;
}

Error measureScaling(StringRef arch, const CorpusOptions &options) {
  struct Shape {
    StringRef name, statement;
    /// Whether the kernels multiply, rather than the statements in one.
    bool growsInKernels = false;
  };
  constexpr StringRef exchange =
      "s[t] = x; __syncthreads(); x += s[(t + #) % 128]; __syncthreads();";
  const Shape shapes[] = {
      {"one interval", "s[t + 128 * (# % 90)] += in[t + #];"},
      {"many intervals", exchange},
      {"padded indices", "{ int i = t * 90 + # % 90; s[i + (i >> 5)] += x; }"},
      {"guarded global", "if (g + # * 128 < n) out[g + # * 128] += x;"},
      {"runtime pitch", "if (t < n) out[(blockIdx.x * 4096 + #) * n + t] = x;"},
      {"many kernels", exchange, true}};
  Expected<ScratchFolder> scratch = ScratchFolder::create();
  if (!scratch)
    return scratch.takeError();
  std::string path = scratch->path("k.cu");
  for (const Shape &shape : shapes)
    for (int count : {90, 900}) {
      std::string source;
      for (int number = 0; number < (shape.growsInKernels ? count : 1);
           ++number)
        source += generateKernel(number, shape.statement,
                                 shape.growsInKernels ? 4 : count);
      if (Error error = writeFile(path, source))
        return error;
      Expected<Verification> run = verify({path}, arch, options);
      if (!run)
        return run.takeError();
      double milliseconds = 0;
      for (const KernelReport &kernel : run->report.kernels)
        milliseconds += kernel.sync->milliseconds.value_or(0);
      llvm::outs() << llvm::formatv(
          "{0}, {1} {2}: {3} in {4:f0} ms; the whole run {5:f1} s, {6} MB\n",
          shape.name, count, shape.growsInKernels ? "kernels" : "statements",
          run->report.kernels.back().sync->verdict, milliseconds,
          run->process.processorSeconds, run->process.peakBytes >> 20);
    }
  return Error::success();
}

Error measureMerge(StringRef arch, const CorpusOptions &options) {
  constexpr int files = 1000, kernelsPerFile = 20;
  Expected<ScratchFolder> scratch = ScratchFolder::create();
  if (!scratch)
    return scratch.takeError();
  std::string source, path = scratch->path("k.cu"),
                      one = scratch->path("k.json"),
                      folder = scratch->path("reports"),
                      baseline = scratch->path("baseline.json");
  for (int number = 0; number < kernelsPerFile; ++number)
    source += generateKernel(
        number,
        "s[t] = x; __syncthreads(); x += s[t * # % 128]; __syncthreads();",
        /*count=*/4);
  if (Error error = writeFile(path, source))
    return error;
  auto run = [&](Strings arguments) -> Expected<ProcessResult> {
    arguments.insert(arguments.begin(), options.kernelCC);
    Expected<ProcessResult> result = runCaptured(arguments);
    if (result && result->status != NoFault)
      return makeError(result->cause());
    return result;
  };
  Report report;
  if (Error error = run({"--kopt-only", ("--kopt-arch=" + arch).str(),
                         "--kopt-report=" + one, path})
                        .takeError())
    return error;
  if (Error error = readReport(one).moveInto(report))
    return error;
  for (int file = 0; file < files; ++file) {
    Report copy = report;
    std::string suffix = "_" + std::to_string(file);
    for (KernelReport &kernel : copy.kernels)
      kernel.symbol = kernel.name += suffix;
    for (Diagnostic &finding : copy.diagnostics)
      finding.kernel += suffix;
    if (Error error =
            writeIntoFolder(copy, folder, suffix, arch, /*variant=*/""))
      return error;
  }
  for (bool isCompact : {false, true}) {
    std::string merge = "--kopt-merge=" + folder,
                merged = "--kopt-report=" + one;
    if (Error error =
            run(isCompact ? Strings{merge, merged,
                                    "--kopt-write-baseline=" + baseline}
                          : Strings{merge, "--kopt-report=" + baseline})
                .takeError())
      return error;
    Expected<ProcessResult> result =
        run({merge, merged, "--kopt-baseline=" + baseline});
    if (!result)
      return result.takeError();
    uint64_t bytes = 0;
    std::ignore = llvm::sys::fs::file_size(baseline, bytes);
    llvm::outs() << llvm::formatv(
        "{0} kernels against a {1} baseline of {2} MB: {3:f1} s, {4} MB\n",
        grouped(int64_t{files} * kernelsPerFile),
        isCompact ? "compact" : "full", bytes >> 20, result->processorSeconds,
        result->peakBytes >> 20);
  }
  return Error::success();
}

} // namespace kopt::bench
