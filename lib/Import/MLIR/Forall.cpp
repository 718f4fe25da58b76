#include "Import/MLIR/Forall.h"

#include "Import/MLIR/MLIRKernel.h"
#include "Import/MLIR/Marks.h"
#include "Import/MLIR/SequentialCode.h"
#include "Import/MLIR/ThreadIds.h"
#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Interfaces/ValueBoundsOpInterface.h"

namespace kopt {

using namespace mlir;

namespace {

struct Mapping {
  /// The threads that share one iteration; 0 for a whole block.
  int64_t threads = 1;
  bool isLinear = false;
  /// For each of the loop's dimensions: its axis, or its place in the linear
  /// order, in which 0 varies fastest.
  SmallVector<unsigned> axes;

  bool isBlock() const { return threads == 0; }
  /// The loop's dimensions, from the one that varies fastest.
  SmallVector<unsigned> order() const {
    auto dimensions = llvm::to_vector(llvm::seq<unsigned>(axes.size()));
    llvm::sort(dimensions,
               [&](unsigned a, unsigned b) { return axes[a] < axes[b]; });
    return dimensions;
  }
};

/// One id over which iterations are spread.
struct Spread {
  Value id;
  /// How many values the id takes.
  OpFoldResult extent;
  /// The loop's dimensions that it stands for, the fastest first.
  SmallVector<unsigned> dimensions;
};

} // namespace

/// Nothing for another dialect's mapping, a mask, or a mix of levels.
static std::optional<Mapping> mappingOf(Operation *op) {
  auto forall = dyn_cast_or_null<scf::ForallOp>(op);
  if (!forall || !forall.getMapping() || forall.getMapping()->empty())
    return std::nullopt;
  ArrayAttr attributes = *forall.getMapping();
  Attribute first = attributes[0];
  if (!isa<gpu::GPUBlockMappingAttr, gpu::GPUWarpgroupMappingAttr,
           gpu::GPUWarpMappingAttr, gpu::GPUThreadMappingAttr,
           gpu::GPULaneMappingAttr>(first))
    return std::nullopt;
  Mapping mapping{isa<gpu::GPUBlockMappingAttr>(first)       ? 0
                  : isa<gpu::GPUWarpgroupMappingAttr>(first) ? 4 * warpSize
                  : isa<gpu::GPUWarpMappingAttr>(first)      ? warpSize
                                                             : 1,
                  cast<DeviceMappingAttrInterface>(first).isLinearMapping()};
  for (Attribute attribute : attributes) {
    auto axis = dyn_cast<DeviceMappingAttrInterface>(attribute);
    if (attribute.getTypeID() != first.getTypeID() ||
        axis.isLinearMapping() != mapping.isLinear ||
        llvm::is_contained(mapping.axes, axis.getRelativeIndex()))
      return std::nullopt;
    mapping.axes.push_back(axis.getRelativeIndex());
  }
  return mapping;
}

bool isMappedForall(Operation *op) {
  auto forall = dyn_cast<scf::ForallOp>(op);
  return forall && forall.getMapping() &&
         llvm::any_of(*forall.getMapping(), [](Attribute attribute) {
           return isa<gpu::GPUDialect>(attribute.getDialect());
         });
}

bool isBlockForall(Operation *op) {
  return isMappedForall(op) &&
         llvm::any_of(*cast<scf::ForallOp>(op).getMapping(),
                      llvm::IsaPred<gpu::GPUBlockMappingAttr>);
}

bool hasMappedForall(Operation *root) {
  return containsOperation(root, isMappedForall);
}

/// The number of iterations in each dimension, computed before the loop.
static SmallVector<OpFoldResult> tripCountsOf(scf::ForallOp forall) {
  OpBuilder builder(forall);
  AffineExpr lower, upper, step;
  bindSymbols(forall.getContext(), lower, upper, step);
  SmallVector<OpFoldResult> counts;
  for (auto [from, to, by] :
       llvm::zip(forall.getMixedLowerBound(), forall.getMixedUpperBound(),
                 forall.getMixedStep()))
    counts.push_back(affine::makeComposedFoldedAffineApply(
        builder, forall.getLoc(), (upper - lower).ceilDiv(step),
        {from, to, by}));
  return counts;
}

/// The most iterations that `dimensions` have together, if that is known. The
/// last tile of a ragged loop has fewer.
static std::optional<int64_t> mostIterations(ArrayRef<OpFoldResult> counts,
                                             ArrayRef<unsigned> dimensions) {
  uint64_t product = 1;
  for (unsigned dimension : dimensions) {
    std::optional<int64_t> most = getConstantIntValue(counts[dimension]);
    if (!most)
      most = ValueBoundsConstraintSet::computeConstantBound(
          presburger::BoundType::UB, counts[dimension],
          /*stopCondition=*/nullptr, /*closedUB=*/true);
    if (!most)
      return std::nullopt;
    product = llvm::SaturatingMultiply<uint64_t>(product,
                                                 std::max<int64_t>(*most, 0));
  }
  return product <= INT32_MAX ? std::optional<int64_t>(product) : std::nullopt;
}

SmallVector<Value> computeExactGrid(Operation *forall) {
  std::optional<Mapping> mapping = mappingOf(forall);
  if (!mapping || containsOperation(forall, [&](Operation *op) {
        return op != forall && isBlockForall(op);
      }))
    return {};
  SmallVector<OpFoldResult> counts = tripCountsOf(cast<scf::ForallOp>(forall));
  IndexBuilder build(forall);
  SmallVector<Value> grid(3, build.number(1));
  for (auto [axis, count] : llvm::zip(mapping->axes, counts)) {
    Value &extent = grid[mapping->isLinear ? 0 : axis];
    extent = build.multiply(extent, build.value(count));
  }
  return grid;
}

namespace {

class ForallMapper {
public:
  ForallMapper(Operation *kernel, const ForallLaunch &launch)
      : kernel(kernel), launch(launch), shape(launch.shape) {}

  LaunchShape run() {
    // Everything is decided before the first loop is rewritten, since a loop's
    // place among the others is then lost.
    std::vector<Loop> loops;
    std::array<bool, 3> readAxes{};
    kernel->walk([&](gpu::ThreadIdOp id) {
      readAxes[static_cast<unsigned>(id.getDimension())] = true;
    });
    bool canMap = true;
    kernel->walk<WalkOrder::PreOrder>([&](scf::ForallOp forall) {
      if (!isMappedForall(forall) || !canMap)
        return;
      Expected<Loop> loop = describe(forall);
      if (loop)
        return loops.push_back(std::move(*loop));
      markObstacle(forall, toString(loop.takeError()));
      canMap = false;
    });
    bool hasThreadLoop =
        llvm::any_of(loops, [](Loop &loop) { return !loop.mapping.isBlock(); });
    if (launch.choosesBlock)
      shape.block =
          hasThreadLoop ? chooseExtents(loops, /*ofGrid=*/false) : std::nullopt;
    if (launch.choosesGrid)
      shape.grid = chooseExtents(loops, /*ofGrid=*/true);
    if (!canMap || !llvm::all_of(loops, [&](Loop &loop) { return fits(loop); }))
      return shape;

    for (Loop &loop : loops)
      if (loop.mapping.threads > 1 && !isWrittenForThreads(loop.op))
        runOnce(loop.op, loop.mapping.threads, kernel);
    if (!launch.isPerThread && !isWrittenForThreads(kernel) &&
        (hasThreadLoop || shape.block != Dim3()))
      runOnce(kernel, /*threads=*/0, kernel);
    else if (hasThreadLoop && isBufferized())
      markUnsharedBuffers(kernel);
    for (Loop &loop : loops)
      rewrite(loop);
    if (launch.choosesBlock && !shape.block)
      dropUnusedAxes(loops, readAxes);
    return shape;
  }

private:
  struct Loop {
    scf::ForallOp op;
    Mapping mapping;
    SmallVector<OpFoldResult> counts;
    /// The threads of the warp or warpgroup that runs the loop; 0 for a block.
    int64_t groupThreads = 0;
    /// The axes that this loop, or one of its level around or in it, uses.
    SmallVector<unsigned> usedAxes;
    /// It is all that a loop of the same level has in its body.
    bool continuesParent = false;
  };

  bool isBufferized() const {
    Operation *function = isa<FunctionOpInterface>(kernel)
                              ? kernel
                              : kernel->getParentOfType<FunctionOpInterface>();
    return function &&
           llvm::is_contained(assumptionsOf(function),
                              spell(Assumption::TensorsAreBufferized));
  }

  /// A block whose size is open would be tried with every axis that is read,
  /// and so with few threads along the one that matters.
  void dropUnusedAxes(ArrayRef<Loop> loops, std::array<bool, 3> isUsed) const {
    isUsed[0] = true;
    for (const Loop &loop : loops)
      if (!loop.mapping.isBlock() && !loop.mapping.isLinear)
        for (unsigned axis : loop.mapping.axes)
          isUsed[axis] = true;
    auto fix = [&](auto op, int64_t value) {
      if (isUsed[static_cast<unsigned>(op.getDimension())])
        return;
      op.replaceAllUsesWith(IndexBuilder(op).number(value));
      op.erase();
    };
    kernel->walk([&](gpu::ThreadIdOp id) { fix(id, 0); });
    kernel->walk([&](gpu::BlockDimOp extent) { fix(extent, 1); });
  }

  Expected<Loop> describe(scf::ForallOp forall) const {
    std::optional<Mapping> mapping = mappingOf(forall);
    if (!mapping)
      return makeError("the mapping of this scf.forall is not modelled");
    if (forall.getNumResults() > 0)
      return makeError("this scf.forall on tensors could not be bufferized");
    Loop loop{forall, *mapping, tripCountsOf(forall), 0, mapping->axes};
    for (Operation *outer = forall->getParentOp(); outer != kernel;
         outer = outer->getParentOp()) {
      std::optional<Mapping> around = mappingOf(outer);
      if (!around)
        continue;
      if (around->threads == mapping->threads) {
        if (!canContinue(forall, *mapping, outer, *around))
          return makeError("this scf.forall is nested in another that is "
                           "mapped to the same threads or blocks");
        loop.continuesParent = true;
        llvm::append_range(loop.usedAxes, around->axes);
      } else if (mapping->isBlock() ||
                 (!around->isBlock() && around->threads < mapping->threads)) {
        return makeError("this scf.forall is nested in one that is mapped to "
                         "fewer threads");
      } else if (loop.groupThreads == 0) {
        loop.groupThreads = around->threads;
      }
    }
    if (loop.continuesParent && loop.groupThreads != 0)
      return makeError("this scf.forall is nested in another that is mapped to "
                       "the same lanes");
    forall->walk([&](scf::ForallOp inner) {
      if (std::optional<Mapping> within = mappingOf(inner);
          within && within->threads == mapping->threads)
        llvm::append_range(loop.usedAxes, within->axes);
    });
    return loop;
  }

  /// Whether two loops of one level are as good as a single one.
  static bool canContinue(Operation *inner, const Mapping &own,
                          Operation *outer, const Mapping &around) {
    return !own.isLinear && !around.isLinear &&
           llvm::none_of(own.axes,
                         [&](unsigned axis) {
                           return llvm::is_contained(around.axes, axis);
                         }) &&
           isa<scf::ForallOp>(inner->getParentOp()) &&
           outer->isAncestor(inner) &&
           llvm::all_of(inner->getBlock()->without_terminator(),
                        [&](Operation &op) {
                          return &op == inner || isMemoryEffectFree(&op) ||
                                 isSiteMarker(&op);
                        });
  }

  /// The smallest block or grid that has room for every loop at once.
  static std::optional<Dim3> chooseExtents(ArrayRef<Loop> loops, bool ofGrid) {
    Dim3 extents;
    int64_t total = 1, unit = 1;
    for (const Loop &loop : loops) {
      const Mapping &mapping = loop.mapping;
      if (mapping.isBlock() != ofGrid || loop.groupThreads != 0)
        continue;
      int64_t scale = ofGrid ? 1 : mapping.threads;
      unit = std::max(unit, scale);
      for (auto [dimension, axis] : llvm::enumerate(mapping.axes)) {
        std::optional<int64_t> most = mostIterations(
            loop.counts, mapping.isLinear
                             ? mapping.order()
                             : SmallVector<unsigned>{unsigned(dimension)});
        if (!most)
          return std::nullopt;
        int64_t &extent = mapping.isLinear ? total : extents.extents[axis];
        extent = std::max(extent,
                          *most * (mapping.isLinear || axis == 0 ? scale : 1));
      }
    }
    int64_t width = llvm::divideCeil(total, extents[1] * extents[2]);
    extents.extents[0] = llvm::alignTo(std::max(extents[0], width), unit);
    constexpr int64_t mostThreads = 1024;
    if (!ofGrid && extents.count() > mostThreads)
      return std::nullopt;
    return extents;
  }

  /// Whether the block is made of whole warps or warpgroups, if `loop` needs
  /// those.
  bool fits(Loop &loop) const {
    const Mapping &mapping = loop.mapping;
    if (isa<gpu::GPULaneMappingAttr>((*loop.op.getMapping())[0]) &&
        loop.groupThreads != warpSize &&
        (!shape.block || shape.block->count() > warpSize)) {
      markObstacle(loop.op, "this scf.forall over lanes is in no loop over "
                            "warps, so every warp may run it");
      return false;
    }
    if (mapping.threads <= 1 || loop.groupThreads != 0 ||
        (shape.block &&
         (mapping.isLinear ? shape.block->count() : (*shape.block)[0]) %
                 mapping.threads ==
             0))
      return true;
    markObstacle(loop.op, "this scf.forall needs a block that is known to be a "
                          "multiple of " +
                              Twine(mapping.threads) + " threads wide");
    return false;
  }

  SmallVector<Spread> spreadsOf(const Loop &loop, IndexBuilder &build) const {
    const Mapping &mapping = loop.mapping;
    int64_t scale = std::max<int64_t>(mapping.threads, 1);
    const std::optional<Dim3> &known =
        mapping.isBlock() ? shape.grid : shape.block;
    auto extentOf = [&](unsigned axis) {
      return known               ? build.number((*known)[axis])
             : mapping.isBlock() ? build.gridSize(axis)
                                 : build.blockSize(axis);
    };
    auto scaled = [&](Value id, Value extent,
                      SmallVector<unsigned> dimensions) {
      return Spread{build.divide(id, scale),
                    getAsOpFoldResult(build.divide(extent, scale)),
                    std::move(dimensions)};
    };
    if (loop.groupThreads != 0)
      return {scaled(build.remainder(build.threadNumber(), loop.groupThreads),
                     build.number(loop.groupThreads), mapping.order())};
    if (mapping.isLinear)
      return {scaled(
          mapping.isBlock() ? build.blockNumber() : build.threadNumber(),
          build.multiply(extentOf(0), build.multiply(extentOf(1), extentOf(2))),
          mapping.order())};
    SmallVector<Spread> spreads;
    for (unsigned axis = 0; axis < 3; ++axis) {
      SmallVector<unsigned> dimensions;
      if (const unsigned *own = llvm::find(mapping.axes, axis);
          own != mapping.axes.end())
        dimensions.push_back(own - mapping.axes.begin());
      else if (llvm::is_contained(loop.usedAxes, axis))
        continue;
      Value id = mapping.isBlock() ? build.blockId(axis) : build.threadId(axis);
      spreads.push_back(
          axis == 0
              ? scaled(id, extentOf(axis), dimensions)
              : Spread{id, getAsOpFoldResult(extentOf(axis)), dimensions});
    }
    return spreads;
  }

  /// Opens the guard or loop that gives this thread its share of `spread`, and
  /// returns the number of the iteration there.
  Value enter(const Loop &loop, const Spread &spread, IndexBuilder &build,
              bool &takesTurns) const {
    if (loop.mapping.isBlock() && launch.isGridExact)
      return spread.id;
    Value count = build.number(1);
    for (unsigned dimension : spread.dimensions)
      count = build.multiply(count, build.value(loop.counts[dimension]));
    std::optional<int64_t> extent = getConstantIntValue(spread.extent),
                           most =
                               mostIterations(loop.counts, spread.dimensions);
    if (extent && extent == getConstantIntValue(count))
      return spread.id;
    if (most && *most <= extent.value_or(1)) {
      build.enterIf(build.less(spread.id, count));
      return spread.id;
    }
    takesTurns = true;
    auto turns =
        scf::ForOp::create(build, spread.id, count, build.value(spread.extent));
    build.setInsertionPoint(turns.getBody()->getTerminator());
    return turns.getInductionVar();
  }

  void rewrite(Loop &loop) {
    scf::ForallOp forall = loop.op;
    IndexBuilder build(forall);
    SmallVector<OpFoldResult> lower = forall.getMixedLowerBound(),
                              step = forall.getMixedStep();
    SmallVector<Value> indices(forall.getRank());
    bool takesTurns = false;
    for (const Spread &spread : spreadsOf(loop, build)) {
      Value rest = enter(loop, spread, build, takesTurns);
      for (unsigned dimension : spread.dimensions) {
        Value index = rest, count = build.value(loop.counts[dimension]);
        if (dimension != spread.dimensions.back()) {
          index = build.createOrFold<arith::RemUIOp>(rest, count);
          rest = build.createOrFold<arith::DivUIOp>(rest, count);
        }
        indices[dimension] =
            build.add(build.value(lower[dimension]),
                      build.multiply(index, build.value(step[dimension])));
      }
    }
    Block *body = forall.getBody();
    for (auto [variable, index] : llvm::zip(forall.getInductionVars(), indices))
      variable.replaceAllUsesWith(index);
    build.getInsertionBlock()->getOperations().splice(
        build.getInsertionPoint(), body->getOperations(), body->begin(),
        std::prev(body->end()));
    if (takesTurns)
      markAssumption(kernel, Assumption::IterationsAreDealtInTurn);
    // A block's next iteration uses the same shared memory.
    if (loop.mapping.isBlock() && takesTurns)
      build.barrier(/*threads=*/0);
    if (!loop.mapping.isBlock() && !loop.continuesParent) {
      build.setInsertionPoint(forall);
      build.barrier(loop.groupThreads);
      markAssumption(kernel, Assumption::ForallEndsInBarrier);
    }
    forall.erase();
  }

  Operation *kernel;
  const ForallLaunch &launch;
  LaunchShape shape;
};

} // namespace

LaunchShape mapForalls(Operation *kernel, const ForallLaunch &launch) {
  return ForallMapper(kernel, launch).run();
}

} // namespace kopt
