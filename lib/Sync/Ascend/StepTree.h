// Recovers structured control flow from a flat list of guarded steps.
//
// The lifter gives each event its whole guard and no branches. Steps that
// follow each other and share a conjunct are put back under one `if`, so that
// the proof and the replay test that condition once, and treat the steps as one
// path.
#pragma once

#include "Sync/Ascend/Step.h"

namespace kopt::pipes {

/// Exactly one of `step`, `loop` and `condition` is set.
struct Node {
  const Step *step = nullptr;
  /// An index into SyncModel::loops.
  int loop = -1;
  Term condition;
  /// For each access of the step, the part of its guard that the enclosing
  /// nodes do not test.
  Terms ownGuards;
  std::vector<Node> body;
};

/// The nodes point into `steps`.
std::vector<Node> buildTree(const SyncModel &model, ArrayRef<Step> steps);

} // namespace kopt::pipes
