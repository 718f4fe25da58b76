// What Triton leaves beside NAME.ptx in its cache: NAME.json has the launch's
// warps and shared memory, and NAME.ttir the parameters' names and what the
// kernel was specialised on.
#pragma once

#include "kernel-opt/Model/DeviceModule.h"

namespace kopt {

/// `path` with another extension in place of its last.
std::string withExtension(StringRef path, StringRef extension);

/// Gives the kernels of the PTX at `path` the launch that the files beside it
/// describe. It does nothing if there are none, or they are not Triton's.
Error readTritonMetadata(StringRef path, DeviceModule &device);

} // namespace kopt
