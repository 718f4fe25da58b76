// Takes the paths that abort out of a kernel's control flow.
//
// A failed `assert` ends the whole launch. As an exit of one thread, it would
// make every later barrier look divergent. So the branch to it becomes an
// assumption, which the proof lists. What a thread does before it aborts can
// still race, and so stays, as an `if` that the thread comes back from:
//
//   if (bad) { *error = tile[0]; __trap(); }  // becomes
//   if (bad) { *error = tile[0]; } __builtin_assume(!bad);
#include "Model/Normalize/Steps.h"

#include "Semantics/PrimitiveKinds.h"
#include "llvm/ADT/DepthFirstIterator.h"
#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/IntrinsicsNVPTX.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Cloning.h"
#include "llvm/Transforms/Utils/Local.h"

namespace kopt {

using namespace llvm;

void lowerExitsAndTraps(Function &kernel) {
  for (BasicBlock &block : kernel) {
    auto end = find_if(block, [](const Instruction &instruction) {
      const auto *call = dyn_cast<IntrinsicInst>(&instruction);
      return call && (call->getIntrinsicID() == Intrinsic::trap ||
                      call->getIntrinsicID() == Intrinsic::nvvm_exit);
    });
    if (end == block.end())
      continue;
    bool exits = cast<IntrinsicInst>(*end).getIntrinsicID() != Intrinsic::trap;
    changeToUnreachable(&*end);
    if (exits)
      ReplaceInstWithInst(block.getTerminator(),
                          ReturnInst::Create(kernel.getContext()));
  }
}

/// Whether another thread may write what `address` points to.
static bool isWritable(const Value *address) {
  const Value *object = objectBehind(address);
  const auto *global = dyn_cast<GlobalVariable>(object);
  const auto *parameter = dyn_cast<Argument>(object);
  return !isa<AllocaInst>(object) && !(global && global->isConstant()) &&
         !(parameter && parameter->hasByValAttr());
}

/// Whether it accesses memory that threads share, or may wait for a thread.
static bool involvesOtherThreads(const Instruction &instruction) {
  if (std::optional<Primitive> kind = primitiveOf(instruction))
    return hasEffects(kind) && kind != Primitive::Site &&
           kind != Primitive::Unknown;
  if (const Value *address = getLoadStorePointerOperand(&instruction))
    return isWritable(address);
  if (const auto *copy = dyn_cast<MemTransferInst>(&instruction);
      copy && isWritable(copy->getSource()))
    return true;
  if (const auto *write = dyn_cast<MemIntrinsic>(&instruction))
    return isWritable(write->getDest());
  return isa<AtomicRMWInst, AtomicCmpXchgInst>(instruction) ||
         isPrintedString(instruction);
}

/// Sends the aborting side of `branch` through a copy of `path`, and from there
/// to the other side. Other branches may share `path`. Returns the block in
/// which the two sides meet.
static BasicBlock *rejoin(BranchInst &branch, unsigned abortingSide,
                          ArrayRef<BasicBlock *> path) {
  BasicBlock *from = branch.getParent(),
             *onward = branch.getSuccessor(1 - abortingSide);
  Function *kernel = from->getParent();
  BasicBlock *join = BasicBlock::Create(from->getContext(), "", kernel, onward);
  IRBuilder<>(join).CreateBr(onward);
  onward->replacePhiUsesWith(from, join);

  ValueToValueMapTy copyOf;
  SmallVector<BasicBlock *> copies;
  for (BasicBlock *block : path) {
    copies.push_back(CloneBasicBlock(block, copyOf));
    copies.back()->insertInto(kernel, join);
    copyOf[block] = copies.back();
  }
  remapInstructionsInBlocks(copies, copyOf);
  path.front()->removePredecessor(from, /*KeepOneInputPHIs=*/true);
  branch.setSuccessor(abortingSide, copies.front());
  branch.setSuccessor(1 - abortingSide, join);
  for (BasicBlock *copy : copies) {
    for (PHINode &phi : copy->phis())
      phi.removeIncomingValueIf([&](unsigned index) {
        return !is_contained(predecessors(copy), phi.getIncomingBlock(index));
      });
    if (succ_empty(copy))
      ReplaceInstWithInst(copy->getTerminator(), BranchInst::Create(join));
  }
  return join;
}

void assumeNoAbort(Function &kernel) {
  constexpr size_t mostCopiedInstructions = 20000;
  size_t copied = 0;
  // For each block that leads only to aborts, whether it or one after it
  // involves other threads.
  DenseMap<const BasicBlock *, bool> aborts;
  auto isAbort = [&](const BasicBlock *block) {
    return aborts.contains(block);
  };
  auto matters = [&](const BasicBlock *block) { return aborts.lookup(block); };
  for (BasicBlock *block : to_vector(post_order(&kernel))) {
    if (!isa<ReturnInst>(block->getTerminator()) &&
        all_of(successors(block), isAbort)) {
      bool isInvolved = any_of(*block, involvesOtherThreads) ||
                        any_of(successors(block), matters);
      aborts[block] = isInvolved;
      continue;
    }
    auto *branch = dyn_cast<BranchInst>(block->getTerminator());
    if (!branch || none_of(successors(block), isAbort))
      continue;
    bool goesOnIfTrue = isAbort(branch->getSuccessor(1));
    unsigned abortingSide = goesOnIfTrue ? 1 : 0;
    BasicBlock *abort = branch->getSuccessor(abortingSide);
    Value *condition = branch->getCondition();
    IRBuilder<> builder(branch);
    if (matters(abort) && copied < mostCopiedInstructions) {
      SmallVector<BasicBlock *> path(depth_first(abort));
      for (const BasicBlock *each : path)
        copied += each->size();
      builder.SetInsertPoint(
          rejoin(*branch, abortingSide, path)->getTerminator());
      builder.SetCurrentDebugLocation(branch->getDebugLoc());
    } else {
      if (matters(abort))
        emitUnknown(builder, "the code that leads to this abort");
      branch->setCondition(builder.getInt1(goesOnIfTrue));
    }
    CallInst *assumption = builder.CreateAssumption(
        goesOnIfTrue ? condition : builder.CreateNot(condition));
    if (matters(abort))
      assumption->setMetadata(afterWorkMetadata,
                              MDNode::get(kernel.getContext(), {}));
  }
}

} // namespace kopt
