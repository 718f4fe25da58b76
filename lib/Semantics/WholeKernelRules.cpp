// The parts of the rules that depend on the rest of the kernel, and so run once
// every instruction has been rewritten.
#include "Semantics/Rules.h"

#include "llvm/ADT/DepthFirstIterator.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Analysis/PostDominators.h"
#include "llvm/IR/InstIterator.h"

namespace kopt {

using namespace llvm;

static SmallVector<Instruction *> callsOf(Function &function,
                                          Primitive primitive) {
  return filter_to_vector(
      make_pointer_range(instructions(function)),
      [&](const Instruction *each) { return primitiveOf(*each) == primitive; });
}

static uint64_t constantOperand(const Instruction &call, unsigned index) {
  const auto *constant = dyn_cast<ConstantInt>(call.getOperand(index));
  return constant ? constant->getZExtValue() : 0;
}

static void setOperand(Instruction &call, unsigned index, uint64_t value) {
  call.setOperand(index, ConstantInt::get(call.getType(), value));
}

// Requirements.

/// The threads that enter a basic block all run the whole of it, so its
/// strongest requirement stands for the rest. A GEMM has hundreds of `mma` in
/// one block, and each would otherwise be an event.
void dropImpliedRequirements(Function &function) {
  auto strengthOf = [](const Instruction &ballot) {
    unsigned flags = flagsOf(ballot);
    if (!(flags & NeedsWarpgroup))
      return flags & NeedsWholeWarp ? 1 : 0;
    // A diagnostic should name the wgmma itself, and not its fence.
    std::optional<Primitive> next = primitiveOf(*ballot.getNextNode());
    return next == Primitive::WgmmaFence || next == Primitive::Commit ? 2 : 3;
  };
  DenseMap<const BasicBlock *, std::pair<Instruction *, int>> strongest;
  for (Instruction *ballot : callsOf(function, Primitive::Ballot)) {
    int strength = strengthOf(*ballot);
    if (strength == 0)
      continue;
    auto &[kept, keptStrength] = strongest[ballot->getParent()];
    if (strength > keptStrength) {
      std::swap(kept, ballot);
      keptStrength = strength;
    }
    if (ballot)
      ballot->eraseFromParent();
  }
}

// Barriers.

using Blocks = SmallPtrSet<BasicBlock *, 8>;

/// The first basic block that every path from `block` goes through, or null.
static BasicBlock *joinAfter(BasicBlock *block,
                             const PostDominatorTree &joins) {
  const DomTreeNode *node = joins.getNode(block);
  return node && node->getIDom() ? node->getIDom()->getBlock() : nullptr;
}

/// The branches whose condition is computed from the thread's id.
static SmallVector<Instruction *>
findThreadBranches(Function &function, const PostDominatorTree &joins) {
  SetVector<Instruction *> dependent;
  for (Instruction *read : callsOf(function, Primitive::Register))
    if (auto which = static_cast<SpecialRegister>(constantOperand(*read, 0));
        which == SpecialRegister::ThreadId || which == SpecialRegister::Lane)
      dependent.insert(read);
  SmallVector<Instruction *> branches;
  for (size_t index = 0; index < dependent.size(); ++index) {
    Instruction *value = dependent[index];
    for (User *user : value->users())
      if (primitiveOf(*cast<Instruction>(user)) != Primitive::Barrier)
        dependent.insert(cast<Instruction>(user));
    if (!value->isTerminator())
      continue;
    branches.push_back(value);
    if (BasicBlock *join = joinAfter(value->getParent(), joins))
      dependent.insert_range(make_pointer_range(join->phis()));
  }
  return branches;
}

/// Whether a path from `start` gets to one of `goals` before it gets to `stop`,
/// which may be null.
static bool reaches(BasicBlock *start, const Blocks &goals, BasicBlock *stop) {
  df_iterator_default_set<BasicBlock *> seen;
  if (stop)
    seen.insert(stop);
  return any_of(depth_first_ext(start, seen),
                [&](BasicBlock *block) { return goals.contains(block); });
}

/// Cooperative groups' `block.sync()` is a `barrier.sync` with no `.aligned`,
/// at which threads may meet through different instructions:
///
///   if (isProducer) { fill(); block.sync(); } else { block.sync(); use(); }
///
/// That lets threads run out of step, which weakens what the lifter knows of
/// shared memory. So it is allowed only where a branch on the thread's id has a
/// barrier inside one side, and the other side leads to a barrier too. In any
/// other kernel the stricter rule of `__syncthreads()` holds, which is sound.
void relaxBarrierSites(Function &function) {
  SmallVector<Instruction *> barriers = callsOf(function, Primitive::Barrier);
  Blocks withBarrier;
  for (Instruction *barrier : barriers)
    withBarrier.insert(barrier->getParent());
  erase_if(barriers, [](const Instruction *barrier) {
    return flagsOf(*barrier) & (AtAnySite | IsWarpUniform | NeedsEveryThread);
  });
  if (barriers.empty())
    return;
  PostDominatorTree joins(function);
  auto splitsBarriers = [&](Instruction *branch) {
    BasicBlock *join = joinAfter(branch->getParent(), joins);
    auto leadsToBarrier = [&](BasicBlock *side) {
      return reaches(side, withBarrier, /*stop=*/nullptr);
    };
    return any_of(successors(branch),
                  [&](BasicBlock *side) {
                    return reaches(side, withBarrier, join);
                  }) &&
           count_if(successors(branch), leadsToBarrier) > 1;
  };
  if (any_of(findThreadBranches(function, joins), splitsBarriers))
    for (Instruction *barrier : barriers)
      setOperand(*barrier, 0, flagsOf(*barrier) | AtAnySite);
}

// Registers.

/// The product of the numbers in an attribute such as "nvvm.maxntid"="32,4". 0
/// if it is missing or malformed.
static uint64_t productOf(const Function &kernel, StringRef attribute) {
  uint64_t product = kernel.hasFnAttribute(attribute);
  for (StringRef text :
       split(kernel.getFnAttribute(attribute).getValueAsString(), ',')) {
    uint16_t factor = 0;
    if (text.trim().getAsInteger(10, factor) || product > UINT16_MAX)
      return 0;
    product *= factor;
  }
  return product;
}

/// The most registers that a thread may start with, or 0 if the kernel's
/// attributes do not say. ptxas then ignores `setmaxnreg`, unless an option
/// gives it a limit.
static uint64_t registerLimitOf(const Function &kernel) {
  // Every target with `setmaxnreg` has the same register file, in four parts.
  constexpr uint64_t fileRegisters = 65536, parts = 4, granule = 8;
  if (uint64_t limit = productOf(kernel, "nvvm.maxnreg"))
    return alignTo(limit, granule);
  uint64_t threads = std::max(productOf(kernel, "nvvm.maxntid"),
                              productOf(kernel, "nvvm.reqntid")),
           warps = divideCeil(threads, warpSize) *
                   productOf(kernel, "nvvm.minctasm");
  if (warps == 0)
    return 0;
  return alignDown(fileRegisters / warpSize / alignTo(warps, parts), granule);
}

/// ptxas starts a kernel with as many registers as any `setmaxnreg` asks for,
/// up to the limit.
void findStartingRegisters(Function &kernel) {
  SmallVector<Instruction *> changes = callsOf(kernel, Primitive::SetRegisters);
  uint64_t most = 0;
  for (const Instruction *change : changes)
    most = std::max(most, constantOperand(*change, 1));
  for (Instruction *change : changes)
    setOperand(*change, 2, std::min(most, registerLimitOf(kernel)));
}

} // namespace kopt
