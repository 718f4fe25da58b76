// Puts a plan into a copy of a kernel, and asks the verifier about the copy.
#include "Sync/Repair/Trial.h"

#include "Semantics/PrimitiveKinds.h"
#include "Sync/Repair/FaultKeys.h"
#include "llvm/ADT/SetOperations.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Transforms/Utils/Cloning.h"

namespace kopt {

using namespace llvm;
using Level = SyncAction::Level;

unsigned strengthOf(Level level) {
  switch (level) {
  case Level::None:
    return 0;
  case Level::Warp:
    return 1;
  case Level::Block:
    return 2;
  case Level::Cluster:
    return 3;
  case Level::Grid:
    return 16;
  }
  llvm_unreachable("every level is handled");
}

static std::optional<unsigned> numberOfSite(const Instruction &instruction) {
  if (primitiveOf(instruction) != Primitive::Site)
    return std::nullopt;
  return cast<ConstantInt>(instruction.getOperand(1))->getZExtValue();
}

/// Returns the barrier, if there is one.
static Value *emitAction(IRBuilder<> &builder, const SyncAction &action,
                         const SyncSite &site) {
  auto emit = [&](Primitive primitive, std::initializer_list<int64_t> numbers) {
    SmallVector<Value *> operands;
    for (int64_t number : numbers)
      operands.push_back(builder.getInt64(number));
    return emitPrimitive(builder, primitive, operands);
  };
  if (action.waitsForGrid)
    emit(Primitive::GridWait, {0});
  if (action.copyWait == SyncAction::allCopies)
    emit(Primitive::Commit, {InCopyQueue});
  if (action.copyWait)
    emit(Primitive::WaitGroups, {InCopyQueue, std::max(*action.copyWait, 0)});
  if (action.waitsForBulk)
    emit(Primitive::WaitGroups, {InBulkQueue, 0});
  if (action.waitsForProducts)
    emit(Primitive::WaitGroups, {InWgmmaQueue, 0});
  if (action.fencesProxy)
    emit(Primitive::ProxyFence, {0});
  if (action.fences)
    builder.CreateFence(AtomicOrdering::AcquireRelease);
  switch (action.barrier) {
  case Level::None:
    return nullptr;
  case Level::Warp:
    return emit(Primitive::WarpBarrier, {0, -1});
  case Level::Block:
    return emit(Primitive::Barrier,
                {site.needsEveryThread ? NeedsEveryThread : 0, 0, 0, 0});
  case Level::Cluster:
    emit(Primitive::ClusterArrive, {0});
    return emit(Primitive::ClusterWait, {0});
  case Level::Grid:
    return emit(Primitive::GridBarrier, {0});
  }
  return nullptr;
}

/// Only a cooperative launch keeps all its blocks resident. MLIR's dialects
/// have no operation for the barrier.
static bool mayUseGridBarrier(const Kernel &kernel, const Launch &launch) {
  return launch.cooperative && !kernel.isMLIR();
}

static Function &copyOf(const Function &function) {
  ValueToValueMapTy map;
  return *CloneFunction(const_cast<Function *>(&function), map);
}

PlannedKernel::PlannedKernel(const Function &marked, ArrayRef<SyncSite> sites,
                             const SyncPlan &plan)
    : function(copyOf(marked)) {
  for (Instruction &instruction :
       make_early_inc_range(instructions(function))) {
    std::optional<unsigned> number = numberOfSite(instruction);
    if (!number)
      continue;
    IRBuilder<> builder(&instruction);
    if (auto action = plan.find(*number); action != plan.end())
      if (Value *barrier = emitAction(builder, action->second, sites[*number]))
        siteOf[cast<Instruction>(barrier)] = *number;
    instruction.eraseFromParent();
  }
}

std::set<unsigned> sitesOf(const Function &kernel) {
  std::set<unsigned> numbers;
  for (const Instruction &instruction : instructions(kernel))
    if (std::optional<unsigned> number = numberOfSite(instruction))
      numbers.insert(*number);
  return numbers;
}

Trial::Trial(const NormalKernel &kernel, ArrayRef<SyncSite> sites,
             VerifyOptions options)
    : kernel(kernel), sites(sites), options(std::move(options)),
      ownSites(sitesOf(*kernel.function)) {
  // Trials are not part of the verdict that is explained or checked.
  this->options.inspection = nullptr;
  this->options.checksProofs = false;
  this->options.showsPossibleRaces = this->options.judgesSharedMemory = false;
  ownSites.erase(ownSites.lower_bound(sites.size()), ownSites.end());
  numberInstructions(const_cast<Function &>(*kernel.function));
}

Verdict Trial::verify(const SyncPlan &plan) const {
  return verifyKernel(PlannedKernel(*kernel.function, sites, plan).function,
                      kernel.kernel, options);
}

std::optional<std::set<std::string>> Trial::listFaultKeys(const SyncPlan &plan,
                                                          bool mayStop) {
  PlannedKernel planned(*kernel.function, sites, plan);
  VerifyOptions own = options;
  if (mayStop)
    own.tolerated = &toleratedKeys;
  std::set<std::string> open;
  Budget budget(options.budgetSteps);
  for (const Launch &launch : launches) {
    own.listsRacesBetweenBlocks =
        mayUseGridBarrier(kernel.kernel, launch) && !options.ordersAtomics;
    int64_t before = budget.stepsLeft();
    LaunchVerdict verdict = verifyLaunch(planned.function, kernel.kernel,
                                         launch, own, Effort::List, budget);
    stepsSpent += before - budget.stepsLeft();
    if (!verdict.hasAllKeys)
      return std::nullopt;
    open.merge(verdict.faultKeys);
  }
  return open;
}

void Trial::skipRaceFreeArrays() {
  PlannedKernel bare(*kernel.function, sites, {});
  VerifyOptions own = options;
  own.listsRacesBetweenBlocks = true;
  std::optional<std::set<std::string>> inAll;
  for (const Launch &launch : distinctLaunches(kernel.kernel, options.arch)) {
    Budget budget(options.budgetSteps);
    std::set<std::string> arrays =
        verifyLaunch(bare.function, kernel.kernel, launch, own, Effort::List,
                     budget)
            .raceFreeArrays;
    stepsSpent += options.budgetSteps - budget.stepsLeft();
    inAll = inAll ? set_intersection(*inAll, arrays) : arrays;
  }
  options.raceFreeArrays = inAll.value_or(std::set<std::string>());
}

void Trial::calibrate(const SyncPlan &plan, bool isProved) {
  PlannedKernel planned(*kernel.function, sites, plan);
  launches.clear();
  answers.clear();
  for (const Launch &launch : distinctLaunches(kernel.kernel, options.arch)) {
    Budget budget(options.budgetSteps);
    std::vector<Launch> sized;
    if (!toConstants(launch.block) && !options.isStrict)
      sized = verifyOpenLaunch(planned.function, kernel.kernel, launch, options,
                               budget)
                  .provedLaunches;
    // To save time, the two largest sizes stand for all that are proved.
    if (sized.empty())
      launches.push_back(launch);
    append_range(launches, ArrayRef(sized).take_back(2));
  }
  std::optional<std::set<std::string>> open =
      isProved ? std::set<std::string>()
               : listFaultKeys(plan, /*mayStop=*/false);
  isJudged = open && !launches.empty();
  toleratedKeys = open.value_or(std::set<std::string>());
  answers[ownPartOf(plan)] = isJudged;
}

SyncPlan Trial::ownPartOf(const SyncPlan &whole) const {
  SyncPlan plan;
  for (const auto &entry : whole)
    if (ownSites.contains(entry.first) && entry.second != SyncAction())
      plan.insert(entry);
  return plan;
}

bool Trial::accepts(const SyncPlan &whole) {
  SyncPlan plan = ownPartOf(whole);
  auto [answer, isNew] = answers.try_emplace(plan);
  if (isNew)
    answer->second =
        isJudged && listFaultKeys(plan, /*mayStop=*/true).has_value();
  return answer->second;
}

/// What the kernel's own operations make it worth waiting for or fencing.
static SyncAction findUsefulActions(const Prover &prover,
                                    const Launch &launch) {
  SyncAction action;
  action.fences = prover.hasSignals();
  action.waitsForGrid = launch.overlapsPrevious;
  action.barrier = Level::Block;
  for (const Event &event : prover.model.events) {
    if (event.kind != Primitive::Access)
      continue;
    if (queueIn(event.flags) == InCopyQueue)
      action.copyWait = SyncAction::allCopies;
    action.waitsForBulk |= event.has(InBulkQueue);
    action.waitsForProducts |= event.has(InWgmmaQueue);
    action.fencesProxy |= event.has(InAsyncProxy);
    if (event.isRemote)
      action.barrier = Level::Cluster;
  }
  return action;
}

/// For a site that several kernels or launches share: it gets every wait and
/// fence that one of them can use, and only a barrier that all of them reach.
static void combine(SyncAction &action, const SyncAction &other) {
  Level barrier = strengthOf(other.barrier) < strengthOf(action.barrier)
                      ? other.barrier
                      : action.barrier;
  action = {action.waitsForGrid || other.waitsForGrid,
            action.copyWait ? action.copyWait : other.copyWait,
            action.waitsForBulk || other.waitsForBulk,
            action.waitsForProducts || other.waitsForProducts,
            action.fencesProxy || other.fencesProxy,
            action.fences || other.fences,
            barrier};
}

/// A site counts if the accesses on its two sides differ in their space or
/// their kind, or if anything else lies between them. Of several sites in a
/// row, the last stands for all.
static void findBoundaries(const SyncModel &model, const PlannedKernel &planned,
                           std::set<unsigned> &boundaries) {
  const Event *previous = nullptr, *pending = nullptr;
  auto keepPending = [&] {
    if (pending)
      boundaries.insert(planned.siteOf.lookup(pending->instruction));
  };
  auto kindOf = [](const Event &event) {
    return std::tuple(event.kind, event.flags, event.loop,
                      event.object ? event.object->space : Space::Generic);
  };
  for (const Event &event : model.events) {
    if (planned.siteOf.contains(event.instruction)) {
      if (pending &&
          (pending->loop != event.loop || pending->guard != event.guard))
        keepPending();
      pending = &event;
    } else if (event.object ? event.object->isWritten
                            : !isWarpExchange(event.kind)) {
      if (!previous || kindOf(*previous) != kindOf(event))
        keepPending();
      previous = &event;
      pending = nullptr;
    }
  }
  keepPending();
}

std::set<unsigned> addAllThatMayHelp(Trial &trial, SyncPlan &most,
                                     std::map<unsigned, size_t> &depths) {
  std::set<unsigned> boundaries;
  SyncPlan everywhere;
  for (unsigned site : trial.ownSites)
    everywhere[site].barrier = Level::Block;
  PlannedKernel planned(*trial.kernel.function, trial.sites, everywhere);
  for (const Launch &launch :
       distinctLaunches(trial.kernel.kernel, trial.options.arch)) {
    Budget budget(trial.options.budgetSteps);
    std::unique_ptr<SyncModel> model =
        expectedToOptional(liftKernel(planned.function, trial.kernel.kernel,
                                      launch, trial.options.assumptions,
                                      budget))
            .value_or(nullptr);
    if (!model)
      continue;
    trial.runsPipeline = isPipeline(*model);
    findBoundaries(*model, planned, boundaries);
    Prover prover(*model, budget, /*isLockstep=*/false);
    const SymbolicThread &sameBlock =
                             prover.addThread(prover.self, Prover::NewThread),
                         &anyBlock =
                             prover.addThread(sameBlock, Prover::NewBlock);
    SyncAction useful = findUsefulActions(prover, launch);
    Level narrower = useful.barrier;
    if (mayUseGridBarrier(trial.kernel.kernel, launch))
      useful.barrier = Level::Grid;
    // The threads that have not returned by the last outermost statement.
    Term isAlive = model->pool.number(1);
    for (const Event &event : model->events) {
      auto found = planned.siteOf.find(event.instruction);
      if (found == planned.siteOf.end())
        continue;
      const SyncSite &site = trial.sites[found->second];
      if (site.isOutermost)
        isAlive = event.guard;
      auto areTogether = [&](const SymbolicThread &other, Term isInGroup) {
        return prover.canHold(event.guard & ~other(event.guard) & isInGroup) ==
               Solver::Answer::No;
      };
      SyncAction action = useful;
      Term always = model->pool.number(1);
      if (action.barrier == Level::Grid && !areTogether(anyBlock, always))
        action.barrier = narrower;
      if (action.barrier == Level::Cluster && !areTogether(anyBlock, always))
        action.barrier = Level::Block;
      if (action.barrier == Level::Block &&
          !areTogether(sameBlock,
                       site.needsEveryThread ? always : sameBlock(isAlive)))
        action.barrier =
            areTogether(sameBlock,
                        sameBlock(isAlive) &
                            prover.isSameWarp(prover.self, sameBlock))
                ? Level::Warp
                : Level::None;
      combine(most.try_emplace(found->second, action).first->second, action);
      depths[found->second] =
          std::max(depths[found->second], model->loopsAround(event).size());
    }
  }
  return boundaries;
}

} // namespace kopt
