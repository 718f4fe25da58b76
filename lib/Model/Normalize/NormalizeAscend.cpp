// The steps that an Ascend kernel needs besides those of Normalize.cpp.
//
// The model knows only blocks of threads, so each core of a block becomes a
// thread: the cube core is thread 0, and the vector cores follow it. Questions
// about the core then become arithmetic on the ids, and the event ids that the
// kernel reserves become constants.
//
//   if ASCEND_IS_AIV {                  // threadIdx.x != 0
//     int i = GetBlockIdx();            // 2 * blockIdx.x + threadIdx.x - 1
//     auto id = pipe.AllocEventID<e>(); // the lowest id that is free here
//
// A reservation that cannot be settled while compiling becomes an operation
// with unknown effects, so the kernel is not proved.
#include "kernel-opt/Model/Normalize.h"

#include "Model/Normalize/Steps.h"
#include "Semantics/PipeKinds.h"
#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Intrinsics.h"
#include "llvm/IR/Module.h"

#include <map>

namespace kopt {

using namespace llvm;

static SmallVector<CallBase *> callsOf(Function &kernel, StringRef name,
                                       size_t operands) {
  SmallVector<CallBase *> calls;
  for (Instruction &instruction : instructions(kernel))
    if (auto *call = dyn_cast<CallBase>(&instruction);
        call && call->getCalledFunction() && call->arg_size() == operands &&
        call->getCalledFunction()->getName() == name)
      calls.push_back(call);
  return calls;
}

/// -1 if the operand is not a constant.
static int64_t constantAt(const Instruction &call, unsigned index) {
  const auto *constant = dyn_cast<ConstantInt>(call.getOperand(index));
  return constant ? constant->getSExtValue() : -1;
}

static void replace(Instruction &call, Value *value) {
  call.replaceAllUsesWith(value);
  call.eraseFromParent();
}

/// The flags for the accesses inside `function`. The vendor's compiler inserts
/// synchronisation by itself, but does not look into calls that it has not
/// inlined. It may or may not inline a template that is not declared inline.
static unsigned autoSyncFlagsOf(const Function &function) {
  if (function.hasFnAttribute(Attribute::NoInline))
    return hiddenFromAutoSync;
  const DISubprogram *definition = function.getSubprogram();
  bool isInClass =
      definition && definition->getDeclaration() &&
      definition->getDeclaration()->getLine() == definition->getLine();
  if (isInClass || function.hasFnAttribute(Attribute::InlineHint) ||
      function.hasFnAttribute(Attribute::AlwaysInline))
    return 0;
  return function.hasLinkOnceODRLinkage() ? perhapsHiddenFromAutoSync
                                          : hiddenFromAutoSync;
}

/// Gives each access the flags of all the functions that it was inlined from.
static void markHiddenAccesses(Function &kernel) {
  DenseMap<const DISubprogram *, unsigned> flags;
  for (const Function &function : *kernel.getParent())
    if (&function != &kernel && kernel.hasSection())
      flags[function.getSubprogram()] = autoSyncFlagsOf(function);
  for (CallBase *call : callsOf(kernel, pipeAccessFunction, /*operands=*/7))
    for (const DILocation *frame = call->getDebugLoc().get();
         frame && constantAt(*call, 0) >= 0; frame = frame->getInlinedAt())
      call->setArgOperand(
          0, ConstantInt::get(
                 call->getType(),
                 constantAt(*call, 0) |
                     flags.lookup(frame->getScope()->getSubprogram())));
}

static std::optional<CoreMix> toCoreMix(int64_t number) {
  for (CoreMix mix : {CoreMix::Vector, CoreMix::Cube, CoreMix::CubeAndVector,
                      CoreMix::CubeAndTwoVectors})
    if (number == static_cast<int64_t>(mix))
      return mix;
  return std::nullopt;
}

/// The kinds of core that the kernel declares, or else those that it has work
/// for.
static CoreMix findMix(Function &kernel, ArrayRef<CallBase *> queries) {
  bool asksKind = false, usesCube = false, usesVector = false;
  for (const CallBase *call : queries) {
    auto query = static_cast<CoreQuery>(constantAt(*call, 0));
    if (std::optional<CoreMix> mix = toCoreMix(constantAt(*call, 1));
        query == CoreQuery::DeclareMix && mix)
      return *mix;
    asksKind |= query == CoreQuery::IsCube;
  }
  for (const CallBase *call :
       callsOf(kernel, pipeBufferFunction, /*operands=*/3))
    (constantAt(*call, 0) == static_cast<int64_t>(Store::UB) ? usesVector
                                                             : usesCube) = true;
  // Each Matmul object has a pipe of its own, numbered from Pipe::Matmul on.
  bool usesMatmul = any_of(callsOf(kernel, pipeAccessFunction, /*operands=*/7),
                           [](const CallBase *call) {
                             return constantAt(*call, 1) >=
                                    static_cast<int64_t>(Pipe::Matmul);
                           });
  return asksKind || usesMatmul || (usesCube && usesVector)
             ? CoreMix::CubeAndTwoVectors
         : usesCube ? CoreMix::Cube
                    : CoreMix::Vector;
}

/// Replaces each question about the core by its answer, in terms of the ids.
static void answerQueries(Function &kernel) {
  SmallVector<CallBase *> queries =
      callsOf(kernel, pipeCoreFunction, /*operands=*/2);
  CoreMix mix = findMix(kernel, queries);
  kernel.addFnAttr(coreMixAttribute, std::to_string(static_cast<int>(mix)));
  bool isMixed = hasBothKindsOfCore(mix);
  for (CallBase *call : queries) {
    IRBuilder<> builder(call);
    if (constantAt(*call, 0) == static_cast<int64_t>(CoreQuery::DeclareMix) &&
        toCoreMix(constantAt(*call, 1)) != mix)
      emitUnknown(builder, "a second task type in one kernel");
    auto number = [&](int64_t value) { return builder.getInt64(value); };
    auto special = [&](SpecialRegister which) {
      return emitPrimitive(builder, Primitive::Register,
                           {number(static_cast<int64_t>(which)), number(0)});
    };
    Value *core = isMixed ? special(SpecialRegister::ThreadId) : number(1);
    Value *isCube = isMixed ? builder.CreateIsNull(core)
                            : builder.getInt1(mix == CoreMix::Cube);
    Value *subIndex = builder.CreateSelect(
        isCube, number(0), builder.CreateNSWSub(core, number(1)));
    Value *subCount = mix == CoreMix::CubeAndTwoVectors
                          ? builder.CreateSelect(isCube, number(1), number(2))
                          : number(1);
    Value *block = special(SpecialRegister::BlockId), *answer = number(0);
    switch (static_cast<CoreQuery>(constantAt(*call, 0))) {
    case CoreQuery::Index:
      answer = mix != CoreMix::CubeAndTwoVectors || constantAt(*call, 1) == 1
                   ? block
                   : builder.CreateSelect(
                         isCube, block,
                         builder.CreateNSWAdd(
                             builder.CreateNSWMul(block, number(2)),
                             builder.CreateNSWSub(core, number(1))));
      break;
    case CoreQuery::BlockCount:
      answer = special(SpecialRegister::GridSize);
      break;
    case CoreQuery::IsCube:
      answer = isCube;
      break;
    case CoreQuery::SubIndex:
      answer = subIndex;
      break;
    case CoreQuery::SubCount:
      answer = subCount;
      break;
    case CoreQuery::Runs:
      answer = isMixed ? builder.CreateICmpEQ(isCube, builder.CreateIsNotNull(
                                                          call->getOperand(1)))
                       : number(1);
      break;
    default:
      break;
    }
    replace(*call, builder.CreateZExt(answer, call->getType()));
  }
}

/// Rewrites an access to a small local or constant array at a runtime index,
/// such as a pair of buffers or of event ids, as a choice between all elements.
/// SROA can then promote the array. Returns whether `access` was one.
static bool expandSmallArray(Instruction &access) {
  constexpr uint64_t mostElements = 8;
  Value *address = getLoadStorePointerOperand(&access);
  if (!address)
    return false;
  const DataLayout &layout = access.getDataLayout();
  APInt offset(64, 0);
  SmallMapVector<Value *, APInt, 4> indices;
  uint64_t elements = 0;
  while (auto *step = dyn_cast<GEPOperator>(address)) {
    if (layout.getIndexSizeInBits(step->getPointerAddressSpace()) != 64 ||
        !step->collectOffset(layout, 64, indices, offset))
      return false;
    if (auto *array = dyn_cast<ArrayType>(step->getSourceElementType());
        array && step->getNumIndices() == 2 && !step->hasAllConstantIndices())
      elements = array->getNumElements();
    address = step->getPointerOperand();
  }
  const auto *table = dyn_cast<GlobalVariable>(address);
  if (indices.size() != 1 || elements == 0 || elements > mostElements ||
      !(isa<AllocaInst>(address) || (table && table->isConstant())))
    return false;
  auto [index, scale] = indices.front();
  IRBuilder<> builder(&access);
  Value *chosen = nullptr;
  for (uint64_t element = 0; element < elements; ++element) {
    Value *place =
        builder.CreatePtrAdd(address, builder.getInt(offset + scale * element));
    Value *old = builder.CreateLoad(getLoadStoreType(&access), place),
          *isThis = builder.CreateICmpEQ(
              index, ConstantInt::get(index->getType(), element));
    if (auto *store = dyn_cast<StoreInst>(&access))
      builder.CreateStore(
          builder.CreateSelect(isThis, store->getValueOperand(), old), place);
    else
      chosen = chosen ? builder.CreateSelect(isThis, old, chosen) : old;
  }
  if (chosen)
    access.replaceAllUsesWith(chosen);
  access.eraseFromParent();
  return true;
}

/// The low 32 bits of `value`, computed in 32 bits as far as they can be.
static Value *narrow(Value *value, IRBuilder<> &builder, unsigned depth = 0) {
  constexpr unsigned deepest = 4;
  if (isa<ZExtInst, SExtInst>(value) &&
      cast<CastInst>(value)->getSrcTy()->isIntegerTy(32))
    return cast<CastInst>(value)->getOperand(0);
  auto *step = dyn_cast<BinaryOperator>(value);
  if (!step || depth == deepest ||
      !is_contained({Instruction::Add, Instruction::Sub, Instruction::Mul},
                    step->getOpcode()))
    return builder.CreateTrunc(value, builder.getInt32Ty());
  Value *left = narrow(step->getOperand(0), builder, depth + 1),
        *right = narrow(step->getOperand(1), builder, depth + 1);
  return builder.CreateBinOp(step->getOpcode(), left, right);
}

/// `GetBlockIdx()` and `GetBlockNum()` have 64 bits, so an index that is made
/// of them is widened and truncated again, which hides that it is linear.
static void narrowIndices(Function &kernel) {
  for (Instruction &truncation : make_early_inc_range(instructions(kernel)))
    if (isa<TruncInst>(truncation) && truncation.getType()->isIntegerTy(32) &&
        isa<BinaryOperator>(truncation.getOperand(0))) {
      IRBuilder<> builder(&truncation);
      replace(truncation, narrow(truncation.getOperand(0), builder));
    }
}

static bool isPipeOp(const Instruction &call, PipeOp operation) {
  return primitiveOf(call) == Primitive::PipeSync &&
         constantAt(call, 1) == static_cast<int64_t>(operation);
}

/// Replaces each reservation of an event id or a mutex id by the lowest id that
/// is free there. Where paths meet, an id counts as reserved if it is on any.
static void numberReservedIds(Function &kernel) {
  // A bit for each id, by the pipes that its event goes from and to.
  using Reserved = std::map<std::pair<int64_t, int64_t>, uint64_t>;
  constexpr int64_t idCount = 64;
  DenseMap<const BasicBlock *, Reserved> atStart;
  SmallPtrSet<const BasicBlock *, 16> done;
  for (BasicBlock *block : ReversePostOrderTraversal<Function *>(&kernel)) {
    Reserved reserved = atStart[block];
    done.insert(block);
    for (Instruction &call : make_early_inc_range(*block)) {
      bool releases = isPipeOp(call, PipeOp::ReleaseId);
      if (!releases && !isPipeOp(call, PipeOp::ReserveId))
        continue;
      int64_t from = constantAt(call, 2), to = constantAt(call, 3);
      uint64_t &ids = reserved[{from, to}];
      Value *given = call.getOperand(4);
      while (isa<CastInst>(given))
        given = cast<CastInst>(given)->getOperand(0);
      int64_t id = countr_one(ids);
      IRBuilder<> builder(&call);
      if (from < 0 || to < 0 || !isa<ConstantInt>(given) || id == idCount)
        emitUnknown(builder, "an id that is reserved or released at run time");
      else if (releases)
        ids &= ~(uint64_t(1)
                 << (cast<ConstantInt>(given)->getZExtValue() % idCount));
      else if (constantAt(call, 4) != 0)
        ids |= uint64_t(1) << id;
      bool isMutex = from == static_cast<int64_t>(Pipe::All);
      if (isMutex)
        kernel.addFnAttr(allocatesMutexesAttribute);
      replace(call, builder.getInt64(id + (isMutex ? allocatedMutex : 0)));
    }
    for (const BasicBlock *next : successors(block))
      for (auto [pipes, ids] : reserved) {
        uint64_t &atNext = atStart[next][pipes];
        if (IRBuilder<> builder(block->getTerminator());
            done.contains(next) && (ids & ~atNext))
          emitUnknown(builder, "a loop that reserves ids and keeps them");
        atNext |= ids;
      }
  }
}

/// Whether it is a load that may read something other than a local variable.
static bool mayBeRawLoad(const Value &value) {
  const auto *load = dyn_cast<LoadInst>(&value);
  SmallVector<const Value *> objects;
  if (load)
    getUnderlyingObjects(load->getPointerOperand(), objects);
  return !all_of(objects, IsaPred<AllocaInst>);
}

/// Stands in for `llvm.fake.use` during inlining, which drops that intrinsic.
static constexpr StringRef keepFunction = "kopt.keep";

/// Our Ascend C header ignores the scalars that its functions are given. A load
/// through a raw pointer that feeds one would be deleted as unused, though it
/// still races, so it gets a use. Loaded pointers get none, since that would
/// keep SROA from promoting what they point to.
static void markLoads(Module &module) {
  if (module.getFunction(keepFunction))
    return;
  FunctionCallee keep = module.getOrInsertFunction(
      keepFunction, FunctionType::get(Type::getVoidTy(module.getContext()),
                                      /*isVarArg=*/true));
  // The call is not deleted, since it might not return. As it touches no
  // memory, it does not hinder the promotion of local variables.
  cast<Function>(keep.getCallee())->setDoesNotAccessMemory();
  for (Function &function : module)
    for (Instruction &load : instructions(function))
      if (mayBeRawLoad(load) && !load.getType()->isPointerTy())
        IRBuilder<>(load.getNextNode()).CreateCall(keep, &load);
}

/// After inlining, most marked loads turn out to have read members of local
/// objects, and are gone. The rest get a real `llvm.fake.use`.
static void keepMarkedLoads(Function &kernel) {
  for (CallBase *mark : callsOf(kernel, keepFunction, /*operands=*/1)) {
    if (Value *value = mark->getOperand(0); mayBeRawLoad(*value))
      IRBuilder<>(mark).CreateIntrinsic(Intrinsic::fake_use, ArrayRef(value));
    mark->eraseFromParent();
  }
}

void Normalizer::flattenAscend(Function &kernel) {
  constexpr unsigned mostRounds = 6;
  markLoads(*kernel.getParent());
  flatten(kernel);
  keepMarkedLoads(kernel);
  for (unsigned round = 0; round < mostRounds; ++round) {
    bool isChanged = false;
    for (Instruction &instruction : make_early_inc_range(instructions(kernel)))
      isChanged |= expandSmallArray(instruction);
    isChanged = isChanged || splitMemberArrays(kernel);
    if (!isChanged)
      break;
    preparer.run(kernel, "dce");
    cleanUp(kernel);
  }
  markHiddenAccesses(kernel);
}

void Normalizer::normalizeAscend(Function &kernel) {
  if (normalized.contains(&kernel))
    return;
  flattenAscend(kernel);
  answerQueries(kernel);
  narrowIndices(kernel);
  cleanUp(kernel);
  normalize(kernel);
  numberReservedIds(kernel);
  preparer.run(kernel, "instsimplify,loop-simplify,lcssa");
}

} // namespace kopt
