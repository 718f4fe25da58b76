// What an Ascend kernel needs beyond a GPU kernel's normal form.
#include "kernel-opt/Model/Normalize.h"

#include "kernel-opt/Semantics/Pipes.h"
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

static int64_t constantAt(const Instruction &call, unsigned index) {
  const auto *constant = dyn_cast<ConstantInt>(call.getOperand(index));
  return constant ? constant->getSExtValue() : -1;
}

static void replace(Instruction &call, Value *value) {
  call.replaceAllUsesWith(value);
  call.eraseFromParent();
}

/// The vendor's automatic synchronisation does not look into calls. A template
/// that is not declared inline may or may not stay one.
static unsigned hidingOf(const Function &function) {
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

static void markHiddenAccesses(Function &kernel) {
  DenseMap<const DISubprogram *, unsigned> hiding;
  for (const Function &function : *kernel.getParent())
    if (&function != &kernel && kernel.hasSection())
      hiding[function.getSubprogram()] = hidingOf(function);
  for (CallBase *call : callsOf(kernel, pipeAccessFunction, 7))
    for (const DILocation *frame = call->getDebugLoc().get();
         frame && constantAt(*call, 0) >= 0; frame = frame->getInlinedAt())
      call->setArgOperand(
          0, ConstantInt::get(
                 call->getType(),
                 constantAt(*call, 0) |
                     hiding.lookup(frame->getScope()->getSubprogram())));
}

/// With no declaration, a kernel is for the kinds of core that it has work for.
static CoreMix findMix(Function &kernel, ArrayRef<CallBase *> queries) {
  bool asksKind = false, usesCube = false, usesVector = false;
  for (const CallBase *call : queries) {
    auto query = static_cast<CoreQuery>(constantAt(*call, 0));
    if (int64_t mix = constantAt(*call, 1);
        query == CoreQuery::DeclareMix && mix >= 0 && mix <= 3)
      return static_cast<CoreMix>(mix);
    asksKind |= query == CoreQuery::IsCube;
  }
  for (const CallBase *call : callsOf(kernel, pipeBufferFunction, 3))
    (constantAt(*call, 0) == 0 ? usesVector : usesCube) = true;
  bool usesMatmul =
      any_of(callsOf(kernel, pipeAccessFunction, 7), [](const CallBase *call) {
        return constantAt(*call, 1) >= static_cast<int64_t>(Pipe::Matmul);
      });
  return asksKind || usesMatmul || (usesCube && usesVector)
             ? CoreMix::CubeAndTwoVectors
         : usesCube ? CoreMix::Cube
                    : CoreMix::Vector;
}

/// A block's cores are its threads, and a cube core is the first.
static void answerQueries(Function &kernel) {
  SmallVector<CallBase *> queries = callsOf(kernel, pipeCoreFunction, 2);
  CoreMix mix = findMix(kernel, queries);
  kernel.addFnAttr(coreMixAttribute, std::to_string(static_cast<int>(mix)));
  bool isMixed = mix >= CoreMix::CubeAndVector;
  for (CallBase *call : queries) {
    IRBuilder<> builder(call);
    auto number = [&](int64_t value) { return builder.getInt64(value); };
    auto special = [&](SpecialRegister which) {
      return emitPrimitive(builder, Primitive::Register,
                           {number(static_cast<int64_t>(which)), number(0)});
    };
    Value *lane = isMixed ? special(SpecialRegister::ThreadId) : number(1);
    Value *isCube = isMixed ? builder.CreateIsNull(lane)
                            : builder.getInt1(mix == CoreMix::Cube);
    Value *sub = builder.CreateSelect(isCube, number(0),
                                      builder.CreateNSWSub(lane, number(1)));
    Value *subs = mix == CoreMix::CubeAndTwoVectors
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
                             builder.CreateNSWSub(lane, number(1))));
      break;
    case CoreQuery::BlockCount:
      answer = special(SpecialRegister::GridSize);
      break;
    case CoreQuery::IsCube:
      answer = isCube;
      break;
    case CoreQuery::SubIndex:
      answer = sub;
      break;
    case CoreQuery::SubCount:
      answer = subs;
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

/// A small private array under a runtime index, such as a pair of buffers or of
/// event ids, becomes a choice between its elements.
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
/// of them is widened and cut down again, which hides that it is linear.
static void narrowIndices(Function &kernel) {
  for (Instruction &cut : make_early_inc_range(instructions(kernel)))
    if (isa<TruncInst>(cut) && cut.getType()->isIntegerTy(32) &&
        isa<BinaryOperator>(cut.getOperand(0))) {
      IRBuilder<> builder(&cut);
      replace(cut, narrow(cut.getOperand(0), builder));
    }
}

/// Gives each reserved id its number. Where paths meet, an id that either holds
/// is taken.
static void numberReservedIds(Function &kernel) {
  using Reserved = std::map<std::pair<int64_t, int64_t>, uint64_t>;
  DenseMap<const BasicBlock *, Reserved> atStart;
  SmallPtrSet<const BasicBlock *, 16> done;
  for (BasicBlock *block : ReversePostOrderTraversal<Function *>(&kernel)) {
    Reserved reserved = atStart[block];
    done.insert(block);
    for (Instruction &call : make_early_inc_range(*block)) {
      if (primitiveOf(call) != Primitive::PipeSync ||
          constantAt(call, 1) < static_cast<int64_t>(PipeOp::ReserveId))
        continue;
      uint64_t &ids = reserved[{constantAt(call, 2), constantAt(call, 3)}];
      Value *given = call.getOperand(4);
      while (isa<CastInst>(given))
        given = cast<CastInst>(given)->getOperand(0);
      int64_t id = countr_one(ids);
      IRBuilder<> builder(&call);
      if (constantAt(call, 2) < 0 || constantAt(call, 3) < 0 ||
          !isa<ConstantInt>(given) || id == 64)
        emitUnknown(builder, "an id that is reserved or released at run time");
      else if (constantAt(call, 1) == static_cast<int64_t>(PipeOp::ReleaseId))
        ids &=
            ~(uint64_t(1) << (cast<ConstantInt>(given)->getZExtValue() % 64));
      else if (constantAt(call, 4) != 0)
        ids |= uint64_t(1) << id;
      bool isMutex = constantAt(call, 2) == static_cast<int64_t>(Pipe::All);
      if (isMutex)
        kernel.addFnAttr(allocatesMutexesAttribute);
      replace(call, builder.getInt64(id + (isMutex ? allocatedMutex : 0)));
    }
    for (const BasicBlock *next : successors(block))
      for (auto [pipes, ids] : reserved) {
        uint64_t &theirs = atStart[next][pipes];
        if (IRBuilder<> builder(block->getTerminator());
            done.contains(next) && (ids & ~theirs))
          emitUnknown(builder, "a loop that reserves ids and keeps them");
        theirs |= ids;
      }
  }
}

static bool mayBeRawLoad(const Value &value) {
  const auto *load = dyn_cast<LoadInst>(&value);
  SmallVector<const Value *> objects;
  if (load)
    getUnderlyingObjects(load->getPointerOperand(), objects);
  return !all_of(objects, IsaPred<AllocaInst>);
}

/// It stands for `llvm.fake.use`, which the inliner drops.
static constexpr StringRef keepFunction = "kopt.keep";

/// The header ignores the scalars that it is given, so a load through a raw
/// pointer would seem unused, though it still races. A pointer that is kept
/// would also keep its object in memory.
static void markLoads(Module &module) {
  if (module.getFunction(keepFunction))
    return;
  FunctionCallee keep = module.getOrInsertFunction(
      keepFunction, FunctionType::get(Type::getVoidTy(module.getContext()),
                                      /*isVarArg=*/true));
  // It may not return, so it stays, but it is in no other load's way.
  cast<Function>(keep.getCallee())->setDoesNotAccessMemory();
  for (Function &function : module)
    for (Instruction &load : instructions(function))
      if (mayBeRawLoad(load) && !load.getType()->isPointerTy())
        IRBuilder<>(load.getNextNode()).CreateCall(keep, &load);
}

/// Most of the marked loads were of members, and are gone.
static void keepMarkedLoads(Function &kernel) {
  for (CallBase *mark : callsOf(kernel, keepFunction, 1)) {
    if (Value *value = mark->getOperand(0); mayBeRawLoad(*value))
      IRBuilder<>(mark).CreateIntrinsic(Intrinsic::fake_use, ArrayRef(value));
    mark->eraseFromParent();
  }
}

void Normalizer::flattenAscend(Function &kernel) {
  constexpr unsigned mostRounds = 4;
  markLoads(*kernel.getParent());
  flatten(kernel);
  keepMarkedLoads(kernel);
  for (unsigned round = 0; round < mostRounds; ++round) {
    bool isChanged = false;
    for (Instruction &instruction : make_early_inc_range(instructions(kernel)))
      isChanged |= expandSmallArray(instruction);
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
