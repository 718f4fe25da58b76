#include "Sync/Ascend/Replay/Confirm.h"

#include "Model/Assumptions.h"
#include "Sync/Ascend/Replay/Findings.h"
#include "Sync/Ascend/Replay/Inputs.h"

namespace kopt::pipes {
namespace {

class Confirmer {
public:
  Confirmer(LiftedKernel &lifted, ArrayRef<Step> steps,
            ArrayRef<PotentialPipeFault> potentialFaults)
      : lifted(lifted), model(lifted.model), steps(steps),
        potentialFaults(potentialFaults),
        needsAllCores(llvm::any_of(steps, isBetweenCores)), chooser(lifted) {}

  std::vector<Diagnostic> confirm() {
    constexpr unsigned mostConditions = 6, mostLoopBounds = 6;
    unsigned tried = 0;
    // First come inputs that satisfy a potential fault's condition. A third of
    // the budget is held back, since one hard condition could spend it all.
    Budget &budget = lifted.prover.budget;
    int64_t kept = budget.stepsLeft() / 3;
    budget.spend(kept);
    for (const PotentialPipeFault &potential : potentialFaults)
      if (potential.condition && tried++ < mostConditions &&
          !potential.needsOrdinaryInputs &&
          (trySolution(potential.condition, /*wish=*/2) ||
           trySolution(potential.condition, /*wish=*/8)))
        return faults;
    budget.spend(std::min<int64_t>(budget.stepsLeft(), 0) - kept);
    // Widening makes those conditions loose about trip counts, so next all
    // inputs get the same value.
    for (int64_t value : {0, 1, 2, 3, 4, 5, 8, 17, 64, 4096})
      if (tried > 0 && trySolution(lifted.pool.number(1), value))
        return faults;
    // Last, one input at a time is made 1 or 0, since a fault may need one loop
    // to be skipped.
    for (Term count : chooser.openValues().take_front(mostLoopBounds))
      if (tried > 0 && (trySolution(equal(count, 1), /*wish=*/4) ||
                        trySolution(equal(count, 0), /*wish=*/4)))
        break;
    return faults;
  }

private:
  /// Replays inputs that satisfy `condition`, each of which is `wish` if it can
  /// be. Returns whether that shows a fault.
  bool trySolution(Term condition, int64_t wish) {
    std::optional<InputChooser::Choice> choice =
        chooser.choose(condition, wish);
    if (!choice)
      return false;
    constexpr int64_t leastOrdinary = 4;
    confirmable.clear();
    llvm::copy_if(potentialFaults, std::back_inserter(confirmable),
                  [&](const PotentialPipeFault &each) {
                    return !each.needsOrdinaryInputs ||
                           (condition.isTrue() && wish >= leastOrdinary);
                  });
    Inputs &inputs = choice->inputs;
    // Cores that never synchronise are independent, so only block 0 and the two
    // blocks that the condition is about need to run.
    std::set<int64_t> running{0, choice->blocks[0], choice->blocks[1]};
    for (int64_t block = 0;
         needsAllCores && block < inputs.values[model.gridSize[0]]; ++block)
      running.insert(block);
    bool readsData = llvm::any_of(model.events, [](const Event &event) {
      return event.guard.dependsOn(OnData);
    });
    // Other values of the loads can matter only if the kernel branches on them.
    for (int64_t data : {1, 0, 4})
      if (inputs.data = data;
          (data == 1 || readsData) && replay(inputs, running))
        return true;
    return false;
  }

  bool replay(const Inputs &inputs, const std::set<int64_t> &running) {
    std::vector<int64_t> key{inputs.data,
                             static_cast<int64_t>(confirmable.size())};
    llvm::append_range(key, llvm::make_second_range(inputs.values));
    llvm::append_range(key, running);
    if (!replayed.insert(key).second)
      return false;
    std::vector<Trace> traces;
    for (int64_t block : running)
      for (unsigned coreInBlock = 0; coreInBlock < lifted.coresPerBlock();
           ++coreInBlock) {
        std::optional<Trace> trace =
            traceCore(lifted, steps, inputs, block, coreInBlock);
        if (!trace || lifted.prover.budget.isSpent())
          return false;
        traces.push_back(std::move(*trace));
      }
    // Whether a counter overflows, or which core takes a slot, depends on which
    // cores run first.
    for (bool isReversed : {false, true})
      if (faults.empty() && (!isReversed || needsAllCores))
        faults = findFaults(lifted, traces, execute(lifted, traces, isReversed),
                            confirmable);
    for (Diagnostic &fault : faults)
      fault.related.push_back({chooser.describe(inputs), fault.location});
    return !faults.empty();
  }

  LiftedKernel &lifted;
  const SyncModel &model;
  ArrayRef<Step> steps;
  ArrayRef<PotentialPipeFault> potentialFaults;
  /// Those that a replay on the present inputs may confirm.
  std::vector<PotentialPipeFault> confirmable;
  bool needsAllCores;
  InputChooser chooser;
  std::set<std::vector<int64_t>> replayed;
  std::vector<Diagnostic> faults;
};

} // namespace

std::vector<Diagnostic> confirm(LiftedKernel &lifted, ArrayRef<Step> steps,
                                ArrayRef<PotentialPipeFault> potentialFaults) {
  return Confirmer(lifted, steps, potentialFaults).confirm();
}

std::vector<Diagnostic> replayAllPairs(LiftedKernel &lifted,
                                       ArrayRef<Step> steps) {
  Term always = lifted.pool.number(1);
  std::vector<PotentialPipeFault> all;
  auto add = [&](StringRef id, const Access &a, const Access &b) {
    all.push_back({id, a.event, b.event, always});
    all.back().needsOrdinaryInputs = true;
  };
  // Equal sample values would make rows of a runtime pitch overlap.
  bool assumesPitches =
      lifted.model.assumptions.contains(spell(Assumption::PitchCoversRow));
  for (const Access &a : lifted.accesses) {
    if (a.isGlobal() && a.writes() && lifted.startsTask)
      add(taskRace, a, a);
    for (const Access &b : lifted.accesses) {
      if (a.event->object != b.event->object || (!a.writes() && !b.writes()) ||
          (assumesPitches &&
           (a.event->offset + b.event->offset + a.stride + b.stride)
               .dependsOn(OnArgument | OnData)))
        continue;
      if (isImplicitlyOrdered(a, b, lifted) != true)
        add(pipeRace, a, b);
      if (a.isGlobal())
        add(coreRace, a, b);
    }
  }
  if (!steps.empty())
    all.push_back({deadlock, steps.front().event, nullptr, always});
  return confirm(lifted, steps, all);
}

} // namespace kopt::pipes
