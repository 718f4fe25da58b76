// Runs the verifier over many files, and sums up verdicts, reasons and time.
#pragma once

#include "Corpus.h"

namespace kopt::bench {

/// With `listsKernels`, prints a line for each kernel too.
Error measureVerdicts(ArrayRef<std::string> paths, StringRef arch,
                      const CorpusOptions &options, bool listsKernels);

/// Times generated kernels of two sizes, one ten times the other.
Error measureScaling(StringRef arch, const CorpusOptions &options);

} // namespace kopt::bench
