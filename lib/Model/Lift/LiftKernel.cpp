// Lifts a normalised kernel to a SyncModel, by running it once on terms.
//
// The provers reason about two threads at a time, and need to know what any one
// thread does. So the kernel is executed symbolically, with variables for the
// thread's ids, the arguments and the loop counters. Each access and each
// synchronisation leaves an event, with the guard under which it happens.
//
//   tile[threadIdx.x] = x;  // 0: write of tile + 4 * tid
//   __syncthreads();        // 1: barrier
//   if (threadIdx.x < 63)
//     y = tile[threadIdx.x + 1];  // 2: read of tile + 4 * tid + 4 if tid < 63
//
// Whatever a real thread does is one of these events, for some values of the
// variables and of the unknown functions. The model may allow more than that,
// so it can prove a kernel free of races but cannot show that it has one. Each
// part's header says what it takes for granted.
//
// This file connects the parts. Each uses only those above it:
//
//   LaunchLifter       ids, extents, arguments and the host's facts
//   KnownLaunch        what the launch settles, and so cannot be assumed
//   GivenValues        the host's pointers, struct members and tables
//   EventRecorder      the current guard and loop; appends the events
//   UnknownValues      terms for what is not computed
//   PointerResolver    an address to an object and an offset
//   ValueLifter        an LLVM value to a term (IntegerArithmetic, LaneTables)
//   LoadLifter         what a load gives (StoreForwarding, StoredPointers,
//                      Handshakes)
//   AccessLifter       the events of loads, stores and atomics
//   PrimitiveLifter    those of primitives (ShuffleLifter, PipeLifter)
//   SafetyLifter       overflows and unwritten values, for a SafetyModel
//   LoopLifter         a loop as one iteration (Recurrences, Wraparound)
//   ControlFlowLifter  the order of the blocks, guards and phis (Regions)
//   ParameterFacts     what one pass shows about the parameters, for the next
//   FlagAccesses       which volatile accesses are those of a flag
#include "Model/Lift/ControlFlowLifter.h"

#include "Model/Assumptions.h"
#include "Model/Lift/FlagAccesses.h"
#include "Model/Lift/GivenValues.h"
#include "Model/Lift/LaunchLifter.h"
#include "Model/Lift/ParameterFacts.h"
#include "Model/Lift/PrimitiveLifter.h"
#include "Model/Lift/SafetyLifter.h"
#include "Model/Normalize/Steps.h"
#include "llvm/Analysis/CFG.h"
#include "llvm/IR/InstIterator.h"

namespace kopt::lift {

using namespace llvm;

/// Whether the kernel can order threads in ways that the order of its
/// instructions does not show. With barriers of the whole block alone, all
/// threads run an instruction between the same two barriers. An mbarrier, a
/// barrier for some threads, or one that threads meet at different
/// instructions, lets one thread be a stage ahead of another, and so does
/// access to the shared memory of other blocks.
static bool findOutOfStepSync(const Function &kernel,
                              const DominatorTree &dominators) {
  // Threads may go round a loop different numbers of times, and then meet at
  // different barriers, although each of them runs every one.
  unsigned pairingCount = 0;
  bool isRepeated = false;
  for (const Instruction &instruction : instructions(kernel)) {
    std::optional<Primitive> primitive = primitiveOf(instruction);
    bool isBarrier = primitive == Primitive::Barrier;
    if (primitive == Primitive::MbarrierWait ||
        primitive == Primitive::MapRank ||
        (isBarrier && hasThreadCount(instruction)))
      return true;
    if (!(isBarrier && (flagsOf(instruction) & AtAnySite)) &&
        primitive != Primitive::ClusterWait)
      continue;
    const BasicBlock *block = instruction.getParent();
    if (!dominators.dominates(block, &kernel.back()))
      return true;
    ++pairingCount;
    isRepeated |= any_of(successors(block), [&](const BasicBlock *next) {
      return isPotentiallyReachable(next, block, /*ExclusionSet=*/nullptr,
                                    &dominators);
    });
  }
  return isRepeated && pairingCount > 1;
}

/// Whether an address or a branch may depend on a local variable that has not
/// been assigned. `poison` does not count: it is what a vector is built up
/// from.
static bool steersByUndef(const DenseSet<const Value *> &steering) {
  return any_of(steering, [](const Value *value) {
    return isa<PHINode, SelectInst, GetElementPtrInst>(value) &&
           any_of(
               cast<User>(value)->operand_values(), [](const Value *operand) {
                 return isa<UndefValue>(operand) && !isa<PoisonValue>(operand);
               });
  });
}

namespace {

/// Owns the parts, and hands each instruction to the one that lifts it.
class KernelLifter {
public:
  KernelLifter(SyncModel &model, const Kernel &kernel,
               std::vector<Term> parameters, Budget &budget)
      : model(model), budget(budget),
        dominators(const_cast<Function &>(model.kernel)),
        steering(findSteeringValues(model.kernel)),
        mayRunOutOfStep(findOutOfStepSync(model.kernel, dominators)),
        handshakes(model.kernel, steering), launch(model, budget),
        recorder(model), unknowns(model, recorder), pointers(model, kernel),
        laneTables(model, budget),
        values(model, std::move(parameters), launch, recorder, unknowns,
               pointers, laneTables),
        forwarding(model), storedPointers(model, pointers),
        loads(model, kernel, recorder, unknowns, pointers, values, forwarding,
              storedPointers, handshakes, mayRunOutOfStep),
        accesses(model, recorder, unknowns, pointers, values, loads, forwarding,
                 storedPointers, handshakes),
        shuffles(model, unknowns, values, laneTables),
        pipes(model, recorder, unknowns, pointers, loads),
        primitives(model, recorder, unknowns, pointers, values, laneTables,
                   accesses, shuffles, pipes, mayRunOutOfStep),
        controlFlow(model, budget, launch, dominators, steering, recorder,
                    values, forwarding, [this](const Instruction &instruction) {
                      if (safety)
                        safety->lift(instruction,
                                     [&] { liftInstruction(instruction); });
                      else
                        liftInstruction(instruction);
                    }) {}

  void liftForSafety(const WrappingUses &wrapping) {
    recorder.isForSafety = true;
    safety.emplace(model, dominators, wrapping, recorder, values, shuffles);
  }

  /// Returns false if the budget is spent.
  bool lift(std::vector<SteppedValue> *steppedValues);

  std::array<bool, 3> readBlockAxes() const {
    return primitives.readBlockAxes();
  }

private:
  void liftInstruction(const Instruction &instruction);
  void liftAssumption(const AssumeInst &assumption);
  void liftComputation(const Instruction &instruction);
  bool needsAnotherPass();

  SyncModel &model;
  Budget &budget;
  DominatorTree dominators;
  DenseSet<const Value *> steering;
  bool mayRunOutOfStep;
  Handshakes handshakes;

  KnownLaunch launch;
  EventRecorder recorder;
  UnknownValues unknowns;
  PointerResolver pointers;
  LaneTables laneTables;
  ValueLifter values;
  StoreForwarding forwarding;
  StoredPointers storedPointers;
  LoadLifter loads;
  AccessLifter accesses;
  ShuffleLifter shuffles;
  PipeLifter pipes;
  PrimitiveLifter primitives;
  std::optional<SafetyLifter> safety;
  ControlFlowLifter controlFlow;
};

} // namespace

void KernelLifter::liftAssumption(const AssumeInst &assumption) {
  Term condition = values.scalarOf(*assumption.getArgOperand(0));
  if (recorder.isDryRun() || condition.isTrue())
    return;
  // An assertion about the whole launch rules out launches. One that only some
  // threads fail would instead hide those threads from the proof.
  Term fails = recorder.guard() & ~condition;
  bool isAfterWork = assumption.hasMetadata(afterWorkMetadata);
  if ((isAfterWork && fails.isTrue()) ||
      (fails.dependsOn(OnThread | OnBlock) && model.constantBlock() &&
       launch.isDetermined(fails) && launch.canHold(fails))) {
    recorder.record(assumption, Primitive::Unknown, /*flags=*/0, {});
    return;
  }
  relyOn(model, Assumption::AssertionsHold);
  if (condition.dependsOn(OnData))
    return;
  // As a fact, the condition would also rule out the way to the abort.
  if (!isAfterWork)
    recorder.assume(condition, Assumption::AssertionsHold);
  else if (recorder.counters().empty())
    recorder.stopThreads(fails);
}

void KernelLifter::liftComputation(const Instruction &instruction) {
  constexpr unsigned deepestData = 24, deepestSteering = 300;
  bool isSteering = steering.contains(&instruction);
  Leaves result = values.compute(instruction);
  for (Term &leaf : result) {
    bool isHash = leaf.is(Term::Kind::BitXor) && leaf.dependsOn(OnData);
    if (leaf->depth <= (isSteering && !isHash ? deepestSteering : deepestData))
      continue;
    forEachPart(leaf, OnVariables, [&](Term) { budget.spend(1); });
    leaf = unknowns.fresh(variablesOf(leaf), leaf->range);
  }
  if (result.size() == 1)
    result[0] = shuffles.refineButterflyStep(instruction, result[0]);
  values.define(instruction, std::move(result));
}

void KernelLifter::liftInstruction(const Instruction &instruction) {
  // `leavesOf` leaves out the scalars of a value beyond this many.
  constexpr uint64_t mostLeaves = 1 << 16;
  if (Type *type = instruction.getType();
      (type->isAggregateType() || type->isVectorTy()) && type->isSized() &&
      instruction.getDataLayout().getTypeStoreSize(type) >= mostLeaves)
    recorder.record(instruction, Primitive::Unknown, /*flags=*/0, {});
  if (std::optional<Primitive> primitive = primitiveOf(instruction))
    values.define(instruction,
                  {primitives.lift(cast<CallBase>(instruction), *primitive)});
  else if (AccessLifter::isAccess(instruction))
    accesses.lift(instruction);
  else if (isa<FenceInst>(instruction))
    recorder.record(instruction, Primitive::Fence, flagsOf(instruction), {});
  else if (isa<AllocaInst>(instruction))
    values.define(instruction, {pointers.baseOf(instruction)});
  else if (const auto *assumption = dyn_cast<AssumeInst>(&instruction))
    liftAssumption(*assumption);
  else if (!instruction.getType()->isVoidTy() && !instruction.isTerminator())
    liftComputation(instruction);
}

/// Which objects are written, where pointers lead, and what the assertions say
/// about parameters, shows only at the end of a pass. Each further pass knows
/// more of one of these, or has one parameter fewer to replace, so this ends.
bool KernelLifter::needsAnotherPass() {
  bool hasNewTargets = storedPointers.finishPass();
  bool hasMergedEntries = pointers.mergeSharedEntries();
  bool hasTestedAssumption = launch.finishPass();
  bool hasStaleValue = forwarding.finishPass();
  return replaceConstantParameters(model, values) ||
         assumePowerOfTwoParameter(model, values, launch, budget) ||
         loads.hasWrongReadOnlyGuess() || hasNewTargets || hasMergedEntries ||
         hasStaleValue || hasTestedAssumption;
}

bool KernelLifter::lift(std::vector<SteppedValue> *steppedValues) {
  recorder.steppedValues = steppedValues;
  size_t launchFacts = model.threadFacts.size();
  for (Assumption assumption : notedAssumptions(model.kernel))
    relyOn(model, assumption);
  if (steersByUndef(steering))
    relyOn(model, Assumption::LocalsAreInitialized);
  do {
    model.events.clear();
    model.loops.clear();
    model.ballots.clear();
    model.given->unsignedUses.clear();
    if (recorder.steppedValues)
      recorder.steppedValues->clear();
    model.threadFacts.truncate(launchFacts);
    loads.forgetReadOnlyGuesses();
    forwarding.forgetAll();
    recorder.restartThreads();
    controlFlow.liftAllBlocks();
  } while (!budget.isSpent() && needsAnotherPass());
  narrowFlagAccesses(model, launch);
  return !budget.isSpent();
}

} // namespace kopt::lift

namespace kopt {

static Expected<std::unique_ptr<SyncModel>>
liftModel(const llvm::Function &function, const Kernel &kernel,
          const Launch &launch, ArrayRef<Expr> assumptions, Budget &budget,
          bool isStrict, std::vector<SteppedValue> *steppedValues,
          const WrappingUses *wrapping = nullptr) {
  // A grid dimension that the kernel never reads is taken to be 1. Libraries
  // read every block id, in branches that only the lifting finds dead, and then
  // the kernel is lifted again with fewer dimensions.
  for (std::array reads{true, true, true};;) {
    auto model = std::make_unique<SyncModel>(function);
    model->isStrict = isStrict;
    model->readsBlockId = reads;
    lift::KernelLifter lifter(
        *model, kernel,
        lift::liftLaunch(*model, kernel, launch, assumptions,
                         /*liftsSizes=*/wrapping != nullptr),
        budget);
    if (wrapping)
      lifter.liftForSafety(*wrapping);
    if (!lifter.lift(steppedValues))
      return makeError("the kernel is too large for the verifier's budget");
    for (size_t axis = 0; axis < reads.size(); ++axis)
      reads[axis] &= isStrict || lifter.readBlockAxes()[axis] ||
                     model->gridSize[axis].constant();
    if (reads == model->readsBlockId)
      return model;
  }
}

Expected<std::unique_ptr<SyncModel>> liftKernel(const llvm::Function &function,
                                                const Kernel &kernel,
                                                const Launch &launch,
                                                ArrayRef<Expr> assumptions,
                                                Budget &budget, bool isStrict) {
  return liftModel(function, kernel, launch, assumptions, budget, isStrict,
                   /*steppedValues=*/nullptr);
}

Expected<std::unique_ptr<SyncModel>>
liftSafetyModel(const llvm::Function &function, const Kernel &kernel,
                const Launch &launch, ArrayRef<Expr> assumptions,
                const WrappingUses &wrapping, Budget &budget) {
  return liftModel(function, kernel, launch, assumptions, budget,
                   /*isStrict=*/false, /*steppedValues=*/nullptr, &wrapping);
}

Expected<SteppedModel> liftSteppedKernel(const llvm::Function &function,
                                         const Kernel &kernel,
                                         const Launch &launch,
                                         ArrayRef<Expr> assumptions,
                                         Budget &budget, bool isStrict) {
  SteppedModel stepped;
  if (llvm::Error error = liftModel(function, kernel, launch, assumptions,
                                    budget, isStrict, &stepped.values)
                              .moveInto(stepped.model))
    return std::move(error);
  return std::move(stepped);
}

} // namespace kopt
