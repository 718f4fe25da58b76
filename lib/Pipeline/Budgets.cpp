// The limits that a team sets on its kernels: the `budget-exceeded` error.
#include "Pipeline/KernelAnalysis.h"

#include "kernel-opt/Support/Text.h"
#include "llvm/Support/FormatVariadic.h"

namespace kopt {

void checkBudgets(KernelAnalysis &analysis) {
  const Budgets &budgets = analysis.options.budgets;
  const KernelReport &kernel = analysis.report;
  const Resources &resources = kernel.resources;
  auto exceed = [&](const std::string &what) -> Diagnostic & {
    return analysis.diagnostics.emplace_back(
        Diagnostic{"budget-exceeded", Severity::Error,
                   llvm::formatv("'{0}' {1}", kernel.name, what), kernel.name,
                   kernel.location});
  };

  auto leaveUnchecked = [&](StringRef budget) {
    analysis.diagnostics.push_back(
        {"not-analysed", Severity::Remark,
         llvm::formatv("the {0} budget of '{1}' is not checked, since its "
                       "register figure is only a rough guess",
                       budget, kernel.name),
         kernel.name, kernel.location});
  };

  if (budgets.maxRegisters && resources.registersAreRough) {
    leaveUnchecked("register");
  } else if (resources.registers > budgets.maxRegisters.value_or(INT64_MAX)) {
    Diagnostic &diagnostic = exceed(
        llvm::formatv("takes {0}{1} registers on {2}, over the budget of {3}",
                      resources.registerRange ? "an estimated " : "",
                      resources.registers, kernel.arch, *budgets.maxRegisters));
    if (resources.peakPressure && resources.peakPressure->location)
      diagnostic.related.push_back({"the most registers are live here",
                                    resources.peakPressure->location});
  }
  if (int64_t bytes =
          resources.staticSharedBytes + resources.dynamicSharedBytes;
      bytes > budgets.maxSharedBytes.value_or(INT64_MAX))
    exceed(
        llvm::formatv("takes {0} B of shared memory, over the budget of {1} B",
                      grouped(bytes), grouped(*budgets.maxSharedBytes)));
  if (resources.localBytes > budgets.maxLocalBytes.value_or(INT64_MAX)) {
    Diagnostic &diagnostic = exceed(llvm::formatv(
        "takes {0} B of local memory, over the budget of {1} B",
        grouped(resources.localBytes), grouped(*budgets.maxLocalBytes)));
    for (const LocalArray &array : resources.localArrays)
      diagnostic.related.push_back(
          {array.name + " " + array.reason, array.location});
  }
  for (const LaunchReport &launch : kernel.launches) {
    if (launch.occupancy.fraction >= budgets.minOccupancy.value_or(0))
      continue;
    if (resources.registersAreRough &&
        llvm::equal(launch.occupancy.limiters, ArrayRef(Limiter::Registers))) {
      leaveUnchecked("occupancy");
      continue;
    }
    Diagnostic &diagnostic = exceed(
        llvm::formatv("reaches {0} occupancy on {1} with blocks of {2}, under "
                      "the budget of {3}",
                      percent(launch.occupancy.fraction), kernel.arch,
                      launch.block.str(), percent(*budgets.minOccupancy)));
    for (const Advice &advice : launch.advice)
      diagnostic.related.push_back({advice.message, launch.location
                                                        ? launch.location
                                                        : kernel.location});
  }
}

} // namespace kopt
