// Words what a replay has shown.
#pragma once

#include "Safety/Replay/Observers.h"

namespace kopt {

/// "4.3 GB".
std::string describeBytes(int64_t bytes);

/// The fault. The terms of the question's buffer are constants.
Diagnostic describeUnsafety(const SyncModel &model, const Kernel &kernel,
                            const Question &question, const Scenario &scenario,
                            const Sighting &sighting);

/// Why the verdict is unknown, if no replay answers the question.
std::string describeDoubt(const Question &question);

} // namespace kopt
