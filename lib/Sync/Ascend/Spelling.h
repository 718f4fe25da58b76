// Steps and inputs under their names in Ascend C, for messages.
#pragma once

#include "Sync/Ascend/Step.h"

namespace kopt::pipes {

/// Such as "'SetFlag<MTE2_V>(0)'". `x` and `y` are the values of its operands.
std::string describe(const Step &step, int64_t x, int64_t y);

/// The arguments and members of tiling data in `term`, as in "'a' and 'b'".
/// Past the first few, they are only counted.
std::string quoteInputsOf(const SyncModel &model, Term term);

} // namespace kopt::pipes
