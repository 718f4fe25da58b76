// The modes of kernel-cc that have a file of their own, and their common end.
#pragma once

#include "Driver/Analysis.h"

namespace kopt {

/// Runs the compiler that `arguments` ask for, and analyses what it compiles.
/// Returns the build's exit status, unless the compiler replaces this process.
Expected<int> runBuild(const Session &session, ArrayRef<std::string> arguments);

/// Analyses the sources that `arguments` name.
Expected<ExitStatus> runOnly(const Session &session, Strings arguments);

/// Analyses every CUDA file of a compilation database.
Expected<ExitStatus> runProject(const Session &session);

/// Makes one report of those that a build left in a folder.
Expected<ExitStatus> runMerge(const Session &session);

/// Warns of each entry of the configuration file that matches no kernel of a
/// whole project. It is silent if `report` may lack some of the kernels.
void warnOfUnusedEntries(const Report &report, const Options &options);

/// Writes the repairs in `report` to the file that the `patch` option names,
/// after running `jobs` again on the repaired source.
Error writePatch(const Session &session, const Report &report,
                 ArrayRef<AnalysisJob> jobs);

/// Prints and writes a finished report, and returns the exit status. A report
/// with no kernel is an error, which suggests a name from `unselected`. The
/// run of a project or a merge ends with a summary.
Expected<ExitStatus> finishRun(Report report, ArrayRef<std::string> unselected,
                               const Options &options);

} // namespace kopt
