// Asks the solver whether the launch's arguments let a thread reach a grid
// barrier.
#include "Sync/CooperativeLaunch.h"

#include "Sync/Prover/Prover.h"
#include "kernel-opt/Model/SourceInfo.h"
#include "llvm/IR/InstIterator.h"

namespace kopt {

std::optional<LaunchVerdict>
checkCooperativeLaunch(const llvm::Function &function, const Kernel &kernel,
                       const Launch &launch, const VerifyOptions &options,
                       Budget &budget) {
  // MLIR does not say whether a launch is cooperative.
  if (launch.cooperative || !launch.location || kernel.isMLIR() ||
      launch.isUnread ||
      llvm::none_of(llvm::instructions(function),
                    [](const llvm::Instruction &instruction) {
                      return primitiveOf(instruction) == Primitive::GridBarrier;
                    }))
    return std::nullopt;
  Expected<std::unique_ptr<SyncModel>> model =
      liftKernel(function, kernel, launch, options.assumptions, budget);
  if (!model)
    return LaunchVerdict{{}, Uncertainty{toString(model.takeError())}};
  Prover prover(**model, budget, /*isLockstep=*/false);
  std::optional<LaunchVerdict> verdict;
  for (const Event &event : (*model)->events) {
    if (event.kind != Primitive::GridBarrier)
      continue;
    Solver::Answer answer = prover.canHold(prover.withAllFacts(event.guard));
    Location barrier = locationOf(*event.instruction);
    if (answer == Solver::Answer::No)
      continue;
    if (hasUnreadAttributes(launch))
      return LaunchVerdict{
          {},
          Uncertainty{"the launch's attributes could not be read, and this "
                      "grid barrier needs a cooperative launch",
                      "", barrier}};
    if (answer != Solver::Answer::Maybe || event.guard.dependsOn(OnData)) {
      verdict = {{},
                 Uncertainty{"the launch is not cooperative, and a thread may "
                             "reach this grid barrier",
                             "", barrier}};
      continue;
    }
    Diagnostic fault{"launch-invalid",
                     Severity::Error,
                     "launch of '" + kernel.name +
                         "' fails: the kernel synchronises its grid, but the "
                         "launch is not cooperative",
                     kernel.name,
                     launch.location,
                     launch.callers};
    fault.related.push_back({"the grid synchronises here", barrier});
    fault.related.push_back(
        {"launch it with 'cudaLaunchCooperativeKernel'", launch.location});
    return LaunchVerdict{{std::move(fault)}};
  }
  return verdict;
}

} // namespace kopt
