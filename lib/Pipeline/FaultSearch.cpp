// A build prints only faults, so it does only the work that can show one.
//
// The verifier gets a budget for the whole file. The instances of a template
// mostly have the same faults, so each template's first has its turn before any
// template's second, and the later ones share what is left.
#include "Pipeline/KernelAnalysis.h"

#include "Pipeline/WorkFolder.h"
#include "kernel-opt/Performance/SharedMemory.h"

namespace kopt {

bool seeksOnlyFaults(const Options &options) {
  return !options.checks && !options.syncBudget &&
         !options.requiresAnyProof() && !options.hasBaseline();
}

namespace {

struct Turn {
  Kernel *kernel;
  /// How many instances of its template come before it.
  unsigned round;
};

/// The safety verifier's part of the search, which has a budget of its own.
class SafetySearch {
public:
  SafetySearch(const DeviceModule &device, const Options &options,
               SyncInput &plain, int64_t stepsPerTemplate)
      : device(device), options(options), plain(plain),
        stepsPerTemplate(stepsPerTemplate), stepsLeft(stepsPerTemplate) {}

  void search(KernelAnalysis &analysis, unsigned round) {
    constexpr unsigned fewInstructions = 1000;
    bool isBudgeted = seeksOnlyFaults(analysis.options);
    int64_t steps = stepsPerTemplate,
            *budget = round == 0 ? &steps : &stepsLeft;
    if (isBudgeted && *budget <= 0)
      return;
    // Keeping the faults of local variables means normalising the kernel again.
    const llvm::Function *function = plain.prepare(analysis.kernel).function;
    bool checksLocals = !isBudgeted || analysis.options.werror ||
                        (round == 0 && function &&
                         function->getInstructionCount() < fewInstructions);
    if (checksLocals && !checked)
      checked
          .emplace(device, SyncInput::copySource(device), analysis.arch,
                   options)
          .checkLocals();
    verifyAccesses(analysis, checksLocals ? *checked : plain,
                   isBudgeted ? budget : nullptr);
  }

private:
  const DeviceModule &device;
  const Options &options;
  SyncInput &plain;
  std::optional<SyncInput> checked;
  const int64_t stepsPerTemplate;
  /// What the later instances of templates share.
  int64_t stepsLeft;
};

} // namespace

static std::vector<Turn> orderKernels(DeviceModule &device,
                                      const Options &options) {
  std::vector<Turn> turns;
  std::map<Location, unsigned> instances;
  for (Kernel &kernel : device.kernels)
    if (options.selects(kernel.name, kernel.symbol))
      turns.push_back({&kernel, instances[kernel.location]++});
  llvm::stable_sort(
      turns, [](const Turn &a, const Turn &b) { return a.round < b.round; });
  return turns;
}

/// Whether a launch may fail for its shared memory. The optimiser can only make
/// that less than `declared`.
static bool isNearSharedLimit(const KernelAnalysis &analysis,
                              const SharedUsage &declared) {
  return llvm::any_of(analysis.kernel.launches, [&](const Launch &launch) {
    return (launch.cooperative && analysis.options.card) ||
           (declared.staticBytes > 0 &&
            launch.dynamicSharedBytes.constant().value_or(0) >
                analysis.arch.defaultSharedBytesPerBlock() -
                    declared.staticBytes);
  });
}

Expected<FaultSearch> searchForFaults(DeviceModule &device, const Arch &arch,
                                      const Options &options) {
  // Whoever lets faults fail the build has more use for the search.
  int64_t scale = options.fileBudget.value_or(1) * (options.werror ? 10 : 1);
  const int64_t stepsPerTemplate = scale * Budget::defaultSteps / 10;
  int64_t stepsLeft = scale * Budget::defaultSteps / 10;
  FaultSearch search;
  SyncInput input(device, SyncInput::copySource(device), arch, options);
  int64_t replayReserve = scale * Budget::defaultSteps * 3 / 4;
  input.verifyOptions.replayReserve = &replayReserve;
  SafetySearch safety(device, options, input, stepsPerTemplate / 4);
  std::vector<std::pair<Kernel *, SharedUsage>> nearRegisterLimit;
  for (auto [kernel, round] : orderKernels(device, options)) {
    Options own = options.forKernel(kernel->name, kernel->symbol);
    SharedUsage shared =
        measureShared(*device.source->getFunction(kernel->symbol));
    KernelAnalysis analysis{*kernel, arch, own};
    applyRegisterCap(analysis.kernel, own);
    resolveLaunches(analysis.kernel, own, shared.usesDynamic);
    int64_t steps = round == 0 ? stepsPerTemplate
                               : std::min(stepsLeft, stepsPerTemplate),
            given = steps;
    verifySynchronization(analysis, input,
                          seeksOnlyFaults(own) ? &steps : nullptr);
    if (round > 0)
      stepsLeft -= given - steps;
    analysis.report.name = kernel->name;
    safety.search(analysis, round);
    for (Diagnostic &diagnostic : analysis.diagnostics)
      diagnostic.archs = {device.arch};
    Report &part = search.verdicts[kernel->symbol];
    part.kernels = {
        {kernel->name, kernel->symbol, device.arch, "", kernel->location}};
    part.kernels[0].sync = std::move(analysis.report.sync);
    part.kernels[0].safety = std::move(analysis.report.safety);
    part.diagnostics = std::move(analysis.diagnostics);
    keepFaults(part, options);

    if (own.budgets.any() || isNearSharedLimit(analysis, shared))
      search.symbolsToMeasure.push_back(kernel->symbol);
    else if (!own.registers &&
             isNearRegisterLimit(analysis, device.isUnoptimized))
      nearRegisterLimit.emplace_back(kernel, std::move(shared));
    else
      kernel->declaredShared = std::move(shared);
  }
  // This may wait for the compiler, so it comes last.
  if (!nearRegisterLimit.empty())
    if (Error error = readBuildsCounts(device, arch, options))
      return error;
  for (auto &[kernel, shared] : nearRegisterLimit)
    if (device.compiled)
      kernel->declaredShared = std::move(shared);
    else
      search.symbolsToMeasure.push_back(kernel->symbol);
  return search;
}

} // namespace kopt
