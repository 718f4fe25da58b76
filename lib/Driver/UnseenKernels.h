// Finds the kernels that nvcc has built and the analysis compile has not seen,
// such as one under `#ifndef __clang__`.
#pragma once

#include "Driver/Analysis.h"

namespace kopt {

/// A `not-analysed` remark for each kernel that only the output of `job`'s
/// command has. None if that output is not at hand, or also holds the kernels
/// of other sources.
std::vector<Diagnostic> findUnseenKernels(const AnalysisJob &job,
                                          const AnalysisResult &result);

} // namespace kopt
