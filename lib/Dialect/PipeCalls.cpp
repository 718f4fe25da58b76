// Converts between the dialect's operations and the calls of Semantics/Pipes.h.
//
// The verifier reads only those calls. An MLIR input is lowered to them, and
// Ascend C, whose header makes them directly, is raised from them when it is
// printed as MLIR.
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

/// How one PipeOp is written in the dialect.
struct SyncForm {
  PipeOp kind;
  StringRef name;
  /// Whether it has the attributes `pipe` and `other`.
  bool hasPipe, hasOther;
  /// How many of `x` and `y` it takes.
  unsigned operands;
  bool hasResult = false;
};

constexpr SyncForm forms[] = {
    {PipeOp::Set, "set_flag", true, true, 1},
    {PipeOp::Wait, "wait_flag", true, true, 1},
    {PipeOp::Barrier, "barrier", true, false, 0},
    {PipeOp::DataBarrier, "data_barrier", false, true, 0},
    {PipeOp::Lock, "lock", true, false, 1},
    {PipeOp::Unlock, "unlock", true, false, 1},
    {PipeOp::Take, "take", true, true, 1, true},
    {PipeOp::Enqueue, "enqueue", true, true, 2},
    {PipeOp::Dequeue, "dequeue", true, true, 1, true},
    {PipeOp::Free, "free", true, true, 2},
    {PipeOp::CrossSet, "cross_set", true, true, 1},
    {PipeOp::CrossWait, "cross_wait", true, true, 1},
    {PipeOp::SyncAll, "sync_all", false, true, 1},
    {PipeOp::SlotSet, "slot_set", false, false, 2},
    {PipeOp::SlotWait, "slot_wait", false, false, 2},
    {PipeOp::InitOrder, "init_order", false, false, 0},
    {PipeOp::WaitPrevious, "wait_previous", false, false, 0},
    {PipeOp::NotifyNext, "notify_next", false, false, 0},
    {PipeOp::WaitTask, "wait_task", false, false, 0},
    {PipeOp::StartTask, "start_task", true, true, 0},
    {PipeOp::Atomic, "atomic", false, true, 0},
    {PipeOp::Finish, "finish", true, false, 0},
    {PipeOp::ReserveId, "reserve_id", true, true, 1, true},
    {PipeOp::ReleaseId, "release_id", true, true, 1},
    {PipeOp::QueueDepth, "queue_depth", false, false, 2},
    {PipeOp::TilingData, "tiling_data", false, false, 1},
    {PipeOp::DescribeTensor, "describe_tensor", false, true, 2},
    {PipeOp::ResetBuffers, "reset_buffers", false, true, 0}};

/// Null for a number that encodes no operation.
const SyncForm *formOf(PipeOp kind) {
  const SyncForm *form = llvm::find_if(
      forms, [&](const SyncForm &each) { return each.kind == kind; });
  return form == std::end(forms) ? nullptr : form;
}

/// The numbers of operands of the four functions.
constexpr size_t bufferArity = 3, accessArity = 7, syncArity = 5, coreArity = 2;

/// Builds the calls for one operation, just before it.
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
                      syncArity);
    if (isa<AccessOp>(op))
      return callWith(pipeAccessFunction,
                      {attribute("flags"), attribute("pipe")}, accessArity);
    if (isa<BufferOp>(op))
      return callWith(pipeBufferFunction, attribute("memory"), bufferArity);
    if (isa<CoreOp>(op))
      return callWith(pipeCoreFunction, attribute("query"), coreArity);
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

  /// Emits the access for one operand of `pipe.work`. The innermost contiguous
  /// dimensions make one run of bytes, and the next dimension repeats it. Any
  /// outer dimensions only make the run longer, which over-approximates; `sure`
  /// remains the part of it that is certainly touched.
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
  for (const SyncForm &form : forms)
    if (isa_and_nonnull<PipeDialect>(op->getDialect()) &&
        op->getName().stripDialect() == form.name)
      return form.kind;
  return std::nullopt;
}

Operation *createSync(OpBuilder &builder, mlir::Location location, PipeOp kind,
                      unsigned pipe, unsigned other, ValueRange values) {
  assert(formOf(kind) && "every PipeOp has an operation in the dialect");
  const SyncForm &form = *formOf(kind);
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

/// Gives each scalar load a fake use. `pipe.work` has no scalar operands, so a
/// load that is meant for one looks unused and would be deleted, although it
/// can race.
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
  if (name == pipeBufferFunction && given.size() == bufferArity)
    return make(BufferOp(), 1, {{"memory", constant(0, storeCount - 1)}});
  if (name == pipeCoreFunction && given.size() == coreArity)
    return make(CoreOp(), 1, {{"query", constant(0, getMaxEnumValForQuery())}});
  if (name == pipeAccessFunction && given.size() == accessArity)
    return make(AccessOp(), 2,
                {{"flags", constant(0, INT32_MAX)},
                 {"pipe", constant(1, pipeCount - 1)}});
  if (name != pipeSyncFunction || given.size() != syncArity)
    return nullptr;
  std::optional<unsigned> kind = constant(0, UINT8_MAX),
                          pipe = constant(1, pipeCount - 1),
                          other = constant(2, UINT8_MAX);
  const SyncForm *form = kind ? formOf(PipeOp(*kind)) : nullptr;
  if (!form || !pipe || !other)
    return nullptr;
  return createSync(builder, builder.getLoc(), form->kind, *pipe, *other,
                    indices(3, form->operands));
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
