#include "Trial.h"

#include "Prover.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Transforms/Utils/Cloning.h"

namespace kopt {

using namespace llvm;
using Level = SyncAction::Level;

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
    emit(Primitive::WaitGroups, {InMmaQueue, 0});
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
  }
  return nullptr;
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
  ownSites.erase(ownSites.lower_bound(sites.size()), ownSites.end());
  unsigned position = 0;
  for (const Instruction &instruction : instructions(kernel.function)) {

    // Doubts name their instructions by this, which every copy keeps.
    LLVMContext &context = instruction.getContext();
    if (instruction.mayReadOrWriteMemory())
      const_cast<Instruction &>(instruction)
          .setMetadata(
              identityMetadata,
              MDNode::get(context,
                          MDString::get(context, std::to_string(++position))));
  }
}

Verdict Trial::verify(const SyncPlan &plan) const {
  return verifyKernel(PlannedKernel(*kernel.function, sites, plan).function,
                      kernel.kernel, options);
}

std::optional<std::set<std::string>> Trial::survey(const SyncPlan &plan,
                                                   bool mayStop) {
  PlannedKernel planned(*kernel.function, sites, plan);
  VerifyOptions own = options;
  if (mayStop)
    own.tolerated = &residue;
  std::set<std::string> open;
  Budget budget(options.budgetSteps);
  for (const Launch &launch : launches) {
    int64_t before = budget.stepsLeft();
    LaunchVerdict verdict = verifyLaunch(planned.function, kernel.kernel,
                                         launch, own, Effort::Survey, budget);
    stepsSpent += before - budget.stepsLeft();
    if (!verdict.isSurveyed)
      return std::nullopt;
    open.merge(verdict.doubts);
  }
  return open;
}

void Trial::calibrate(const SyncPlan &plan) {
  PlannedKernel planned(*kernel.function, sites, plan);
  launches.clear();
  answers.clear();
  for (const Launch &launch : distinctLaunches(kernel.kernel, options.arch)) {
    Budget budget(options.budgetSteps);
    std::vector<Launch> sized;
    if (!toConstants(launch.block) && !options.isStrict)
      sized = verifyOpenLaunch(planned.function, kernel.kernel, launch, options,
                               budget)
                  .rightLaunches;
    // The two largest stand for the sizes that are right.
    if (sized.empty())
      launches.push_back(launch);
    append_range(launches, ArrayRef(sized).take_back(2));
  }
  std::optional<std::set<std::string>> open = survey(plan, /*mayStop=*/false);
  isJudged = open && !launches.empty();
  residue = open.value_or(std::set<std::string>());
}

bool Trial::accepts(const SyncPlan &whole) {
  SyncPlan plan;
  for (const auto &entry : whole)
    if (ownSites.contains(entry.first) && entry.second != SyncAction())
      plan.insert(entry);
  auto [answer, isNew] = answers.try_emplace(plan);
  if (isNew)
    answer->second = isJudged && survey(plan, /*mayStop=*/true).has_value();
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
    if (event.has(InCopyQueue))
      action.copyWait = SyncAction::allCopies;
    action.waitsForBulk |= event.has(InBulkQueue);
    action.waitsForProducts |= event.has(InMmaQueue);
    action.fencesProxy |= event.has(InAsyncProxy);
    if (event.isRemote)
      action.barrier = Level::Cluster;
  }
  return action;
}

static void limit(SyncAction &action, const SyncAction &other) {
  Level barrier = std::min(action.barrier, other.barrier);
  action = {action.waitsForGrid || other.waitsForGrid,
            action.copyWait ? action.copyWait : other.copyWait,
            action.waitsForBulk || other.waitsForBulk,
            action.waitsForProducts || other.waitsForProducts,
            action.fencesProxy || other.fencesProxy,
            action.fences || other.fences,
            barrier};
}

void addSaturation(const Trial &trial, SyncPlan &most,
                   std::map<unsigned, size_t> &depths) {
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
    Prover prover(*model, budget, /*isLockstep=*/false);
    const View &twin = prover.addView(prover.self, Prover::NewThread),
               &far = prover.addView(twin, Prover::NewBlock);
    SyncAction useful = findUsefulActions(prover, launch);
    // The threads that have not returned by the last outermost statement.
    Term isAlive = model->pool.number(1);
    for (const Event &event : model->events) {
      auto found = planned.siteOf.find(event.instruction);
      if (found == planned.siteOf.end())
        continue;
      const SyncSite &site = trial.sites[found->second];
      if (site.isOutermost)
        isAlive = event.guard;
      auto areTogether = [&](const View &other, Term areMates) {
        return prover.canHold(event.guard & ~other(event.guard) & areMates) ==
               Solver::Answer::No;
      };
      SyncAction action = useful;
      Term always = model->pool.number(1);
      if (action.barrier == Level::Cluster && !areTogether(far, always))
        action.barrier = Level::Block;
      if (action.barrier == Level::Block &&
          !areTogether(twin, site.needsEveryThread ? always : twin(isAlive)))
        action.barrier =
            areTogether(twin,
                        twin(isAlive) & prover.isSameWarp(prover.self, twin))
                ? Level::Warp
                : Level::None;
      limit(most.try_emplace(found->second, action).first->second, action);
      depths[found->second] =
          std::max(depths[found->second], model->loopsAround(event).size());
    }
  }
}

} // namespace kopt
