#include "Sync/Ascend/Refusal.h"

#include "Sync/LaunchVerifier.h"
#include "kernel-opt/Model/SourceInfo.h"
#include "llvm/IR/Instruction.h"

namespace kopt::pipes {

Verdict toUnknown(const Kernel &kernel, const PotentialPipeFault &potential) {
  // A race is located at its later access, as it would be if it were confirmed.
  bool isAtSecond =
      potential.second && !potential.id.empty() && potential.second->object;
  const Event &event = *(isAtSecond ? potential.second : potential.first);
  return toVerdict(kernel, {potential.reason, potential.remedy,
                            locationOf(*event.instruction)});
}

std::optional<Verdict> refuseUnlessModelled(const Kernel &kernel,
                                            LiftedKernel *lifted,
                                            const Budget &budget) {
  if (!lifted)
    return toVerdict(kernel, describeSpent(budget));
  // No fault is looked for either: what is not modelled may be the very
  // synchronisation that seems to be missing.
  if (!lifted->unmodelled.empty())
    return toUnknown(kernel, lifted->unmodelled.front());
  // Contradictory assumptions would prove anything.
  if (lifted->prover.canHold(allOf(lifted->pool, lifted->model.facts)) ==
      Solver::Answer::No)
    return unverifiable(kernel,
                        "no launch of it can run, given the assumptions");
  return std::nullopt;
}

} // namespace kopt::pipes
