// The cache's entry for one analysis compile. A hit costs a run of the
// preprocessor, which lists the files that the compile would read.
#pragma once

#include "Analysis.h"
#include "kernel-opt/Pipeline/Cache.h"

namespace kopt {

class CachedAnalysis {
public:
  /// `command` is the compile without its plugin and input, and `options` are
  /// the plugin's. `outputs` are the files that it writes.
  CachedAnalysis(const Session &session, const AnalysisJob &job,
                 ArrayRef<std::string> command, ArrayRef<std::string> options,
                 Strings outputs);

  /// Writes the outputs as an earlier compile left them, if there was one.
  bool restore() const;
  /// Keeps the outputs, unless an input has changed since construction.
  void keep() const;

private:
  /// "" if an input cannot be read.
  std::string computeKey() const;

  const Session &session;
  const AnalysisJob &job;
  Strings arguments, inputs, outputs;
  /// Empty if the compile is not cached.
  std::string key;
};

} // namespace kopt
