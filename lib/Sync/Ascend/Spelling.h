// Synchronisation steps under their names in Ascend C, for messages.
#pragma once

#include "Sync/Ascend/Step.h"

namespace kopt::pipes {

/// Such as "'SetFlag<MTE2_V>(0)'". `x` and `y` are the values of its operands.
std::string describe(const Step &step, int64_t x, int64_t y);

} // namespace kopt::pipes
