#include "Model/Lift/Handshakes.h"

#include "kernel-opt/Semantics/Primitive.h"
#include "llvm/IR/CFG.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"

namespace kopt::lift {

using namespace llvm;

/// The instructions that follow, or else precede, one of `work` on a path that
/// has no barrier.
static DenseSet<const Instruction *>
reachUpToBarriers(SmallVector<const Instruction *> work, bool isForward) {
  DenseSet<const Instruction *> reached;
  auto visit = [&](const Instruction &instruction) {
    std::optional<Primitive> kind = primitiveOf(instruction);
    if (kind != Primitive::Barrier && kind != Primitive::GridBarrier &&
        reached.insert(&instruction).second)
      work.push_back(&instruction);
  };
  while (!work.empty()) {
    const Instruction *at = work.pop_back_val();
    if (const Instruction *next =
            isForward ? at->getNextNode() : at->getPrevNode())
      visit(*next);
    else if (isForward)
      for (const BasicBlock *block : successors(at))
        visit(block->front());
    else
      for (const BasicBlock *block : predecessors(at->getParent()))
        visit(block->back());
  }
  return reached;
}

Handshakes::Handshakes(const Function &kernel,
                       const DenseSet<const Value *> &steering) {
  SmallVector<const Instruction *> waits, signals;
  for (const Instruction &instruction : instructions(kernel)) {
    if (!instruction.isAtomic() || isa<FenceInst>(instruction))
      continue;
    if (steering.contains(&instruction))
      waits.push_back(&instruction);
    if (!isa<LoadInst>(instruction))
      signals.push_back(&instruction);
  }
  if (waits.empty() || signals.empty())
    return;
  afterWait = reachUpToBarriers(std::move(waits), /*isForward=*/true);
  beforeSignal = reachUpToBarriers(std::move(signals), /*isForward=*/false);
}

} // namespace kopt::lift
