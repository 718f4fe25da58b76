// Runs the verifier on the kernels of a module.
#include "Pipeline/KernelAnalysis.h"

#include "Sync/Inspection.h"
#include "Sync/LaunchVerifier.h"
#include "kernel-opt/Model/SourceInfo.h"
#include "kernel-opt/Sync/Repair.h"
#include "llvm/Transforms/Utils/Cloning.h"

namespace kopt {

void nameParameters(Kernel &kernel, const llvm::Function &function) {
  kernel.parameterNames.resize(function.arg_size());
  for (auto [name, parameter] :
       llvm::zip(kernel.parameterNames, function.args())) {
    if (name.empty())
      name = variableName(parameter);
    if (name.empty())
      name = parameter.hasName() ? parameter.getName().str()
                                 : "arg" + std::to_string(parameter.getArgNo());
  }
}

SyncInput::SyncInput(const DeviceModule &device,
                     std::unique_ptr<llvm::Module> source, const Arch &arch,
                     const Options &options)
    : verifyOptions{arch, options.assumptions,
                    options.syncBudget.value_or(1) * Budget::defaultSteps},
      device(device), options(options), source(std::move(source)),
      preparer(arch.name()), normalizer(preparer) {
  // A larger kernel would spend a build's budget before it showed a fault.
  if (seeksOnlyFaults(options) && !options.werror && !options.fileBudget)
    normalizer.mostInstructions /= 5;
  verifyOptions.findKernel = [this](StringRef symbol) {
    for (const Kernel &other : this->device.kernels)
      if (other.symbol == symbol)
        return prepare(other);
    return NormalKernel();
  };
}

std::unique_ptr<llvm::Module>
SyncInput::copySource(const DeviceModule &device) {
  const llvm::Module *original =
      device.source ? device.source.get() : device.module.get();
  return original ? llvm::CloneModule(*original) : nullptr;
}

NormalKernel SyncInput::prepare(Kernel kernel) {
  llvm::Function *function =
      source ? source->getFunction(kernel.symbol) : nullptr;
  if (!function || function->isDeclaration())
    return {};
  nameParameters(kernel, *function);
  normalizer.normalize(*function);
  return {function, std::move(kernel)};
}

std::vector<NormalKernel> SyncInput::prepareAll() {
  return prepareAll([](const Kernel &) { return true; });
}

std::vector<NormalKernel>
SyncInput::prepareAll(llvm::function_ref<bool(const Kernel &)> isWanted) {
  std::vector<NormalKernel> kernels;
  for (Kernel kernel : llvm::make_filter_range(device.kernels, isWanted)) {
    resolveLaunches(kernel, options.forKernel(kernel.name, kernel.symbol),
                    /*usesDynamicShared=*/true);
    if (NormalKernel normal = prepare(std::move(kernel)); normal.function)
      kernels.push_back(std::move(normal));
  }
  return kernels;
}

Verdict explainMissingCode(const Kernel &kernel) {
  Note obstacle =
      kernel.obstacle.value_or(Note{"it cannot be lowered to LLVM IR"});
  return toVerdict(kernel, {obstacle.message, "", obstacle.location});
}

void verifySynchronization(KernelAnalysis &analysis, SyncInput &input,
                           int64_t *stepsLeft) {
  const Options &options = analysis.options;
  if (stepsLeft && *stepsLeft <= 0) {
    Verdict verdict = toVerdict(analysis.kernel,
                                {"the verifier's budget for this file is spent",
                                 "a larger --file-budget may settle it"});
    analysis.report.sync = std::move(verdict.report);
    return;
  }
  auto start = std::chrono::steady_clock::now();
  NormalKernel normal = input.prepare(analysis.kernel);
  VerifyOptions own = input.verifyOptions;
  own.assumptions = options.assumptions;
  own.budgetSteps = options.syncBudget.value_or(1) * Budget::defaultSteps;
  own.isPedantic = options.pedantic;
  own.showsPossibleRaces = options.checks.has_value();
  // A build that prints only faults has little use for a long proof.
  own.seeksOnlyFaults = seeksOnlyFaults(options);
  own.judgesSharedMemory = !own.seeksOnlyFaults;
  if (stepsLeft)
    own.budgetSteps = *stepsLeft;
  else if (own.seeksOnlyFaults && !options.werror)
    own.budgetSteps /= 4;
  // Normalising is not counted otherwise.
  constexpr int64_t stepsPerInstruction = 300;
  int64_t steps = normal.function ? stepsPerInstruction *
                                        normal.function->getInstructionCount()
                                  : 0;
  own.stepsTaken = &steps;
  Inspection inspection(options.printsModel, options.stats);
  own.inspection = &inspection;
  own.checksProofs = options.checksProofs;
  Verdict verdict = normal.function
                        ? verifyKernel(*normal.function, normal.kernel, own)
                        : explainMissingCode(analysis.kernel);
  inspection.finish(verdict.report);
  own.stepsTaken = nullptr;
  if (stepsLeft)
    *stepsLeft -= steps;
  std::chrono::duration<double, std::milli> taken =
      std::chrono::steady_clock::now() - start;
  if (options.timing)
    verdict.report.milliseconds = taken.count();
  // Remarks on redundant barriers. MLIR has `--remove-redundant-sync` for this,
  // and a build that looks only for faults would not print them. A barrier in
  // PTX may be one of several copies of the source's, or the compiler's own.
  if (verdict.report.isProved() && options.checks &&
      analysis.kernel.language == InputLanguage::Source) {
    VerifyOptions brief = own;
    brief.budgetSteps /= 32;
    brief.searchSteps = own.budgetSteps / 8;
    llvm::append_range(
        verdict.diagnostics,
        findRedundantBarriers(normal, brief, options.trustsAssumptions));
  }
  analysis.report.sync = std::move(verdict.report);
  llvm::append_range(analysis.diagnostics, verdict.diagnostics);
}

} // namespace kopt
