// The last steps of a run, once every kernel is in the report.
#pragma once

#include "kernel-opt/Pipeline/Options.h"
#include "kernel-opt/Report/Report.h"

namespace kopt {

/// Adds the mixes that `options.coResident` asks for, on each target.
Error addCoResidency(Report &report, const Options &options);

/// Applies NOLINT comments and the baseline. It may be called again once more
/// has been merged in.
void reviewReport(Report &report, const Options &options);

/// The report in the format that the options ask for.
std::string renderReport(const Report &report, const Options &options);

/// Writes the report to `options.report`, or else to standard output if
/// `toStandardOutput`.
Error writeReport(const Report &report, const Options &options,
                  bool toStandardOutput);

/// Writes one compile's report under a name of its own, so that parallel
/// compiles share the folder and a rebuild replaces its earlier report.
/// `variant` tells apart compiles of one source.
Error writeIntoFolder(const Report &report, StringRef folder, StringRef source,
                      StringRef arch, StringRef variant);

/// Merges the JSON reports in `folder`, other than the file `except`.
Expected<Report> mergeFolder(StringRef folder, StringRef except);

/// An `occupancy` remark for each launch, for builds that ask for them.
std::vector<Diagnostic> summarize(const Report &report);

/// Prints the tables for `--list-gpus`.
Error listGpus(const Options &options);

/// Prints "PROGRAM: error: ..." and returns the status for it.
ExitStatus reportFailure(StringRef program, Error error);

} // namespace kopt
