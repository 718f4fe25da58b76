// Turns the values that the host passes to a kernel into those of a Launch.
//
// A pointer may be a choice, and so the launch has a case for each way in which
// its pointers can overlap:
//
//   scale<<<grid, 256>>>(inPlace ? in : out, in);
//   // one case with both in one buffer if `inPlace`, and one with two buffers
#pragma once

#include "Frontend/Host/HostScalars.h"

namespace kopt::host {

/// Sets the arguments, the buffers and the host values of `launch`, whose shape
/// is known. A struct is given as a pointer to it. Returns the launch as a step
/// of the device's history, without the kernel's symbol.
DeviceStep readArguments(Launch &launch, const clang::FunctionDecl &kernel,
                         ArrayRef<Value> arguments, const State &state,
                         const Memory &memory);

} // namespace kopt::host
