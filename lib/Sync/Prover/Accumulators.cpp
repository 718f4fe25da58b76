// Searches the control-flow graph around each `wgmma`.
#include "Sync/Prover/Accumulators.h"

#include "Semantics/PrimitiveKinds.h"
#include "llvm/ADT/SetVector.h"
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

/// The loads and the arithmetic that give the accumulators their first values.
static DenseSet<const Instruction *>
findDefinitions(ArrayRef<const Instruction *> results) {
  DenseSet<const Instruction *> definitions;
  SetVector<const Value *> sources;
  for (const Instruction *result : results)
    sources.insert(result->getOperand(1));
  for (size_t next = 0; next < sources.size(); ++next) {
    const auto *source = dyn_cast<Instruction>(sources[next]);
    if (!source)
      continue;
    if (const auto *load = dyn_cast<LoadInst>(source)) {
      if (!isa_and_nonnull<AllocaInst>(objectBehind(load->getPointerOperand())))
        definitions.insert(load);
    } else if (isa<BinaryOperator>(source) &&
               source->getType()->isFPOrFPVectorTy()) {
      definitions.insert(source);
    } else if (isa<PHINode, CastInst, InsertValueInst, ExtractValueInst>(
                   source)) {
      sources.insert_range(source->operand_values());
    }
  }
  return definitions;
}

/// The first of `uses` on a path from `wgmma` with no wait that covers it.
static const Instruction *
findEarlyUse(const Instruction &wgmma,
             const DenseSet<const Instruction *> &uses) {
  constexpr uint64_t mostGroups = 8;
  // Each path is at an instruction, with the number of commits since `wgmma`.
  SmallVector<std::pair<const Instruction *, uint64_t>> work{{&wgmma, 0}};
  DenseSet<std::pair<const BasicBlock *, uint64_t>> seen;
  while (!work.empty()) {
    auto [next, commits] = work.pop_back_val();
    for (; next; next = next->getNextNode()) {
      if (uses.contains(next))
        return next;
      std::optional<Primitive> primitive = primitiveOf(*next);
      if (primitive == Primitive::Commit && (flagsOf(*next) & InWgmmaQueue))
        commits = std::min(commits + 1, mostGroups);
      if (primitive == Primitive::WaitGroups && (flagsOf(*next) & InWgmmaQueue))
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

/// Whether a path leads to `wgmma` with no fence, from the kernel's start or
/// from one of `uses`.
static bool mayLackFence(const Instruction &wgmma,
                         const DenseSet<const Instruction *> &uses) {
  SmallVector<const Instruction *> work{&wgmma};
  DenseSet<const BasicBlock *> seen;
  while (!work.empty())
    for (const Instruction *last = work.pop_back_val();
         last && primitiveOf(*last) != Primitive::WgmmaFence;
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

std::optional<PotentialFault> checkAccumulators(const SyncModel &model) {
  // A `wgmma` is expanded to asynchronous reads of its operands, followed by an
  // `Accumulate` for each of its results.
  for (const Event &event : model.events) {
    if (event.kind != Primitive::Access || !event.has(InWgmmaQueue))
      continue;
    SmallVector<const Instruction *> results;
    for (const Instruction *next = event.instruction->getNextNode();
         next && (primitiveOf(*next) == Primitive::Accumulate ||
                  !hasEffects(primitiveOf(*next)));
         next = next->getNextNode())
      if (primitiveOf(*next) == Primitive::Accumulate)
        results.push_back(next);
    DenseSet<const Instruction *> uses = findUses(results);
    if (results.empty() ||
        (!findEarlyUse(*results.back(), uses) &&
         !mayLackFence(*results.front(), uses) &&
         !mayLackFence(*results.front(), findDefinitions(results))))
      continue;
    PotentialFault fault{PotentialFault::Kind::Execution, &event, nullptr,
                         event.guard};
    fault.reason = "this wgmma's accumulators may be unfenced, or used while "
                   "it is in flight";
    return fault;
  }
  return std::nullopt;
}

} // namespace kopt
