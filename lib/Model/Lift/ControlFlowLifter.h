// Walks a kernel's blocks, and gives each the guard under which it runs.
//
// Following each path by itself would take exponential time. So every block is
// lifted once, after its predecessors. Its guard is the disjunction of the
// guards of its incoming edges, and each phi becomes a choice between them.
//
//   int i = 0;
//   if (threadIdx.x < 16) i = threadIdx.x;  // guard: threadIdx.x < 16
//   out[i] = 0;  // guard: true; i is select(threadIdx.x < 16, threadIdx.x, 0)
//
// The guards are exact: a block's guard holds just when the thread runs it. A
// loop counts as one block here, and LoopLifter.h summarises it.
#pragma once

#include "Model/Lift/Flow.h"
#include "Model/Lift/KnownLaunch.h"
#include "Model/Lift/Regions.h"
#include "Model/Lift/StoreForwarding.h"
#include "Model/Lift/ValueLifter.h"

namespace kopt::lift {

/// The edge that is taken when any of `flows` is. They lead to the same block,
/// and their guards exclude each other.
Flow mergeFlows(ArrayRef<Flow> flows);

class ControlFlowLifter {
public:
  /// Lifts an instruction that is no phi. A terminator has no value to lift.
  using InstructionLifter = std::function<void(const llvm::Instruction &)>;

  /// `steering` is what `findSteeringValues` gives.
  ControlFlowLifter(SyncModel &model, Budget &budget, KnownLaunch &launch,
                    const llvm::DominatorTree &dominators,
                    const llvm::DenseSet<const llvm::Value *> &steering,
                    EventRecorder &recorder, ValueLifter &values,
                    StoreForwarding &forwarding,
                    InstructionLifter liftInstruction)
      : model(model), budget(budget), launch(launch), dominators(dominators),
        loops(dominators), steering(steering), recorder(recorder),
        values(values), forwarding(forwarding),
        liftInstruction(std::move(liftInstruction)) {}

  /// Lifts every block whose guard does not fold to false. Stops early, and
  /// leaves the model incomplete, if the budget is spent.
  void liftAllBlocks();

private:
  const Region &regionOf(const llvm::Loop *loop);
  Flows liftRegion(const llvm::Loop *loop, Term outerGuard);
  Flows liftBlock(const llvm::BasicBlock &block, Term localGuard);
  Flows liftLoop(const llvm::Loop &loop, Term outerGuard, const Flow &entry);
  IterationEnds liftIteration(const llvm::Loop &loop, Term guard,
                              ArrayRef<Term> phis);
  void definePhis(const llvm::BasicBlock &block, ArrayRef<Term> phis);

  SyncModel &model;
  Budget &budget;
  KnownLaunch &launch;
  const llvm::DominatorTree &dominators;
  llvm::LoopInfo loops;
  const llvm::DenseSet<const llvm::Value *> &steering;
  EventRecorder &recorder;
  ValueLifter &values;
  StoreForwarding &forwarding;
  InstructionLifter liftInstruction;
  std::map<const llvm::Loop *, Region> regions;
};

} // namespace kopt::lift
