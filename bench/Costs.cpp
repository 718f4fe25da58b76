#include "Costs.h"

#include "Verdicts.h"
#include "kernel-opt/Support/System.h"
#include "kernel-opt/Support/Text.h"
#include "llvm/Support/FormatVariadic.h"

namespace kopt::bench {

/// The processor time of one build, with or without the plugin's checks.
/// Nothing if the file does not compile.
static std::optional<double> secondsToBuild(const Input &input, StringRef arch,
                                            const CorpusOptions &options,
                                            StringRef object, bool checks) {
  constexpr unsigned timeoutSeconds = 600;
  Strings command{options.kernelCC};
  if (!checks)
    command.emplace_back("--kopt-checks=none");
  command.insert(command.end(), {"-O3", ("--cuda-gpu-arch=" + arch).str()});
  llvm::append_range(command, input.flags);
  command.insert(command.end(),
                 {"-c", "-xcuda", input.path, "-o", object.str()});
  std::optional<ProcessResult> result =
      llvm::expectedToOptional(runCaptured(command, timeoutSeconds));
  return result && result->status == 0 ? std::optional(result->processorSeconds)
                                       : std::nullopt;
}

Error measureOverhead(ArrayRef<std::string> paths, StringRef arch,
                      const CorpusOptions &options, bool listsFiles) {
  std::vector<Input> inputs;
  for (StringRef path : paths)
    if (Error error = findInputs(path, options, {".cu"}, inputs))
      return error;
  Expected<ScratchFolder> scratch = ScratchFolder::create();
  if (!scratch)
    return scratch.takeError();
  std::string object = scratch->path("out.o");
  std::vector<double> added;
  double plainTotal = 0, checkedTotal = 0;
  for (auto [index, input] : llvm::enumerate(inputs)) {
    // The second of two builds finds warmer caches, so they take turns.
    std::array<std::optional<double>, 2> seconds;
    bool first = index % 2 != 0;
    seconds[first] = secondsToBuild(input, arch, options, object, first);
    if (seconds[first])
      seconds[!first] = secondsToBuild(input, arch, options, object, !first);
    auto [plain, checked] = seconds;
    if (!plain || !checked)
      continue;
    plainTotal += *plain;
    checkedTotal += *checked;
    added.push_back(*checked / *plain - 1);
    if (listsFiles)
      llvm::outs() << llvm::formatv("{0}\t{1:f2} s\t{2:f2} s\n", input.path,
                                    *plain, *checked);
    llvm::outs().flush();
  }
  if (added.empty())
    return makeError("no input compiles");
  llvm::sort(added);
  llvm::outs() << llvm::formatv(
      "files: {0} built, {1} not compiling\n"
      "time added: median {2}, 90th percentile {3}; {4} in all, to {5:f0} s\n",
      added.size(), inputs.size() - added.size(),
      percent(added[added.size() / 2]), percent(added[added.size() * 9 / 10]),
      percent(checkedTotal / plainTotal - 1), plainTotal);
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

} // namespace kopt::bench
