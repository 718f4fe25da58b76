// What might cure a concern, and where. The search tries each on the verifier.
#pragma once

#include "Sites.h"

namespace kopt::pipes {

/// Actions that are added and dropped together, each with its site.
using Change = std::vector<std::pair<unsigned, PipeAction>>;

struct Cure {
  Change change;
  /// The loops around its sites.
  size_t depth = 0;
};

/// The ids that a flag from one pipe to another may take at a site.
using IdChooser = llvm::function_ref<SmallVector<int64_t>(
    const Event &site, Pipe from, unsigned to)>;

/// The likeliest come first. The last resorts are slower to run, or longer.
std::vector<Cure> findCures(const Lifted &lifted, const Sites &sites,
                            const Concern &concern, IdChooser chooseIds,
                            bool isLastResort);

} // namespace kopt::pipes
