#include "Sync/Ascend/Proof/Prove.h"

#include "Sync/Ascend/Proof/Races.h"
#include "Sync/Ascend/Spelling.h"

namespace kopt::pipes {

std::optional<PotentialPipeFault> findUseWithoutBuffer(LiftedKernel &lifted) {
  // The solver settles most of them, but does not know what a loop carries.
  std::erase_if(lifted.usesWithoutBuffer, [&](const Step &use) {
    return lifted.prover.canHold(use.event->guard) == Solver::Answer::No;
  });
  if (lifted.usesWithoutBuffer.empty())
    return std::nullopt;
  // Most of the budget must be left for the search for races.
  Budget &budget = lifted.prover.budget;
  const Event *reached = budget.withPart(/*divisor=*/8, [&]() -> const Event * {
    DataflowResult result = analyzeCore(lifted, lifted.usesWithoutBuffer);
    if (!result.potentialFaults.empty())
      return result.potentialFaults.front().first;
    return budget.isSpent() ? lifted.usesWithoutBuffer.front().event : nullptr;
  });
  if (reached)
    return PotentialPipeFault{
        "",
        reached,
        nullptr,
        {},
        "this tensor or queue may not have been given a buffer",
        "--assume with facts about " +
            quoteInputsOf(lifted.model, reached->guard) + " may settle it"};
  // A repair asks again for each of its variants.
  lifted.usesWithoutBuffer.clear();
  return std::nullopt;
}

std::vector<PotentialPipeFault> findPotentialFaults(LiftedKernel &lifted,
                                                    ArrayRef<Step> steps) {
  assert(lifted.unmodelled.empty() && "the steps must be the whole kernel");
  std::vector<PotentialPipeFault> found;
  if (std::optional<PotentialPipeFault> use = findUseWithoutBuffer(lifted))
    found.push_back(*use);
  DataflowResult dataflow = analyzeCore(lifted, steps);
  llvm::append_range(found, dataflow.potentialFaults);
  CrossCoreOrder crossCore(lifted, steps, dataflow, found);

  size_t racesBegin = found.size();
  findRaces(lifted, dataflow, crossCore, found);
  size_t racesEnd = found.size();

  // The search for a deadlock runs last, because it is the likeliest to spend
  // the budget. What it finds goes before the races, which it often explains.
  if (!lifted.prover.budget.isSpent())
    crossCore.checkProgress();
  std::rotate(found.begin() + racesBegin, found.begin() + racesEnd,
              found.end());
  return found;
}

} // namespace kopt::pipes
