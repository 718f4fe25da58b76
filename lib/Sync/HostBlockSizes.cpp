// Lists the block sizes that the host can produce, and verifies each of them.
#include "Sync/HostBlockSizes.h"

#include "Model/Lift/LaunchLifter.h"
#include "kernel-opt/Model/SyncModel.h"

namespace kopt {

using Answer = Solver::Answer;

Launch withBlock(Launch launch, const Dim3 &block) {
  for (auto [extent, size] : llvm::zip(launch.block, block.extents)) {
    if (extent.isKnown() && !extent.constant())
      launch.facts.push_back(Expr::binary(Expr::Op::Equal, extent, size));
    extent = size;
  }
  return launch;
}

namespace {

/// Answers questions about the host's facts and the block alone. The grid and
/// the arguments are left out, since they often divide by the block's size.
class BlockSolver {
public:
  BlockSolver(const llvm::Function &function, const Kernel &kernel,
              const ExprDim3 &block, std::vector<Expr> facts,
              const VerifyOptions &options, Budget &budget)
      : model(function), solver(budget), budget(budget) {
    Launch launch;
    launch.block = block;
    launch.facts = std::move(facts);
    lift::liftLaunch(model, kernel, launch, options.assumptions);
    known = allOf(model.pool, model.facts);
  }

  bool mayHappen() { return solver.canHold(known) != Answer::No; }

  /// The sizes that may occur, widest first, up to `most` of them.
  std::vector<Dim3> list(size_t most) {
    std::vector<Dim3> sizes;
    search(known, /*axis=*/0, model.blockSize[0]->range, Dim3(), most, sizes);
    return sizes;
  }

private:
  /// Bisects `range` on `axis`. The earlier axes of `block` are fixed already.
  void search(Term condition, unsigned axis, Interval range, Dim3 block,
              size_t most, std::vector<Dim3> &sizes) {
    Term extent = model.blockSize[axis];
    Term within = range.low == range.high ? equal(extent, range.low)
                                          : ~less(extent, range.low) &
                                                lessEqual(extent, range.high);
    if (sizes.size() == most || budget.isSpent() || range.low > range.high ||
        (!within.isTrue() && solver.canHold(condition & within) == Answer::No))
      return;
    if (range.low < range.high) {
      int64_t middle = range.low + (range.high - range.low) / 2;
      search(condition, axis, {middle + 1, range.high}, block, most, sizes);
      search(condition, axis, {range.low, middle}, block, most, sizes);
      return;
    }
    block.extents[axis] = range.low;
    if (axis + 1 == block.extents.size())
      sizes.push_back(block);
    else
      search(condition & within, axis + 1, model.blockSize[axis + 1]->range,
             block, most, sizes);
  }

  SyncModel model;
  Solver solver;
  Budget &budget;
  Term known;
};

} // namespace

bool isBlockBounded(const llvm::Function &function, const Kernel &kernel,
                    const Launch &launch, const VerifyOptions &options,
                    Budget &budget) {
  return llvm::all_of(launch.block, [&](const Expr &extent) {
    if (!extent.isKnown() || extent.constant())
      return extent.isKnown();
    std::vector<Expr> facts = launch.facts;
    facts.push_back(Expr::binary(Expr::Op::Greater, extent,
                                 options.arch.threadsPerBlock()));
    return !BlockSolver(function, kernel, toExprs(Dim3()), std::move(facts),
                        options, budget)
                .mayHappen();
  });
}

namespace {

/// Adds up the verdicts of the sizes.
class SizeVerifier {
public:
  SizeVerifier(const llvm::Function &function, const Kernel &kernel,
               const Launch &launch, const VerifyOptions &options,
               Budget &budget)
      : function(function), kernel(kernel), launch(launch), options(options),
        budget(budget) {
    verdict.isImpossible = true;
  }

  /// Goes on until a size has a fault. Without `isCertain`, the host may never
  /// produce that size, and the verdict is `unknown`.
  void verify(ArrayRef<Dim3> blocks, bool isCertain) {
    // After a few sizes that are unknown, the size is not the reason.
    constexpr unsigned mostUnknown = 4;
    for (const Dim3 &block : blocks)
      if (verdict.faults.empty() && unknownCount < mostUnknown &&
          !budget.isSpent() && !llvm::is_contained(tried, block))
        verify(block, isCertain);
  }

  LaunchVerdict verdict;
  std::vector<Dim3> tried;

private:
  void verify(const Dim3 &block, bool isCertain) {
    tried.push_back(block);
    Launch sized = withBlock(launch, block);
    LaunchVerdict own =
        verifyLaunch(function, kernel, sized, options, Effort::Decide, budget);
    verdict.isImpossible &= own.isImpossible;
    // The largest sizes go last, where the search for repairs takes them from.
    if (own.isProved())
      verdict.provedLaunches.insert(verdict.provedLaunches.begin(), sized);
    verdict.assumptions.merge(own.assumptions);
    if (!own.faults.empty() && !isCertain) {
      own.unknown = {"a block of " + block.str() + " has " +
                         withArticle(own.faults[0].id) + " here",
                     "--block would settle it", own.faults[0].location};
      own.faults.clear();
    }
    for (Diagnostic &fault : own.faults)
      fault.related.push_back({"the block is '" + describe(launch.block) +
                                   "', which can be " + block.str(),
                               launch.location});
    verdict.faults = std::move(own.faults);
    unknownCount += own.unknown.has_value();
    if (!verdict.unknown)
      verdict.unknown = std::move(own.unknown);
  }

  const llvm::Function &function;
  const Kernel &kernel;
  const Launch &launch;
  const VerifyOptions &options;
  Budget &budget;
  unsigned unknownCount = 0;
};

} // namespace

LaunchVerdict verifyHostSizes(const llvm::Function &function,
                              const Kernel &kernel, const Launch &launch,
                              ArrayRef<Dim3> likely,
                              const VerifyOptions &options, Budget &budget) {
  // Every whole number of warps is still a short list.
  constexpr size_t fewSizes = 33;
  BlockSolver solver(function, kernel, launch.block, launch.facts, options,
                     budget);
  SizeVerifier sizes(function, kernel, launch, options, budget);
  LaunchVerdict &verdict = sizes.verdict;
  std::vector<Dim3> widest = solver.list(fewSizes + 1);
  if (widest.size() <= fewSizes) {
    sizes.verify(widest, /*isCertain=*/true);
  } else {
    // A long run of sizes may come from a function that was not read, such as
    // one that rounds up to a power of two. So a fault at an odd size, other
    // than the limit itself, is not certain.
    int64_t before = budget.stepsLeft();
    sizes.verify(ArrayRef(widest).take_front(), /*isCertain=*/true);
    sizes.verify(likely, /*isCertain=*/true);
    int64_t each = (before - budget.stepsLeft()) /
                   std::max<int64_t>(verdict.provedLaunches.size(), 1);
    if (verdict.isProved() && each * widest[0].count() > budget.stepsLeft() / 2)
      verdict.unknown = {"the block can have too many sizes to verify each",
                         "--block or a larger --sync-budget may settle it",
                         launch.location};
    if (verdict.faults.empty() && !verdict.unknown)
      sizes.verify(solver.list(SIZE_MAX), /*isCertain=*/false);
  }
  if (budget.isSpent())
    verdict.unknown = describeSpent(budget);
  verdict.isImpossible &= !verdict.unknown;
  if (!verdict.isProved())
    verdict.provedLaunches.clear();
  return std::move(verdict);
}

} // namespace kopt
