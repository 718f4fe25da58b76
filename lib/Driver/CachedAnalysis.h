// Lets kernel-cc skip an analysis compile whose inputs have not changed. A hit
// still costs a run of the preprocessor, which lists the files that the compile
// would read.
#pragma once

#include "Driver/Analysis.h"
#include "Pipeline/CompileInputs.h"

namespace kopt {

class CachedAnalysis {
public:
  /// `command` is the clang command without its plugin and its source file.
  /// `outputs` are the files that the plugin writes.
  CachedAnalysis(const Session &session, const AnalysisJob &job,
                 ArrayRef<std::string> command,
                 ArrayRef<std::string> pluginOptions, Strings outputs);

  /// Writes the outputs as an earlier compile left them. Returns false on a
  /// miss.
  bool restore() const;
  /// Stores the outputs, unless an input was edited while the compile ran.
  void keep() const;

private:
  const Options &options;
  CompileInputs inputs;
  Strings outputs;
  /// Empty if the compile is not cached.
  std::string key;
};

} // namespace kopt
