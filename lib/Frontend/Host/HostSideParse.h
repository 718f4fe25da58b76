// Reads a file's launches as the host compile sees them.
//
// The plugin runs in the device compile, where `__CUDA_ARCH__` is defined. If
// host code depends on that macro (see ArchMacroWatcher.h), the launches that
// it sees are not those that run. So the file is parsed a second time without
// the macro, and the launches are taken from that parse.
#pragma once

#include "kernel-opt/Model/HostFacts.h"

namespace clang {
class CompilerInstance;
} // namespace clang

namespace kopt::host {

/// Nothing if the file cannot be parsed that way. Prints and writes nothing.
std::optional<HostFacts> readHostSide(clang::CompilerInstance &device,
                                      const HostFacts *foreign);

} // namespace kopt::host
