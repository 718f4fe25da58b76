// Runs the verifier over many files, and sums up verdicts, reasons and time.
#pragma once

#include "Corpus.h"
#include "kernel-opt/Report/Report.h"
#include "kernel-opt/Support/System.h"

namespace kopt::bench {

struct Verification {
  Report report;
  ProcessResult process;
};

/// Runs the verifier "sync" or "safety" on one file. The error is "crash" if it
/// crashed or hung.
Expected<Verification> verify(const Input &input, StringRef arch,
                              const CorpusOptions &options,
                              StringRef check = "sync");

/// With `listsKernels`, prints a line for each kernel too.
Error measureVerdicts(ArrayRef<std::string> paths, StringRef arch,
                      const CorpusOptions &options, StringRef check,
                      bool listsKernels);

} // namespace kopt::bench
