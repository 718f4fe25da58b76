// The text that `--print-model` shows. docs/architecture.md explains it.
#pragma once

#include "kernel-opt/Model/SyncModel.h"

namespace kopt {

/// The model's launch, memory objects, loops and events, a line at a time.
Strings printModel(const SyncModel &model);

} // namespace kopt
