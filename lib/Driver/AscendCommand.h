// The command lines of Ascend's compilers, `ccec` and `bisheng`.
#pragma once

#include "kernel-opt/Driver/Command.h"

namespace kopt {

/// Whether `arguments`, which leave out the program, name an Ascend core.
bool isAscendCommand(ArrayRef<std::string> arguments);

/// Keeps the sources, the target, and the flags that affect how the sources are
/// read. The vendor's own headers are left out, so that the verifier's are
/// found.
Expected<Command> parseAscendCommand(ArrayRef<std::string> arguments,
                                     StringRef directory);

} // namespace kopt
