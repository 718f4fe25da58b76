#include "Import/MLIR/Collectives.h"

#include "Import/MLIR/MLIRKernel.h"
#include "Import/MLIR/ThreadIds.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/Transforms/Passes.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/Transforms/VectorDistribution.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "llvm/ADT/TypeSwitch.h"

namespace kopt {

using namespace mlir;

static void replace(Operation *op, ValueRange results) {
  op->replaceAllUsesWith(results);
  op->erase();
}

static Value toWord(IndexBuilder &build, Value index) {
  return build.createOrFold<arith::IndexCastOp>(build.getI32Type(), index);
}

static bool canShuffle(Type type) {
  return type.isIndex() || type.isSignlessInteger(32) ||
         type.isSignlessInteger(64) || type.isF32() || type.isF64();
}

/// `value` as the lane `source` has it. The first `width` lanes take part.
static Value readLane(IndexBuilder &build, Value value, Value source,
                      int64_t width = warpSize) {
  if (value.getType().isIndex())
    return arith::IndexCastOp::create(
        build, value.getType(),
        readLane(build,
                 arith::IndexCastOp::create(build, build.getI64Type(), value),
                 source, width));
  return gpu::ShuffleOp::create(build, value, source,
                                toWord(build, build.number(width)),
                                gpu::ShuffleMode::IDX)
      .getShuffleResult();
}

static void expandRotation(gpu::RotateOp op) {
  IndexBuilder build(op);
  Value lane = build.remainder(build.threadNumber(), warpSize);
  Value source = build.remainder(build.add(lane, build.number(op.getOffset())),
                                 op.getWidth());
  // The lanes beyond the width get poison, so they need not take part.
  Value isValid = build.less(lane, build.number(op.getWidth()));
  auto guard = scf::IfOp::create(build, op.getValue().getType(), isValid,
                                 /*withElseRegion=*/true);
  build.setInsertionPointToStart(guard.thenBlock());
  scf::YieldOp::create(build, readLane(build, op.getValue(),
                                       toWord(build, source), op.getWidth()));
  build.setInsertionPointToStart(guard.elseBlock());
  scf::YieldOp::create(build, op.getValue());
  replace(op, {guard.getResult(0), isValid});
}

static void expandBroadcast(gpu::SubgroupBroadcastOp op) {
  IndexBuilder build(op);
  Value lane = op.getLane();
  replace(op, readLane(build, op.getSrc(),
                       lane ? lane : toWord(build, build.number(0))));
}

/// Moves the body of `op` into a guard for lane 0, which gives what it yields.
/// `arguments` stand for the body's, and `otherwise` makes the other lanes'
/// results.
static ValueRange guardForLaneZero(gpu::WarpExecuteOnLane0Op op,
                                   IndexBuilder &build, ValueRange arguments,
                                   llvm::function_ref<ValueRange()> otherwise) {
  gpu::YieldOp end = op.getTerminator();
  auto guard = scf::IfOp::create(build, end.getOperandTypes(),
                                 build.isZero(op.getLaneid()),
                                 /*addThenBlock=*/true, /*addElseBlock=*/true);
  OpBuilder::InsertionGuard restore(build);
  IRRewriter(op.getContext())
      .mergeBlocks(op.getBody(), guard.thenBlock(), arguments);
  build.setInsertionPointToEnd(guard.thenBlock());
  scf::YieldOp::create(build, end.getOperands());
  end.erase();
  build.setInsertionPointToEnd(guard.elseBlock());
  scf::YieldOp::create(build, otherwise());
  return guard.getResults();
}

/// What is the same for both kinds of analysis.
static void expandIdsAndShuffles(gpu::GPUModuleOp module) {
  module.walk([](Operation *op) {
    IndexBuilder build(op);
    if (isa<gpu::SubgroupIdOp>(op)) {
      replace(op, build.divide(build.threadNumber(), warpSize));
    } else if (isa<gpu::SubgroupSizeOp>(op)) {
      replace(op, build.number(warpSize));
    } else if (isa<gpu::NumSubgroupsOp>(op)) {
      Value threads = build.blockSize(0);
      for (unsigned axis : {1, 2})
        threads = build.multiply(threads, build.blockSize(axis));
      replace(op, build.divide(build.add(threads, build.number(warpSize - 1)),
                               warpSize));
    } else if (auto rotation = dyn_cast<gpu::RotateOp>(op);
               rotation && rotation.getWidth() <= warpSize) {
      expandRotation(rotation);
    }
  });
}

/// Upstream shuffles only 32 bits at a time, and has patterns for 64.
static void splitWideShuffles(gpu::GPUModuleOp module) {
  RewritePatternSet patterns(module.getContext());
  populateGpuShufflePatterns(patterns);
  SmallVector<Operation *> wide = collectOperations(module, [](Operation *op) {
    return isa<gpu::ShuffleOp>(op) &&
           (op->getResult(0).getType().isF64() ||
            op->getResult(0).getType().isInteger(64));
  });
  std::ignore =
      applyOpPatternsGreedily(wide, std::move(patterns),
                              GreedyRewriteConfig().setStrictness(
                                  GreedyRewriteStrictness::ExistingOps));
}

/// Upstream's expansion of `gpu.all_reduce` takes its buffer from a `gpu.func`.
static void convertToGPUFunction(func::FuncOp function) {
  OpBuilder builder(function);
  auto kernel =
      gpu::GPUFuncOp::create(builder, function.getLoc(), function.getName(),
                             function.getFunctionType());
  kernel->setDiscardableAttrs(function->getDiscardableAttrDictionary());
  kernel.getBody().takeBody(function.getBody());
  kernel.walk([&](func::ReturnOp exit) {
    builder.setInsertionPoint(exit);
    gpu::ReturnOp::create(builder, exit.getLoc());
    exit.erase();
  });
  function.erase();
}

static void expandReductions(gpu::GPUModuleOp module) {
  auto hasAllReduce = [](Operation *op) {
    return containsOperation(op, llvm::IsaPred<gpu::AllReduceOp>);
  };
  for (auto function : llvm::to_vector(module.getOps<func::FuncOp>()))
    if (function->hasAttr("gpu.kernel") && hasAllReduce(function))
      convertToGPUFunction(function);
  // Upstream expands only the reductions that are marked uniform. The others
  // need the same resources, so mark them all.
  module.walk([](gpu::AllReduceOp reduction) { reduction.setUniform(true); });
  // The block-wide pattern is rooted at the function.
  SmallVector<Operation *> roots =
      collectOperations(module, [&](Operation *op) {
        return isa<gpu::SubgroupReduceOp>(op) ||
               (isa<gpu::GPUFuncOp>(op) && hasAllReduce(op));
      });
  RewritePatternSet patterns(module.getContext());
  populateGpuAllReducePatterns(patterns);
  populateGpuBreakDownSubgroupReducePatterns(patterns);
  populateGpuLowerSubgroupReduceToShufflePatterns(patterns, warpSize);
  populateGpuLowerClusteredSubgroupReduceToShufflePatterns(patterns, warpSize);
  // A reduction that stays is reported when the kernel is lowered.
  std::ignore = applyOpPatternsGreedily(roots, std::move(patterns));
}

void expandCollectives(gpu::GPUModuleOp module) {
  expandIdsAndShuffles(module);
  module.walk([](gpu::SubgroupBroadcastOp op) {
    if (canShuffle(op.getType()))
      expandBroadcast(op);
  });
  // What the other regions will cost depends on how they are distributed.
  module.walk([](gpu::WarpExecuteOnLane0Op op) {
    if (op.getNumResults() > 0 || !op.getArgs().empty())
      return;
    IndexBuilder build(op);
    guardForLaneZero(op, build, {}, [] { return ValueRange(); });
    op.erase();
  });
  expandReductions(module);
  splitWideShuffles(module);
}

namespace {

class CollectiveModeller {
public:
  CollectiveModeller(Operation *op, StandIns &standIns)
      : build(op), standIns(standIns) {}

  void model(gpu::AllReduceOp op) {
    if (op.getUniform())
      standIns.call(build, StandIn::NeedsBlock, {});
    replace(op, agreedBy(build.number(0), op.getValue(), op.getType()));
  }

  void model(gpu::SubgroupReduceOp op) {
    if (op.getUniform())
      standIns.call(build, StandIn::NeedsWarp, {});
    // A cluster is named by the number of its first thread.
    int64_t stride = op.getClusterStride(),
            span = stride * op.getClusterSize().value_or(warpSize);
    Value number = build.threadNumber();
    Value first =
        build.multiply(build.divide(number, span), build.number(span));
    replace(op, agreedBy(build.add(first, build.remainder(number, stride)),
                         op.getValue(), op.getType()));
  }

  void model(gpu::SubgroupBroadcastOp op) {
    if (isRunByAllLanes(op) && canShuffle(op.getType()))
      return expandBroadcast(op);
    replace(op, agreedBy(build.divide(build.threadNumber(), warpSize),
                         op.getSrc(), op.getType()));
  }

  /// The value's bits are not followed, but the shuffle is still checked.
  void model(gpu::ShuffleOp op) {
    Type type = op.getValue().getType();
    if (canShuffle(type))
      return;
    auto word = gpu::ShuffleOp::create(
        build, anyValue(build.getI32Type(), op.getValue()), op.getOffset(),
        op.getWidth(), op.getMode());
    replace(op, {anyValue(type, word.getShuffleResult()), word.getValid()});
  }

  void model(gpu::WarpExecuteOnLane0Op op) {
    vector::moveScalarUniformCode(op);
    SmallVector<Value> arguments, results;
    for (auto [given, inside] :
         llvm::zip(op.getArgs(), op.getBody()->getArguments()))
      arguments.push_back(given.getType() == inside.getType()
                              ? given
                              : anyValue(inside.getType(), given));
    SmallVector<Value> yielded(op.getTerminator().getOperands());
    SmallVector<bool> isFromOutside =
        llvm::map_to_vector(yielded, [&](Value value) {
          return op.isDefinedOutsideOfRegion(value);
        });
    SmallVector<Type> types(op.getTerminator().getOperandTypes());
    ValueRange ofLaneZero = guardForLaneZero(op, build, arguments, [&] {
      return standIns.call(build, StandIn::AnyValue, types);
    });
    for (auto [type, value, source, isOuter] :
         llvm::zip(op.getResultTypes(), ofLaneZero, yielded, isFromOutside)) {
      if (type != value.getType())
        results.push_back(anyValue(type, value));
      else if (isOuter && (isa<MemRefType>(type) || isConstant(source)))
        results.push_back(source);
      else if (isOuter && canShuffle(type) && isRunByAllLanes(op) &&
               op.getWarpSize() == warpSize)
        results.push_back(
            readLane(build, source, toWord(build, build.number(0))));
      else
        results.push_back(agreedBy(
            build.divide(build.threadNumber(), op.getWarpSize()), value, type));
    }
    replace(op, results);
  }

  void model(Operation *op) {
    replace(op, standIns.call(build, StandIn::AnyValue, op->getResultTypes(),
                              op->getOperands()));
  }

private:
  static bool isConstant(Value value) {
    return value.getDefiningOp() &&
           value.getDefiningOp()->hasTrait<OpTrait::ConstantLike>();
  }

  static bool isRunByAllLanes(Operation *op) {
    return op->getParentOp()->hasAttr("gpu.kernel") &&
           op->getBlock()->isEntryBlock();
  }

  Value anyValue(Type type, Value operand) {
    return standIns.call(build, StandIn::AnyValue, type, operand)[0];
  }

  Value agreedBy(Value group, Value operand, Type type) {
    return standIns.call(build, StandIn::GroupValue, type, {group, operand})[0];
  }

  IndexBuilder build;
  StandIns &standIns;
};

} // namespace

void modelCollectives(gpu::GPUModuleOp module, StandIns &standIns) {
  expandIdsAndShuffles(module);
  module.walk([&](Operation *op) {
    llvm::TypeSwitch<Operation *>(op)
        .Case<gpu::AllReduceOp, gpu::SubgroupReduceOp, gpu::SubgroupBroadcastOp,
              gpu::ShuffleOp, gpu::WarpExecuteOnLane0Op,
              gpu::SubgroupMmaExtractThreadLocalOp,
              gpu::SubgroupMmaInsertThreadLocalOp>(
            [&](auto each) { CollectiveModeller(op, standIns).model(each); });
  });
  splitWideShuffles(module);
}

} // namespace kopt
