// Chooses inputs to replay.
#include "Cuts.h"
#include "Findings.h"
#include "Survey.h"
#include "llvm/ADT/StringExtras.h"

namespace kopt::pipes {
namespace {

class Confirmer {
public:
  Confirmer(Lifted &lifted, ArrayRef<Step> steps, ArrayRef<Concern> concerns)
      : lifted(lifted), model(lifted.model), steps(steps), concerns(concerns),
        needsAllCores(llvm::any_of(steps, Cuts::isBetweenCores)) {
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
               : StringRef(part->symbol->name).contains('#')))
        open.push_back(part);
    });
  }

  std::vector<Diagnostic> confirm() {
    constexpr unsigned mostConcerns = 6;
    unsigned tried = 0;
    // One hard condition must not leave nothing for the plain inputs.
    Budget &budget = lifted.prover.budget;
    int64_t kept = budget.stepsLeft() / 3;
    budget.spend(kept);
    for (const Concern &concern : concerns)
      if (concern.condition && tried++ < mostConcerns &&
          !concern.needsOrdinaryInputs &&
          (trySolution(concern.condition, 2) ||
           trySolution(concern.condition, 8)))
        return faults;
    budget.spend(std::min<int64_t>(budget.stepsLeft(), 0) - kept);
    // A concern's condition is loose about long loops.
    for (int64_t value : {0, 1, 2, 3, 4, 5, 8, 17, 64})
      if (tried > 0 && trySolution(lifted.pool.number(1), value))
        return faults;
    // One loop may have to be skipped, and what an outer loop carries may be
    // known only in its first iteration.
    for (Term count : ArrayRef(open).take_front(mostConcerns))
      if (tried > 0 &&
          (trySolution(equal(count, 1), 4) || trySolution(equal(count, 0), 4)))
        break;
    return faults;
  }

private:
  bool trySolution(Term condition, int64_t wish) {
    Prover &prover = lifted.prover;
    if (prover.budget.isSpent())
      return false;
    constexpr int64_t leastOrdinary = 4, widePitch = 1 << 20;
    settled.clear();
    llvm::copy_if(concerns, std::back_inserter(settled),
                  [&](const Concern &each) {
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
    std::array cores{model.blockId[0], lifted.elsewhere(model.blockId[0])};
    for (auto [index, core] : llvm::enumerate(cores))
      wishes.emplace_back(core, index);
    condition = prover.withAllFacts(condition);
    std::optional<Substitution> pinned =
        pinVariables(prover, condition, {}, wishes);
    if (!pinned)
      return false;
    Inputs inputs;
    for (Term value : chosen)
      inputs.values[value] = (*pinned)(value).constant().value_or(wish);
    std::set<int64_t> running{0};
    for (int64_t block = 0; needsAllCores && block < inputs.values[blocks];
         ++block)
      running.insert(block);
    for (Term core : cores)
      running.insert(std::clamp<int64_t>((*pinned)(core).constant().value_or(0),
                                         0, inputs.values[blocks] - 1));
    bool readsData = llvm::any_of(model.events, [](const Event &event) {
      return event.guard.dependsOn(OnData);
    });
    for (int64_t data : {1, 0, 4})
      if (inputs.data = data;
          (data == 1 || readsData) && replay(inputs, running))
        return true;
    return false;
  }

  bool replay(const Inputs &inputs, const std::set<int64_t> &running) {
    std::vector<int64_t> key{inputs.data, static_cast<int64_t>(settled.size())};
    llvm::append_range(key, llvm::make_second_range(inputs.values));
    llvm::append_range(key, running);
    if (!replayed.insert(key).second)
      return false;
    std::vector<Trace> traces;
    for (int64_t block : running)
      for (unsigned lane = 0; lane < lifted.lanes(); ++lane) {
        std::optional<Trace> trace =
            traceCore(lifted, steps, inputs, block, lane);
        if (!trace || lifted.prover.budget.isSpent())
          return false;
        traces.push_back(std::move(*trace));
      }
    for (bool isReversed : {false, true})
      if (faults.empty() && (!isReversed || needsAllCores))
        faults = findFaults(lifted, traces, execute(lifted, traces, isReversed),
                            settled);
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

  static std::string nameOf(Term input) {
    StringRef name = StringRef(input->symbol->name).split('#').first;
    return input->operands.empty()
               ? name.str()
               : "the value at byte " + input->operands[0].str() + " of '" +
                     name.str() + "'";
  }

  Lifted &lifted;
  const SyncModel &model;
  ArrayRef<Step> steps;
  ArrayRef<Concern> concerns;
  /// Those that the present inputs can settle.
  std::vector<Concern> settled;
  bool needsAllCores;
  /// The arguments, and the values in memory that all cores read.
  Terms open;
  std::set<std::vector<int64_t>> replayed;
  std::vector<Diagnostic> faults;
};

} // namespace

std::vector<Diagnostic> confirm(Lifted &lifted, ArrayRef<Step> steps,
                                ArrayRef<Concern> concerns) {
  return Confirmer(lifted, steps, concerns).confirm();
}

} // namespace kopt::pipes
