// Applies the options and the kernel's attributes to each launch, and computes
// its occupancy and the advice that follows from it.
#include "Pipeline/KernelAnalysis.h"

#include "Performance/Time/BlockCost.h"
#include "kernel-opt/Model/Uniformity.h"
#include "kernel-opt/Performance/Advice.h"
#include "kernel-opt/Performance/LaunchCheck.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/InstIterator.h"

namespace kopt {

/// Adds the `assume` options to the facts, and substitutes the symbols that the
/// facts fix to one value.
static void applyAssumptions(Launch &launch, const Options &options) {
  llvm::append_range(launch.facts, options.assumptions);
  std::map<std::string, Expr> values = fixedSymbols(launch.facts);
  // An assumption may name a kernel's parameter in place of the host's
  // variable.
  for (LaunchArgument &argument : launch.arguments) {
    auto fixed = values.find(argument.name);
    if (fixed != values.end() && argument.value.is(Expr::Op::Symbol) &&
        fixedSymbols(options.assumptions).contains(argument.name))
      values.emplace(argument.value.name(), fixed->second);
  }
  launch.transform([&](const Expr &value) { return value.substitute(values); });
  for (unsigned axis = 0; axis < 3; ++axis) {
    if (auto fixed = values.find(std::string("blockDim.") + axisNames[axis]);
        fixed != values.end() && !launch.block[axis].constant()) {
      launch.block[axis] = fixed->second;
      launch.source = LaunchSource::Option;
    }
    if (auto fixed = values.find(std::string("gridDim.") + axisNames[axis]);
        fixed != values.end() && !launch.grid[axis].constant())
      launch.grid[axis] = fixed->second;
  }
}

/// `value` as it would be if the host's expression for the block's width were
/// `width`, as in `smem = threads * 4`.
static Expr withWidth(const Expr &value, const Launch &launch, int64_t width) {
  const Expr &old = launch.block[0];
  if (old.constant() || !old.isKnown())
    return value;
  return value.rewrite(
      [&](const Expr &part) { return part == old ? Expr(width) : Expr(); });
}

static void setBlock(Launch &launch, const Dim3 &block, LaunchSource source) {
  Launch old = launch;
  launch.transform(
      [&](const Expr &value) { return withWidth(value, old, block[0]); });
  launch.block = toExprs(block);
  launch.source = source;
}

/// Whether all that is known of `launch` is that the host may make it.
static bool isOpen(const Launch &launch) {
  return launch.isUnread && describe(launch.block).empty() &&
         describe(launch.grid).empty();
}

void resolveLaunches(Kernel &kernel, const Options &options,
                     bool usesDynamicShared) {
  // Such launches add nothing to a kernel that is never seen to be launched.
  if (llvm::all_of(kernel.launches, isOpen))
    kernel.launches.clear();
  if (kernel.launches.empty()) {
    Launch &launch = kernel.launches.emplace_back();
    launch.source = LaunchSource::Suggested;
    if (!usesDynamicShared)
      launch.dynamicSharedBytes = 0;
  }
  for (Launch &launch : kernel.launches) {
    bool isUnlaunched = launch.source == LaunchSource::Suggested;
    applyAssumptions(launch, options);
    for (ExprDim3 *dim : {&launch.block, &launch.grid})
      if (isUnlaunched && (*dim)[0].constant())
        llvm::replace(*dim, Expr(), Expr(1));

    if (options.block)
      setBlock(launch, *options.block, LaunchSource::Option);
    else if (kernel.bounds.requiredBlock && !toConstants(launch.block))
      setBlock(launch, *kernel.bounds.requiredBlock, LaunchSource::Attribute);
    if (options.grid || (kernel.bounds.knownGrid && !toConstants(launch.grid)))
      launch.grid =
          toExprs(options.grid ? *options.grid : *kernel.bounds.knownGrid);
    // A launch that gives another cluster than the kernel requires fails.
    if (launch.cluster && !toConstants(*launch.cluster) &&
        kernel.bounds.cluster)
      launch.cluster = toExprs(*kernel.bounds.cluster);
    if (options.cluster)
      launch.cluster = toExprs(*options.cluster);
    if (options.dynamicSharedBytes) {
      launch.dynamicSharedBytes = *options.dynamicSharedBytes;
      launch.optsIn = true;
    }
  }
}

static void describeHostSide(const Launch &launch, LaunchReport &report) {
  report.location = launch.location;
  report.cooperative = launch.cooperative;
  if (std::string text = describe(launch.block);
      !toConstants(launch.block) && !text.empty())
    report.expressions.push_back({"block", text});
  if (std::string text = describe(launch.grid);
      !toConstants(launch.grid) && !text.empty())
    report.expressions.push_back({"grid", text});
  if (launch.dynamicSharedBytes.isKnown() &&
      !launch.dynamicSharedBytes.constant())
    report.expressions.push_back(
        {"dynamic_shared_bytes", launch.dynamicSharedBytes.str()});
  for (const LaunchArgument &argument : launch.arguments)
    if (argument.value.isKnown())
      report.arguments.push_back({argument.name, argument.value.str()});
  for (const Expr &fact : launch.facts)
    report.facts.push_back(fact.str());
}

static Waves findWaves(const LaunchReport &launch, const Card &card) {
  int64_t blocks = launch.grid->count(), perSM = launch.occupancy.blocksPerSM,
          usable = blocksPerWave(
              card, perSM,
              std::max<int64_t>(launch.cluster.value_or(Dim3()).count(), 1));
  Waves waves =
      computeWaves(blocks, perSM, std::max<int64_t>(usable / perSM, 1));
  waves.sms = card.sms;
  waves.busyShare = static_cast<double>(waves.busySMs) / card.sms;
  return waves;
}

static bool indexesFixedArray(const llvm::Value &index) {
  return llvm::any_of(index.users(), [](const llvm::User *user) {
    const auto *array =
        llvm::dyn_cast<llvm::GlobalVariable>(llvm::getUnderlyingObject(user));
    return llvm::isa<llvm::CastInst>(user) ? indexesFixedArray(*user)
                                           : array && !array->isDeclaration();
  });
}

/// A kernel has its block's size built in if it reads threadIdx and never
/// blockDim, or has an array with an element for each thread.
static bool allowsOtherBlocks(const KernelAnalysis &analysis) {
  if (analysis.kernel.bounds.requiredBlock)
    return false;
  bool readsId = false, readsSize = false;
  if (analysis.machine)
    for (const llvm::Instruction &step :
         llvm::instructions(analysis.machine->function)) {
      bool isId = specialRegisterOf(step).starts_with("tid.");
      if (isId && indexesFixedArray(step))
        return false;
      readsId |= isId;
      readsSize |= specialRegisterOf(step).starts_with("ntid.");
    }
  return readsSize || !readsId;
}

void analyzeLaunch(KernelAnalysis &analysis, const Launch &launch) {
  const Arch &arch = analysis.arch;
  const Options &options = analysis.options;
  const Kernel &kernel = analysis.kernel;
  Resources &resources = analysis.report.resources;
  // An unread launch matters to the verifier. It has no figures of its own,
  // unless there is no other.
  if (!launch.isUnread)
    llvm::append_range(
        analysis.diagnostics,
        checkLaunch(kernel, launch, resources, arch, options.card));
  else if (!llvm::all_of(kernel.launches, std::mem_fn(&Launch::isUnread)))
    return;

  auto dynamicBytesFor = [&](int64_t width) {
    return withWidth(launch.dynamicSharedBytes, launch, width).constant();
  };
  auto sharedBytesFor = [&](int64_t width) {
    return resources.staticSharedBytes +
           std::clamp<int64_t>(dynamicBytesFor(width).value_or(0), 0,
                               INT64_MAX / 2);
  };
  BlockDemand demand{0, resources.registers, 0, resources.barriers};
  demand.tensorColumns = resources.tensorColumns;
  demand.carveOutPercent = options.carveOutPercent
                               ? options.carveOutPercent
                               : kernel.settings.carveOutPercent;
  int64_t mostThreads =
      kernel.bounds.mostThreads().value_or(arch.threadsPerBlock());

  LaunchReport report;
  describeHostSide(launch, report);
  if (std::optional<Dim3> block = toConstants(launch.block)) {
    report.block = *block;
    report.source = launch.source;
  } else if (kernel.bounds.maxBlock && mostThreads <= arch.threadsPerBlock()) {
    report.block = *kernel.bounds.maxBlock;
    report.source = LaunchSource::Attribute;
  } else {
    report.block = bestBlockSize(arch, demand, mostThreads, sharedBytesFor);
  }
  report.grid = toConstants(launch.grid);
  report.cluster =
      launch.cluster ? toConstants(*launch.cluster) : kernel.bounds.cluster;
  report.dynamicSharedBytes = dynamicBytesFor(report.block[0]);
  resources.dynamicSharedBytes = std::max(
      resources.dynamicSharedBytes, report.dynamicSharedBytes.value_or(0));

  demand.threads = report.block.count();
  demand.sharedBytes = sharedBytesFor(report.block[0]);
  report.occupancy = computeOccupancy(arch, demand);
  if (const std::optional<RegisterRange> &range = resources.registerRange) {
    BlockDemand low = demand, high = demand;
    low.registersPerThread = range->low;
    high.registersPerThread = range->high;
    report.sameAcrossRange = computeOccupancy(arch, low).blocksPerSM ==
                             computeOccupancy(arch, high).blocksPerSM;
  }
  if (options.card && report.grid && report.grid->count() > 0 &&
      report.occupancy.blocksPerSM > 0)
    report.waves = findWaves(report, *options.card);

  AdviceInput input{arch, demand};
  if (analysis.estimate && !options.registers)
    input.registersNeeded =
        std::min(analysis.estimate->needed, resources.registers);
  if (report.source != LaunchSource::Suggested)
    input.mostThreads = arch.threadsPerBlock();
  input.sharedBytesFor = sharedBytesFor;
  report.advice = adviseOn(input);
  if (!allowsOtherBlocks(analysis))
    llvm::erase_if(report.advice, [](const Advice &advice) {
      return advice.kind == "block-size";
    });
  report.headroom = findHeadroom(arch, demand);
  if (options.sweep)
    report.sweep = sweepOccupancy(input);
  analyzeBehaviour(analysis, launch, report);
  analysis.report.launches.push_back(std::move(report));
}

} // namespace kopt
