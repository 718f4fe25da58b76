#include "Model/Lift/Regions.h"

namespace kopt::lift {

using namespace llvm;

/// The nearest common ancestor of two nodes of a tree, in which each node has a
/// higher number than its parent.
static unsigned commonAncestor(unsigned a, unsigned b,
                               ArrayRef<unsigned> parents) {
  while (a != b) {
    unsigned &deeper = a > b ? a : b;
    deeper = parents[deeper];
  }
  return a;
}

Region findRegion(const Loop *loop, const LoopInfo &loops,
                  const DominatorTree &dominators) {
  const BasicBlock *start = loop ? loop->getHeader() : dominators.getRoot();
  auto targetsOf = [&](const BasicBlock *block) {
    SmallVector<BasicBlock *> targets;
    if (const Loop *inner = loops.getLoopFor(block); inner != loop)
      inner->getUniqueExitBlocks(targets);
    else
      append_range(targets, successors(const_cast<BasicBlock *>(block)));
    return targets;
  };
  auto staysInside = [&](const BasicBlock *block) {
    return block != start && (!loop || loop->contains(block));
  };

  // A depth-first search numbers the blocks in post-order, from 1. A block's
  // targets are finished before it is, so the same pass can build the
  // post-dominator tree, whose root stands for every way out of the region.
  constexpr unsigned outside = 0;
  Region region;
  DenseMap<const BasicBlock *, unsigned> numbers;
  std::vector<unsigned> postDominators{outside};
  std::vector<std::pair<const BasicBlock *, SmallVector<BasicBlock *>>> stack{
      {start, targetsOf(start)}};
  while (!stack.empty()) {
    if (auto &pending = stack.back().second; !pending.empty()) {
      const BasicBlock *next = pending.pop_back_val();
      if (staysInside(next) && numbers.try_emplace(next, outside).second)
        stack.emplace_back(next, targetsOf(next));
      continue;
    }
    const BasicBlock *block = stack.back().first;
    stack.pop_back();
    std::optional<unsigned> common;
    for (const BasicBlock *target : targetsOf(block)) {
      unsigned number = staysInside(target) ? numbers[target] : outside;
      common =
          common ? commonAncestor(*common, number, postDominators) : number;
    }
    unsigned postDominator = common.value_or(outside);
    if (postDominator != outside)
      if (const BasicBlock *join = region.blocks[postDominator - 1];
          dominators.dominates(block, join))
        region.controlEquivalent[join] = block;
    numbers[block] = postDominators.size();
    postDominators.push_back(postDominator);
    region.blocks.push_back(block);
  }
  std::reverse(region.blocks.begin(), region.blocks.end());
  return region;
}

} // namespace kopt::lift
