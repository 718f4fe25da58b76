#include "Model/Lift/ControlFlowLifter.h"

#include "Model/Lift/LoopLifter.h"
#include "llvm/IR/Instructions.h"

namespace kopt::lift {

using namespace llvm;

Flow mergeFlows(ArrayRef<Flow> flows) {
  assert(!flows.empty() && "nothing to merge");
  Flow merged = flows.back();
  if (flows.size() == 1)
    return merged;
  TermPool &pool = *merged.guard->pool;
  Terms guards;
  for (const Flow &flow : flows)
    guards.push_back(flow.guard);
  merged.guard = anyOf(pool, guards);
  // What all the edges have in common does not help to choose between them.
  Terms common = conjunctsOf(merged.guard);
  for (const Flow &flow : reverse(flows.drop_back())) {
    assert(flow.to == merged.to && "the edges lead to different blocks");
    Terms own = conjunctsOf(flow.guard);
    erase_if(own,
             [&](Term condition) { return is_contained(common, condition); });
    Term isTaken = allOf(pool, own);
    for (auto [value, incoming] : zip_equal(merged.phis, flow.phis))
      value = select(isTaken, incoming, value);
  }
  return merged;
}

const Region &ControlFlowLifter::regionOf(const Loop *loop) {
  auto [entry, isNew] = regions.try_emplace(loop);
  if (isNew)
    entry->second = findRegion(loop, loops, dominators);
  return entry->second;
}

void ControlFlowLifter::definePhis(const BasicBlock &block,
                                   ArrayRef<Term> phis) {
  for (const PHINode &phi : block.phis()) {
    size_t count = leavesOf(phi.getType(), phi.getDataLayout()).size();
    values.define(phi, Leaves(phis.take_front(count)));
    phis = phis.drop_front(count);
  }
}

/// Returns the edges out of the block. `localGuard` says when it runs, counted
/// from the start of its region.
Flows ControlFlowLifter::liftBlock(const BasicBlock &block, Term localGuard) {
  constexpr int64_t stepsPerInstruction = 12;
  for (const Instruction &instruction : block) {
    if (budget.stepsLeft() <= 0)
      return {};
    budget.spend(stepsPerInstruction);
    if (!isa<PHINode>(instruction))
      liftInstruction(instruction);
  }
  const Instruction &terminator = *block.getTerminator();
  const auto *branch = dyn_cast<BranchInst>(&terminator);
  if (!branch) {
    if (!isa<ReturnInst>(terminator))
      recorder.record(terminator, Primitive::Unknown, /*flags=*/0, {});
    return {};
  }
  Flows edges;
  for (unsigned side = 0; side < branch->getNumSuccessors(); ++side) {
    Flow edge{branch->getSuccessor(side), localGuard};
    if (branch->isConditional()) {
      Term fails = ~values.scalarOf(*branch->getCondition());
      edge.guard = localGuard & (side == 0 ? ~fails : fails);
    }
    if (edge.guard.isFalse())
      continue;
    for (const PHINode &phi : edge.to->phis())
      append_range(edge.phis,
                   values.valueOf(*phi.getIncomingValueForBlock(&block)));
    edges.push_back(std::move(edge));
  }
  return edges;
}

IterationEnds ControlFlowLifter::liftIteration(const Loop &loop, Term guard,
                                               ArrayRef<Term> phis) {
  definePhis(*loop.getHeader(), phis);
  Flows exits, backEdges;
  for (Flow &edge : liftRegion(&loop, guard))
    (edge.to == loop.getHeader() ? backEdges : exits)
        .push_back(std::move(edge));
  return {std::move(exits), backEdges.empty()
                                ? Flow{nullptr, model.pool.number(0), phis}
                                : mergeFlows(backEdges)};
}

/// Returns the exits of a loop that is inside the current region.
Flows ControlFlowLifter::liftLoop(const Loop &loop, Term outerGuard,
                                  const Flow &entry) {
  auto liftBody = [&](Term guard, ArrayRef<Term> phis) {
    return liftIteration(loop, guard, phis);
  };
  Flows exits =
      LoopLifter(model, launch, recorder, forwarding, steering, loop, liftBody)
          .lift(outerGuard & entry.guard, entry.phis);
  for (Flow &exit : exits)
    exit.guard = entry.guard & exit.guard;
  return exits;
}

/// Lifts one iteration of `loop`, or the kernel if that is null, for a thread
/// that begins it when `outerGuard` holds. Returns the exits and back edges.
Flows ControlFlowLifter::liftRegion(const Loop *loop, Term outerGuard) {
  const Region &region = regionOf(loop);
  DenseMap<const BasicBlock *, Flows> incoming;
  DenseMap<const BasicBlock *, Term> guards;
  Flows leaving;
  for (const BasicBlock *block : region.blocks) {
    const Loop *innermost = loops.getLoopFor(block);
    Flow entry{block, model.pool.number(1)};
    if (block != region.blocks.front()) {
      auto edges = incoming.find(block);
      if (edges == incoming.end() || budget.isSpent())
        continue;
      entry = mergeFlows(edges->second);
      // The disjunction may not simplify to the guard from before the branch.
      if (Term same = guards.lookup(region.controlEquivalent.lookup(block)))
        entry.guard = same;
      if (innermost == loop)
        definePhis(*block, entry.phis);
    }
    guards[block] = entry.guard;

    Flows outgoing;
    if (innermost == loop) {
      recorder.setGuard(outerGuard & entry.guard);
      outgoing = liftBlock(*block, entry.guard);
    } else {
      outgoing = liftLoop(*innermost, outerGuard, entry);
    }
    for (Flow &edge : outgoing) {
      bool leaves =
          loop && (edge.to == loop->getHeader() || !loop->contains(edge.to));
      (leaves ? leaving : incoming[edge.to]).push_back(std::move(edge));
    }
  }
  return leaving;
}

void ControlFlowLifter::liftAllBlocks() {
  liftRegion(/*loop=*/nullptr, model.pool.number(1));
  assert(recorder.counters().empty() && "a loop was entered and not left");
}

} // namespace kopt::lift
