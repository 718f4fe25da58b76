// nvcc's own code for a source, where no build is waiting for the analysis. Its
// PTX gives the figures, and the verdicts too if clang cannot parse the source.
#pragma once

#include "Driver/Analysis.h"

namespace kopt {

/// Whether the job may run nvcc.
bool readsNvccCode(const Session &session, const AnalysisJob &job);

/// Compiles the job's source to PTX.
Error writeNvccPtx(const Session &session, const AnalysisJob &job,
                   StringRef path, unsigned timeoutSeconds);

/// Runs kernel-opt on the PTX at `path`. `cause` says why clang has failed.
Expected<Report> analyzeNvccPtx(const Session &session, const AnalysisJob &job,
                                StringRef path, StringRef cause,
                                unsigned timeoutSeconds);

} // namespace kopt
