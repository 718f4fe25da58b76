// Gives a load back the guard that the optimiser has taken from it.
//
// A compiler may load a variable in threads that do not need it, since that
// cannot fault:
//
//   if (tid == 3) x = flag;    // ld.shared.u32 %r1, [flag];
//                              // selp.b32      %r2, %r1, 0, %p1;
//
// Such a load may race where the source does not, and does no harm, since its
// value is thrown away. So it is put under the condition on which its value is
// used. It never moves past a store or synchronisation, so a thread that uses
// the value has the races that it had.
#include "Import/PTX/Recover.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"

namespace kopt {

using namespace llvm;

/// LLVM speculates only a load at a constant place in a variable.
static bool mayBeSpeculated(const LoadInst &load) {
  const Value *address = load.getPointerOperand();
  for (const Value *last = nullptr; last != address;) {
    last = address;
    address = address->stripPointerCasts();
    if (const auto *step = dyn_cast<GEPOperator>(address);
        step && step->hasAllConstantIndices())
      address = step->getPointerOperand();
  }
  return load.isSimple() && isa<GlobalVariable>(address);
}

/// Whether nothing from `first` up to `end`, in one block, is a store or
/// synchronises.
static bool isQuiet(Instruction &first, Instruction &end) {
  constexpr size_t farthest = 256;
  size_t distance = 0;
  return none_of(make_range(first.getIterator(), end.getIterator()),
                 [&](const Instruction &step) {
                   return step.mayWriteToMemory() || ++distance > farthest;
                 });
}

/// Returns whether the load has got a guard.
static bool guardLoad(LoadInst &load) {
  // The load, and the arithmetic that nothing else uses.
  BasicBlock *block = load.getParent();
  SmallVector<Instruction *> chain{&load};
  while (chain.back()->hasOneUse()) {
    auto *next = cast<Instruction>(chain.back()->user_back());
    if (!isa<CastInst, BinaryOperator, CmpInst>(next) ||
        next->getParent() != block)
      break;
    chain.push_back(next);
  }
  Instruction *last = chain.back();
  if (last->use_empty())
    return false;
  auto *user = cast<Instruction>(last->user_back());
  auto moveBefore = [&](Instruction &place) {
    for (Instruction *step : chain)
      step->moveBefore(place.getIterator());
  };

  if (BasicBlock *side = user->getParent(); side != block) {
    if (side->getSinglePredecessor() != block ||
        !isQuiet(load, *block->getTerminator()) ||
        any_of(last->users(), [&](const User *other) {
          return isa<PHINode>(other) ||
                 cast<Instruction>(other)->getParent() != side;
        }))
      return false;
    moveBefore(*side->getFirstNonPHIIt());
    return true;
  }
  auto *choice = dyn_cast<SelectInst>(user);
  if (!choice || !last->hasOneUse() || choice->getCondition() == last ||
      !isQuiet(load, *choice))
    return false;
  bool isTrueValue = choice->getTrueValue() == last;
  IRBuilder<> builder(choice);
  Instruction *end = SplitBlockAndInsertIfThen(
      isTrueValue ? choice->getCondition()
                  : builder.CreateNot(choice->getCondition()),
      choice->getIterator(), /*Unreachable=*/false);
  moveBefore(*end);
  builder.SetInsertPoint(choice);
  PHINode *either = builder.CreatePHI(choice->getType(), 2);
  either->addIncoming(last, end->getParent());
  either->addIncoming(choice->getOperand(isTrueValue ? 2 : 1), block);
  choice->replaceAllUsesWith(either);
  choice->eraseFromParent();
  return true;
}

bool recoverGuards(Function &function) {
  SmallVector<LoadInst *> loads;
  for (Instruction &step : instructions(function))
    if (auto *load = dyn_cast<LoadInst>(&step); load && mayBeSpeculated(*load))
      loads.push_back(load);
  return count_if(reverse(loads),
                  [](LoadInst *load) { return guardLoad(*load); }) > 0;
}

} // namespace kopt
