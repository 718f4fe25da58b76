// The analysis compile: a run of clang with the plugin that writes no object,
// so it is free to work around what clang does not accept.
#pragma once

#include "kernel-opt/Driver/Command.h"
#include "kernel-opt/Model/HostFacts.h"
#include "kernel-opt/Pipeline/Options.h"
#include "kernel-opt/Target/Toolkit.h"

namespace kopt {

/// What every mode of kernel-cc works with.
struct Session {
  Options options;
  /// The options that the plugin takes, as `name=value`.
  Strings pluginOptions;
  /// The folder above kernel-cc's own.
  std::string prefix;

  /// With the configuration file that applies to `inputs`, and the baseline.
  Expected<Session> configuredFor(ArrayRef<std::string> inputs) const;
  std::string pluginPath() const;
  Expected<Toolkit> toolkitFor(const Command &command) const;
  /// The targets to analyse `command` for; "" stands for the default.
  Strings archsFor(const Command &command) const;
};

/// What clang needs in order to use `toolkit`. `includeFlag` adds its folders.
Strings toolkitFlags(const Toolkit &toolkit, StringRef includeFlag);

/// `path` as seen from the current folder, if it is relative to `directory`.
std::string resolvePath(StringRef path, StringRef directory);

struct AnalysisJob {
  const Command *command = nullptr;
  std::string source;
  std::string arch;
  bool isCuda = true;
  /// Further plugin options.
  Strings options;
  bool wantsFacts = false;
};

struct AnalysisResult {
  Report report;
  HostFacts facts;
  /// The kernels that the `kernel` option left out.
  Strings unselected;
  /// Why the file could not be analysed, in one line and as clang put it.
  std::string failure, log;
};

AnalysisResult runAnalysis(const Session &session, const AnalysisJob &job);

/// The source after preprocessing, or "" if that fails.
std::string preprocess(const Session &session, const AnalysisJob &job);

/// The remark that stands for a job that failed.
Diagnostic notAnalysed(const AnalysisJob &job, const AnalysisResult &result);

/// Prints and writes a finished report, and returns the exit status.
Expected<ExitStatus> finishRun(Report report, ArrayRef<std::string> unselected,
                               const Options &options);

// The modes.
Expected<int> runBuild(const Session &session, ArrayRef<std::string> arguments);
Expected<ExitStatus> runProject(const Session &session);

/// Writes the repairs in `report` to the file that the `patch` option names,
/// after running `jobs` again on the repaired source.
Error writePatch(const Session &session, const Report &report,
                 ArrayRef<AnalysisJob> jobs);

} // namespace kopt
