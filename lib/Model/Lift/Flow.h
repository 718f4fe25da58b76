// An edge of the control-flow graph, as the lifter follows it.
#pragma once

#include "kernel-opt/Symbolic/Term.h"

namespace llvm {
class BasicBlock;
} // namespace llvm

namespace kopt::lift {

struct Flow {
  const llvm::BasicBlock *to = nullptr;
  /// When a thread takes the edge, given that it has begun the current
  /// iteration of the innermost loop, or the kernel if there is no loop.
  Term guard;
  /// What the edge passes to the phis of `to`: a term for each of their leaves.
  std::vector<Term> phis;
};

using Flows = std::vector<Flow>;

/// The ways in which one iteration of a loop can end.
struct IterationEnds {
  Flows exits;
  /// All the back edges as one. Its guard is false if none can be taken.
  Flow backEdge;
};

} // namespace kopt::lift
