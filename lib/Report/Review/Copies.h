// Tells a file that has moved from a new file that resembles an old one.
//
// A fingerprint leaves out the path, so that a baseline survives a move. A run
// on one file therefore cannot tell from the reports whether `new/k.cu` is the
// baseline's `old/k.cu` or a second file. The checkout can: after a move, the
// old place no longer holds the code.
#pragma once

#include "Report/SourceFiles.h"

namespace kopt {

/// Whether the code of the baseline's finding `old` is still in its own file,
/// and `finding` lies in another file of the same checkout. The checkout is the
/// current folder, or that of the file `baselinePath`.
bool isCopyOf(const Diagnostic &finding, const Diagnostic &old,
              StringRef baselinePath, SourceFiles &sources);

} // namespace kopt
