// The analysis compile: a run of clang with the plugin, in a child process. It
// writes no object, so it is free to add flags and headers that make clang
// accept code which was written for nvcc.
#pragma once

#include "Driver/Session.h"
#include "kernel-opt/Model/HostFacts.h"

namespace kopt {

/// One source file to analyse for one target.
struct AnalysisJob {
  const Command *command = nullptr;
  std::string source;
  /// Empty for the default target.
  std::string arch;
  /// False for a plain C++ file, which is read only for its launches.
  bool isCuda = true;
  /// Further plugin options.
  Strings options;
  /// Whether to return what the host code does with other files' kernels.
  bool wantsFacts = false;
};

struct AnalysisResult {
  Report report;
  HostFacts facts;
  /// The kernels that the `kernel` option left out.
  Strings unselected;
  /// If the file could not be analysed, the cause in one line, and all that
  /// clang printed. Both are empty otherwise.
  std::string failure, log;
};

/// Runs the compile, or takes its result from the cache. Several threads may
/// call it at once.
AnalysisResult runAnalysis(const Session &session, const AnalysisJob &job);

/// The source after preprocessing, or "" if that fails.
std::string preprocess(const Session &session, const AnalysisJob &job);

/// Adds to the report of a job that failed the remark that stands for it, and
/// an error if a proof is required.
void reportNotAnalysed(const Session &session, const AnalysisJob &job,
                       AnalysisResult &result);

} // namespace kopt
