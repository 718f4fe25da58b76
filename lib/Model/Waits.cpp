// Finds the loops in which a thread waits for another.
#include "kernel-opt/Model/Normalize.h"

#include "kernel-opt/Semantics/Primitive.h"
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

static bool hasEffect(const Instruction &instruction) {
  if (std::optional<Primitive> primitive = primitiveOf(instruction))
    return primitive >= Primitive::Access && primitive != Primitive::Site;
  const Value *address = getLoadStorePointerOperand(&instruction);
  return instruction.mayReadOrWriteMemory() && !isa<IntrinsicInst>(instruction)
             ? !address || !isa<AllocaInst>(getUnderlyingObject(address))
             : isa<MemIntrinsic>(instruction);
}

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
  explicit FailedTest(CallInst &test) : test(test) {}

  /// Whether each path tests the same phase again before it does anything else.
  bool isAlwaysRetried() {
    return follow(test.getNextNode(),
                  {{&test, ConstantInt::get(test.getType(), 0)}});
  }

private:
  using Known = SmallDenseMap<const Value *, Value *>;

  bool isRetry(const Instruction &instruction) const {
    std::optional<Primitive> primitive = primitiveOf(instruction);
    return (primitive == Primitive::PhaseTest ||
            primitive == Primitive::PhaseWait) &&
           isSameValue(instruction.getOperand(1), test.getArgOperand(1)) &&
           isSameValue(instruction.getOperand(2), test.getArgOperand(2));
  }

  bool follow(Instruction *next, Known known) {
    constexpr unsigned mostSteps = 2000;
    auto valueOf = [&](Value *value) { return known.lookup_or(value, value); };
    for (; !next->isTerminator(); next = next->getNextNode()) {
      if (isRetry(*next))
        return true;
      if (hasEffect(*next) || ++steps > mostSteps)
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
      }
      if (!follow(&*block->getFirstNonPHIIt(), std::move(there)))
        return false;
    }
    return true;
  }

  CallInst &test;
  unsigned steps = 0;
};

} // namespace

static void blockOnPhases(Function &kernel) {
  SmallVector<CallInst *> waits;
  for (Instruction &instruction : instructions(kernel))
    if (primitiveOf(instruction) == Primitive::PhaseTest &&
        FailedTest(cast<CallInst>(instruction)).isAlwaysRetried())
      waits.push_back(cast<CallInst>(&instruction));
  for (CallInst *test : waits) {
    IRBuilder<> builder(test);
    emitPrimitive(builder, Primitive::PhaseWait,
                  SmallVector<Value *>(test->args()));
    test->replaceAllUsesWith(builder.getInt64(1));
    test->eraseFromParent();
  }
}

static bool hasFixedAddress(const LoadInst &load, const Loop &loop) {
  SmallVector<const Value *> work{load.getPointerOperand()};
  for (unsigned steps = 0; !work.empty(); ++steps) {
    const auto *part = dyn_cast<Instruction>(work.pop_back_val());
    if (!part || !loop.contains(part))
      continue;
    if (isa<PHINode, LoadInst>(part) || steps > 100)
      return false;
    append_range(work, part->operand_values());
  }
  return true;
}

static bool isPolled(const LoadInst &load, const LoopInfo &loops,
                     const DenseSet<const Value *> &steering) {
  const Loop *loop = loops.getLoopFor(load.getParent());
  return loop && steering.contains(&load) &&
         all_of(loop->blocks(),
                [](const BasicBlock *block) {
                  return none_of(*block, [](const Instruction &instruction) {
                    return hasEffect(instruction) &&
                           !isa<LoadInst, FenceInst>(instruction);
                  });
                }) &&
         hasFixedAddress(load, *loop);
}

/// The load that gives a compare-and-swap loop its first guess. A stale value
/// only costs another round.
static bool isFirstGuess(const LoadInst &load) {
  SmallVector<const Value *> work{&load};
  for (size_t next = 0; next < work.size() && next < 8; ++next)
    for (const User *user : work[next]->users()) {
      const auto *swap = dyn_cast<AtomicCmpXchgInst>(user);
      if (swap && swap->getCompareOperand() == work[next] &&
          isSameValue(swap->getPointerOperand(), load.getPointerOperand()))
        return true;
      if (isa<PHINode, CastInst>(user))
        work.push_back(user);
    }
  return false;
}

static void promoteFlags(Function &kernel) {
  DominatorTree dominators(kernel);
  LoopInfo loops(dominators);
  std::optional<DenseSet<const Value *>> steering;
  SmallPtrSet<const Value *, 4> polled, updated;
  for (Instruction &instruction : instructions(kernel)) {
    if (isa<AtomicRMWInst, AtomicCmpXchgInst>(instruction))
      updated.insert(objectBehind(instruction.getOperand(0)));
    auto *load = dyn_cast<LoadInst>(&instruction);
    if (!load || !load->getType()->isIntOrPtrTy())
      continue;
    if (load->isVolatile() && !steering)
      steering = findSteeringValues(kernel);
    if (load->isVolatile() && isPolled(*load, loops, *steering))
      polled.insert(objectBehind(load->getPointerOperand()));
  }
  for (Instruction &instruction : instructions(kernel)) {
    const Value *address = getLoadStorePointerOperand(&instruction);
    if (!address || instruction.isAtomic())
      continue;
    const Value *object = objectBehind(address);
    bool isFlag = instruction.isVolatile() && polled.contains(object);
    if (auto *load = dyn_cast<LoadInst>(&instruction);
        load && (isFlag || (updated.contains(object) && isFirstGuess(*load))))
      load->setAtomic(AtomicOrdering::Monotonic);
    if (auto *store = dyn_cast<StoreInst>(&instruction); store && isFlag)
      store->setAtomic(AtomicOrdering::Monotonic);
  }
}

void recognizeWaits(Function &kernel) {
  blockOnPhases(kernel);
  promoteFlags(kernel);
}

} // namespace kopt
