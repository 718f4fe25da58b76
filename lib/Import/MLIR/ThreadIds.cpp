#include "Import/MLIR/ThreadIds.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"

namespace kopt {

using namespace mlir;

static gpu::Dimension dimensionOf(unsigned axis) {
  return std::array{gpu::Dimension::x, gpu::Dimension::y,
                    gpu::Dimension::z}[axis];
}

Value IndexBuilder::number(int64_t value) {
  return arith::ConstantIndexOp::create(*this, value);
}

Value IndexBuilder::value(OpFoldResult given) {
  return getValueOrCreateConstantIndexOp(*this, getLoc(), given);
}

Value IndexBuilder::add(Value a, Value b) {
  return createOrFold<arith::AddIOp>(a, b);
}

Value IndexBuilder::multiply(Value a, Value b) {
  return createOrFold<arith::MulIOp>(a, b);
}

Value IndexBuilder::divide(Value a, int64_t divisor) {
  return createOrFold<arith::DivUIOp>(a, number(divisor));
}

Value IndexBuilder::remainder(Value a, int64_t divisor) {
  return createOrFold<arith::RemUIOp>(a, number(divisor));
}

Value IndexBuilder::less(Value a, Value b) {
  return arith::CmpIOp::create(*this, arith::CmpIPredicate::slt, a, b);
}

Value IndexBuilder::isZero(Value a) {
  return arith::CmpIOp::create(*this, arith::CmpIPredicate::eq, a, number(0));
}

Value IndexBuilder::threadId(unsigned axis) {
  return gpu::ThreadIdOp::create(*this, dimensionOf(axis));
}

Value IndexBuilder::blockId(unsigned axis) {
  return gpu::BlockIdOp::create(*this, dimensionOf(axis));
}

Value IndexBuilder::blockSize(unsigned axis) {
  return gpu::BlockDimOp::create(*this, dimensionOf(axis));
}

Value IndexBuilder::gridSize(unsigned axis) {
  return gpu::GridDimOp::create(*this, dimensionOf(axis));
}

/// The number of a thread or a block, with x the fastest axis.
static Value linearize(IndexBuilder &builder,
                       Value (IndexBuilder::*id)(unsigned),
                       Value (IndexBuilder::*extent)(unsigned)) {
  Value number = (builder.*id)(2);
  for (unsigned axis : {1, 0}) {
    number = builder.multiply(number, (builder.*extent)(axis));
    number = builder.add(number, (builder.*id)(axis));
  }
  return number;
}

Value IndexBuilder::threadNumber() {
  return linearize(*this, &IndexBuilder::threadId, &IndexBuilder::blockSize);
}

Value IndexBuilder::blockNumber() {
  return linearize(*this, &IndexBuilder::blockId, &IndexBuilder::gridSize);
}

void IndexBuilder::enterIf(Value condition) {
  setInsertionPoint(
      scf::IfOp::create(*this, condition, /*withElseRegion=*/false)
          .thenYield());
}

Value IndexBuilder::enterLoop(Value count) {
  Value zero = number(0);
  auto loop = scf::ForOp::create(*this, zero, count, number(1));
  setInsertionPoint(loop.getBody()->getTerminator());
  return loop.getInductionVar();
}

void IndexBuilder::barrier(int64_t threads) {
  auto word = [&](int64_t value) -> Value {
    return arith::ConstantIntOp::create(*this, value, /*width=*/32);
  };
  if (threads == 0) {
    gpu::BarrierOp::create(*this);
  } else if (threads == warpSize) {
    NVVM::SyncWarpOp::create(*this, word(-1));
  } else {
    // Barrier 0 is the block's, and each warpgroup takes one of the next.
    Value id = add(divide(threadNumber(), threads), number(1));
    id = arith::IndexCastOp::create(*this, getI32Type(), id);
    NVVM::BarrierOp::create(*this, /*res=*/Type(), id, word(threads),
                            /*reductionOp=*/NVVM::BarrierReductionAttr(),
                            /*reductionPredicate=*/Value());
  }
}

} // namespace kopt
