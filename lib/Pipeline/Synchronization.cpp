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
  std::vector<NormalKernel> kernels;
  for (Kernel kernel : device.kernels) {
    resolveLaunches(kernel, options.forKernel(kernel.name, kernel.symbol),
                    /*usesDynamicShared=*/true);
    if (NormalKernel normal = prepare(std::move(kernel)); normal.function)
      kernels.push_back(std::move(normal));
  }
  return kernels;
}

static Verdict explainMissingCode(const Kernel &kernel) {
  Note obstacle =
      kernel.obstacle.value_or(Note{"it cannot be lowered to LLVM IR"});
  return toVerdict(kernel, {obstacle.message, "", obstacle.location});
}

void verifySynchronization(KernelAnalysis &analysis, SyncInput &input) {
  const Options &options = analysis.options;
  auto start = std::chrono::steady_clock::now();
  NormalKernel normal = input.prepare(analysis.kernel);
  VerifyOptions own = input.verifyOptions;
  own.assumptions = options.assumptions;
  own.budgetSteps = options.syncBudget.value_or(1) * Budget::defaultSteps;
  own.isPedantic = options.pedantic;
  own.showsPossibleRaces = options.checks.has_value();
  // A build that prints only faults has little use for a long proof.
  if (!options.checks && !options.syncBudget && !options.werror &&
      !options.requiresAnyProof() && !options.hasBaseline())
    own.budgetSteps /= 4;
  else
    own.judgesSharedMemory = true;
  Inspection inspection(options.printsModel, options.stats);
  own.inspection = &inspection;
  own.checksProofs = options.checksProofs;
  Verdict verdict = normal.function
                        ? verifyKernel(*normal.function, normal.kernel, own)
                        : explainMissingCode(analysis.kernel);
  inspection.finish(verdict.report);
  std::chrono::duration<double, std::milli> taken =
      std::chrono::steady_clock::now() - start;
  if (options.timing)
    verdict.report.milliseconds = taken.count();
  // Remarks on redundant barriers. MLIR has `--remove-redundant-sync` for this,
  // and a build that looks only for faults would not print them.
  if (verdict.report.isProved() && options.checks &&
      !analysis.kernel.isMLIR()) {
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
