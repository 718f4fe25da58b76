// Register pressure, line by line.
#pragma once

#include "kernel-opt/Model/Machine.h"
#include "kernel-opt/Report/Report.h"

namespace kopt {

/// The most registers that hold values at any instruction of each line, in the
/// order of the source. Each block is taken in the order that needs the fewest.
/// What ptxas adds for itself is not counted.
std::vector<LinePressure> profileLines(const MachineKernel &kernel);

} // namespace kopt
