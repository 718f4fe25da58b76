// Launches whose block size is not known.
//
//   __shared__ float tile[256];
//   tile[t] = in[t];  __syncthreads();  out[t] = tile[255 - t];
//
// First the proof is tried with the size as a variable. If that fails, the
// kernel may still be right for the sizes that its author meant, as this one is
// for 256 alone. So the usual sizes are tried one by one. A proof then lists
// the sizes as an assumption, and a race is a fault only if every size has one.
//
// That guess is for a size that comes from outside. One that the host code
// limits goes to HostBlockSizes.h, and one that it computes, as `32 * warps`,
// or that the analysis has lost, must be right at every size that is tried.
#include "Sync/HostBlockSizes.h"

#include "Model/Assumptions.h"
#include "Model/HostValues.h"
#include "Model/Lift/LaunchLifter.h"
#include "kernel-opt/Model/SyncModel.h"
#include "kernel-opt/Support/Text.h"
#include "llvm/ADT/StringSwitch.h"

namespace kopt {

/// The blocks to try, with the usual extents on each axis that the kernel reads
/// or the host sets. With `isSmall`, rarer and mostly smaller ones.
static std::vector<Dim3> candidatesFor(const llvm::Function &function,
                                       const Kernel &kernel,
                                       const Launch &launch, bool isSmall) {
  static const std::vector<Dim3> usual[3] = {
      {32, 64, 128, 256, 512, 1024},
      {{8, 8}, {32, 4}, {16, 16}, {32, 8}, {32, 32}},
      {{4, 4, 4}, {8, 8, 4}, {8, 8, 8}}};
  static const std::vector<Dim3> small[3] = {
      {4, 8, 16, 96, 160, 192, 384},
      {{2, 2}, {4, 4}, {16, 8}, {32, 16}},
      {{2, 2, 2}}};
  LaunchUse use = findLaunchUse(function);
  SmallVector<unsigned, 3> open;
  Dim3 fixed;
  for (unsigned axis = 0; axis < 3; ++axis)
    if (std::optional<int64_t> extent = launch.block[axis].constant())
      fixed.extents[axis] = *extent;
    else if (use.threadAxes[axis] ||
             !lift::isLeftOpen(launch, /*isOfGrid=*/false, axis))
      open.push_back(axis);
  if (open.empty())
    return isSmall ? std::vector<Dim3>() : std::vector{fixed};
  std::vector<Dim3> shapes = (isSmall ? small : usual)[open.size() - 1], found;
  int64_t most = kernel.bounds.mostThreads().value_or(1024);
  if (!isSmall && open.size() == 1 && kernel.bounds.mostThreads())
    shapes.emplace_back(most / fixed.count());
  for (const Dim3 &shape : shapes) {
    Dim3 block = fixed;
    for (auto [index, axis] : llvm::enumerate(open))
      block.extents[axis] = shape[index];
    if (block.count() >= 1 && block.count() <= most &&
        !llvm::is_contained(found, block))
      found.push_back(block);
  }
  return found;
}

namespace {

struct SizeTrial {
  Dim3 block;
  LaunchVerdict verdict;
};

} // namespace

static std::string sizesOf(ArrayRef<SizeTrial> trials,
                           llvm::function_ref<bool(const SizeTrial &)> test) {
  Strings sizes;
  for (const SizeTrial &trial : llvm::make_filter_range(trials, test))
    sizes.push_back(trial.block.str());
  return listed(sizes, "or");
}

StringRef possibleIdOf(StringRef id) {
  return llvm::StringSwitch<StringRef>(id)
      .EndsWith("-race", "possible-race")
      .Case("out-of-bounds", "possible-out-of-bounds")
      .Case("misaligned-access", "possible-misalignment")
      .Case("index-overflow", "possible-overflow")
      .Default("");
}

static std::optional<Diagnostic> asPossibleFault(Diagnostic fault,
                                                 const std::string &condition) {
  fault.id = possibleIdOf(fault.id).str();
  if (fault.id.empty())
    return std::nullopt;
  fault.severity = Severity::Warning;
  fault.message += ", " + condition;
  return fault;
}

/// Whether the host's code leaves it open to assume one of the right sizes.
static bool mayChooseSize(const Launch &launch, ArrayRef<SizeTrial> trials) {
  const ArgumentCase *own = soleCaseOf(launch);
  if ((!own || own->lostBlockAxes.empty()) &&
      llvm::all_of(launch.block, [](const Expr &extent) {
        return extent.operands().empty();
      }))
    return true;
  if (!own || !own->merged.empty())
    return false;
  ExprDim3 likely = launch.block;
  for (Expr &extent : likely)
    extent = extent.substitute(fixedSymbols(own->likelyFacts));
  return llvm::any_of(trials, [&](const SizeTrial &trial) {
    return trial.verdict.isProved() && toConstants(likely) == trial.block;
  });
}

LaunchVerdict verifyOpenLaunch(const llvm::Function &function,
                               const Kernel &kernel, const Launch &launch,
                               const VerifyOptions &options, Budget &budget) {
  constexpr StringRef remedy = "--block would settle it";
  LaunchVerdict general = budget.withPart(4, [&] {
    return verifyLaunch(function, kernel, launch, options, Effort::Prove,
                        budget);
  });
  if (general.isProved() || general.isImpossible)
    return general;
  if (isBlockBounded(function, kernel, launch, options, budget))
    return verifyHostSizes(
        function, kernel, launch,
        candidatesFor(function, kernel, launch, /*isSmall=*/false), options,
        budget);

  auto tryAll = [&](bool isSmall) {
    std::vector<SizeTrial> trials;
    // If the first two sizes are both unknown, the size is not the reason.
    auto isUndecided = [](const SizeTrial &trial) {
      return trial.verdict.unknown && trial.verdict.faults.empty() &&
             trial.verdict.isPlausible;
    };
    for (const Dim3 &block : candidatesFor(function, kernel, launch, isSmall)) {
      LaunchVerdict verdict =
          verifyLaunch(function, kernel, withBlock(launch, block), options,
                       Effort::Explore, budget);
      if (!verdict.isImpossible)
        trials.push_back({block, std::move(verdict)});
      if (budget.isSpent() ||
          (trials.size() == 2 && llvm::all_of(trials, isUndecided)))
        break;
    }
    return trials;
  };
  auto isRight = [](const SizeTrial &trial) {
    return trial.verdict.isProved();
  };
  auto isImplausible = [](const SizeTrial &trial) {
    return !trial.verdict.isPlausible;
  };
  std::vector<SizeTrial> trials = tryAll(/*isSmall=*/false);
  if (trials.empty())
    return general;
  // The size that the author had in mind is that of `__launch_bounds__`, or the
  // largest that stays within the shared arrays.
  bool hasFit = !llvm::all_of(trials, isImplausible);
  bool hasIntended =
      kernel.bounds.mostThreads() || (hasFit && isImplausible(trials.back()));
  if (hasFit)
    llvm::erase_if(trials, isImplausible);
  // The trial whose verdict is reported: the intended size, or else a failing
  // one near 256 threads.
  const SizeTrial *shown = &trials.back();
  for (const SizeTrial &trial : trials)
    if (!hasIntended && !isRight(trial) &&
        (isRight(*shown) || trial.block.count() <= 256))
      shown = &trial;
  std::string right = sizesOf(trials, isRight);
  // A kernel that is right for a single warp only has probably lost a barrier.
  bool isRightForWarps = llvm::any_of(trials, [&](const SizeTrial &trial) {
    return isRight(trial) && trial.block.count() > warpSize;
  });
  // With an intended size, the kernel must be right at that size. Without one,
  // it must be right at one or more of 64 to 1,024 threads.
  // A parallel loop that races with many threads is not mended by fewer.
  bool mayAssume =
      llvm::all_of(trials, isRight) ||
      (mayChooseSize(launch, trials) &&
       !llvm::is_contained(kernel.assumptions,
                           spell(Assumption::IterationsAreDealtInTurn)));
  if (!mayAssume && isRight(*shown))
    shown = &*llvm::find_if_not(trials, isRight);
  if (!right.empty() && mayAssume &&
      (isRight(*shown) || (!hasIntended && isRightForWarps))) {
    LaunchVerdict proved;
    for (const SizeTrial &trial : llvm::make_filter_range(trials, isRight)) {
      proved.assumptions.insert(trial.verdict.assumptions.begin(),
                                trial.verdict.assumptions.end());
      llvm::append_range(proved.formalFaults, trial.verdict.formalFaults);
      proved.provedLaunches.push_back(withBlock(launch, trial.block));
    }
    proved.assumptions.insert(spell(Assumption::BlockSize, right));
    return proved;
  }

  // A fault that some size avoids is no fault yet: the host may use that size.
  LaunchVerdict verdict = shown->verdict;
  if (right.empty() && !verdict.faults.empty())
    right = sizesOf(tryAll(/*isSmall=*/true), [&](const SizeTrial &trial) {
      return trial.verdict.faults.empty() && !isImplausible(trial);
    });
  bool isAlwaysFaulty = llvm::all_of(trials, [](const SizeTrial &trial) {
    return !trial.verdict.faults.empty();
  });
  if (!verdict.faults.empty() && (!right.empty() || !isAlwaysFaulty)) {
    verdict.unknown = {
        "a block of " + shown->block.str() + " has " +
            withArticle(verdict.faults[0].id) + " here" +
            (right.empty() ? "" : ", and one of " + right + " does not"),
        "", verdict.faults[0].location};
    if (options.showsPossibleRaces)
      verdict.unknown->possibleFault = asPossibleFault(
          verdict.faults[0], "with a block of " + shown->block.str());
    verdict.unknown->isAboutGlobalMemory =
        verdict.faults[0].id == "global-race";
    verdict.faults.clear();
  }
  if (verdict.unknown && verdict.unknown->remedy.empty() &&
      (shown->verdict.faults.size() + right.size()) > 0)
    verdict.unknown->remedy = remedy.str();
  return verdict;
}

} // namespace kopt
