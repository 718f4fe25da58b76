// Proposes insertions that might remove a potential fault. These are guesses:
// the search in RepairPipes.cpp runs the proof on each.
#pragma once

#include "Sync/Ascend/Repair/Sites.h"

namespace kopt::pipes {

/// Actions that are added and dropped together, each with the number of its
/// site.
using Change = std::vector<std::pair<unsigned, PipeAction>>;

struct Candidate {
  Change change;
  /// How many loops are around its first site.
  size_t depth = 0;
};

/// The ids that a flag from one pipe to another may take at a site.
using IdChooser = llvm::function_ref<SmallVector<int64_t>(
    const Event &site, Pipe from, unsigned to)>;

/// The likeliest come first. With `isLastResort` it gives other candidates,
/// which slow the kernel more or need more edits.
std::vector<Candidate> findCandidates(const LiftedKernel &lifted,
                                      const Sites &sites,
                                      const PotentialPipeFault &potential,
                                      IdChooser chooseIds, bool isLastResort);

} // namespace kopt::pipes
