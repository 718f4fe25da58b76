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
  /// The folder that the jobs of one source share, if they do. See
  /// WorkFolder.h.
  std::string workFolder;
};

struct AnalysisResult {
  Report report;
  HostFacts facts;
  /// The kernels that the `kernel` option left out.
  Strings unselected;
  /// If the file could not be analysed, the cause in one line, and all that
  /// clang printed. Both are empty otherwise. `report` then has the faults that
  /// were found before the failure.
  std::string failure, log;
  /// The failure is that a limit, a crash or a signal has ended the analysis,
  /// and not that the source cannot be read.
  bool isCutShort = false;
};

/// Runs the compile, or takes its result from the cache. Several threads may
/// call it at once.
AnalysisResult runAnalysis(const Session &session, const AnalysisJob &job);

/// Runs `work` for 0 to `count` on the cores that `options` allow, with a bar
/// on a terminal.
void forEachWithProgress(StringRef title, size_t count, const Options &options,
                         llvm::function_ref<void(size_t)> work);

/// Adds a remark for each kernel that the job's `cubin` has and its result
/// lacks.
void addUnseenKernels(const Session &session, const AnalysisJob &job,
                      AnalysisResult &result);

/// The source after preprocessing, or "" if that fails.
std::string preprocess(const Session &session, const AnalysisJob &job);

/// Adds to the report of a job that failed the remark that stands for it, and
/// an error if a proof is required.
void reportNotAnalysed(const Session &session, const AnalysisJob &job,
                       AnalysisResult &result);

} // namespace kopt
