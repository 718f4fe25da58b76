// Runs the safety verifier on a kernel.
#include "Pipeline/KernelAnalysis.h"

#include "Sync/Inspection.h"
#include "Sync/LaunchVerifier.h"
#include "kernel-opt/Safety/VerifySafety.h"

namespace kopt {

/// The memory of the named card, or else of the largest one for the target.
static int64_t mostBufferBytes(const Arch &arch, const Options &options) {
  if (options.maxBufferBytes)
    return *options.maxBufferBytes;
  if (options.card && options.card->memoryBytes > 0)
    return options.card->memoryBytes;
  static const CardCatalog catalog;
  Card typical = typicalCard(arch);
  int64_t most = typical.memoryBytes;
  for (const Card &card : catalog.cards())
    if (card.arch == typical.arch)
      most = std::max(most, card.memoryBytes);
  return most;
}

void verifyAccesses(KernelAnalysis &analysis, SyncInput &input,
                    int64_t *stepsLeft) {
  const Options &options = analysis.options;
  auto start = std::chrono::steady_clock::now();
  NormalKernel normal = input.prepare(analysis.kernel);
  VerifyOptions own = input.verifyOptions;
  own.assumptions = options.assumptions;
  own.budgetSteps = stepsLeft
                        ? *stepsLeft
                        : options.syncBudget.value_or(1) * Budget::defaultSteps;
  own.seeksOnlyFaults = seeksOnlyFaults(options);
  own.showsPossibleRaces = options.checks.has_value();
  own.judgesSharedMemory = !own.seeksOnlyFaults;
  int64_t steps = 0;
  own.stepsTaken = &steps;
  Inspection inspection(options.printsModel && !options.verifiesSync(),
                        options.stats);
  own.inspection = &inspection;
  Verdict verdict = normal.function
                        ? verifySafety(*normal.function, normal.kernel, own,
                                       mostBufferBytes(analysis.arch, options))
                        : asSafetyVerdict(explainMissingCode(analysis.kernel));
  if (stepsLeft)
    *stepsLeft -= steps;
  // A search for faults leaves out the questions that could show none.
  if (own.seeksOnlyFaults && !verdict.report.isFault())
    return;
  inspection.finish(verdict.report);
  if (options.timing)
    verdict.report.milliseconds = std::chrono::duration<double, std::milli>(
                                      std::chrono::steady_clock::now() - start)
                                      .count();
  analysis.report.safety = std::move(verdict.report);
  llvm::append_range(analysis.diagnostics, verdict.diagnostics);
  reconcileVerdicts(analysis.report, analysis.diagnostics);
}

} // namespace kopt
