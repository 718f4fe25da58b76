#include "Sync/FixedPoint/FixedPoint.h"

#include "Model/Assumptions.h"
#include "Semantics/PrimitiveKinds.h"
#include "Sync/FixedPoint/Widening.h"
#include "Sync/Induction/BlockingExchanges.h"

namespace kopt {

bool hasNestedPipeline(const SyncModel &model) {
  return llvm::any_of(model.events, [&](const Event &event) {
    return event.kind != Primitive::Access && !isWarpCollective(event.kind) &&
           llvm::count_if(model.loopsAround(event), [&](int loop) {
             return isLongLoop(model.loops[loop]);
           }) > 1;
  });
}

namespace {

/// Why the states give no proof. `event` may be null.
struct Failure {
  const Event *event = nullptr;
  StringRef reason;
};

/// One search through the states.
class Explorer {
public:
  /// With `onlyMeasures`, it looks for the tiles' sizes, and not for hazards.
  Explorer(Prover &prover, StepPlan &plan, const MachineSetup &setup,
           bool onlyMeasures)
      : prover(prover), budget(prover.budget), plan(plan), setup(setup),
        onlyMeasures(onlyMeasures), machine(setup, budget),
        evaluator(plan, path.decided, budget),
        run(plan, evaluator, path, budget),
        widening(plan, evaluator, path, prover.pool, budget), visited(budget) {
    path.threads.resize(setup.threadCount());
    for (PathState::Thread &thread : path.threads)
      thread.slots.resize(plan.slots.size());
  }

  std::optional<Failure> explore() {
    // Each waiting path holds a copy of the machine.
    constexpr size_t mostPending = 512;
    while (true) {
      bool isFinished = machine.run(run, [&] { return run.isStopped(); });
      if (std::optional<Failure> failure = review())
        return failure;
      if (budget.isSpent() || pending.size() > mostPending)
        return Failure{nullptr, "the kernel has too many states to visit all"};
      bool goesOn = false;
      if (evaluator.fork)
        goesOn = takeFork(*std::exchange(evaluator.fork, std::nullopt));
      else if (machine.threadStates().hasPaused())
        goesOn = visitState();
      else if (!isFinished && !onlyMeasures)
        return Failure{nullptr, "a run of the model does not come to an end"};
      if (goesOn)
        continue;
      if (onlyMeasures)
        machine.surveyTiles(survey);
      if (pending.empty())
        return std::nullopt;
      machine.restore(pending.back().first);
      path = std::move(pending.back().second);
      pending.pop_back();
    }
  }

  size_t stateCount() const { return visited.size(); }
  const llvm::BitVector &unplaced() const { return run.unplacedAccesses(); }

  TileSurvey survey;
  std::vector<FormalFault> formalFaults;

private:
  std::optional<Failure> review() {
    if (const Event *obstacle = run.obstacle())
      return Failure{obstacle,
                     "this synchronisation depends on values in memory, or "
                     "does not repeat with a short period"};
    if (onlyMeasures)
      return std::nullopt;
    for (const FormalFault &fault : machine.formalFaults())
      if (!llvm::is_contained(formalFaults, fault))
        formalFaults.push_back(fault);
    if (const Hazard *worst = worstOf(machine.hazards))
      return Failure{&plan.model.events[worst->first.tag],
                     explainHazard(worst)};
    return std::nullopt;
  }

  bool canHappen(const Decisions &decided) {
    Term condition = conditionOf(prover.pool, decided);
    auto [answer, isNew] = answers.try_emplace(condition);
    if (isNew)
      answer->second = budget.withPart(/*divisor=*/256, [&] {
        return prover.canHold(condition, {}, /*isQuick=*/true) !=
               Solver::Answer::No;
      });
    return answer->second;
  }

  /// Returns whether either side can happen.
  bool takeFork(SteppedEvaluator::Fork fork) {
    Interval range = evaluator.rangeOf(fork.uniform);
    std::array sides{Interval{fork.threshold + 1, range.high},
                     Interval{range.low, fork.threshold}};
    // The side on which a loop goes on comes first. A state that is far from
    // the start of its loop has the least order, and so stands for the others.
    if (fork.uniform->dependence == OnProbe)
      std::swap(sides[0], sides[1]);
    SmallVector<Decisions, 2> possible;
    for (Interval side : sides) {
      Decisions decided = path.decided;
      decided[fork.uniform] = side;
      if (canHappen(decided))
        possible.push_back(std::move(decided));
    }
    if (possible.size() == 2) {
      pending.emplace_back(machine.snapshot(),
                           PathState{path.threads, std::move(possible[1])});
    }
    if (!possible.empty())
      path.decided = std::move(possible[0]);
    return !possible.empty();
  }

  /// Returns whether the state is new, and then lets some threads go on.
  bool visitState() {
    const Scheduler &states = machine.threadStates();
    widening.widen(states, setup.blockThreads);
    StateSummary summary;
    for (auto [thread, self] : llvm::enumerate(path.threads))
      if (!states.hasExited(thread))
        summarize(self, summary);
    summary.addCounters(static_cast<int64_t>(path.decided.size()));
    for (auto [uniform, range] : path.decided)
      summary.addCounters({uniform->id, range.low, range.high});
    machine.summarize(summary, plan.deepestWait,
                      /*includesAccesses=*/!onlyMeasures);
    if (!visited.insert(std::move(summary)))
      return false;
    resumeLaggards();
    return true;
  }

  void summarize(const PathState::Thread &self, StateSummary &summary) const {
    summary.addCounters({self.position, self.loop, self.nextLoop});
    for (Term value : self.slots)
      summary.addCounters(value ? static_cast<int64_t>(value->id) : -1);
    SmallVector<int64_t> tokens;
    for (auto [position, phase] : self.tokens)
      if (plan.usesTokens)
        tokens.push_back(2 * static_cast<int64_t>(position) + phase % 2);
    llvm::sort(tokens);
    summary.addCounters(static_cast<int64_t>(tokens.size()));
    summary.addCounters(tokens);
  }

  /// The thread's iteration in each loop that pauses, outermost first.
  Terms progressOf(unsigned thread) const {
    const PathState::Thread &self = path.threads[thread];
    Terms counters;
    for (int loop = self.loop; loop >= 0; loop = plan.model.loops[loop].parent)
      if (plan.loops[loop].pauses)
        counters.insert(counters.begin(),
                        self.slots[plan.loops[loop].slots.front()]);
    return counters;
  }

  static bool isBehind(ArrayRef<Term> a, ArrayRef<Term> b) {
    for (auto [own, other] : llvm::zip(a, b))
      if (own != other)
        return (own - other)->range.high < 0;
    return a.size() < b.size();
  }

  /// Any schedule will do, since the order that a run finds is the same in all
  /// of them. Roles that stay in step have the fewest states.
  void resumeLaggards() {
    llvm::MapVector<Terms, SmallVector<unsigned>> paused;
    for (unsigned thread = 0; thread < setup.threadCount(); ++thread)
      if (machine.threadStates().isPaused(thread))
        paused[progressOf(thread)].push_back(thread);
    for (const auto &[progress, threads] : paused)
      if (llvm::none_of(
              llvm::make_first_range(paused),
              [&](ArrayRef<Term> other) { return isBehind(other, progress); }))
        for (unsigned thread : threads)
          machine.unpause(thread);
  }

  Prover &prover;
  Budget &budget;
  StepPlan &plan;
  const MachineSetup &setup;
  const bool onlyMeasures;
  HappensBeforeMachine machine;
  PathState path;
  SteppedEvaluator evaluator;
  SteppedRun run;
  Widening widening;
  VisitedStates visited;
  std::deque<std::pair<HappensBeforeMachine::Snapshot, PathState>> pending;
  llvm::DenseMap<Term, bool> answers;
};

} // namespace

/// An event that no run can stand for, or null.
static const Event *findObstacle(const StepPlan &plan) {
  for (const Event &event : plan.model.events)
    if (event.kind == Primitive::Unknown ||
        event.kind == Primitive::MbarrierTest)
      return &event;
  for (const Event *access : plan.skipped)
    if (access->isRemote || access->has(InAnyQueue))
      return access;
  return nullptr;
}

/// Visits the states. `unsettled` gets the accesses that were not checked.
static std::optional<Failure> visitStates(Prover &prover, StepPlan &plan,
                                          SmallVector<const Event *> &unsettled,
                                          ExecutionProof &proof,
                                          size_t &states) {
  SyncModel &model = prover.model;
  if (const Event *obstacle = findObstacle(plan))
    return Failure{obstacle, "this does not repeat with a short period"};
  MachineSetup setup = setUpRun(model, plan.runsCluster);
  bool hasTiles = llvm::any_of(
      model.events, [](const Event &event) { return event.has(IsUnsized); });
  if (hasTiles) {
    Explorer measurer(prover, plan, setup, /*onlyMeasures=*/true);
    if (std::optional<Failure> failure = measurer.explore())
      return failure;
    setup.extents = measurer.survey.infer(model.shared, /*onlyCopies=*/false);
    relyOn(model, Assumption::TileSizes);
    relyOn(model, Assumption::TensorMapsDoNotRace);
  }
  Explorer explorer(prover, plan, setup, /*onlyMeasures=*/false);
  std::optional<Failure> failure = explorer.explore();
  states = explorer.stateCount();
  if (failure)
    return failure;
  proof.formalFaults = std::move(explorer.formalFaults);
  unsettled = plan.skipped;
  for (unsigned position : explorer.unplaced().set_bits())
    unsettled.push_back(&model.events[position]);
  // The race prover could not compare such an access with a tile.
  for (const Event *access : unsettled)
    if (llvm::any_of(model.events, [&](const Event &tile) {
          return tile.has(IsUnsized) && tile.object == access->object;
        }))
      return Failure{access,
                     "this address does not repeat with a short period"};
  return std::nullopt;
}

ExecutionProof proveByFixedPoint(Prover &prover, SteppedModel &stepped,
                                 size_t &states) {
  const SyncModel &model = prover.model;
  Prover own(*stepped.model, prover.budget, prover.isLockstep);
  StepPlan plan(stepped, findBlockingExchanges(own),
                findLaunchUse(model.kernel).usesCluster);
  ExecutionProof proof;
  SmallVector<const Event *> unsettled;
  if (std::optional<Failure> failure =
          visitStates(own, plan, unsettled, proof, states)) {
    auto place = llvm::find_if(model.events, [&](const Event &event) {
      return failure->event && event.instruction == failure->event->instruction;
    });
    proof = failedExecution(place == model.events.end() ? firstSyncOf(model)
                                                        : *place,
                            failure->reason);
    proof.potentialFault->condition = prover.pool.number(1);
    return proof;
  }
  llvm::SmallPtrSet<const llvm::Instruction *, 8> open;
  for (const Event *access : unsettled)
    open.insert(access->instruction);
  // The two models may not agree on which accesses are to shared memory.
  for (const Event &event : stepped.model->events)
    if (event.object && event.object->space != Space::Shared)
      open.insert(event.instruction);
  proof.settled.accesses.resize(model.events.size());
  for (const Event &event : model.events)
    proof.settled.accesses[event.position] =
        event.object && event.object->space == Space::Shared &&
        !open.contains(event.instruction);
  prover.model.assumptions.insert(stepped.model->assumptions.begin(),
                                  stepped.model->assumptions.end());
  return proof;
}

} // namespace kopt
