// What identifies a finding once its line has moved.
#pragma once

#include "Report/SourceFiles.h"

namespace kopt {

/// From the finding's id, its kernel and the code on its line. No path and no
/// number of a line or a witness goes into it.
std::string fingerprintOf(const Diagnostic &finding, SourceFiles &sources);

/// The same from its message in place of its code, for a report that has no
/// fingerprints.
std::string fingerprintOfMessage(const Diagnostic &finding);

/// `message` without its digits, commas and full stops.
std::string withoutNumbers(StringRef message);

} // namespace kopt
