// Reads the CUDA runtime's launch structures out of an abstract state.
#pragma once

#include "Frontend/Host/HostState.h"

namespace kopt::host {

/// The `dim3` at `place`.
ExprDim3 readExtents(const State &state, const Place &place);

/// The `cudaLaunchConfig_t` at `configuration`. If some of its attributes
/// cannot be read, and none of the others gives a cluster, the launch has a
/// cluster of unknown extents.
Launch readConfiguration(const State &state, const Place &configuration);

/// The `cudaKernelNodeParams` at `parameters`. Its attributes are set by other
/// calls, so they count as not read.
Launch readGraphNode(const State &state, const Place &parameters);

/// The arguments of `kernel` behind `void *arguments[] = {&a, &b}`, where
/// `first` is `arguments[0]`. Empty unless the array is a whole variable. A
/// struct is given as a pointer to it.
std::vector<Value> readArgumentArray(const State &state, const Place &first,
                                     const clang::FunctionDecl *kernel);

} // namespace kopt::host
