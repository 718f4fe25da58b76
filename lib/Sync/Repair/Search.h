// Takes from a plan all that the verifier does not miss, the dearest part
// first.
//
// Parts can stand in for each other. In a pipelined loop, a wait for every copy
// saves a barrier, but it exposes the latency of global memory in each
// iteration, which is that of some twenty barriers. So the parts are ranked by
// the latency model and by the loops around them, and each is dropped or
// weakened while all the cheaper ones are still there to take over its work.
//
// Every plan that is kept has been verified, so the result is as sound as a
// proof. Nothing can be dropped from it, though another plan may cost less.
#pragma once

#include "Sync/Repair/Trial.h"

#include <deque>

namespace kopt {

bool isOverBudget(const std::deque<Trial> &trials);

/// Every trial accepts `start`. `depths` has the loops around each site.
SyncPlan minimizePlan(const SyncPlan &start, std::deque<Trial> &trials,
                      const std::map<unsigned, size_t> &depths);

} // namespace kopt
