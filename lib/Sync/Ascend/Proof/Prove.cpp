#include "Sync/Ascend/Proof/Prove.h"

#include "Sync/Ascend/Proof/Races.h"

namespace kopt::pipes {

std::vector<PotentialPipeFault> findPotentialFaults(LiftedKernel &lifted,
                                                    ArrayRef<Step> steps) {
  assert(lifted.unmodelled.empty() && "the steps must be the whole kernel");
  DataflowResult dataflow = analyzeCore(lifted, steps);
  std::vector<PotentialPipeFault> found = dataflow.potentialFaults;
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
