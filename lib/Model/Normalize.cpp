#include "kernel-opt/Model/Normalize.h"

#include "kernel-opt/Semantics/Primitive.h"
#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/Analysis/AssumptionCache.h"
#include "llvm/Analysis/OptimizationRemarkEmitter.h"
#include "llvm/Analysis/ScalarEvolution.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/IntrinsicsNVPTX.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Cloning.h"
#include "llvm/Transforms/Utils/Local.h"
#include "llvm/Transforms/Utils/UnrollLoop.h"

namespace kopt {

using namespace llvm;

static constexpr size_t mostInstructions = 200000;

/// LLVM's own clean-up of control flow would also run loads ahead of their
/// guards, and merge barriers from two branches into one.
void Normalizer::cleanUp(Function &function) const {
  constexpr unsigned mostRounds = 8;
  for (unsigned round = 0; round < mostRounds; ++round) {
    preparer.run(function, "sroa<preserve-cfg>,instsimplify");
    bool isFolded = false;
    for (BasicBlock &block : function)
      isFolded |= ConstantFoldTerminator(&block, true);
    isFolded |= EliminateUnreachableBlocks(function);
    for (BasicBlock &block : make_early_inc_range(function))
      MergeBlockIntoPredecessor(&block);
    if (!isFolded)
      return;
  }
}

void Normalizer::flatten(Function &function) {
  if (!isFlat.try_emplace(&function, false).second)
    return;
  for (Instruction &instruction : instructions(function))
    instruction.dropDbgRecords();
  // A call through a pointer may become a direct one on the way.
  constexpr unsigned mostRounds = 4;
  for (unsigned round = 0; round < mostRounds; ++round) {
    cleanUp(function);
    SmallVector<CallBase *> calls;
    for (Instruction &instruction : instructions(function))
      if (auto *call = dyn_cast<CallBase>(&instruction))
        if (Function *callee = call->getCalledFunction();
            callee && !callee->isDeclaration() && !hasOwnSemantics(*callee))
          calls.push_back(call);
    size_t size = function.getInstructionCount(), before = size;
    // From the end, since inlining moves what follows the call.
    for (CallBase *call : reverse(calls)) {
      Function &callee = *call->getCalledFunction();
      flatten(callee);
      InlineFunctionInfo info;
      if (isFlat[&callee] && size < mostInstructions &&
          InlineFunction(*call, info, /*MergeAttributes=*/false, nullptr,
                         /*InsertLifetime=*/false)
              .isSuccess())
        size += callee.getInstructionCount();
    }
    if (size == before)
      break;
  }
  isFlat[&function] = true;
}

/// A load whose value goes unused still races.
static void keepLoads(Function &kernel) {
  for (Instruction &instruction : instructions(kernel)) {
    auto *load = dyn_cast<LoadInst>(&instruction);
    const Value *object =
        load ? getUnderlyingObject(load->getPointerOperand()) : nullptr;
    if (object &&
        (load->use_empty() || isa<GlobalVariable>(object) ||
         load->getPointerAddressSpace() == 3) &&
        !isa<AllocaInst>(object))
      IRBuilder<>(load->getNextNode())
          .CreateIntrinsic(Intrinsic::fake_use, ArrayRef<Value *>(load));
  }
}

/// A struct parameter that the kernel assigns to is a local variable.
static bool copyChangedParameters(Function &kernel) {
  SmallPtrSet<const Value *, 8> changed;
  for (Instruction &instruction : instructions(kernel)) {
    const auto *copy = dyn_cast<MemIntrinsic>(&instruction);
    if (copy || isa<StoreInst>(instruction))
      changed.insert(getUnderlyingObject(
          copy ? copy->getDest() : getPointerOperand(&instruction), 0));
  }
  bool isCopied = false;
  for (Argument &parameter : kernel.args()) {
    if (!parameter.hasByValAttr() || !changed.contains(&parameter))
      continue;
    IRBuilder<> builder(&*kernel.getEntryBlock().getFirstInsertionPt());
    Type *type = parameter.getParamByValType();
    Value *local = builder.CreatePointerBitCastOrAddrSpaceCast(
        builder.CreateAlloca(type), parameter.getType());
    parameter.replaceAllUsesWith(local);
    builder.CreateMemCpy(local, {}, &parameter, {},
                         kernel.getDataLayout().getTypeAllocSize(type));
    isCopied = true;
  }
  return isCopied;
}

const Value *objectBehind(const Value *address) {
  // Inline PTX takes its address as a number.
  while (true) {
    address = getUnderlyingObject(address, 0);
    const auto *step = dyn_cast<Operator>(address);
    if (!step ||
        !(isa<PtrToIntOperator>(step) ||
          is_contained<unsigned>({Instruction::IntToPtr, Instruction::Add,
                                  Instruction::Trunc, Instruction::SExt,
                                  Instruction::ZExt},
                                 step->getOpcode())))
      return address;
    address = step->getOperand(0);
  }
}

/// Libraries branch on the space of an address, which hides their loops' shape.
static bool foldSpaceTests(Function &kernel) {
  bool isFolded = false;
  for (Instruction &test : make_early_inc_range(instructions(kernel))) {
    if (primitiveOf(test) != Primitive::IsSpace)
      continue;
    const Value *object = objectBehind(test.getOperand(0));
    const auto *global = dyn_cast<GlobalVariable>(object);
    const auto *parameter = dyn_cast<Argument>(object);
    bool isShared = global && spaceOfAddressSpace(global->getAddressSpace()) ==
                                  Space::Shared;
    if (!isShared && !(parameter && parameter->getType()->isPointerTy() &&
                       !parameter->hasByValAttr()))
      continue;
    test.replaceAllUsesWith(ConstantInt::get(
        test.getType(), cast<ConstantInt>(test.getOperand(1))
                            ->equalsInt(static_cast<uint64_t>(
                                isShared ? Space::Shared : Space::Global))));
    test.eraseFromParent();
    isFolded = true;
  }
  return isFolded;
}

static void endPaths(Function &kernel) {
  for (BasicBlock &block : kernel) {
    auto end = find_if(block, [](const Instruction &instruction) {
      const auto *call = dyn_cast<IntrinsicInst>(&instruction);
      return call && (call->getIntrinsicID() == Intrinsic::trap ||
                      call->getIntrinsicID() == Intrinsic::nvvm_exit);
    });
    if (end == block.end())
      continue;
    bool exits = cast<IntrinsicInst>(*end).getIntrinsicID() != Intrinsic::trap;
    changeToUnreachable(&*end);
    if (exits)
      ReplaceInstWithInst(block.getTerminator(),
                          ReturnInst::Create(kernel.getContext()));
  }
}

/// A path that must abort ends the whole launch, so the launches that finish
/// never take it.
static void assumeNoAbort(Function &kernel) {
  SmallPtrSet<const BasicBlock *, 8> aborts;
  auto isAbort = [&](const BasicBlock *block) {
    return aborts.contains(block);
  };
  for (BasicBlock *block : to_vector(post_order(&kernel))) {
    if (!isa<ReturnInst>(block->getTerminator()) &&
        all_of(successors(block), isAbort)) {
      aborts.insert(block);
      continue;
    }
    auto *branch = dyn_cast<BranchInst>(block->getTerminator());
    if (!branch || none_of(successors(block), isAbort))
      continue;
    bool goesOnIfTrue = isAbort(branch->getSuccessor(1));
    IRBuilder<> builder(branch);
    builder.CreateAssumption(goesOnIfTrue
                                 ? branch->getCondition()
                                 : builder.CreateNot(branch->getCondition()));
    branch->setCondition(builder.getInt1(goesOnIfTrue));
  }
}

/// The loops whose counters index a local array that steers the kernel.
static SmallPtrSet<const Loop *, 4> findIndexingLoops(Function &kernel,
                                                      const LoopInfo &loops) {
  DenseSet<const Value *> steering = findSteeringValues(kernel);
  SmallPtrSet<const Loop *, 4> found;
  SmallPtrSet<const Value *, 16> seen;
  SmallVector<const Value *> work;
  for (Instruction &instruction : instructions(kernel))
    if (auto *step = dyn_cast<GetElementPtrInst>(&instruction))
      if (const Value *object = getUnderlyingObject(step, 0);
          isa<AllocaInst>(object) && steering.contains(object))
        append_range(work, step->operand_values());
  // An array's constructors step a pointer through it.
  for (const Loop *loop : loops.getLoopsInPreorder())
    for (const PHINode &phi : loop->getHeader()->phis())
      if (phi.getType()->isPointerTy())
        if (const Value *object = getUnderlyingObject(
                phi.getIncomingValueForBlock(loop->getLoopPreheader()), 0);
            isa<AllocaInst>(object) && steering.contains(object))
          found.insert(loop);
  while (!work.empty()) {
    const auto *value = dyn_cast<Instruction>(work.pop_back_val());
    if (!value || isa<CallInst, LoadInst>(value) || !seen.insert(value).second)
      continue;
    if (isa<PHINode>(value) && loops.isLoopHeader(value->getParent()))
      found.insert(loops.getLoopFor(value->getParent()));
    append_range(work, value->operand_values());
  }
  return found;
}

/// Such an array becomes plain values once those loops are unrolled.
bool Normalizer::unrollOverLocals(Function &kernel) const {
  constexpr unsigned mostTrips = 65;
  DominatorTree dominators(kernel);
  LoopInfo loops(dominators);
  SmallPtrSet<const Loop *, 4> indexing = findIndexingLoops(kernel, loops);
  if (indexing.empty())
    return false;
  TargetLibraryInfoImpl libraryTable(kernel.getParent()->getTargetTriple());
  TargetLibraryInfo library(libraryTable);
  TargetTransformInfo target(kernel.getDataLayout());
  AssumptionCache assumptions(kernel);
  ScalarEvolution evolution(kernel, library, assumptions, dominators, loops);
  OptimizationRemarkEmitter remarks(&kernel);
  SmallVector<Loop *, 4> chosen = loops.getLoopsInPreorder();
  erase_if(chosen, [&](const Loop *loop) { return !indexing.contains(loop); });
  bool isUnrolled = false;
  size_t total = kernel.getInstructionCount();
  for (Loop *loop : reverse(chosen)) {
    unsigned trips = evolution.getSmallConstantMaxTripCount(loop);
    size_t size = 0;
    for (const BasicBlock *block : loop->blocks())
      size += block->size();
    if (trips == 0 || trips > mostTrips ||
        total + trips * size > mostInstructions)
      continue;
    total += trips * size;
    UnrollLoopOptions options{};
    options.Count = trips;
    options.Force = options.ForgetAllSCEV = true;
    isUnrolled |=
        UnrollLoop(loop, options, &loops, &evolution, &dominators, &assumptions,
                   &target, &remarks,
                   /*PreserveLCSSA=*/true) == LoopUnrollResult::FullyUnrolled;
  }
  return isUnrolled;
}

void Normalizer::normalize(Function &kernel) {
  constexpr StringRef loopForm = "loop-simplify,lcssa";
  constexpr unsigned mostUnrollings = 4;
  if (!normalized.insert(&kernel).second)
    return;
  if (!isFlat.contains(&kernel))
    keepLoads(kernel);
  flatten(kernel);
  if (copyChangedParameters(kernel))
    cleanUp(kernel);
  expandToPrimitives(kernel);
  foldSpaceTests(kernel);
  endPaths(kernel);
  preparer.run(kernel, "lower-switch");
  assumeNoAbort(kernel);
  cleanUp(kernel);
  preparer.run(kernel, "fix-irreducible," + loopForm.str());
  for (unsigned round = 0; round < mostUnrollings && unrollOverLocals(kernel);
       ++round) {
    cleanUp(kernel);
    preparer.run(kernel, loopForm);
  }
  if (foldSpaceTests(kernel))
    cleanUp(kernel);
  recognizeWaits(kernel);
  cleanUp(kernel);
  preparer.run(kernel, loopForm);
}

DenseSet<const Value *> findSteeringValues(const Function &kernel) {
  SmallVector<const Value *> work;
  DenseMap<const Value *, SmallVector<const Value *>> storedInto;
  for (const Instruction &instruction : instructions(kernel)) {
    std::optional<Primitive> primitive = primitiveOf(instruction);
    if (const auto *store = dyn_cast<StoreInst>(&instruction))
      storedInto[getUnderlyingObject(store->getPointerOperand(), 0)].push_back(
          store->getValueOperand());
    if (const auto *copy = dyn_cast<MemTransferInst>(&instruction))
      storedInto[getUnderlyingObject(copy->getDest(), 0)].push_back(
          getUnderlyingObject(copy->getSource(), 0));
    for (const Use &operand : instruction.operands()) {
      bool isAddress = instruction.mayReadOrWriteMemory() &&
                       operand->getType()->isPointerTy() &&
                       !isa<AllocaInst>(getUnderlyingObject(operand, 0));
      bool isData =
          primitive == Primitive::Accumulate ||
          operand.getOperandNo() == (primitive == Primitive::Access    ? 3U
                                     : primitive == Primitive::Shuffle ? 2U
                                                                       : ~0U);
      if (isAddress || isa<BranchInst>(instruction) ||
          (primitive >= Primitive::Access && !isData))
        work.push_back(operand);
    }
  }
  DenseSet<const Value *> found;
  while (!work.empty()) {
    const auto *value = dyn_cast<Instruction>(work.pop_back_val());
    if (!value || value->getType()->isFPOrFPVectorTy() ||
        !found.insert(value).second)
      continue;
    if (isa<AllocaInst>(value))
      append_range(work, storedInto.lookup(value));
    append_range(work, value->operand_values());
  }
  return found;
}

} // namespace kopt
