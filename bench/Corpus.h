// Real kernels with ptxas's counts, for measuring and fitting the estimate.
#pragma once

#include "kernel-opt/Performance/Compiled.h"
#include "kernel-opt/Performance/Registers.h"

namespace kopt::bench {

struct Sample {
  std::string file;
  std::string symbol;
  LaunchBounds bounds;
  PressureProfile profile;
  int64_t sharedBytes = 0;
  /// The most words of the LLVM IR that are live at once: the baseline.
  int64_t maxLive = 0;
  CompiledKernel truth;
};

struct Corpus {
  std::vector<Sample> samples;
  /// Over every kernel of the files that compiled, sampled or not.
  double estimateSeconds = 0;
  double compileSeconds = 0;
  int64_t files = 0;
  int64_t skippedFiles = 0;
};

struct CorpusOptions {
  /// Where bitcode and ptxas's answers are kept between runs.
  std::string cacheFolder;
  /// Flags for `.cu` files that no compilation database describes.
  Strings clangFlags;
  std::string kernelCC;
  /// So that one file's template instances do not outweigh other programs.
  unsigned mostKernelsPerFile = 10;
};

/// The bitcode of `paths`: `.bc`, `.ll` and `.cu` files, folders of them, and
/// compilation databases. CUDA is compiled once, at -O3 for sm_80. PTX files
/// stay as they are.
Expected<Strings> gatherModules(ArrayRef<std::string> paths,
                                const CorpusOptions &options);

/// A kernel that several files hold, as from a library, counts once.
Expected<Corpus> loadCorpus(ArrayRef<std::string> modules, const Arch &arch,
                            const CorpusOptions &options);

struct Input {
  std::string path;
  Strings flags;
};

/// Adds the sources of a compilation database, or the files under `path` that
/// have one of `extensions`.
Error findInputs(StringRef path, const CorpusOptions &options,
                 ArrayRef<StringRef> extensions, std::vector<Input> &inputs);

} // namespace kopt::bench
