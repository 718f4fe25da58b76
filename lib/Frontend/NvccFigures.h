// The analysis of a source whose build uses nvcc.
#pragma once

#include "kernel-opt/Model/DeviceModule.h"
#include "kernel-opt/Pipeline/Options.h"

namespace clang {
class CompilerInstance;
} // namespace clang

namespace kopt {

/// As `analyze`, but the figures of the kernels that `options.nvccPtx` has are
/// those of that PTX. The report says whose code each result describes.
Expected<Report> analyzeWithNvccCode(DeviceModule &device,
                                     const Options &options,
                                     clang::CompilerInstance &compiler);

} // namespace kopt
