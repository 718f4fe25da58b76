// What the analysis costs: in a build, and as kernels grow or multiply.
#pragma once

#include "Corpus.h"

namespace kopt::bench {

/// Builds each CUDA file with and without the plugin's default checks, and
/// compares the processor time. With `listsFiles`, prints a line for each.
Error measureOverhead(ArrayRef<std::string> paths, StringRef arch,
                      const CorpusOptions &options, bool listsFiles,
                      bool usesNvcc);

/// The time and memory of merging many kernels against a baseline.
Error measureMerge(StringRef arch, const CorpusOptions &options);

/// Analyses generated files of two sizes, one ten times the other.
Error measureScaling(StringRef arch, const CorpusOptions &options);

} // namespace kopt::bench
