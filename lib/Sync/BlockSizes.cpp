// Kernels whose block size is not known. Most are right for only some sizes, so
// a race at one size is no fault unless the kernel has no size to run at.
#include "LaunchVerifier.h"

#include "kernel-opt/Model/SyncModel.h"
#include "kernel-opt/Support/Text.h"

namespace kopt {

/// The usual shapes for the axes that are open, in order of size.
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
    else if (use.threadAxes[axis])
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

static Launch withBlock(Launch launch, const Dim3 &block) {
  for (auto [extent, size] : llvm::zip(launch.block, block.extents)) {
    if (extent.isKnown() && !extent.constant())
      launch.facts.push_back(Expr::binary(Expr::Op::Equal, extent, size));
    extent = size;
  }
  return launch;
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

  auto tryAll = [&](bool isSmall) {
    std::vector<SizeTrial> trials;
    // A doubt that two sizes share has nothing to do with the size.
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
  auto isOdd = [](const SizeTrial &trial) {
    return !trial.verdict.isPlausible;
  };
  std::vector<SizeTrial> trials = tryAll(/*isSmall=*/false);
  if (trials.empty())
    return general;
  // The size that the author had in mind fills the shared arrays or the bounds.
  bool hasFit = !llvm::all_of(trials, isOdd);
  bool hasIntended =
      kernel.bounds.mostThreads() || (hasFit && isOdd(trials.back()));
  if (hasFit)
    llvm::erase_if(trials, isOdd);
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
  if (!right.empty() &&
      (isRight(*shown) || (!hasIntended && isRightForWarps))) {
    LaunchVerdict proved;
    for (const SizeTrial &trial : llvm::make_filter_range(trials, isRight)) {
      proved.assumptions.insert(trial.verdict.assumptions.begin(),
                                trial.verdict.assumptions.end());
      proved.rightLaunches.push_back(withBlock(launch, trial.block));
    }
    proved.assumptions.insert("the block is " + right);
    return proved;
  }

  LaunchVerdict verdict = shown->verdict;
  if (right.empty() && !verdict.faults.empty())
    right = sizesOf(tryAll(/*isSmall=*/true), [&](const SizeTrial &trial) {
      return trial.verdict.faults.empty() && !isOdd(trial);
    });
  bool isAlwaysFaulty = llvm::all_of(trials, [](const SizeTrial &trial) {
    return !trial.verdict.faults.empty();
  });
  if (!verdict.faults.empty() && (!right.empty() || !isAlwaysFaulty)) {
    verdict.unknown = {
        "a block of " + shown->block.str() + " has a " + verdict.faults[0].id +
            " here" +
            (right.empty() ? "" : ", and one of " + right + " does not"),
        "", verdict.faults[0].location};
    verdict.faults.clear();
  }
  if (verdict.unknown && verdict.unknown->remedy.empty() &&
      (shown->verdict.faults.size() + right.size()) > 0)
    verdict.unknown->remedy = remedy.str();
  return verdict;
}

} // namespace kopt
