// Between the dialect's operations and the calls of Semantics/Pipes.h.
#include "kernel-opt/Dialect/Pipe.h"

#include "mlir/Conversion/LLVMCommon/MemRefBuilder.h"
#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/IR/Matchers.h"

namespace kopt::pipe {

using namespace mlir;

namespace {

struct SyncForm {
  StringRef name;
  bool hasPipe, hasOther;
  unsigned operands;
  bool hasResult = false;
};

/// By PipeOp.
constexpr SyncForm forms[] = {{"set_flag", true, true, 1},
                              {"wait_flag", true, true, 1},
                              {"barrier", true, false, 0},
                              {"data_barrier", false, true, 0},
                              {"lock", true, false, 1},
                              {"unlock", true, false, 1},
                              {"take", true, true, 1, true},
                              {"enqueue", true, true, 2},
                              {"dequeue", true, true, 1, true},
                              {"free", true, true, 2},
                              {"cross_set", true, true, 1},
                              {"cross_wait", true, true, 1},
                              {"sync_all", false, true, 1},
                              {"slot_set", false, false, 2},
                              {"slot_wait", false, false, 2},
                              {"init_order", false, false, 0},
                              {"wait_previous", false, false, 0},
                              {"notify_next", false, false, 0},
                              {"wait_task", false, false, 0},
                              {"start_task", true, true, 0},
                              {"atomic", false, true, 0},
                              {"finish", true, false, 0},
                              {"reserve_id", true, true, 1, true},
                              {"release_id", true, true, 1}};

class Lowering : ImplicitLocOpBuilder {
public:
  Lowering(Operation *module, Operation *op)
      : ImplicitLocOpBuilder(op->getLoc(), op), module(module) {}

  void declareMix(CoreMix mix) {
    call(pipeCoreFunction, {number(CoreQuery::DeclareMix), number(mix)});
  }

  /// Returns the operation's result, if it has one.
  Value lower(Operation *op) {
    SmallVector<Value> operands;
    auto attribute = [&](StringRef name) {
      auto value = op->getAttrOfType<IntegerAttr>(name);
      return number(value ? value.getInt() : 0);
    };
    auto callWith = [&](StringRef function, ValueRange first, size_t count) {
      llvm::append_range(operands, first);
      llvm::append_range(operands, op->getOperands());
      operands.resize(count, number(0));
      return call(function, operands);
    };
    if (std::optional<PipeOp> kind = syncKindOf(op))
      return callWith(pipeSyncFunction,
                      {number(*kind), attribute("pipe"), attribute("other")},
                      5);
    if (isa<AccessOp>(op))
      return callWith(pipeAccessFunction,
                      {attribute("flags"), attribute("pipe")}, 7);
    if (isa<BufferOp>(op))
      return callWith(pipeBufferFunction, attribute("memory"), 3);
    if (isa<CoreOp>(op))
      return callWith(pipeCoreFunction, attribute("query"), 2);
    if (auto alloc = dyn_cast<AllocOp>(op))
      return allocate(alloc);
    auto work = cast<WorkOp>(op);
    for (OpOperand &operand : op->getOpOperands())
      touch(operand.get(), attribute("pipe"),
            (operand.getOperandNumber() < work.getInputs().size()
                 ? Reads
                 : Writes | (work.getAccumulates() ? accumulates : 0)) |
                (operand.getOperandNumber() > 0 ? sameInstruction : 0));
    return {};
  }

private:
  template <typename Number>
  Value number(Number value) {
    return arith::ConstantIndexOp::create(*this, static_cast<int64_t>(value));
  }
  Value times(Value a, Value b) { return createOrFold<arith::MulIOp>(a, b); }
  Value plus(Value a, Value b) { return createOrFold<arith::AddIOp>(a, b); }

  Value call(StringRef name, ValueRange operands) {
    Type wide = getI64Type();
    auto function = dyn_cast_or_null<LLVM::LLVMFuncOp>(
        SymbolTable::lookupSymbolIn(module, name));
    if (!function) {
      OpBuilder outside =
          OpBuilder::atBlockBegin(&module->getRegion(0).front());
      function = LLVM::LLVMFuncOp::create(
          outside, getUnknownLoc(), name,
          LLVM::LLVMFunctionType::get(
              wide, SmallVector<Type>(operands.size(), wide)));
    }
    SmallVector<Value> arguments;
    for (Value operand : operands)
      arguments.push_back(createOrFold<arith::IndexCastOp>(wide, operand));
    return arith::IndexCastOp::create(
        *this, getIndexType(),
        LLVM::CallOp::create(*this, function, arguments).getResult());
  }

  static int64_t elementBytes(MemRefType type) {
    return llvm::divideCeil(type.getElementTypeBitWidth(), 8);
  }

  Value allocate(AllocOp alloc) {
    MemRefType type = alloc.getType();
    Value address = call(pipeBufferFunction,
                         {number(alloc.getMemory()), number(1),
                          number(type.getNumElements() * elementBytes(type))});
    Value pointer = LLVM::IntToPtrOp::create(
        *this, LLVM::LLVMPointerType::get(getContext()),
        ValueRange(arith::IndexCastOp::create(*this, getI64Type(), address)
                       .getResult()));
    Value descriptor = MemRefDescriptor::fromStaticShape(
        *this, getLoc(), LLVMTypeConverter(getContext()), type, pointer);
    return UnrealizedConversionCastOp::create(*this, type, descriptor)
        .getResult(0);
  }

  /// The contiguous dimensions make a run, and the next one its rows. Any
  /// others widen the run.
  void touch(Value memref, Value pipe, unsigned flags) {
    auto type = cast<MemRefType>(memref.getType());
    auto [fixedStrides, fixedOffset] = type.getStridesAndOffset();
    auto parts = memref::ExtractStridedMetadataOp::create(*this, memref);
    auto either = [&](int64_t fixed, Value given) {
      return ShapedType::isDynamic(fixed) ? given : number(fixed);
    };
    Value unit = number(elementBytes(type)), sure = unit, rows, stride = unit,
          more = number(0);
    int64_t contiguous = 1;
    for (int64_t axis = type.getRank(); axis-- > 0;) {
      Value size = either(type.getDimSize(axis), parts.getSizes()[axis]),
            step = times(either(fixedStrides[axis], parts.getStrides()[axis]),
                         unit);
      if (!rows && fixedStrides[axis] == contiguous) {
        sure = times(sure, size);
        contiguous =
            type.isDynamicDim(axis) ? 0 : contiguous * type.getDimSize(axis);
      } else if (!rows) {
        std::tie(rows, stride) = std::pair(size, step);
      } else {
        more = plus(more, times(plus(size, number(-1)), step));
      }
    }
    Value address = plus(memref::ExtractAlignedPointerAsIndexOp::create(
                             *this, parts.getBaseBuffer()),
                         times(either(fixedOffset, parts.getOffset()), unit));
    call(pipeAccessFunction, {number(flags), pipe, address, plus(sure, more),
                              rows ? rows : number(1), stride, sure});
  }

  Operation *module;
};

} // namespace

std::optional<PipeOp> syncKindOf(Operation *op) {
  for (auto [kind, form] : llvm::enumerate(forms))
    if (isa_and_nonnull<PipeDialect>(op->getDialect()) &&
        op->getName().stripDialect() == form.name)
      return static_cast<PipeOp>(kind);
  return std::nullopt;
}

Operation *createSync(OpBuilder &builder, mlir::Location location, PipeOp kind,
                      unsigned pipe, unsigned other, ValueRange values) {
  const SyncForm &form = forms[static_cast<size_t>(kind)];
  OperationState state(location, ("pipe." + form.name).str());
  if (form.hasPipe)
    state.addAttribute("pipe", builder.getI32IntegerAttr(pipe));
  if (form.hasOther)
    state.addAttribute("other", builder.getI32IntegerAttr(other));
  state.addOperands(values.take_front(form.operands));
  if (form.hasResult)
    state.addTypes(builder.getIndexType());
  return builder.create(state);
}

/// `pipe.work` takes no scalars, so a load that feeds one would be dropped as
/// unused, though it still races.
static void keepLoads(Operation *module) {
  module->walk([](Operation *load) {
    if (load->getName().stripDialect() != "load" ||
        load->getNumResults() != 1 ||
        !load->getResult(0).getType().isSignlessIntOrFloat())
      return;
    OpBuilder builder(load->getBlock(), std::next(load->getIterator()));
    LLVM::CallIntrinsicOp::create(builder, load->getLoc(),
                                  builder.getStringAttr("llvm.fake.use"),
                                  load->getResults());
  });
}

void lowerToCalls(Operation *module) {
  SmallVector<Operation *> found;
  module->walk([&](Operation *op) {
    if (mixOf(op) || isa_and_nonnull<PipeDialect>(op->getDialect()))
      found.push_back(op);
  });
  if (found.empty())
    return;
  module->getContext()
      ->loadDialect<arith::ArithDialect, LLVM::LLVMDialect,
                    memref::MemRefDialect>();
  keepLoads(module);
  for (Operation *op : found) {
    if (std::optional<CoreMix> mix = mixOf(op)) {
      if (!op->getRegion(0).empty())
        Lowering(module, &op->getRegion(0).front().front()).declareMix(*mix);
      op->removeAttr(kernelAttribute);
      op->removeAttr(archAttribute);
      continue;
    }
    Value result = Lowering(module, op).lower(op);
    if (op->getNumResults() > 0)
      op->getResult(0).replaceAllUsesWith(result);
    op->erase();
  }
}

/// Null if the call's constants are not those of any operation.
static Operation *raiseCall(LLVM::CallOp call, ImplicitLocOpBuilder &builder) {
  StringRef name = call.getCallee().value_or("");
  ValueRange given = call.getArgOperands();
  auto constant = [&](size_t index, uint64_t last) -> std::optional<unsigned> {
    APInt value;
    if (!matchPattern(given[index], m_ConstantInt(&value)) || value.ugt(last))
      return std::nullopt;
    return value.getZExtValue();
  };
  auto indices = [&](size_t first, size_t count) {
    SmallVector<Value> values;
    for (Value value : given.slice(first, count))
      values.push_back(builder.createOrFold<arith::IndexCastOp>(
          builder.getIndexType(), value));
    return values;
  };
  auto make =
      [&]<typename Op>(
          Op, size_t first,
          ArrayRef<std::pair<StringRef, std::optional<unsigned>>> fixed) {
        OperationState state(builder.getLoc(), Op::getOperationName());
        for (auto [attribute, value] : fixed)
          if (value)
            state.addAttribute(attribute, builder.getI32IntegerAttr(*value));
          else
            return static_cast<Operation *>(nullptr);
        state.addOperands(indices(first, given.size() - first));
        state.addTypes(builder.getIndexType());
        return builder.OpBuilder::create(state);
      };
  if (name == pipeBufferFunction && given.size() == 3)
    return make(BufferOp(), 1, {{"memory", constant(0, storeCount - 1)}});
  if (name == pipeCoreFunction && given.size() == 2)
    return make(CoreOp(), 1, {{"query", constant(0, getMaxEnumValForQuery())}});
  if (name == pipeAccessFunction && given.size() == 7)
    return make(AccessOp(), 2,
                {{"flags", constant(0, INT32_MAX)},
                 {"pipe", constant(1, pipeCount - 1)}});
  if (name != pipeSyncFunction || given.size() != 5)
    return nullptr;
  std::optional<unsigned> kind = constant(0, std::size(forms) - 1),
                          pipe = constant(1, pipeCount - 1),
                          other = constant(2, UINT8_MAX);
  if (!kind || !pipe || !other)
    return nullptr;
  return createSync(builder, builder.getLoc(), PipeOp(*kind), *pipe, *other,
                    indices(3, forms[*kind].operands));
}

void raiseCalls(Operation *module) {
  module->walk([&](LLVM::CallOp call) {
    if (!call.getCallee().value_or("").starts_with("kopt_pipe_") ||
        call->getNumResults() != 1 ||
        !call.getResult().getType().isInteger(64) ||
        !llvm::all_of(call.getArgOperands().getTypes(),
                      [](Type type) { return type.isInteger(64); }))
      return;
    module->getContext()->loadDialect<arith::ArithDialect, PipeDialect>();
    ImplicitLocOpBuilder builder(call.getLoc(), call);
    Operation *op = raiseCall(call, builder);
    if (!op || (op->getNumResults() == 0 && !call->use_empty()))
      return;
    if (!call->use_empty())
      call->replaceAllUsesWith(arith::IndexCastOp::create(
          builder, builder.getI64Type(), op->getResult(0)));
    call.erase();
  });
}

} // namespace kopt::pipe
