// A core's steps, nested by their loops and by the conditions that they share.
#pragma once

#include "Program.h"

namespace kopt::pipes {

/// A step, a loop, or else a body under a condition.
struct Node {
  const Step *step = nullptr;
  int loop = -1;
  Term condition;
  /// What each of a step's accesses needs beyond the conditions around it.
  Terms ownGuards;
  std::vector<Node> body;
};

std::vector<Node> buildTree(const SyncModel &model, ArrayRef<Step> steps);

} // namespace kopt::pipes
