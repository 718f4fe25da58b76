// Brings a kernel into the form that the verifier reads.
//
// Clang's unoptimised IR keeps every variable in memory and every helper in a
// call, so no address can be read off it. But LLVM's optimiser assumes that
// there are no races, and may add or remove the very access that races:
//
//   if (threadIdx.x < 32)    // -O3 may load tile[threadIdx.x] in every thread,
//     x = tile[threadIdx.x];  // and then select
//
// So this runs a short list of steps of its own. It inlines calls, promotes
// local variables, folds constants, rewrites intrinsics and inline PTX as
// primitives, and unrolls the loops that index local arrays. None of these
// adds, moves or merges an access that another thread can see, so the result
// has the races of the source.
#include "kernel-opt/Model/Normalize.h"

#include "Model/Normalize/CheckedLocals.h"
#include "Model/Normalize/Steps.h"
#include "kernel-opt/Semantics/Primitive.h"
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
#include "llvm/Support/NVPTXAddrSpace.h"
#include "llvm/Transforms/Utils/BasicBlockUtils.h"
#include "llvm/Transforms/Utils/Cloning.h"
#include "llvm/Transforms/Utils/Local.h"
#include "llvm/Transforms/Utils/UnrollLoop.h"

namespace kopt {

using namespace llvm;

static constexpr StringRef assumptionAttribute = "kopt.assumes.";

void noteAssumption(Function &kernel, Assumption assumption) {
  kernel.addFnAttr(
      (assumptionAttribute + Twine(static_cast<unsigned>(assumption))).str());
}

SmallVector<Assumption> notedAssumptions(const Function &kernel) {
  SmallVector<Assumption> noted;
  for (Attribute attribute : kernel.getAttributes().getFnAttrs()) {
    StringRef name =
        attribute.isStringAttribute() ? attribute.getKindAsString() : "";
    if (unsigned number = 0; name.consume_front(assumptionAttribute) &&
                             !name.getAsInteger(10, number))
      noted.push_back(static_cast<Assumption>(number));
  }
  return noted;
}

/// Promotes local variables, and folds constants and branches. SimplifyCFG is
/// not used, since it would also hoist loads above their guards, and merge the
/// barriers of two branches into one.
void Normalizer::cleanUp(Function &function) const {
  constexpr unsigned mostRounds = 8;
  for (unsigned round = 0; round < mostRounds; ++round) {
    if (checksLocals)
      promoteCheckedLocals(function, preparer);
    else
      preparer.run(function, "sroa<preserve-cfg>,instsimplify");
    bool isFolded = false;
    for (BasicBlock &block : function)
      isFolded |= ConstantFoldTerminator(&block, /*DeleteDeadConditions=*/true);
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
  if (checksLocals) {
    markUnwrittenLocals(function);
    restoreCastAlignments(function);
  }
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
    // Inlining moves what follows the call to a new block, so starting from the
    // end avoids quadratic time. A recursive callee is not flat, and stays.
    for (CallBase *call : reverse(calls)) {
      Function &callee = *call->getCalledFunction();
      flatten(callee);
      // A function that is too large stays a call, and so do those that call
      // it. A deep tree of calls would otherwise reach the limit at every
      // level.
      if (tooLarge.contains(&callee) ||
          (isFlat[&callee] &&
           size + callee.getInstructionCount() > mostInstructions)) {
        tooLarge.insert(&function);
        return;
      }
      InlineFunctionInfo info;
      if (isFlat[&callee] &&
          InlineFunction(*call, info, /*MergeAttributes=*/false,
                         /*CalleeAAR=*/nullptr,
                         /*InsertLifetime=*/false)
              .isSuccess())
        size += callee.getInstructionCount();
    }
    if (size == before)
      break;
  }
  isFlat[&function] = true;
}

/// A load whose value goes unused still races, so it gets a use that keeps the
/// clean-up from deleting it. Before inlining that is done only where a load is
/// plainly not of a local variable. Afterwards it is done for all, since their
/// only use may be a `printf` or inline PTX that is about to be dropped.
static void keepLoads(Function &kernel, bool isFlat) {
  for (Instruction &instruction : instructions(kernel)) {
    auto *load = dyn_cast<LoadInst>(&instruction);
    if (!load)
      continue;
    const Value *object = getUnderlyingObject(load->getPointerOperand());
    const auto *parameter = dyn_cast<Argument>(object);
    if (!isa<AllocaInst>(object) && !(parameter && parameter->hasByValAttr()) &&
        (isFlat || load->use_empty() || isa<GlobalVariable>(object) ||
         load->getPointerAddressSpace() == NVPTXAS::ADDRESS_SPACE_SHARED))
      IRBuilder<>(load->getNextNode())
          .CreateIntrinsic(Intrinsic::fake_use, ArrayRef<Value *>(load));
  }
}

/// Leaves such a use only to a load that has no other.
static void dropSpareUses(Function &kernel) {
  for (Instruction &instruction : make_early_inc_range(instructions(kernel)))
    if (auto *use = dyn_cast<IntrinsicInst>(&instruction);
        use && use->getIntrinsicID() == Intrinsic::fake_use &&
        !isKeptOperand(*use) && isa<LoadInst>(use->getOperand(0)) &&
        !use->getOperand(0)->hasOneUse())
      use->eraseFromParent();
}

/// Whether the kernel has a masked load or store, a gather or a scatter.
static bool hasMaskedAccess(const Function &kernel) {
  return any_of(instructions(kernel), [](const Instruction &instruction) {
    const auto *call = dyn_cast<IntrinsicInst>(&instruction);
    return call &&
           call->getCalledFunction()->getName().starts_with("llvm.masked.");
  });
}

/// Each thread has its own copy of a struct parameter, so one that the kernel
/// assigns to becomes a local variable. Returns whether there was any.
static bool copyChangedParameters(Function &kernel) {
  SmallPtrSet<const Value *, 8> changed;
  for (Instruction &instruction : instructions(kernel)) {
    const auto *copy = dyn_cast<MemIntrinsic>(&instruction);
    if (!copy && !isa<StoreInst>(instruction))
      continue;
    SmallVector<const Value *> objects;
    getUnderlyingObjects(copy ? copy->getDest()
                              : getPointerOperand(&instruction),
                         objects, /*LI=*/nullptr, /*MaxLookup=*/0);
    changed.insert_range(objects);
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
    builder.CreateMemCpy(local, /*DstAlign=*/{}, &parameter, /*SrcAlign=*/{},
                         kernel.getDataLayout().getTypeAllocSize(type));
    isCopied = true;
  }
  return isCopied;
}

/// Folds tests such as `__isShared(p)` where the object is evident. Libraries
/// branch on them inside their wait loops, which `recognizeWaits` would then
/// not recognise. Returns whether any was folded.
static bool foldSpaceTests(Function &kernel) {
  bool isFolded = false;
  for (Instruction &test : make_early_inc_range(instructions(kernel))) {
    if (primitiveOf(test) != Primitive::IsSpace)
      continue;
    const Value *object = objectBehind(test.getOperand(0));
    // A choice between shared variables is as good as any of them.
    SmallVector<const Value *> choices;
    if (object->getType()->isPointerTy())
      getUnderlyingObjects(object, choices);
    if (choices.size() > 1 && all_of(choices, [](const Value *choice) {
          return isa<GlobalVariable>(choice) &&
                 choice->getType()->getPointerAddressSpace() ==
                     NVPTXAS::ADDRESS_SPACE_SHARED;
        }))
      object = choices.front();
    const auto *global = dyn_cast<GlobalVariable>(object);
    const auto *parameter = dyn_cast<Argument>(object);
    if (!global && !(parameter && parameter->getType()->isPointerTy() &&
                     !parameter->hasByValAttr()))
      continue;
    // The host can pass a generic pointer only to global memory.
    Space space =
        spaceOfAddressSpace(object->getType()->getPointerAddressSpace());
    bool isShared = space == Space::Shared;
    if (!isShared &&
        (global || (space != Space::Generic && space != Space::Global)))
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

/// The loops whose induction variables index a local array on which an address,
/// a branch or synchronisation depends.
static SmallPtrSet<const Loop *, 4> findIndexingLoops(Function &kernel,
                                                      const LoopInfo &loops) {
  DenseSet<const Value *> steering = findSteeringValues(kernel);
  SmallPtrSet<const Loop *, 4> found;
  SmallPtrSet<const Value *, 16> seen;
  SmallVector<const Value *> work;
  for (Instruction &instruction : instructions(kernel))
    if (auto *step = dyn_cast<GetElementPtrInst>(&instruction))
      if (const Value *object = getUnderlyingObject(step, /*MaxLookup=*/0);
          isa<AllocaInst>(object) && steering.contains(object))
        append_range(work, step->operand_values());
  // The loop that constructs an array's elements has a pointer, not an index.
  for (const Loop *loop : loops.getLoopsInPreorder())
    for (const PHINode &phi : loop->getHeader()->phis())
      if (phi.getType()->isPointerTy())
        if (const Value *object = getUnderlyingObject(
                phi.getIncomingValueForBlock(loop->getLoopPreheader()),
                /*MaxLookup=*/0);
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

/// The lifter does not track the contents of local arrays. Once the loops that
/// index one are unrolled, its indices are constants and SROA can promote it.
/// Returns whether any loop was unrolled.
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
  // An Ascend kernel is flat by now, and has kept its loads in its own way.
  bool keepsLoads = !isFlat.contains(&kernel);
  if (keepsLoads)
    keepLoads(kernel, /*isFlat=*/false);
  flatten(kernel);
  if (copyChangedParameters(kernel))
    cleanUp(kernel);
  // Each element then has a branch on its own bit of the mask.
  if (hasMaskedAccess(kernel))
    preparer.run(kernel, "scalarize-masked-mem-intrin,scalarizer");
  if (keepsLoads)
    keepLoads(kernel, /*isFlat=*/true);
  markPrintedStrings(kernel);
  if (checksLocals)
    keepOperandsOfInstructions(kernel);
  expandToPrimitives(kernel);
  foldSpaceTests(kernel);
  lowerExitsAndTraps(kernel);
  preparer.run(kernel, "lower-switch");
  assumeNoAbort(kernel);
  cleanUp(kernel);
  readPrintedStrings(kernel);
  preparer.run(kernel, "fix-irreducible," + loopForm.str());
  for (unsigned round = 0; round < mostUnrollings && unrollOverLocals(kernel);
       ++round) {
    cleanUp(kernel);
    preparer.run(kernel, loopForm);
  }
  bool usesTensorMemory = placeTensorMemory(kernel);
  if (foldSpaceTests(kernel) || usesTensorMemory)
    cleanUp(kernel);
  // Only the optimiser and the PTX reader give a kernel this mark.
  if (!checksLocals && keepsLoads && kernel.hasAtLeastLocalUnnamedAddr())
    limitLoadsToTheirUses(kernel);
  recognizeMagicDivisions(kernel);
  recognizeWaits(kernel);
  cleanUp(kernel);
  preparer.run(kernel, loopForm);
  if (keepsLoads)
    dropSpareUses(kernel);
}

} // namespace kopt
