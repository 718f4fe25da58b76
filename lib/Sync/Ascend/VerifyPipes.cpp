// The verdict on an Ascend kernel. docs/ascend.md gives the hardware model.
//
// The pipes of a core run at once, and only flags order them:
//
//   DataCopy(tile, in, n);          // MTE2 writes tile
//   SetFlag<MTE2_V>(0);  WaitFlag<MTE2_V>(0);
//   Add(sum, tile, tile, n);        // V reads it
//
// The kernel is lifted to a list of steps (LiftedKernel.h). Proof/ considers
// all inputs, trip counts and schedules, and lists each fault that it cannot
// rule out; an empty list is a proof. Replay/ then runs the steps on concrete
// inputs, and only a run that goes wrong is reported as a fault. Whatever is
// neither proved nor shown is `unknown`.
#include "Sync/Ascend/Assumptions.h"
#include "Sync/Ascend/Proof/Prove.h"
#include "Sync/Ascend/Refusal.h"
#include "Sync/Ascend/Replay/Confirm.h"
#include "Sync/Inspection.h"
#include "Sync/LaunchVerifier.h"
#include "kernel-opt/Model/SourceInfo.h"
#include "llvm/IR/Instruction.h"

namespace kopt {

using namespace pipes;

static std::optional<Diagnostic> warnOfMatmulFlags(const LiftedKernel &lifted,
                                                   ArrayRef<Step> steps) {
  const auto *own = llvm::find_if(steps, [](const Step &step) {
    return step.is(PipeOp::CrossSet) || step.is(PipeOp::CrossWait);
  });
  if (own == steps.end() ||
      llvm::none_of(lifted.accesses,
                    [](const Access &each) { return isMatmul(each.pipe); }))
    return std::nullopt;
  return Diagnostic{"flag-clash", Severity::Warning,
                    "this id may clash with the cross-core flags that 'Matmul' "
                    "uses inside",
                    "", locationOf(*own->event->instruction)};
}

/// The proof between cores needs their number. Without it, a kernel that has a
/// fault both on many cores and on few is reported as faulty, and any other is
/// `unknown`. `step` is the first that involves other cores.
static Verdict verifyForAnyCount(const NormalKernel &kernel,
                                 PipeOptions options, const Step &step) {
  constexpr std::array<int64_t, 2> sampleCounts{8, 2};
  Verdict verdict;
  options.budgetSteps /= std::ssize(sampleCounts);
  for (int64_t cores : sampleCounts) {
    options.cores = cores;
    verdict = verifyPipes(kernel, options);
    if (!verdict.report.isFault())
      return toVerdict(kernel.kernel, {"the number of cores is not known",
                                       "--cores would settle it",
                                       locationOf(*step.event->instruction)});
  }
  return verdict;
}

static Verdict proveOrReplay(const Kernel &kernel, LiftedKernel &lifted,
                             ArrayRef<Step> steps) {
  // A quarter of the budget is held back from the proof, for the replays.
  Budget &budget = lifted.prover.budget;
  int64_t forReplays = budget.stepsLeft() / 4;
  budget.spend(forReplays);
  std::vector<PotentialPipeFault> potentialFaults;
  {
    EngineMeter meter(lifted.options.inspection, "pipe prover", budget);
    potentialFaults = findPotentialFaults(lifted, steps);
    meter.count("potential faults", potentialFaults.size());
  }
  bool isComplete = !budget.isSpent();
  budget.spend(-forReplays);
  // An unfinished proof may have missed anything, so the replays get an entry
  // that any input satisfies.
  bool hasCause =
      !potentialFaults.empty() && !potentialFaults.front().condition;
  if (!isComplete && !steps.empty())
    potentialFaults.push_back(
        {deadlock, steps.front().event, nullptr, lifted.pool.number(1)});

  EngineMeter meter(lifted.options.inspection, "replay", budget);
  std::vector<Diagnostic> faults = confirm(lifted, steps, potentialFaults);
  meter.count("faults confirmed", faults.size());
  if (!faults.empty())
    return {SyncReport::of(VerdictKind::Fault), std::move(faults)};
  if (!potentialFaults.empty())
    return isComplete || hasCause ? toUnknown(kernel, potentialFaults.front())
                                  : toVerdict(kernel, describeSpent(budget));
  Verdict verdict{SyncReport::of(VerdictKind::Proved)};
  llvm::append_range(verdict.report.assumptions, assumptionsOf(lifted, steps));
  return verdict;
}

/// Most real kernels that are `unknown` scatter their output by an index from
/// memory. Their flags and queues can still be proved, with a budget of its
/// own.
static void proveAllButGlobalMemory(const NormalKernel &kernel,
                                    const PipeOptions &options,
                                    SyncReport &report) {
  Budget budget(options.budgetSteps / 2);
  std::unique_ptr<LiftedKernel> lifted =
      LiftedKernel::create(kernel, options, budget);
  if (!lifted || !lifted->unmodelled.empty())
    return;
  lifted->skipsGlobalRaces = true;
  std::vector<Step> steps = lifted->program();
  report.isSharedProved =
      findPotentialFaults(*lifted, steps).empty() && !budget.isSpent();
  if (report.isSharedProved)
    llvm::append_range(report.sharedAssumptions, assumptionsOf(*lifted, steps));
}

/// The replay shares only CoreState with the proof, so it is a second opinion.
static std::optional<Diagnostic>
checkProof(const Kernel &kernel, LiftedKernel &lifted, ArrayRef<Step> steps) {
  Budget &budget = lifted.prover.budget;
  budget.spend(budget.stepsLeft() - lifted.options.budgetSteps / 4);
  EngineMeter meter(lifted.options.inspection, "proof check", budget);
  std::vector<Diagnostic> faults = replayAllPairs(lifted, steps);
  if (faults.empty())
    return std::nullopt;
  Diagnostic fault = std::move(faults.front());
  fault.message = "'" + kernel.name + "' was proved, but a replay shows a " +
                  fault.id + ": " + fault.message;
  fault.id = "internal-error";
  return fault;
}

Verdict verifyPipes(const NormalKernel &kernel, const PipeOptions &options) {
  Budget budget(options.budgetSteps);
  EngineMeter meter(options.inspection, "lifter", budget);
  std::unique_ptr<LiftedKernel> lifted =
      LiftedKernel::create(kernel, options, budget);
  if (lifted)
    meter.addModel(lifted->model);
  if (std::optional<Verdict> refusal =
          refuseUnlessModelled(kernel.kernel, lifted.get(), budget))
    return *refusal;
  std::vector<Step> steps = lifted->program();
  if (auto step = llvm::find_if(steps, isBetweenCores);
      step != steps.end() && !options.cores)
    return verifyForAnyCount(kernel, options, *step);

  Verdict verdict = proveOrReplay(kernel.kernel, *lifted, steps);
  if (verdict.report.kind() == VerdictKind::Unknown)
    proveAllButGlobalMemory(kernel, options, verdict.report);
  if (options.checksProofs && verdict.report.isProved())
    if (std::optional<Diagnostic> error =
            checkProof(kernel.kernel, *lifted, steps))
      verdict.diagnostics.push_back(*error);
  if (std::optional<Diagnostic> warning = warnOfMatmulFlags(*lifted, steps))
    verdict.diagnostics.push_back(*warning);
  for (Diagnostic &finding : verdict.diagnostics)
    finding.kernel = kernel.kernel.name;
  return verdict;
}

} // namespace kopt
