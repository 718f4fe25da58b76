// Says each thing once. One mistake in the source draws a finding in each
// instantiation, target and unrolled copy, and those make one group.
#pragma once

#include "kernel-opt/Report/Report.h"

namespace kopt {

/// Positions in a list of findings, in rising order.
using FindingGroup = std::vector<size_t>;

/// Each finding is in one group. The groups are in the order of their first.
std::vector<FindingGroup> findGroups(ArrayRef<Diagnostic> findings);

/// The finding that stands for a group. It has the targets of all, a last note
/// that names the other kernels, and long names shortened in its messages.
Diagnostic describeGroup(ArrayRef<Diagnostic> findings,
                         const FindingGroup &group);

/// One finding for each group.
std::vector<Diagnostic> groupFindings(ArrayRef<Diagnostic> findings);

/// A kernel's name with as many of its template arguments as fit on a line.
std::string shortenName(StringRef name);

} // namespace kopt
