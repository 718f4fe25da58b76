// The analyses of a build whose compiler cannot load the plugin.
#pragma once

#include "Driver/Analysis.h"

namespace kopt {

/// Runs the compiler, and analyses what `command` compiles: at the same time,
/// where that can be done. Returns the build's exit status.
Expected<int> buildAndAnalyze(const Session &session,
                              ArrayRef<std::string> commandLine,
                              Command command);

} // namespace kopt
