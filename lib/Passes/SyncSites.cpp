#include "Passes/SyncSites.h"

#include "kernel-opt/Dialect/Pipe.h"
#include "kernel-opt/Semantics/Primitive.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/IR/Matchers.h"

namespace kopt {

using namespace mlir;
using Level = SyncAction::Level;

void registerSyncDialects(DialectRegistry &registry) {
  registry.insert<arith::ArithDialect, gpu::GPUDialect, LLVM::LLVMDialect,
                  NVVM::NVVMDialect, pipe::PipeDialect, scf::SCFDialect,
                  ub::UBDialect>();
}

/// Whether the statements in `op` are run by those that run `op`. A barrier in
/// a loop over threads has no meaning, so such a loop is one statement.
static bool isControlFlow(Operation *op) {
  if (auto forall = dyn_cast<scf::ForallOp>(op))
    return forall.getMapping() && forall.getNumResults() == 0 &&
           llvm::any_of(*forall.getMapping(),
                        llvm::IsaPred<gpu::GPUBlockMappingAttr,
                                      gpu::GPUWarpgroupMappingAttr,
                                      gpu::GPUWarpMappingAttr>);
  return llvm::is_contained({"scf.for", "scf.if", "scf.while",
                             "scf.index_switch", "scf.execute_region",
                             "affine.for", "affine.if"},
                            op->getName().getStringRef());
}

/// The nearest operation around `op` that is not a loop or a branch.
static Operation *bodyOf(Operation *op) {
  Operation *parent = op->getParentOp();
  while (parent && isControlFlow(parent))
    parent = parent->getParentOp();
  return parent;
}

/// The function or launch that has `op` as a statement of its own, or null
/// inside an operation such as a reduction. Any function may turn out to be a
/// kernel, and a site in one that is not is never chosen.
static Operation *deviceBodyOf(Operation *op) {
  Operation *parent = bodyOf(op);
  return isa_and_nonnull<gpu::LaunchOp, FunctionOpInterface>(parent) ? parent
                                                                     : nullptr;
}

std::vector<Operation *> findSites(Operation *root) {
  std::vector<Operation *> sites;
  root->walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (deviceBodyOf(op) &&
        (op->hasTrait<OpTrait::IsTerminator>() || !isMemoryEffectFree(op)))
      sites.push_back(op);
  });
  return sites;
}

std::vector<Operation *> findPipeSites(Operation *root) {
  llvm::DenseSet<Operation *> bodies;
  root->walk([&](Operation *op) {
    if (isa_and_nonnull<pipe::PipeDialect>(op->getDialect()))
      bodies.insert(bodyOf(op));
    if (pipe::mixOf(op))
      bodies.insert(op);
  });
  std::vector<Operation *> sites;
  root->walk<WalkOrder::PreOrder>([&](Operation *op) {
    auto access = dyn_cast<pipe::AccessOp>(op);
    if (isa_and_nonnull<FunctionOpInterface>(bodyOf(op)) &&
        bodies.contains(bodyOf(op)) &&
        (op->hasTrait<OpTrait::IsTerminator>() || !isMemoryEffectFree(op)) &&
        !(access && (access.getFlags() & sameInstruction)))
      sites.push_back(op);
  });
  return sites;
}

Level levelOf(Operation *op) {
  if (auto warp = dyn_cast<NVVM::SyncWarpOp>(op)) {
    APInt mask;
    return matchPattern(warp.getMask(), m_ConstantInt(&mask)) &&
                   mask.isAllOnes()
               ? Level::Warp
               : Level::None;
  }
  return isa<gpu::BarrierOp, NVVM::Barrier0Op, NVVM::BarrierOp>(op) &&
                 op->getNumOperands() == 0
             ? Level::Block
             : Level::None;
}

std::vector<Operation *> findBarriers(Operation *root) {
  std::vector<Operation *> barriers = findSites(root);
  llvm::erase_if(barriers,
                 [](Operation *op) { return levelOf(op) == Level::None; });
  return barriers;
}

SyncSite describeSite(Operation *op) {
  Operation *body = deviceBodyOf(op);
  assert(body && "a site is in device code");
  bool isKernel = isa<gpu::LaunchOp>(body) || body->hasAttr("gpu.kernel") ||
                  body->hasAttr("nvvm.kernel");
  return {!isa<LLVM::LLVMFuncOp>(body),
          isKernel && op->getBlock() == &body->getRegion(0).front()};
}

void markSite(Operation *op, unsigned number) {
  OpBuilder builder(op);
  OperationState state(op->getLoc(), LLVM::InlineAsmOp::getOperationName());
  state.addAttribute("asm_string", builder.getStringAttr(siteInstruction + " " +
                                                         Twine(number) + ";"));
  state.addAttribute("constraints", builder.getStringAttr(""));
  state.addAttribute("has_side_effects", builder.getUnitAttr());
  builder.create(state);
}

/// Moves what comes before `op` in its branch into an `scf.if` of its own.
static void splitBefore(scf::IfOp guard, Operation *op) {
  Block *block = op->getBlock();
  if (op == &block->front())
    return;
  // The second half gets the first's values through results.
  SmallVector<Value> needed;
  for (Operation &earlier : llvm::make_range(block->begin(), op->getIterator()))
    for (Value result : earlier.getResults())
      if (llvm::any_of(result.getUsers(), [&](Operation *user) {
            return !block->findAncestorOpInBlock(*user)->isBeforeInBlock(op);
          }))
        needed.push_back(result);
  OpBuilder builder(guard);
  mlir::Location location = guard.getLoc();
  bool isThen = block == guard.thenBlock();
  auto first = scf::IfOp::create(
      builder, location, ValueRange(needed).getTypes(), guard.getCondition(),
      /*addThenBlock=*/true, /*addElseBlock=*/!isThen || !needed.empty());
  Block *taken = isThen ? first.thenBlock() : first.elseBlock(),
        *other = isThen ? first.elseBlock() : first.thenBlock();
  taken->getOperations().splice(taken->end(), block->getOperations(),
                                block->begin(), op->getIterator());
  for (auto [value, result] : llvm::zip(needed, first.getResults()))
    value.replaceUsesWithIf(result, [&](OpOperand &use) {
      return !first->isAncestor(use.getOwner());
    });
  builder.setInsertionPointToEnd(taken);
  scf::YieldOp::create(builder, location, needed);
  if (!other)
    return;
  builder.setInsertionPointToEnd(other);
  // The second half has the same condition, so it never reads what the other
  // branch yields.
  SmallVector<Value> unused;
  for (Value value : needed)
    unused.push_back(ub::PoisonOp::create(builder, location, value.getType()));
  scf::YieldOp::create(builder, location, unused);
}

Operation *splitGuards(Operation *op) {
  while (auto guard = dyn_cast<scf::IfOp>(op->getParentOp())) {
    splitBefore(guard, op);
    op = guard;
  }
  return op;
}

/// The token of the last `nvgpu.device_async_create_group` that dominates `op`,
/// or null if there is none.
static Value findGroup(Operation *op) {
  for (; op && !op->hasTrait<OpTrait::IsIsolatedFromAbove>();
       op = op->getParentOp())
    for (Operation *earlier = op->getPrevNode(); earlier;
         earlier = earlier->getPrevNode())
      if (auto group = dyn_cast<nvgpu::DeviceAsyncCreateGroupOp>(earlier))
        return group.getResult();
  return {};
}

static void insertWaits(OpBuilder &builder, Operation *before,
                        const SyncAction &action) {
  mlir::Location location = before->getLoc();
  if (action.waitsForGrid)
    NVVM::GriddepcontrolOp::create(builder, location,
                                   NVVM::GridDepActionKind::wait);
  if (action.copyWait == SyncAction::allCopies)
    NVVM::CpAsyncCommitGroupOp::create(builder, location);
  int groups = std::max(action.copyWait.value_or(0), 0);
  if (Value group = action.copyWait ? findGroup(before) : Value())
    nvgpu::DeviceAsyncWaitOp::create(builder, location, group,
                                     groups ? builder.getI32IntegerAttr(groups)
                                            : IntegerAttr());
  else if (action.copyWait)
    NVVM::CpAsyncWaitGroupOp::create(builder, location, groups);
  if (action.waitsForBulk)
    NVVM::CpAsyncBulkWaitGroupOp::create(
        builder, location, builder.getI32IntegerAttr(0), UnitAttr());
  if (action.waitsForProducts)
    NVVM::WgmmaWaitGroupSyncOp::create(builder, location, /*group=*/0);
}

void insertAction(Operation *before, const SyncAction &action) {
  OpBuilder builder(before);
  mlir::Location location = before->getLoc();
  insertWaits(builder, before, action);
  if (action.fencesProxy)
    NVVM::FenceProxyOp::create(builder, location, NVVM::ProxyKind::async,
                               NVVM::SharedSpaceAttr());
  if (action.fences)
    NVVM::MembarOp::create(builder, location, NVVM::MemScopeKind::GPU);
  // Use the dialect of the surrounding code: NVVM and LLVM in an `llvm.func`,
  // and otherwise `gpu` and `arith`.
  bool isLowered = !describeSite(before).needsEveryThread;
  if (action.barrier == Level::Warp) {
    IntegerAttr all = builder.getI32IntegerAttr(-1);
    NVVM::SyncWarpOp::create(
        builder, location,
        isLowered ? LLVM::ConstantOp::create(builder, location, all).getResult()
                  : Value(arith::ConstantOp::create(builder, location, all)));
  } else if (action.barrier == Level::Cluster) {
    NVVM::ClusterArriveOp::create(builder, location, UnitAttr());
    NVVM::ClusterWaitOp::create(builder, location, UnitAttr());
  } else if (action.barrier == Level::Block && isLowered) {
    NVVM::Barrier0Op::create(builder, location);
  } else if (action.barrier == Level::Block) {
    gpu::BarrierOp::create(builder, location);
  }
}

} // namespace kopt
