// A warpgroup product owns its accumulators until a wait covers its group.
#include "Prover.h"

#include "llvm/IR/CFG.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"

namespace kopt {

using namespace llvm;

/// The instructions that compute with an accumulator, and do not just move it.
static DenseSet<const Instruction *>
findUses(ArrayRef<const Instruction *> results) {
  DenseSet<const Instruction *> uses;
  DenseSet<const Value *> seen(results.begin(), results.end());
  SmallVector<const Value *> work(results);
  auto carry = [&](const Value *value) {
    if (seen.insert(value).second)
      work.push_back(value);
  };
  while (!work.empty()) {
    const Value *value = work.pop_back_val();
    for (const User *user : value->users()) {
      const auto *use = cast<Instruction>(user);
      const auto *store = dyn_cast<StoreInst>(use);
      const Value *local =
          store ? objectBehind(store->getPointerOperand()) : nullptr;
      if (isa_and_nonnull<AllocaInst>(local))
        carry(local);
      else if (isa<PHINode, SelectInst, BitCastInst, TruncInst, SExtInst,
                   InsertValueInst, ExtractValueInst, InsertElementInst,
                   ExtractElementInst, GetElementPtrInst, LoadInst>(use))
        carry(use);
      else if (primitiveOf(*use) != Primitive::Accumulate &&
               !use->isLifetimeStartOrEnd() && !isa<MemSetInst>(use))
        uses.insert(use);
    }
  }
  return uses;
}

/// The first of `uses` on a path from `product` with no wait that covers it.
static const Instruction *
findEarlyUse(const Instruction &product,
             const DenseSet<const Instruction *> &uses) {
  constexpr uint64_t mostGroups = 8;
  // With the number of commits since the product.
  SmallVector<std::pair<const Instruction *, uint64_t>> work{{&product, 0}};
  DenseSet<std::pair<const BasicBlock *, uint64_t>> seen;
  while (!work.empty()) {
    auto [next, commits] = work.pop_back_val();
    for (; next; next = next->getNextNode()) {
      if (uses.contains(next))
        return next;
      std::optional<Primitive> primitive = primitiveOf(*next);
      if (primitive == Primitive::Commit && (flagsOf(*next) & InMmaQueue))
        commits = std::min(commits + 1, mostGroups);
      if (primitive == Primitive::WaitGroups && (flagsOf(*next) & InMmaQueue))
        if (const auto *left = dyn_cast<ConstantInt>(next->getOperand(1));
            left && commits > left->getZExtValue())
          break;
      if (next->isTerminator())
        for (const BasicBlock *block : successors(next->getParent()))
          if (seen.insert({block, commits}).second)
            work.emplace_back(&block->front(), commits);
    }
  }
  return nullptr;
}

/// Whether a path leads to `product` with no fence, from the kernel's start or
/// from one of `uses`.
static bool mayLackFence(const Instruction &product,
                         const DenseSet<const Instruction *> &uses) {
  SmallVector<const Instruction *> work{&product};
  DenseSet<const BasicBlock *> seen;
  while (!work.empty())
    for (const Instruction *last = work.pop_back_val();
         last && primitiveOf(*last) != Primitive::MmaFence;
         last = last->getPrevNode()) {
      if (uses.contains(last) ||
          (!last->getPrevNode() && last->getParent()->isEntryBlock()))
        return true;
      if (!last->getPrevNode())
        for (const BasicBlock *block : predecessors(last->getParent()))
          if (seen.insert(block).second)
            work.push_back(&block->back());
    }
  return false;
}

std::optional<Doubt> checkAccumulators(const SyncModel &model) {
  // Each product reads its operands, and then gives its accumulators.
  for (const Event &event : model.events) {
    if (event.kind != Primitive::Access || !event.has(InMmaQueue))
      continue;
    SmallVector<const Instruction *> results;
    for (const Instruction *next = event.instruction->getNextNode();
         next && (primitiveOf(*next) == Primitive::Accumulate ||
                  !(primitiveOf(*next) >= Primitive::Access));
         next = next->getNextNode())
      if (primitiveOf(*next) == Primitive::Accumulate)
        results.push_back(next);
    DenseSet<const Instruction *> uses = findUses(results);
    if (results.empty() || (!findEarlyUse(*results.back(), uses) &&
                            !mayLackFence(*results.front(), uses)))
      continue;
    Doubt doubt{Doubt::Kind::Execution, &event, nullptr, event.guard};
    doubt.reason = "this product's accumulators may be unfenced, or used while "
                   "it is in flight";
    return doubt;
  }
  return std::nullopt;
}

} // namespace kopt
