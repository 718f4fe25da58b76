// Recognises the loops in which a thread waits for another.
//
// PTX has no instruction that blocks on an mbarrier or on a flag, so kernels
// spin. As plain loops these would order nothing, and the flag would race.
//
//   while (!mbarrier_try_wait(&full, parity)) {}  // becomes an MbarrierWait
//   while (*(volatile int *)flag == 0) {}         // becomes an atomic load
//
// A test of an mbarrier becomes a wait if, after it fails, every path repeats
// the test before it has any effect. Failed tests then cannot be observed, so
// the two forms behave alike. A volatile flag that a loop polls becomes a
// relaxed atomic, which is how PTX's memory model treats it. That orders no
// other access: the kernel still needs its fences.
#include "kernel-opt/Model/Normalize.h"

#include "Model/Normalize/Steps.h"
#include "Semantics/PrimitiveKinds.h"
#include "llvm/ADT/SetVector.h"
#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Analysis/InstructionSimplify.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"

namespace kopt {

using namespace llvm;

/// Whether it synchronises, or touches memory other than a local variable.
static bool isObservable(const Instruction &instruction) {
  if (std::optional<Primitive> primitive = primitiveOf(instruction))
    return hasEffects(primitive) && primitive != Primitive::Site;
  const Value *address = getLoadStorePointerOperand(&instruction);
  return instruction.mayReadOrWriteMemory() && !isa<IntrinsicInst>(instruction)
             ? !address || !isa<AllocaInst>(getUnderlyingObject(address))
             : isa<MemIntrinsic>(instruction);
}

/// Whether both are computed in the same way from the same values. False if
/// that is not evident.
static bool isSameValue(const Value *a, const Value *b, unsigned depth = 0) {
  constexpr unsigned deepest = 8;
  const auto *x = dyn_cast<Instruction>(a), *y = dyn_cast<Instruction>(b);
  if (a == b || !x || !y || depth == deepest)
    return a == b;
  return x->isSameOperationAs(y) && !x->mayReadOrWriteMemory() &&
         !isa<PHINode>(x) && primitiveOf(*x) != Primitive::Varying &&
         all_of(zip(x->operand_values(), y->operand_values()), [&](auto pair) {
           return isSameValue(std::get<0>(pair), std::get<1>(pair), depth + 1);
         });
}

namespace {

/// Follows every path from a test of an mbarrier that has failed.
class FailedTest {
public:
  FailedTest(CallInst &test, const DominatorTree &dominators)
      : test(test), dominators(dominators) {}

  /// Whether each path tests the same phase again before it does anything else.
  bool isAlwaysRetried() {
    return follow(test.getNextNode(),
                  {{&test, ConstantInt::get(test.getType(), 0)}}) &&
           !leavesTrace();
  }

private:
  /// What values fold to on the current path, given that the test has failed.
  using Known = SmallDenseMap<const Value *, Value *>;

  bool isRetry(const Instruction &instruction) const {
    std::optional<Primitive> primitive = primitiveOf(instruction);
    return (primitive == Primitive::MbarrierTest ||
            primitive == Primitive::MbarrierWait) &&
           isSameValue(instruction.getOperand(1), test.getArgOperand(1)) &&
           isSameValue(instruction.getOperand(2), test.getArgOperand(2));
  }

  /// Whether a failure changes what is tested next, or a value that is used
  /// after the wait, such as a count of the tries.
  bool leavesTrace() {
    // The list grows as it is read.
    for (size_t next = 0; next != changed.size();)
      for (const User *user : changed[next++]->users()) {
        const auto *step = cast<Instruction>(user);
        if (step == &test || !blocks.contains(step->getParent()))
          return true;
        changed.insert(step);
      }
    return false;
  }

  bool follow(Instruction *next, Known known) {
    constexpr unsigned mostSteps = 2000;
    auto valueOf = [&](Value *value) { return known.lookup_or(value, value); };
    blocks.insert(next->getParent());
    for (; !next->isTerminator(); next = next->getNextNode()) {
      if (isRetry(*next))
        return true;
      if (isObservable(*next) || ++steps > mostSteps)
        return false;
      known.erase(next);
      if (Value *folded = simplifyInstructionWithOperands(
              next, map_to_vector(next->operand_values(), valueOf),
              test.getDataLayout()))
        known[next] = folded;
    }
    auto *branch = dyn_cast<BranchInst>(next);
    if (!branch || ++steps > mostSteps)
      return false;
    auto *outcome = branch->isConditional()
                        ? dyn_cast<ConstantInt>(valueOf(branch->getCondition()))
                        : nullptr;
    for (unsigned side = 0; side < branch->getNumSuccessors(); ++side) {
      if (outcome && outcome->isZero() != (side == 1))
        continue;
      BasicBlock *block = branch->getSuccessor(side);
      Known there = known;
      for (PHINode &phi : block->phis()) {
        Value *incoming =
            valueOf(phi.getIncomingValueForBlock(branch->getParent()));
        there[&phi] = isa<Constant>(incoming) ? incoming : &phi;
        // A phi that comes before the test is run again only after a failure.
        if (incoming != &phi && dominators.dominates(block, test.getParent()) &&
            !isOutcome(phi.getIncomingValueForBlock(branch->getParent())))
          changed.insert(&phi);
      }
      if (!follow(&*block->getFirstNonPHIIt(), std::move(there)))
        return false;
    }
    return true;
  }

  /// Whether `value` is the test's result, converted or compared.
  bool isOutcome(const Value *value) const {
    if (const auto *choice = dyn_cast<SelectInst>(value))
      return isa<Constant>(choice->getTrueValue()) &&
             isa<Constant>(choice->getFalseValue()) &&
             isOutcome(choice->getCondition());
    return value == &test ||
           (isa<CastInst, ICmpInst>(value) &&
            isOutcome(cast<Instruction>(value)->getOperand(0)));
  }

  CallInst &test;
  const DominatorTree &dominators;
  /// The blocks on the way to a retry, and the values that differ after it.
  SmallPtrSet<const BasicBlock *, 8> blocks;
  SmallSetVector<const Instruction *, 8> changed;
  unsigned steps = 0;
};

} // namespace

static void turnSpinsIntoWaits(Function &kernel) {
  DominatorTree dominators(kernel);
  SmallVector<CallInst *> waits;
  for (Instruction &instruction : instructions(kernel))
    if (primitiveOf(instruction) == Primitive::MbarrierTest &&
        FailedTest(cast<CallInst>(instruction), dominators).isAlwaysRetried())
      waits.push_back(cast<CallInst>(&instruction));
  for (CallInst *test : waits) {
    IRBuilder<> builder(test);
    emitPrimitive(builder, Primitive::MbarrierWait,
                  SmallVector<Value *>(test->args()));
    test->replaceAllUsesWith(builder.getInt64(1));
    test->eraseFromParent();
  }
}

/// Whether `load` reads the same address in each iteration of `loop`.
static bool hasFixedAddress(const LoadInst &load, const Loop &loop) {
  constexpr unsigned mostSteps = 100;
  SmallVector<const Value *> work{load.getPointerOperand()};
  for (unsigned steps = 0; !work.empty(); ++steps) {
    const auto *part = dyn_cast<Instruction>(work.pop_back_val());
    if (!part || !loop.contains(part))
      continue;
    if (isa<PHINode, LoadInst>(part) || steps > mostSteps)
      return false;
    append_range(work, part->operand_values());
  }
  return true;
}

/// Whether `value` is a phi of `loop` that each iteration adds to.
static bool isCounter(const Value *value, const Loop &loop) {
  const auto *phi = dyn_cast<PHINode>(value);
  return phi && phi->getParent() == loop.getHeader() &&
         any_of(phi->incoming_values(), [&](const Value *next) {
           const auto *step = dyn_cast<BinaryOperator>(next);
           return step && step->getOperand(0) == phi;
         });
}

/// Whether `value` is computed from such a counter, as `i * i` and `in[i]` are.
static bool followsCounter(const Value *value, const Loop &loop) {
  SmallSetVector<const Value *, 8> work;
  work.insert(value);
  for (size_t next = 0; next < work.size(); ++next) {
    if (isCounter(work[next], loop))
      return true;
    if (const auto *part = dyn_cast<Instruction>(work[next]);
        part && loop.contains(part) && !isa<PHINode>(part))
      work.insert_range(part->operand_values());
  }
  return false;
}

/// The blocks that one iteration of `loop` can reach from only one side of
/// `branch`, and the branch's own.
static SmallPtrSet<const BasicBlock *, 8> armsOf(const BranchInst &branch,
                                                 const Loop &loop) {
  SmallPtrSet<const BasicBlock *, 8> arms;
  for (const BasicBlock *side : branch.successors()) {
    SmallSetVector<const BasicBlock *, 8> reached;
    reached.insert(side);
    for (size_t next = 0; next < reached.size(); ++next)
      if (reached[next] != loop.getHeader() && loop.contains(reached[next]))
        reached.insert_range(successors(reached[next]));
    for (const BasicBlock *block : reached)
      if (block != loop.getHeader() && !arms.insert(block).second)
        arms.erase(block);
  }
  arms.insert(branch.getParent());
  return arms;
}

/// Whether `load` decides when `loop` ends, other than as the bound of a
/// counter. `for (i = 0; i < *n; ++i)` waits for nothing.
static bool isAwaited(const Instruction &load, const Loop &loop) {
  SmallSetVector<const Instruction *, 8> work;
  work.insert(&load);
  for (size_t next = 0; next < work.size(); ++next)
    for (const User *user : work[next]->users()) {
      const auto *step = cast<Instruction>(user);
      bool isBound = isa<ICmpInst>(step) &&
                     any_of(step->operand_values(), [&](const Value *side) {
                       return side != work[next] && followsCounter(side, loop);
                     });
      if (!loop.contains(step) || isBound)
        continue;
      work.insert(step);
      const auto *branch = dyn_cast<BranchInst>(step);
      if (!branch)
        continue;
      for (const BasicBlock *arm : armsOf(*branch, loop)) {
        if (!loop.contains(arm) || loop.isLoopExiting(arm))
          return true;
        for (const BasicBlock *join : successors(arm))
          work.insert_range(make_pointer_range(join->phis()));
      }
    }
  return false;
}

/// Whether the loop around `load` does nothing but load and fence, and reads
/// this address again and again.
static bool isPolled(const LoadInst &load, const LoopInfo &loops,
                     const DenseSet<const Value *> &steering) {
  const Loop *loop = loops.getLoopFor(load.getParent());
  return loop && steering.contains(&load) &&
         all_of(loop->blocks(),
                [](const BasicBlock *block) {
                  return none_of(*block, [](const Instruction &instruction) {
                    return isObservable(instruction) &&
                           !isa<LoadInst, FenceInst>(instruction);
                  });
                }) &&
         hasFixedAddress(load, *loop) && isAwaited(load, *loop);
}

/// Whether `load` gives a compare-and-swap loop its first guess. It is no race
/// that matters, since a stale value only costs another iteration.
static bool isFirstGuess(const LoadInst &load, const LoopInfo &loops) {
  constexpr size_t mostSteps = 8;
  SmallVector<const Value *> work{&load};
  for (size_t next = 0; next < work.size() && next < mostSteps; ++next)
    for (const User *user : work[next]->users()) {
      const auto *swap = dyn_cast<AtomicCmpXchgInst>(user);
      if (swap && swap->getCompareOperand() == work[next] &&
          loops.getLoopFor(swap->getParent()) &&
          isAwaited(*swap, *loops.getLoopFor(swap->getParent())) &&
          isSameValue(swap->getPointerOperand(), load.getPointerOperand()))
        return true;
      if (isa<PHINode, CastInst>(user))
        work.push_back(user);
    }
  return false;
}

/// Makes relaxed atomics of all volatile accesses to an object that is polled,
/// and of the first guesses of compare-and-swap loops. The lifter takes that
/// back for the accesses that turn out not to touch a flag.
static void makeFlagsAtomic(Function &kernel) {
  DominatorTree dominators(kernel);
  LoopInfo loops(dominators);
  std::optional<DenseSet<const Value *>> steering;
  SmallPtrSet<const Value *, 4> polled, polls, updated;
  for (Instruction &instruction : instructions(kernel)) {
    if (isa<AtomicRMWInst, AtomicCmpXchgInst>(instruction))
      updated.insert(objectBehind(instruction.getOperand(0)));
    auto *load = dyn_cast<LoadInst>(&instruction);
    if (!load || !load->getType()->isIntOrPtrTy())
      continue;
    if (load->isVolatile() && !steering)
      steering = findSteeringValues(kernel);
    if (load->isVolatile() && isPolled(*load, loops, *steering)) {
      polled.insert(objectBehind(load->getPointerOperand()));
      polls.insert(load);
    }
  }
  for (Instruction &instruction : instructions(kernel)) {
    const Value *address = getLoadStorePointerOperand(&instruction);
    if (!address || instruction.isAtomic())
      continue;
    const Value *object = objectBehind(address);
    bool isFlag = instruction.isVolatile() && polled.contains(object);
    if (isFlag && !polls.contains(&instruction))
      instruction.setMetadata(besideFlagMetadata,
                              MDNode::get(kernel.getContext(), {}));
    if (auto *load = dyn_cast<LoadInst>(&instruction);
        load &&
        (isFlag || (updated.contains(object) && isFirstGuess(*load, loops))))
      load->setAtomic(AtomicOrdering::Monotonic);
    if (auto *store = dyn_cast<StoreInst>(&instruction); store && isFlag)
      store->setAtomic(AtomicOrdering::Monotonic);
  }
}

void recognizeWaits(Function &kernel) {
  turnSpinsIntoWaits(kernel);
  makeFlagsAtomic(kernel);
}

} // namespace kopt
