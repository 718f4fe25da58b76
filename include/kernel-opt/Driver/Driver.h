// The entry point of kernel-cc.
#pragma once

#include "kernel-opt/Support/Basics.h"

namespace kopt {

/// Runs kernel-cc on `arguments`, which leave out the program, and returns its
/// exit status. `programPath` locates the plugin and the analysis headers. In a
/// build it may replace this process by the compiler.
int runDriver(StringRef programPath, ArrayRef<std::string> arguments);

} // namespace kopt
