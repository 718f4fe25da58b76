#include "Model/PureBranches.h"

#include "Model/Normalize/CheckedLocals.h"
#include "llvm/IR/IntrinsicInst.h"

namespace kopt {

using namespace llvm;

static bool hasNoEffect(const Instruction &step) {
  const auto *call = dyn_cast<IntrinsicInst>(&step);
  if (call && call->getIntrinsicID() == Intrinsic::fake_use)
    return !isKeptOperand(step);
  return !step.mayWriteToMemory() ||
         (isa<CallInst>(step) &&
          cast<CallInst>(step).getCalledOperand()->getName().starts_with(
              "__nv_"));
}

/// Whether every path from `block` comes to `join` with no effect, within the
/// blocks that are left to visit. A loop uses them up.
static bool leadsTo(const BasicBlock &block, const BasicBlock &join,
                    unsigned &blocksLeft) {
  if (&block == &join)
    return true;
  if (blocksLeft == 0 || !all_of(block, hasNoEffect))
    return false;
  --blocksLeft;
  return all_of(successors(&block), [&](const BasicBlock *next) {
    return leadsTo(*next, join, blocksLeft);
  });
}

const BasicBlock *PureBranches::joinOf(const Instruction &branch) {
  auto [entry, isNew] = joins.try_emplace(&branch);
  if (!isNew || branch.getNumSuccessors() < 2)
    return entry->second;
  if (!postDominators)
    postDominators.emplace(const_cast<Function &>(kernel));
  const DomTreeNode *node = postDominators->getNode(branch.getParent());
  const BasicBlock *join =
      node && node->getIDom() ? node->getIDom()->getBlock() : nullptr;
  unsigned blocksLeft = 64;
  if (join && all_of(successors(&branch), [&](const BasicBlock *side) {
        return leadsTo(*side, *join, blocksLeft);
      }))
    entry->second = join;
  return entry->second;
}

} // namespace kopt
