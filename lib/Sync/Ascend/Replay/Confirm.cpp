#include "Sync/Ascend/Replay/Confirm.h"

#include "Sync/Ascend/Replay/Findings.h"
#include "Sync/Prover/Concretize.h"
#include "llvm/ADT/StringExtras.h"

namespace kopt::pipes {
namespace {

class Confirmer {
public:
  Confirmer(LiftedKernel &lifted, ArrayRef<Step> steps,
            ArrayRef<PotentialPipeFault> potentialFaults)
      : lifted(lifted), model(lifted.model), steps(steps),
        potentialFaults(potentialFaults),
        needsAllCores(llvm::any_of(steps, isBetweenCores)) {
    Terms all = model.facts;
    for (const Event &event : model.events) {
      all.push_back(event.guard);
      all.append(event.operands);
    }
    forEachPart(all, OnArgument | OnData, [&](Term part) {
      if (part.is(Term::Kind::Apply) && !part.dependsOn(OnVariables) &&
          !model.slots.contains(part->symbol) &&
          (part->symbol->dependence == OnArgument
               ? part->operands.empty() &&
                     !model.loopEndings.contains(part->symbol)
               : readOnlyObjectOf(part) != nullptr))
        open.push_back(part);
    });
  }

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
    for (int64_t value : {0, 1, 2, 3, 4, 5, 8, 17, 64})
      if (tried > 0 && trySolution(lifted.pool.number(1), value))
        return faults;
    // Last, one input at a time is made 1 or 0. A fault may need one loop to be
    // skipped, and a value that an outer loop carries may be known only in that
    // loop's first iteration.
    for (Term count : ArrayRef(open).take_front(mostLoopBounds))
      if (tried > 0 && (trySolution(equal(count, 1), /*wish=*/4) ||
                        trySolution(equal(count, 0), /*wish=*/4)))
        break;
    return faults;
  }

private:
  /// Replays inputs that satisfy `condition`, each of which is `wish` if it can
  /// be. Returns whether that shows a fault.
  bool trySolution(Term condition, int64_t wish) {
    Prover &prover = lifted.prover;
    if (prover.budget.isSpent())
      return false;
    constexpr int64_t leastOrdinary = 4, widePitch = 1 << 20;
    confirmable.clear();
    llvm::copy_if(potentialFaults, std::back_inserter(confirmable),
                  [&](const PotentialPipeFault &each) {
                    return !each.needsOrdinaryInputs ||
                           (condition.isTrue() && wish >= leastOrdinary);
                  });
    Term blocks = model.gridSize[0];
    Terms chosen{blocks};
    chosen.append(open);
    std::vector<std::pair<Term, int64_t>> wishes;
    for (Term value : chosen) {
      wishes.emplace_back(value, std::min(value == blocks ? 2
                                          : lifted.widePitches.contains(value)
                                              ? widePitch
                                              : wish,
                                          value->range.high));
      condition = condition & ~less(value, 0);
    }
    std::array cores{model.blockId[0], lifted.anyCore(model.blockId[0])};
    for (auto [index, core] : llvm::enumerate(cores))
      wishes.emplace_back(core, index);
    condition = prover.withAllFacts(condition);
    std::optional<Substitution> solution =
        concretize(prover, condition, {}, wishes);
    if (!solution)
      return false;
    Inputs inputs;
    for (Term value : chosen)
      inputs.values[value] = (*solution)(value).constant().value_or(wish);
    // Cores that never synchronise are independent, so only block 0 and the two
    // blocks that the condition is about need to run.
    std::set<int64_t> running{0};
    for (int64_t block = 0; needsAllCores && block < inputs.values[blocks];
         ++block)
      running.insert(block);
    for (Term core : cores)
      running.insert(
          std::clamp<int64_t>((*solution)(core).constant().value_or(0), 0,
                              inputs.values[blocks] - 1));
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
    Strings values;
    for (auto [term, value] : inputs.values)
      if (term == model.gridSize[0])
        values.push_back("cores = " + std::to_string(value));
      else
        values.push_back(nameOf(term) + " = " + std::to_string(value));
    for (Diagnostic &fault : faults)
      fault.related.push_back(
          {"with " + llvm::join(values, ", "), fault.location});
    return !faults.empty();
  }

  /// The object that `term` is loaded from, if the kernel never writes it.
  const MemoryObject *readOnlyObjectOf(Term term) const {
    return model.origins.lookup(term->symbol).object;
  }

  std::string nameOf(Term input) const {
    const MemoryObject *object = readOnlyObjectOf(input);
    return object ? "the value at byte " + input->operands[0].str() + " of '" +
                        object->name + "'"
                  : input->symbol->name;
  }

  LiftedKernel &lifted;
  const SyncModel &model;
  ArrayRef<Step> steps;
  ArrayRef<PotentialPipeFault> potentialFaults;
  /// Those that a replay on the present inputs may confirm.
  std::vector<PotentialPipeFault> confirmable;
  bool needsAllCores;
  /// The inputs to choose: the arguments, and the values that all cores load
  /// from the same place in read-only memory, such as tiling data.
  Terms open;
  std::set<std::vector<int64_t>> replayed;
  std::vector<Diagnostic> faults;
};

} // namespace

std::vector<Diagnostic> confirm(LiftedKernel &lifted, ArrayRef<Step> steps,
                                ArrayRef<PotentialPipeFault> potentialFaults) {
  return Confirmer(lifted, steps, potentialFaults).confirm();
}

} // namespace kopt::pipes
