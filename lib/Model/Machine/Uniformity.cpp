// Finds the values that are the same in all lanes of a warp, which ptxas can
// keep in uniform registers from sm_75 on:
//
//   int base = blockIdx.x * 256;   // uniform
//   int i = base + threadIdx.x;    // divergent
//
// Everything starts as uniform. Divergence then spreads to a fixed point, from
// its sources (the thread's id, loads and calls) through operands, and through
// the phis that join the sides of a divergent branch.
//
// The answer only chooses register classes, and is no basis for a proof: a
// value that lanes carry out of a loop in different iterations may still count
// as uniform.
#include "kernel-opt/Model/Uniformity.h"

#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/PostDominators.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Support/NVPTXAddrSpace.h"

namespace kopt {

using namespace llvm;

StringRef specialRegisterOf(const Value &value) {
  const auto *call = dyn_cast<CallInst>(&value);
  if (!call || !call->arg_empty())
    return "";
  if (const auto *assembly = dyn_cast<InlineAsm>(call->getCalledOperand())) {
    StringRef text = StringRef(assembly->getAsmString()).trim();
    if (!text.starts_with("mov.") || text.count(';') > 1)
      return "";
    return text.split('%').second.take_while([](char letter) {
      return isAlnum(letter) || letter == '.' || letter == '_';
    });
  }
  StringRef name = call->getCalledOperand()->getName();
  return name.consume_front("llvm.nvvm.read.ptx.sreg.") ? name : "";
}

static bool isSourceOfDivergence(const Instruction &instruction) {
  if (StringRef name = specialRegisterOf(instruction); !name.empty())
    return name.starts_with("tid") || name.starts_with("lane") ||
           name.starts_with("clock");
  if (const auto *load = dyn_cast<LoadInst>(&instruction)) {
    const Value *object = getUnderlyingObject(load->getPointerOperand());
    const auto *argument = dyn_cast<Argument>(object);
    // Only constant memory and by-value arguments are known not to change.
    return object->getType()->getPointerAddressSpace() !=
               NVPTXAS::ADDRESS_SPACE_CONST &&
           !(argument && argument->hasByValAttr());
  }
  if (const auto *call = dyn_cast<CallBase>(&instruction))
    return !isa<IntrinsicInst>(call) || !call->doesNotAccessMemory() ||
           call->isConvergent();
  return instruction.mayReadOrWriteMemory() || isa<AllocaInst>(instruction);
}

/// Whether one side of the block's branch only ends the thread.
static bool branchesToExit(const BasicBlock &block) {
  return any_of(successors(&block), [](const BasicBlock *next) {
    return isa<ReturnInst, UnreachableInst>(next->front());
  });
}

Uniformity::Uniformity(Function &function, const DominatorTree &dominators,
                       const LoopInfo &loops) {
  PostDominatorTree postDominators(function);
  ReversePostOrderTraversal<Function *> order(&function);
  auto branchDiverges = [&](const BasicBlock *block) {
    return !isUniform(*block->getTerminator());
  };

  // Optimistic: a loop counter stays uniform until something makes it differ.
  size_t before = 0;
  do {
    before = divergentValues.size() + divergentBlocks.size();
    for (BasicBlock *block : order) {
      const DomTreeNode *parent = dominators[block]->getIDom();
      bool joinsDivergentBranch = false;
      if (parent) {
        const BasicBlock *above = parent->getBlock();
        // A block under a divergent branch is divergent, unless the other side
        // only exits. Lanes reconverge after a loop, so a block that follows
        // one is as convergent as the block before the loop.
        bool guarded = branchDiverges(above) && !branchesToExit(*above) &&
                       !postDominators.dominates(block, above);
        bool leftLoop = loops.getLoopDepth(block) < loops.getLoopDepth(above);
        const Loop *left = leftLoop ? loops.getLoopFor(above) : nullptr;
        const BasicBlock *context =
            left ? dominators[left->getHeader()]->getIDom()->getBlock() : above;
        if ((guarded && !left) || !isConvergent(*context))
          divergentBlocks.insert(block);
        joinsDivergentBranch =
            branchDiverges(above) && !loops.isLoopHeader(block);
      }
      if (const Loop *loop = loops.getLoopFor(block);
          loop && branchDiverges(block) && loop->isLoopExiting(block))
        divergentBlocks.insert(loop->getHeader());

      for (const Instruction &instruction : *block)
        if (isUniform(instruction) &&
            ((joinsDivergentBranch && isa<PHINode>(instruction)) ||
             isSourceOfDivergence(instruction) ||
             any_of(instruction.operands(), [&](const Value *operand) {
               return !isUniform(*operand);
             })))
          divergentValues.insert(&instruction);
    }
  } while (before != divergentValues.size() + divergentBlocks.size());
}

} // namespace kopt
