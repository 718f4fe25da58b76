// Joins nvcc's PTX for a source with what clang has read of the same source.
#pragma once

#include "kernel-opt/Model/DeviceModule.h"

namespace kopt {

/// Moves the kernels that the PTX at `path` has too out of `clangs`, into a
/// module whose performance analyses read that PTX. They keep their launches.
/// Unless `isVerified`, the verifiers still read clang's code, which no
/// optimiser has changed.
/// `spellPath` gives the name that clang has for one of nvcc's source files.
Expected<DeviceModule>
takeNvccKernels(DeviceModule &clangs, StringRef path, bool isVerified,
                llvm::function_ref<std::string(StringRef)> spellPath);

} // namespace kopt
