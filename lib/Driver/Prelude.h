// Clang reads some 40,000 lines of CUDA's and the C++ library's headers before
// the first line of any source, which takes two thirds of the time that nvcc
// takes for a small file. So an analysis compile has them precompiled.
#pragma once

#include "Driver/Analysis.h"

namespace kopt {

/// The path of the precompiled headers for `command`, which are made if they
/// are not there. It is "" if they cannot be made or kept.
std::string findPrelude(const Session &session, const AnalysisJob &job,
                        ArrayRef<std::string> command);

/// The flags with which a compile uses them.
Strings preludeFlags(StringRef prelude);

/// Whether clang's `output` says that it cannot use them, as it does after one
/// of the headers has changed.
bool isPreludeRefused(StringRef output, StringRef prelude);

} // namespace kopt
