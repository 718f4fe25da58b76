// Keeps a flag's atomicity from spreading to the data beside it.
//
// The normaliser makes an atomic of each volatile access to an array that is
// polled, since it cannot tell which elements they touch:
//
//   while (s[64] == 0) {}  // the poll
//   s[threadIdx.x] = x;    // data, if the block has 64 threads
//
// The model has the launch and the offsets. An access that cannot touch a byte
// whose value is awaited is made a plain one again, and may then
// race. That only adds pairs to check.
#pragma once

#include "Model/Lift/KnownLaunch.h"

namespace kopt::lift {

void narrowFlagAccesses(SyncModel &model, KnownLaunch &launch);

} // namespace kopt::lift
