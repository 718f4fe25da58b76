// Estimates which blocks a kernel runs on ordinary data, and how many
// iterations each loop takes, so that the latency model weighs the right code.
//
// A block is hot if the lane tracer reached it other than through an unlikely
// branch, such as the range check at the start of `sinf`. A trip count comes
// from the tracer or from scalar evolution. Where neither knows it, the loop is
// guessed to be long, and the report lists that assumption.
#include "Performance/Latency/HotPaths.h"

#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/Analysis/AssumptionCache.h"
#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/IR/PatternMatch.h"
#include "llvm/IR/ProfDataUtils.h"

#include <cmath>

namespace kopt {

using namespace llvm;

/// The value that a test for a huge, tiny or invalid float has on ordinary
/// data. Such tests guard the math library's slow paths.
static std::optional<bool> usualOutcome(const Value &condition) {
  constexpr double huge = 1e5, tiny = 1e-30;
  const auto *test = dyn_cast<FCmpInst>(&condition);
  const auto *bound =
      test ? dyn_cast<ConstantFP>(test->getOperand(1)) : nullptr;
  if (!bound)
    return std::nullopt;
  APFloat limit = bound->getValueAPF();
  bool isLossy = false;
  limit.convert(APFloat::IEEEdouble(), APFloat::rmNearestTiesToEven, &isLossy);
  double size = std::abs(limit.convertToDouble());
  bool testsValidity = test->getPredicate() == FCmpInst::FCMP_ORD ||
                       test->getPredicate() == FCmpInst::FCMP_UNO;
  if (!testsValidity && size < huge && (size == 0 || size > tiny))
    return std::nullopt;
  return FCmpInst::compare(APFloat(1.0), limit, test->getPredicate());
}

/// Whether the edge leads to a trap, has a branch weight under 1%, or is taken
/// only on unusual floats.
static bool isColdEdge(const BasicBlock &from, const BasicBlock &to) {
  constexpr uint64_t rare = 100;
  if (isa<UnreachableInst>(to.getTerminator()))
    return true;
  const auto *branch = dyn_cast<BranchInst>(from.getTerminator());
  if (!branch || !branch->isConditional() ||
      branch->getSuccessor(0) == branch->getSuccessor(1))
    return false;
  bool isTrueEdge = branch->getSuccessor(0) == &to;
  if (uint64_t ifTrue = 0, ifFalse = 0;
      extractBranchWeights(*branch, ifTrue, ifFalse))
    return (isTrueEdge ? ifTrue : ifFalse) * rare < ifTrue + ifFalse;
  return usualOutcome(*branch->getCondition()) == !isTrueEdge;
}

bool spins(const Loop &loop) {
  constexpr size_t mostInstructions = 16;
  size_t size = 0;
  bool polls = false;
  for (const BasicBlock *block : loop.blocks()) {
    size += block->size();
    polls |= any_of(*block, [](const Instruction &instruction) {
      return !instruction.use_empty() &&
             (instruction.isAtomic() || instruction.mayWriteToMemory());
    });
  }
  return polls && size <= mostInstructions;
}

DenseSet<const BasicBlock *> findHotBlocks(const LaneTracer &tracer,
                                           const MemoryProfile &memory) {
  DenseSet<const BasicBlock *> blocks;
  for (const BasicBlock *block :
       ReversePostOrderTraversal<Function *>(&tracer.kernel))
    if (memory.reachedShare.contains(block) &&
        (block->isEntryBlock() ||
         any_of(predecessors(block), [&](const BasicBlock *from) {
           bool leavesLoop = tracer.loops.getLoopDepth(from) >
                             tracer.loops.getLoopDepth(block);
           return blocks.contains(from) &&
                  (leavesLoop || !isColdEdge(*from, *block));
         })))
      blocks.insert(block);
  return blocks;
}

KernelEvolution::KernelEvolution(const LaneTracer &tracer)
    : libraryFacts(tracer.kernel.getParent()->getTargetTriple()),
      library(libraryFacts), assumptions(tracer.kernel),
      evolution(tracer.kernel, library, assumptions,
                const_cast<DominatorTree &>(tracer.dominators),
                const_cast<LoopInfo &>(tracer.loops)) {}

HotPaths findHotPaths(const LaneTracer &tracer, const MemoryProfile &memory) {
  HotPaths paths;
  paths.blocks = findHotBlocks(tracer, memory);
  KernelEvolution analyses(tracer);
  ScalarEvolution &evolution = analyses.evolution;
  for (const Loop *loop : tracer.loops.getLoopsInPreorder()) {
    LoopTrips traced = memory.loops.lookup(loop);
    double &trips = paths.trips[loop];
    if (!paths.blocks.contains(loop->getHeader()))
      continue;
    if (traced.certainty == Certainty::Exact && !traced.wasCutShort) {
      trips = traced.most;
    } else if (unsigned constant = evolution.getSmallConstantTripCount(loop)) {
      trips = constant;
    } else if (traced.certainty == Certainty::Exact && traced.projected > 0) {
      trips = traced.projected;
    } else {
      // The remainder of an unrolled loop has a small maximum, and runs half of
      // that on average.
      unsigned most = evolution.getSmallConstantMaxTripCount(loop);
      trips = traced.certainty != Certainty::Unknown ? longLoop
              : spins(*loop)                         ? 1
                                                     : dataLoop;
      if (most > 0 && most < trips)
        trips = std::ceil(most / 2.0);
      else
        paths.guessed.insert(loop);
    }
  }
  return paths;
}

} // namespace kopt
