// Instruction selection: control flow. ptxas replaces a short branch by
// predicated instructions:
//
//   if (i < n)        // ISETP P0, i, n
//     x = in[i];      // @P0 LDG x, [address]
//
// and then schedules across it. The IR blocks that are joined in this way are a
// hyperblock, and each hyperblock becomes one MachineBlock. If it is the whole
// body of a small counted loop, it is selected several times over, since ptxas
// would unroll the loop.
#include "Model/Machine/Selector.h"

#include "llvm/ADT/PostOrderIterator.h"

namespace kopt {

using namespace llvm;

static size_t sizeOf(ArrayRef<const BasicBlock *> blocks) {
  size_t size = 0;
  for (const BasicBlock *block : blocks)
    size += block->size();
  return size;
}

/// Whether `block` is a side of a branch that ptxas would predicate: it is
/// short, and has nothing that itself needs a branch or a call.
static bool canPredicate(const BasicBlock &block) {
  constexpr size_t mostInstructions = 16;
  return block.getSinglePredecessor() && block.getSingleSuccessor() &&
         block.size() <= mostInstructions &&
         none_of(block, [](const Instruction &instruction) {
           const auto *call = dyn_cast<CallBase>(&instruction);
           return instruction.isIntDivRem() ||
                  instruction.getOpcode() == Instruction::FDiv ||
                  (call && !call->doesNotAccessMemory());
         });
}

/// `head` and the blocks that follow it, up to the first branch that ptxas
/// would keep.
static SmallVector<const BasicBlock *, 1>
hyperblockFrom(const BasicBlock &head) {
  SmallVector<const BasicBlock *, 1> hyperblock{&head};
  while (isa<BranchInst>(hyperblock.back()->getTerminator())) {
    SmallVector<const BasicBlock *, 2> sides, ends;
    for (const BasicBlock *next : successors(hyperblock.back())) {
      bool isSide = succ_size(hyperblock.back()) == 2 && canPredicate(*next);
      if (isSide)
        sides.push_back(next);
      ends.push_back(isSide ? next->getSingleSuccessor() : next);
    }
    if (!all_equal(ends) || !ends.front()->hasNPredecessors(ends.size()) ||
        ends.front() == &head)
      break;
    hyperblock.append(sides);
    hyperblock.push_back(ends.front());
  }
  return hyperblock;
}

/// ptxas unrolls a small counted loop unless told not to.
unsigned
Selector::unrollFactorOf(ArrayRef<const BasicBlock *> hyperblock) const {
  constexpr size_t mostInstructions = 70;
  constexpr unsigned factor = 4;
  const Loop *loop = loops.getLoopFor(hyperblock.front());
  if (!loop || loop->getHeader() != hyperblock.front() ||
      loop->getNumBlocks() != hyperblock.size() ||
      loop->getLoopLatch() != hyperblock.back() ||
      sizeOf(hyperblock) > mostInstructions ||
      getBooleanLoopAttribute(loop, "llvm.loop.unroll.disable"))
    return 1;
  const ICmpInst *test = loop->getLatchCmpInst();
  auto isCounter = [&](const Value *value) {
    const auto *step = dyn_cast<BinaryOperator>(value);
    return isa<PHINode>(value) ||
           (step && step->getOpcode() == Instruction::Add &&
            isa<PHINode>(step->getOperand(0)) &&
            isa<ConstantInt>(step->getOperand(1)));
  };
  return test && isCounter(test->getOperand(0)) &&
                 loop->isLoopInvariant(test->getOperand(1))
             ? factor
             : 1;
}

/// Appends one iteration's instructions to the current block. Only the last
/// iteration keeps the final branch.
void Selector::selectOneCopy(ArrayRef<const BasicBlock *> hyperblock) {
  for (const BasicBlock *block : hyperblock) {
    const BasicBlock *above =
        block == hyperblock.front() ? nullptr : block->getSinglePredecessor();
    guard = above && succ_size(above) == 2
                ? regsOf(above->getTerminator()->getOperand(0)).front()
                : noReg;
    for (const Instruction &instruction : *block) {
      current = &instruction;
      currentOffsetBytes = 0;
      if (isa<PHINode>(instruction) && block == hyperblock.front())
        continue;
      if (instruction.isTerminator() &&
          (block != hyperblock.back() || !isLastCopy))
        break;
      Regs regs = select(instruction);
      values[&instruction] = {regs, currentOffsetBytes};
    }
  }
}

/// A phi after predicated code is a select on the branch's condition.
Regs Selector::selectJoin(const PHINode &phi) {
  const Instruction *branch =
      dominators[phi.getParent()]->getIDom()->getBlock()->getTerminator();
  if (phi.getNumIncomingValues() == 1)
    return regsOf(phi.getIncomingValue(0));
  Regs result;
  for (auto [one, other] :
       zip(regsOf(phi.getIncomingValue(0)), regsOf(phi.getIncomingValue(1))))
    result.push_back(emit(Unit::Integer,
                          {regsOf(branch->getOperand(0)).front(), one, other}));
  return result;
}

void Selector::selectBlock(ArrayRef<const BasicBlock *> hyperblock) {
  const BasicBlock &head = *hyperblock.front();
  materializedPointers.clear();
  for (const PHINode &phi : head.phis()) {
    Regs regs;
    for (unsigned word = wordsOf(phi.getType()); word > 0; --word) {
      regs.push_back(newReg(phi));
      kernel.blocks[blockIndex].phis.push_back({regs.back()});
    }
    values[&phi] = {regs};
  }
  unsigned copies = kernel.blocks[blockIndex].copies =
      unrollFactorOf(hyperblock);
  for (unsigned copy = 1; copy < copies; ++copy) {
    isLastCopy = false;
    selectOneCopy(hyperblock);
    SmallVector<Address> next;
    for (const PHINode &phi : head.phis())
      next.push_back(
          values.lookup(phi.getIncomingValueForBlock(hyperblock.back())));
    for (auto [phi, value] : zip(head.phis(), next))
      values[&phi] = value;
  }
  isLastCopy = true;
  selectOneCopy(hyperblock);
}

MachineKernel Selector::run() {
  DenseMap<const BasicBlock *, unsigned> indices;
  for (const BasicBlock *block :
       ReversePostOrderTraversal<Function *>(kernel.function)) {
    if (indices.contains(block))
      continue;
    blockIndex = kernel.blocks.size();
    kernel.blocks.push_back({block});
    auto hyperblock = hyperblockFrom(*block);
    for (const BasicBlock *member : hyperblock)
      indices[member] = blockIndex;
    selectBlock(hyperblock);
  }
  // A phi may name a value from a later block, so its operands are filled in
  // once every block has been selected.
  for (MachineBlock &block : kernel.blocks) {
    for (const BasicBlock *predecessor : predecessors(block.source)) {
      auto found = indices.find(predecessor);
      if (found == indices.end() ||
          is_contained(block.predecessors, found->second))
        continue;
      block.predecessors.push_back(found->second);
      auto machinePhi = block.phis.begin();
      for (const PHINode &phi : block.source->phis())
        for (Reg reg : regsOf(phi.getIncomingValueForBlock(predecessor)))
          (machinePhi++)->incoming.emplace_back(found->second, reg);
      assert(machinePhi == block.phis.end() &&
             "each word of an IR phi has one machine phi");
    }
  }
  computeLiveness(kernel);
  return std::move(kernel);
}

} // namespace kopt
