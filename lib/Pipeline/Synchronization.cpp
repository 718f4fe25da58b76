// Runs the verifier on the kernels of a module.
#include "KernelAnalysis.h"

#include "kernel-opt/Model/SourceInfo.h"
#include "kernel-opt/Sync/Verify.h"
#include "llvm/IR/Module.h"

namespace kopt {

/// Fills in the names that the input's language has not given.
static void nameParameters(Kernel &kernel, const llvm::Function &function) {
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

void verifySynchronization(KernelAnalysis &analysis, ArrayRef<Kernel> kernels,
                           llvm::Module *source, Normalizer &normalizer) {
  auto prepare = [&](Kernel kernel) {
    llvm::Function *function =
        source ? source->getFunction(kernel.symbol) : nullptr;
    if (!function || function->isDeclaration())
      return NormalKernel();
    nameParameters(kernel, *function);
    normalizer.normalize(*function);
    return NormalKernel{function, std::move(kernel)};
  };
  auto findKernel = [&](StringRef symbol) {
    for (const Kernel &other : kernels)
      if (other.symbol == symbol)
        return prepare(other);
    return NormalKernel();
  };
  Verdict verdict;
  auto start = std::chrono::steady_clock::now();
  if (auto [function, kernel] = prepare(analysis.kernel); function) {
    verdict = verifyKernel(
        *function, kernel,
        {analysis.arch, analysis.options.assumptions,
         analysis.options.syncBudget.value_or(1) * Budget::defaultSteps,
         findKernel});
  } else {
    verdict = unverifiable(analysis.kernel, "it cannot be lowered to LLVM IR");
  }
  if (analysis.options.timing)
    verdict.report.milliseconds = std::chrono::duration<double, std::milli>(
                                      std::chrono::steady_clock::now() - start)
                                      .count();
  analysis.report.sync = std::move(verdict.report);
  llvm::append_range(analysis.diagnostics, verdict.diagnostics);
}

} // namespace kopt
