// What the clang plugin hands back to kernel-cc, which runs it in a child
// process with the `quiet` option and reads the file that `report` names.
//
// The file is a JSON report with one further member, "unselected_kernels".
// Readers of reports ignore members that they do not know, so the file is also
// an ordinary report.
#pragma once

#include "kernel-opt/Model/Kernel.h"
#include "kernel-opt/Pipeline/Options.h"

namespace kopt {

struct PluginOutput {
  Report report;
  /// The names of the kernels that the `kernel` option left out. With them,
  /// kernel-cc can tell a mistyped pattern from a file that has no kernel.
  Strings unselectedKernels;
};

/// The names of those of `kernels` that `options` do not select.
Strings findUnselectedKernels(ArrayRef<Kernel> kernels, const Options &options);

/// Whether a build prints `finding`, by the plugin or by kernel-cc. Without the
/// `checks` option it prints the faults, and what keeps it from finding them.
bool isPrintedByBuild(const Diagnostic &finding, const Options &options);

/// Writes to `options.report`, if that is set, with the findings of
/// `require-proof` added. Formats other than JSON hold only the report.
Error writePluginOutput(PluginOutput output, const Options &options);

Expected<PluginOutput> readPluginOutput(StringRef path);

/// For a build that writes no report: prints the text report to standard error
/// if `print-model` or `stats` asks for what only a report shows.
void printInspection(const Report &report, const Options &options);

} // namespace kopt
