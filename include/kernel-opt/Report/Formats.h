// Reading and writing reports.
#pragma once

#include "kernel-opt/Report/Report.h"

namespace kopt {

/// The `version` field of the JSON that this release writes.
inline constexpr int64_t reportVersion = 1;

std::string renderJSON(const Report &report);
Expected<Report> parseReport(StringRef json);
Expected<Report> readReport(StringRef path);

/// Calls `visit` for every location among the report's fields.
void forEachLocation(Report &report,
                     llvm::function_ref<void(Location &)> visit);

/// The kernels and their figures. printDiagnostics prints the findings.
std::string renderText(const Report &report);

/// The findings as SARIF 2.1.0, with paths relative to the current folder.
std::string renderSARIF(const Report &report);

/// One page that needs no other file. It quotes the sources that can be read.
std::string renderHTML(const Report &report);

/// Static plus dynamic shared bytes. The sum saturates, since a report that was
/// read from a file may hold any numbers.
int64_t sharedBytesOf(const Resources &resources,
                      std::optional<int64_t> dynamicBytes);

/// "50%: 4 blocks, 32 warps per SM; limited by registers".
std::string describeOccupancy(const Occupancy &occupancy);

/// Prints diagnostics as a compiler would, quoting source lines where the files
/// can be read. Accepted ones are left out, and the copies of one finding print
/// once. With `faultsAsWarnings`, errors are labelled as in a build.
void printDiagnostics(ArrayRef<Diagnostic> diagnostics, llvm::raw_ostream &out,
                      bool faultsAsWarnings = false);

} // namespace kopt
