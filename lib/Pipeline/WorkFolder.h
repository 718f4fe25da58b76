// The folder in which the analysis of a source and the process that started it
// meet. It lets an analysis run beside the compiler, and keeps the faults that
// it has found if it crashes or is killed.
#pragma once

#include "kernel-opt/Pipeline/Options.h"
#include "kernel-opt/Report/Report.h"

namespace kopt {

/// While it exists, `awaitBuild` blocks in every process that has `folder`.
class BuildInProgress {
public:
  explicit BuildInProgress(StringRef folder);
  BuildInProgress(const BuildInProgress &) = delete;
  ~BuildInProgress();
  /// Whether it has effect. Some file systems have no locks.
  bool isLocked() const { return locked; }

private:
  int descriptor;
  bool locked;
};

/// Returns once the compiler has written the file that `options.cubin` names.
void awaitBuild(const Options &options);

/// Keeps the results of a kernel, if they have an error.
void keepFaults(const Report &part, const Options &options);

/// Merges JSON reports that are each followed by a NUL byte.
Report parseKeptFaults(StringRef text);

/// What holds of `report` although the analysis has not come to its end.
Report onlyFaults(Report report);

/// Takes out of `folder` all that was kept for a target.
Report takeKeptFaults(StringRef folder, StringRef arch);

} // namespace kopt
