#include "Sync/Progress/MissingWriters.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/Analysis/PostDominators.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/PatternMatch.h"

namespace kopt {

using namespace llvm;

/// `root` and the values that it is computed from.
static SetVector<const Value *> sourcesOf(const Value *root, Budget &budget) {
  SetVector<const Value *> sources;
  sources.insert(root);
  for (size_t next = 0; next < sources.size() && !budget.isSpent(); ++next) {
    budget.spend(1);
    if (const auto *instruction = dyn_cast<Instruction>(sources[next]))
      sources.insert_range(instruction->operand_values());
  }
  return sources;
}

/// Whether `condition` has a test of the arguments alone, such as `role == 0`.
static bool testsRoleOfLaunch(const Value *condition, Budget &budget) {
  auto readsId = [](const Value *value) {
    const auto *instruction = dyn_cast<Instruction>(value);
    return instruction && primitiveOf(*instruction) == Primitive::Register;
  };
  return any_of(sourcesOf(condition, budget), [&](const Value *part) {
    if (!isa<CmpInst, Argument>(part) || !part->getType()->isIntegerTy(1))
      return false;
    SetVector<const Value *> sources = sourcesOf(part, budget);
    return any_of(sources, IsaPred<Argument>) && none_of(sources, readsId);
  });
}

/// The result of a comparison of an argument with a constant, if the launch
/// gives that argument one value.
static std::optional<bool> evaluateTest(const SyncModel &model,
                                        const Value *condition) {
  const auto *test = dyn_cast<ICmpInst>(condition);
  const auto *argument =
      test ? dyn_cast<Argument>(test->getOperand(0)) : nullptr;
  const auto *bound =
      test ? dyn_cast<ConstantInt>(test->getOperand(1)) : nullptr;
  if (!argument || !bound)
    return std::nullopt;
  for (const Input &input : model.inputs)
    if (std::optional<int64_t> value = input.term.constant();
        value && input.parameter == argument->getArgNo())
      return ICmpInst::compare(
          APInt(64, *value).sextOrTrunc(bound->getBitWidth()),
          bound->getValue(), test->getPredicate());
  return std::nullopt;
}

/// Whether the arguments alone may keep `condition` from being `wanted`.
static bool mayBeSwitchedOff(Prover &prover, Value *condition, bool wanted) {
  using namespace PatternMatch;
  Value *left = nullptr, *right = nullptr;
  prover.budget.spend(1);
  if (!prover.budget.isSpent() &&
      match(condition, m_LogicalOp(m_Value(left), m_Value(right))))
    return mayBeSwitchedOff(prover, left, wanted) ||
           mayBeSwitchedOff(prover, right, wanted);
  return evaluateTest(prover.model, condition) != wanted &&
         testsRoleOfLaunch(condition, prover.budget);
}

bool hasWriterOutsideLaunch(Prover &prover, const Event &read) {
  const SyncModel &model = prover.model;
  DenseSet<const Instruction *> lifted;
  for (const Event &event : model.events)
    if (!event.guard.isFalse())
      lifted.insert(event.instruction);
  const Value *object = objectBehind(read.instruction->getOperand(0));
  DominatorTree dominators(const_cast<Function &>(model.kernel));
  PostDominatorTree joins(const_cast<Function &>(model.kernel));
  auto isSwitchedOff = [&](const BasicBlock *block) {
    const DomTreeNode *node = dominators.getNode(block);
    while (node && !dominators.dominates(node->getBlock(),
                                         read.instruction->getParent())) {
      // After the two sides of a branch have joined, it decides nothing.
      bool isAfterJoin =
          joins.dominates(node->getBlock(), node->getIDom()->getBlock());
      const BasicBlock *side = node->getBlock();
      node = node->getIDom();
      const auto *branch =
          dyn_cast<BranchInst>(node->getBlock()->getTerminator());
      if (!isAfterJoin && branch && branch->isConditional() &&
          (side->getSinglePredecessor()
               ? mayBeSwitchedOff(prover, branch->getCondition(),
                                  /*wanted=*/side == branch->getSuccessor(0))
               : testsRoleOfLaunch(branch->getCondition(), prover.budget)))
        return true;
    }
    return !node;
  };
  return any_of(instructions(model.kernel), [&](const Instruction &write) {
    return isa<StoreInst, AtomicRMWInst, AtomicCmpXchgInst>(write) &&
           !lifted.contains(&write) &&
           objectBehind(write.getOperand(isa<StoreInst>(write))) == object &&
           !isSwitchedOff(write.getParent());
  });
}

/// Whether the block's id goes into the address of `write`, and no integer
/// argument does. With one block, the model's offset does not show that.
static bool isIndexedByBlock(const Event &write, Budget &budget) {
  const Instruction &store = *write.instruction;
  SetVector<const Value *> sources =
      sourcesOf(store.getOperand(isa<StoreInst>(store)), budget);
  auto isBlockId = [](const Value *value) {
    const auto *call = dyn_cast<Instruction>(value);
    return call && primitiveOf(*call) == Primitive::Register &&
           cast<ConstantInt>(call->getOperand(0))
               ->equalsInt(static_cast<uint64_t>(SpecialRegister::BlockId));
  };
  return any_of(sources, isBlockId) && none_of(sources, [](const Value *value) {
           return isa<Argument>(value) && value->getType()->isIntegerTy();
         });
}

bool pollsFlagPastGrid(Prover &prover, const SpinLoop &spin,
                       const Event &read) {
  const SyncModel &model = prover.model;
  Term block = model.blockId[0];
  return any_of(prover.flags.writersOf(read.object), [&](const Event *write) {
    if (write->offset.dependsOn(OnThread | OnCounter) ||
        !isIndexedByBlock(*write, prover.budget))
      return false;
    Term next = block.constant()
                    ? write->offset + write->bytes()
                    : substitute(write->offset, block, model.gridSize[0]);
    return prover.canHold(spin.loop->entry & ~equal(read.offset, next)) ==
           Solver::Answer::No;
  });
}

} // namespace kopt
