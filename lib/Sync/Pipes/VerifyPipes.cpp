// The verdict on an Ascend kernel, and its use of on-chip memory.
#include "../LaunchVerifier.h"
#include "Cuts.h"
#include "Survey.h"
#include "kernel-opt/Model/SourceInfo.h"
#include "llvm/IR/Instruction.h"

namespace kopt {

using namespace pipes;

/// The model's assumptions that a proof of these steps rests on.
static void noteAssumptions(Lifted &lifted, ArrayRef<Step> steps) {
  std::set<std::string> &all = lifted.prover.assumptions;
  all.insert(
      "the Ascend model, which has not been checked on hardware, is right");
  std::set<const MemoryObject *> globals;
  for (const Access &access : lifted.accesses) {
    all.insert({"accesses are in bounds", "index arithmetic does not overflow",
                "kernel exit drains every pipe"});
    if (access.isGlobal())
      globals.insert(access.event->object);
    if (access.pipe == Pipe::S && !access.writes())
      all.insert("a scalar read finishes before the next instruction issues");
    if (access.event->has(accumulates) && access.pipe == Pipe::M)
      all.insert("an accumulating 'Mmad' follows the one before it");
    if (access.pipe >= Pipe::Matmul)
      all.insert(
          "'Matmul' has finished its reads and writes when a synchronous "
          "call or 'WaitIterateAll' returns");
    if (lifted.options.hasAutoSync && access.pipe <= Pipe::V)
      all.insert("the vendor's automatic synchronisation is on");
  }
  if (globals.size() > 1)
    all.insert("pointer arguments do not alias");
  for (const Step &step : steps) {
    if (step.isQueueStep())
      all.insert("a queue's buffers rotate, and its flags are its own");
    else if (step.is(PipeOp::DataBarrier))
      all.insert("'DataSyncBarrier' waits for every pipe");
    else if (step.is(PipeOp::CrossWait))
      all.insert("'CrossCoreWaitFlag' holds the scalar unit, and on ascend950 "
                 "the pipe that it names");
    else if (step.is(PipeOp::WaitTask) || step.is(PipeOp::StartTask))
      all.insert("the previous task does not write the tiling data");
    if (Cuts::isBetweenCores(step))
      all.insert("all cores are resident");
    if (Cuts::isBetweenCores(step) && step.operation >= PipeOp::SyncAll)
      all.insert("barriers between cores drain their core and pair by count, "
                 "and their workspace starts at zero");
  }
}

static std::optional<Diagnostic> warnOfMatmulFlags(const Lifted &lifted,
                                                   ArrayRef<Step> steps) {
  const auto *own = llvm::find_if(steps, [](const Step &step) {
    return step.is(PipeOp::CrossSet) || step.is(PipeOp::CrossWait);
  });
  if (own == steps.end() ||
      llvm::none_of(lifted.accesses, [](const Access &each) {
        return each.pipe >= Pipe::Matmul;
      }))
    return std::nullopt;
  return Diagnostic{"flag-clash", Severity::Warning,
                    "this id may clash with the cross-core flags that 'Matmul' "
                    "uses inside",
                    "", locationOf(*own->event->instruction)};
}

/// A fault for few cores and for many is one for the number that is not given.
static Verdict verifyForAnyCount(const NormalKernel &kernel,
                                 PipeOptions options, const Step &step) {
  Verdict verdict;
  options.budgetSteps /= 2;
  for (int64_t cores : {8, 2}) {
    options.cores = cores;
    verdict = verifyPipes(kernel, options);
    if (verdict.report.verdict != faultVerdict)
      return toVerdict(kernel.kernel, {"the number of cores is not known",
                                       "--cores would settle it",
                                       locationOf(*step.event->instruction)});
  }
  return verdict;
}

Verdict verifyPipes(const NormalKernel &kernel, const PipeOptions &options) {
  const Uncertainty tooLong{"the verifier's budget is spent",
                            "a larger --sync-budget may settle it"};
  Budget budget(options.budgetSteps);
  std::unique_ptr<Lifted> lifted =
      llvm::expectedToOptional(Lifted::create(kernel, options, budget))
          .value_or(nullptr);
  if (!lifted)
    return toVerdict(kernel.kernel, tooLong);
  auto toUnknown = [&](const Concern &concern) {
    return toVerdict(kernel.kernel,
                     {concern.reason, concern.remedy,
                      locationOf(*(concern.second && !concern.id.empty() &&
                                           concern.second->object
                                       ? concern.second
                                       : concern.first)
                                      ->instruction)});
  };
  // What is not modelled may be the very synchronisation that seems to be
  // missing.
  if (!lifted->obstacles.empty())
    return toUnknown(lifted->obstacles.front());
  if (lifted->prover.canHold(allOf(lifted->pool, lifted->model.facts)) ==
      Solver::Answer::No)
    return unverifiable(kernel.kernel, "no launch of it can run, given the "
                                       "assumptions");
  std::vector<Step> steps = lifted->program();
  if (auto step = llvm::find_if(steps, Cuts::isBetweenCores);
      step != steps.end() && !options.cores)
    return verifyForAnyCount(kernel, options, *step);

  int64_t forReplays = budget.stepsLeft() / 4;
  budget.spend(forReplays);
  std::vector<Concern> concerns = survey(*lifted, steps);
  bool isSurveyed = !budget.isSpent();
  budget.spend(-forReplays);
  if (!isSurveyed && !steps.empty())
    concerns.push_back(
        {deadlock, steps.front().event, nullptr, lifted->pool.number(1)});
  Verdict verdict{{faultVerdict.str()}, confirm(*lifted, steps, concerns)};
  if (verdict.diagnostics.empty() && concerns.empty()) {
    noteAssumptions(*lifted, steps);
    verdict.report = {
        provedVerdict.str(),
        "",
        {lifted->prover.assumptions.begin(), lifted->prover.assumptions.end()}};
  } else if (verdict.diagnostics.empty()) {
    verdict = isSurveyed ? toUnknown(concerns.front())
                         : toVerdict(kernel.kernel, tooLong);
  }
  if (std::optional<Diagnostic> warning = warnOfMatmulFlags(*lifted, steps))
    verdict.diagnostics.push_back(*warning);
  for (Diagnostic &finding : verdict.diagnostics)
    finding.kernel = kernel.kernel.name;
  return verdict;
}

std::vector<BufferUse> measureBuffers(const NormalKernel &kernel,
                                      const PipeOptions &options) {
  constexpr int64_t alignment = 32;
  Budget budget(options.budgetSteps);
  std::unique_ptr<Lifted> lifted =
      llvm::expectedToOptional(Lifted::create(kernel, options, budget))
          .value_or(nullptr);
  std::vector<BufferUse> uses;
  for (unsigned store = 0; lifted && store < storeCount; ++store) {
    // Allocations in branches that exclude each other share their space.
    llvm::MapVector<Term, int64_t> byGuard;
    Term open = lifted->pool.number(0);
    for (const Buffer &buffer : llvm::make_second_range(lifted->buffers)) {
      if (buffer.store != Store(store))
        continue;
      int64_t count = std::max<int64_t>(buffer.count, 1),
              &fixed = byGuard[buffer.event->guard];
      if (buffer.bytes.constant())
        fixed += count * llvm::alignTo(std::clamp<int64_t>(buffer.bytes->value,
                                                           0, slotUnit),
                                       alignment);
      else
        open = open + buffer.bytes * count;
    }
    if (byGuard.empty())
      continue;
    BufferUse &use = uses.emplace_back(BufferUse{
        spell(Store(store)).str(), 0, options.arch.capacityBytes[store],
        open.isFalse() ? "" : open.str()});
    for (Term guard : llvm::make_first_range(byGuard)) {
      int64_t total = 0;
      for (auto [other, bytes] : byGuard)
        total += plainlyImplies(guard, other) ? bytes : 0;
      use.usedBytes = std::max(use.usedBytes, total);
    }
  }
  return uses;
}

} // namespace kopt
