// Measures the verifier, or the register estimate against ptxas, or fits the
// estimate's terms.
#include "Costs.h"
#include "Fit.h"
#include "Reading.h"
#include "Verdicts.h"

#include "kernel-opt/Support/System.h"
#include "kernel-opt/Support/Text.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/Path.h"

using namespace kopt;
using namespace kopt::bench;
namespace cl = llvm::cl;

static cl::OptionCategory category("kernel-bench options");
static cl::opt<std::string>
    mode(cl::Positional, cl::Required,
         cl::desc("registers|fit|sync|safety|ptx|overhead|scaling|merge"),
         cl::cat(category));
static cl::list<std::string>
    paths(cl::Positional, cl::desc("<file, folder or compilation database>..."),
          cl::cat(category));
static cl::list<std::string>
    archNames("arch", cl::CommaSeparated,
              cl::desc("Targets (default: sm_80,sm_90)"), cl::cat(category));
static cl::list<std::string>
    flags("flag", cl::desc("A clang flag for .cu files"), cl::cat(category));
static cl::opt<std::string>
    cache("cache", cl::init(".cache/bench"),
          cl::desc("Where bitcode and ptxas's answers are kept"),
          cl::cat(category));
static cl::opt<bool> listKernels("list",
                                 cl::desc("Print a line for each kernel"),
                                 cl::cat(category));

static cl::opt<bool>
    usesNvcc("nvcc", cl::desc("Measure the overhead behind the nvcc on PATH"),
             cl::cat(category));

static void measure(const Corpus &corpus, const Arch &arch,
                    const RegisterModel &model) {
  auto estimate = [&](const Sample &sample) {
    return estimateRegisters(sample.profile, arch, sample.bounds, model);
  };
  if (listKernels) {
    for (const Sample &sample : corpus.samples) {
      RegisterEstimate guess = estimate(sample);
      llvm::outs() << llvm::formatv(
          "{0}\t{1}\t{2}\tptxas {3}\testimate {4} ({5} to {6})\tshared {7} "
          "{8}\n",
          arch.name(), sample.file, sample.symbol, sample.truth.registers,
          guess.registers, guess.range.low, guess.range.high,
          sample.truth.sharedBytes, sample.sharedBytes);
    }
  }
  Accuracy ours = scoreEstimates(corpus, arch, estimate);
  Accuracy plain = scoreEstimates(corpus, arch, [&](const Sample &sample) {
    return RegisterEstimate{
        std::min(sample.maxLive, registerCap(arch, sample.bounds))};
  });
  llvm::outs() << llvm::formatv("{0}: {1} kernels of {2} files ({3} more have "
                                "no kernel or do not assemble)\n",
                                arch.name(), corpus.samples.size(),
                                corpus.files, corpus.skippedFiles)
               << llvm::formatv(
                      "  estimate        median {0}, 90th percentile {1}, same "
                      "occupancy {2}, in range {3}, shared exact {4}\n",
                      percent(ours.median), percent(ours.ninetieth),
                      percent(ours.sameOccupancy), percent(ours.inRange),
                      percent(ours.sharedExact))
               << llvm::formatv("  plain liveness  median {0}, 90th percentile "
                                "{1}, same occupancy {2}\n",
                                percent(plain.median), percent(plain.ninetieth),
                                percent(plain.sameOccupancy))
               << llvm::formatv("  time            estimate {0:f1} s, llc and "
                                "ptxas {1:f1} s: {2:f0} times as fast\n",
                                corpus.estimateSeconds, corpus.compileSeconds,
                                corpus.compileSeconds / corpus.estimateSeconds);
}

static Error run(const char *program) {
  if (!llvm::is_contained({"registers", "fit", "sync", "safety", "ptx",
                           "overhead", "scaling", "merge"},
                          mode.getValue()))
    return makeError("unknown mode '" + mode +
                     "'; expected 'registers', 'fit', 'sync', 'safety', "
                     "'ptx', 'overhead', "
                     "'scaling' or 'merge'");
  if (paths.empty() && mode != "scaling" && mode != "merge" && mode != "ptx")
    return makeError("no input");
  std::string self = llvm::sys::fs::getMainExecutable(program, &category);
  llvm::SmallString<128> cacheFolder(cache);
  std::ignore = llvm::sys::fs::make_absolute(cacheFolder);
  CorpusOptions options{
      std::string(cacheFolder), flags,
      joinPath(llvm::sys::path::parent_path(self), "kernel-cc")};
  std::string firstArch = archNames.empty() ? "sm_80" : archNames.front();
  if (mode == "sync" || mode == "safety")
    return measureVerdicts(paths, firstArch, options, mode, listKernels);
  if (mode == "ptx")
    return measureReading(paths, options, listKernels);
  if (mode == "overhead")
    return measureOverhead(paths, firstArch, options, listKernels, usesNvcc);
  if (mode == "merge")
    return measureMerge(firstArch, options);
  if (mode == "scaling")
    return measureScaling(firstArch, options);
  Expected<Strings> modules = gatherModules(paths, options);
  if (!modules)
    return modules.takeError();
  for (const std::string &name :
       archNames.empty() ? Strings{"sm_80", "sm_90"} : Strings(archNames)) {
    Expected<const Arch *> arch = findArch(name);
    if (!arch)
      return arch.takeError();
    Expected<Corpus> corpus = loadCorpus(*modules, **arch, options);
    if (!corpus)
      return corpus.takeError();
    RegisterModel model =
        mode == "fit" ? fitModel(*corpus, **arch) : fittedRegisterModel(**arch);
    measure(*corpus, **arch, model);
    if (mode == "fit")
      llvm::outs() << "  {" << (*arch)->capability << ", " << describe(model)
                   << "},\n";
  }
  return Error::success();
}

int main(int argc, char **argv) {
  llvm::InitLLVM init(argc, argv);
  cl::HideUnrelatedOptions(category);
  cl::ParseCommandLineOptions(
      argc, argv, "Measures the verifier and the register estimate\n");
  if (Error error = run(argv[0])) {
    llvm::errs() << "kernel-bench: error: " << toString(std::move(error))
                 << "\n";
    return CouldNotRun;
  }
  return NoFault;
}
