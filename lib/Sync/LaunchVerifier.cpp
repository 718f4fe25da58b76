// Chooses the engines for a model, and turns what they cannot prove into a
// fault or an `unknown`.
//
// The provers over-approximate: each either proves its part or raises a
// potential fault. A potential fault that a replay confirms is a fault, and any
// other makes the verdict `unknown`. So a launch is proved only if no engine
// raised anything, and a reported fault has been seen to happen.
#include "Sync/LaunchVerifier.h"

#include "Model/Assumptions.h"
#include "Semantics/PrimitiveKinds.h"
#include "Sync/FixedPoint/FixedPoint.h"
#include "Sync/FormalFaults.h"
#include "Sync/GridDependency.h"
#include "Sync/Induction/Induction.h"
#include "Sync/Induction/UncheckedAccesses.h"
#include "Sync/Inspection.h"
#include "Sync/Progress/GridBarriers.h"
#include "Sync/Progress/Progress.h"
#include "Sync/Prover/Accumulators.h"
#include "Sync/Prover/Convergence.h"
#include "Sync/Prover/RaceChecker.h"
#include "Sync/RaisedFlags.h"
#include "Sync/Repair/FaultKeys.h"
#include "Sync/Repair/OutsideOrder.h"
#include "Sync/Replay/Confirm.h"
#include "Sync/Replay/Describe.h"
#include "kernel-opt/Model/SourceInfo.h"
#include "llvm/IR/Instruction.h"

namespace kopt {

bool isPipeline(const SyncModel &model) {
  return llvm::any_of(model.events, [](const Event &event) {
    if (event.kind == Primitive::Access)
      return event.isRemote ||
             (event.has(InAnyQueue) && event.object->space != Space::Global);
    return (event.kind == Primitive::Barrier && !isWholeBarrier(event)) ||
           event.kind == Primitive::ClusterArrive ||
           event.kind == Primitive::ClusterWait ||
           event.kind == Primitive::SetRegisters ||
           event.kind == Primitive::AllocateTensorMemory ||
           isMbarrierOperation(event.kind);
  });
}

Uncertainty describeSpent(const Budget &budget) {
  return {
      budget.isOverdue()
          ? "the verifier was stopped, since it took ten times the processor "
            "time that its budget stands for"
          : "the verifier's budget is spent",
      "a larger --sync-budget may settle it"};
}

/// Whether a shared address is as deep as a lookup in a known table makes it,
/// which is slow for the solver and trivial for a run.
static bool hasTableIndex(const SyncModel &model) {
  constexpr unsigned usualDepth = 24;
  return llvm::any_of(model.events, [](const Event &event) {
    return event.object && event.object->space == Space::Shared &&
           event.offset->depth > usualDepth && !event.offset.dependsOn(OnData);
  });
}

namespace {

class LaunchVerifier {
public:
  LaunchVerifier(SyncModel &model, const Kernel &kernel, const Launch &launch,
                 const VerifyOptions &options, Effort effort, Budget &budget)
      : model(model), kernel(kernel), launch(launch), options(options),
        raceOptions{options.ordersAtomics,
                    /*listsAll=*/effort == Effort::List,
                    options.listsRacesBetweenBlocks},
        effort(effort), budget(budget),
        prover(model, budget, /*isLockstep=*/options.arch.major() < 7) {}

  LaunchVerdict verify() {
    if (!canHappen()) {
      // Leaving the launch out may rest on the kernel's assertions.
      verdict.assumptions = model.assumptions;
      if (model.assumptions.contains(spell(Assumption::PositiveDivisor)) &&
          prover.solver.canHold(allOf(model.pool, model.facts)) !=
              Solver::Answer::No)
        verdict.unknown = {"the kernel's divisors cannot all be positive"};
      else
        verdict.isImpossible = verdict.hasAllKeys = true;
      return verdict;
    }
    findRaisedFlags(prover, launch, options);
    if (effort == Effort::Explore && !model.shared.variables.empty()) {
      EngineMeter meter = measure("replay");
      verdict.isPlausible = isPlausibleLaunch(prover);
    }
    for (const Event &event : model.events) {
      if (event.kind == Primitive::Unknown)
        setUnknown(event, describeUnknown(*event.instruction).str() +
                              " is not modelled");
      if (event.has(Elects))
        relyOn(prover.model, Assumption::LowestLaneIsElected);
      if (event.kind == Primitive::SetRegisters)
        relyOn(prover.model, Assumption::RegistersAtStart);
    }
    if (!verdict.unknown || effort != Effort::Prove)
      runEngines();
    if (budget.isSpent() &&
        !(verdict.unknown && verdict.unknown->possibleFault)) {
      verdict.unknown = describeSpent(budget);
      verdict.unknown->location = kernel.location;
    }
    if (verdict.unknown)
      verdict.unknown->isAboutGlobalMemory = isProvedButForGlobal;
    verdict.assumptions = model.assumptions;
    // An operation that is not modelled may need any barrier that is there, so
    // the removal of barriers cannot use the list.
    verdict.hasAllKeys = !hasNewKey && !budget.isSpent() &&
                         !(options.ordersAtomics && verdict.unknown);
    if (effort == Effort::List && (verdict.unknown || !verdict.faults.empty()))
      verdict.hasAllKeys &=
          addKey(verdict.unknown ? verdict.unknown->reason : "fault");
    return verdict;
  }

private:
  EngineMeter measure(StringRef engine) const {
    return {options.inspection, engine, budget};
  }

  bool canHappen() {
    Term facts =
        allOf(model.pool, model.facts) & allOf(model.pool, model.threadFacts);
    // A launch that cannot happen is nearly always plainly so.
    return facts.isTrue() || budget.withPart(/*divisor=*/128, [&] {
      return prover.canHold(facts) != Solver::Answer::No;
    });
  }

  /// The first reason is kept, since later ones often follow from it.
  void setUnknown(const Event &event, std::string reason,
                  std::string remedy = "") {
    if (!verdict.unknown)
      verdict.unknown = {std::move(reason), std::move(remedy),
                         locationOf(*event.instruction)};
  }

  void runEngines() {
    std::optional<Convergence> convergence = runConvergence();
    if (!convergence)
      return;
    BarrierOrder barriers(prover, convergence->barriers,
                          findGridBarriers(prover, convergence->barriers));
    if (options.ordersAtomics && effort == Effort::List)
      for (const std::string &key : keysOfOutsideOrder(prover, barriers))
        if (!addKey(key))
          return;
    checkGridDependency(prover, barriers, launch, options, verdict);
    if (std::optional<PotentialFault> early = checkAccumulators(model);
        early && !take(*early))
      return;
    std::optional<Settled> settled =
        convergence->needsExecution ? provePipeline() : tryExecution(barriers);
    if (!settled)
      return;
    runRaceProver(barriers, *settled);
    if (!verdict.faults.empty() ||
        llvm::none_of(model.loops, [](const LoopModel &loop) {
          return loop.continues.dependsOn(OnData);
        }))
      return;
    EngineMeter meter = measure("progress");
    checkProgress(prover, barriers, [&](const PotentialFault &fault) {
      meter.count("potential faults");
      return take(fault);
    });
  }

  void runRaceProver(const BarrierOrder &barriers, Settled settled) {
    EngineMeter meter = measure("race prover");
    std::set<std::string> raceFree;
    settled.accesses.resize(model.events.size());
    for (const Event &event : model.events) {
      if (!event.object || event.object->space != Space::Global)
        continue;
      raceFree.insert(event.object->name);
      if (options.raceFreeArrays.contains(event.object->name))
        settled.accesses.set(event.position);
    }
    for (const HandMadeBarrier &barrier : barriers.handMade)
      for (const Event *access : barrier.accesses)
        settled.accesses.set(access->position);
    bool goesOn = true;
    // Shared memory comes first, so that no hard global question starves it.
    for (bool isGlobal : {false, true}) {
      if (!goesOn || (isGlobal && options.skipsGlobalRaces))
        break;
      isProvedButForGlobal =
          isGlobal && verdict.isProved() && !budget.isSpent();
      RaceOptions own = raceOptions;
      own.isGlobal = isGlobal;
      // Most of the time that shows no fault goes into global memory.
      int64_t kept = isGlobal && options.seeksOnlyFaults
                         ? std::max<int64_t>(
                               budget.stepsLeft() - options.budgetSteps / 5, 0)
                         : 0;
      budget.spend(kept);
      RaceCounts counts = checkRaces(
          prover, barriers, own, settled, [&](const PotentialFault &fault) {
            meter.count("potential faults");
            for (const Event *event : {fault.first, fault.second})
              if (event && event->object)
                raceFree.erase(event->object->name);
            return goesOn = take(fault);
          });
      if (budget.isSpent() && !verdict.unknown)
        verdict.unknown = describeSpent(budget);
      budget.spend(-kept);
      meter.count("pairs separated by a barrier", counts.separatedByBarriers);
      meter.count("pairs refuted by the solver", counts.refutedBySolver);
    }
    if (effort == Effort::List && !hasNewKey && !budget.isSpent())
      verdict.raceFreeArrays = std::move(raceFree);
    if (verdict.isProved() && effort != Effort::List)
      if (std::optional<FormalFault> fault = findOverwrittenReadOnly(prover))
        take(*fault);
  }

  std::optional<Convergence> runConvergence() {
    EngineMeter meter = measure("convergence");
    std::optional<Convergence> convergence = checkConvergence(
        prover, isPipeline(model), [&](const PotentialFault &fault) {
          meter.count("potential faults");
          return take(fault);
        });
    if (convergence)
      meter.count("barriers and warp operations proved",
                  convergence->provedCount);
    return convergence;
  }

  ExecutionProof execute(bool isPipeline) {
    EngineMeter meter = measure("induction");
    ExecutionProof proof = proveByExecution(prover, isPipeline,
                                            /*stopsEarly=*/options.tolerated &&
                                                options.tolerated->empty());
    if (proof.potentialFault)
      meter.count(isPipeline ? "potential faults" : "attempts given up");
    else
      meter.count("accesses settled",
                  llvm::count_if(model.events, [&](const Event &event) {
                    return event.object &&
                           proof.settled.accesses[event.position];
                  }));
    return proof;
  }

  ExecutionProof visitStates() {
    EngineMeter meter = measure("fixed point");
    Expected<SteppedModel> stepped =
        liftSteppedKernel(model.kernel, kernel, launch, options.assumptions,
                          budget, options.isStrict);
    if (!stepped)
      return failedExecution(firstSyncOf(model), toString(stepped.takeError()));
    size_t states = 0;
    ExecutionProof proof = proveByFixedPoint(prover, *stepped, states);
    meter.count("states visited", states);
    if (proof.potentialFault)
      meter.count("potential faults");
    return proof;
  }

  /// Runs of each trip count suit one loop, and also order the accesses that
  /// have no address. Visiting the states suits nested loops, and values with
  /// no closed form. Each leaves some budget for a replay of what it cannot
  /// prove.
  ExecutionProof runPipeline() {
    auto runTripCounts = [&] { return execute(/*isPipeline=*/true); };
    auto runStates = [&] {
      int64_t kept = budget.stepsLeft() / 4;
      budget.spend(kept);
      ExecutionProof proof = visitStates();
      budget.spend(-kept);
      return proof;
    };
    if (hasNestedPipeline(model)) {
      ExecutionProof proof = runStates();
      if (!proof.potentialFault)
        return proof;
      ExecutionProof other = budget.withPart(/*divisor=*/4, runTripCounts);
      return other.potentialFault && !other.hasGoneWrong ? proof : other;
    }
    ExecutionProof proof = runTripCounts();
    if (!proof.potentialFault || proof.hasGoneWrong || budget.isSpent())
      return proof;
    ExecutionProof other = runStates();
    return other.potentialFault ? proof : other;
  }

  /// Returns the accesses that the race prover need not check, or nothing if it
  /// should not run.
  std::optional<Settled> provePipeline() {
    if (!model.constantBlock()) {
      setUnknown(model.events.front(), "the block's size is not known",
                 "--block would settle it");
      return std::nullopt;
    }
    ExecutionProof proof = runPipeline();
    for (const FormalFault &fault : proof.formalFaults)
      take(fault);
    if (!proof.potentialFault) {
      std::optional<PotentialFault> fault =
          findUncheckedAccess(prover, proof.settled);
      return fault && !take(*fault) ? std::nullopt
                                    : std::optional(proof.settled);
    }
    if (!take(*proof.potentialFault))
      return std::nullopt;
    // The launch is already unproved. The race prover cannot see the order that
    // a pipeline gives to shared memory, so it looks only for global races.
    llvm::BitVector shared(model.events.size());
    for (const Event &event : model.events)
      shared[event.position] =
          event.object && event.object->space == Space::Shared;
    return Settled{shared, /*pairs=*/{}};
  }

  /// Where there are many pairs to ask about, a run of the model is the cheaper
  /// proof. It gets only a part of the budget, since the race prover may still
  /// succeed if it fails. Returns the accesses that it settles.
  Settled tryExecution(const BarrierOrder &barriers) {
    constexpr size_t fewPairs = 12;
    if (!model.constantBlock() || prover.isLockstep || !verdict.faults.empty())
      return {};
    if (EngineMeter meter = measure("race prover");
        !hasTableIndex(model) &&
        countSharedPairs(prover, barriers, raceOptions) <= fewPairs)
      return {};
    ExecutionProof proof =
        budget.withPart(4, [&] { return execute(/*isPipeline=*/false); });
    return proof.potentialFault ? Settled() : proof.settled;
  }

  /// Two races in a block have one cause if the same missing barrier would
  /// order both. Other faults have one cause if they are of one kind.
  using Cause = std::tuple<PotentialFault::Kind, bool, size_t, size_t>;
  Cause causeOf(const PotentialFault &fault) const {
    if (fault.kind != PotentialFault::Kind::Race ||
        fault.other != &prover.sameBlockThread)
      return {fault.kind, false, 0, 0};
    auto barriersBefore = [&](const Event *event) -> size_t {
      return llvm::count_if(
          ArrayRef(model.events).take_front(event->position),
          [](const Event &other) { return isBarrier(other.kind); });
    };
    return {fault.kind, true, barriersBefore(fault.first),
            barriersBefore(fault.second)};
  }

  /// Returns whether the caller tolerates all the keys so far.
  bool addKey(const std::string &key) {
    hasNewKey |= options.tolerated && !options.tolerated->contains(key);
    verdict.faultKeys.insert(key);
    return !hasNewKey;
  }

  /// A launch's first replay is its likeliest to show a fault. A flag or a lock
  /// goes wrong only once all the blocks before it have run, so it needs the
  /// most.
  int64_t loanFor(const PotentialFault &fault) const {
    if (!options.replayReserve || replayCount > 1 || budget.isSpent())
      return 0;
    bool isGlobal = fault.first && fault.first->object &&
                    fault.first->object->space == Space::Global;
    int64_t reserve = std::max<int64_t>(*options.replayReserve, 0);
    return !isGlobal ? reserve / 4 : prover.hasSignals() ? reserve : 0;
  }

  std::optional<Witness> replay(const PotentialFault &fault) {
    // One possible race is enough to show why the verdict is unknown.
    bool allowsPossible = options.showsPossibleRaces &&
                          !(verdict.unknown && verdict.unknown->possibleFault);
    if (effort == Effort::Prove || !fault.condition ||
        (fault.needsCertainArguments && !allowsPossible) ||
        replayCount++ >= mostReplays ||
        (options.seeksOnlyFaults && unconfirmedCount >= fewReplays))
      return std::nullopt;
    EngineMeter meter = measure("replay");
    int64_t before = budget.stepsLeft(), loan = loanFor(fault);
    budget.spend(-loan);
    std::optional<Witness> witness =
        confirm(prover, fault, /*isThorough=*/replayCount <= 2, allowsPossible);
    int64_t lent = std::min(loan, before + loan - budget.stepsLeft());
    budget.spend(loan - lent);
    if (loan > 0 && !(witness && witness->isCertain()))
      *options.replayReserve -= lent;
    meter.count(witness && witness->isCertain() ? "faults confirmed"
                                                : "not confirmed");
    return witness;
  }

  void take(const FormalFault &fault) {
    if (effort != Effort::List)
      reportFormalFault(fault, model, options, verdict);
    else if (options.ordersAtomics)
      addKey(keyOf(fault));
  }

  /// Deals with a potential fault, and returns whether to look for more.
  bool take(const PotentialFault &fault) {
    if (effort == Effort::List)
      return addKey(
          keyOf(prover, fault, /*includesBarriers=*/options.ordersAtomics));
    if (causes.contains(causeOf(fault)))
      return true;
    std::optional<Witness> witness = replay(fault);
    if (!witness || !witness->isCertain()) {
      setUnknown(fault.second && fault.second->has(Writes) ? *fault.second
                                                           : *fault.first,
                 fault.reason, fault.remedy);
      if (witness)
        verdict.unknown->possibleFault =
            describe(*witness, model, {kernel.isMLIR()});
      return effort != Effort::Prove && ++unconfirmedCount < 2 * mostReplays;
    }
    causes.insert(causeOf(fault));
    // A statement that is inlined or unrolled many times is reported once.
    const Hazard &hazard = witness->hazard;
    auto lines = std::minmax(
        {locationOf(*hazard.first.site).line,
         hazard.second.site ? locationOf(*hazard.second.site).line : 0});
    if (reportedLines.insert(lines).second)
      verdict.faults.push_back(describe(*witness, model, {kernel.isMLIR()}));
    // Past a barrier that goes wrong, nothing else can be trusted.
    return fault.kind == PotentialFault::Kind::Race;
  }

  static constexpr unsigned mostReplays = 8, fewReplays = 3;

  SyncModel &model;
  const Kernel &kernel;
  const Launch &launch;
  const VerifyOptions &options;
  const RaceOptions raceOptions;
  const Effort effort;
  Budget &budget;
  Prover prover;
  LaunchVerdict verdict;
  /// Of the faults that are confirmed.
  std::set<Cause> causes;
  std::set<std::pair<int64_t, int64_t>> reportedLines;
  unsigned replayCount = 0, unconfirmedCount = 0;
  /// The list has a key that `options.tolerated` lacks.
  bool hasNewKey = false;
  bool isProvedButForGlobal = false;
};

} // namespace

LaunchVerdict verifyLaunch(const llvm::Function &function, const Kernel &kernel,
                           const Launch &launch, const VerifyOptions &options,
                           Effort effort, Budget &budget) {
  if (options.checker)
    return options.checker->verify(function, kernel, launch, options, effort,
                                   budget);
  EngineMeter meter(options.inspection, "lifter", budget);
  Expected<std::unique_ptr<SyncModel>> model = liftKernel(
      function, kernel, launch, options.assumptions, budget, options.isStrict);
  if (!model)
    return {{},
            Uncertainty{toString(model.takeError()),
                        "a larger --sync-budget may settle it",
                        kernel.location}};
  meter.addModel(**model);
  int64_t before = budget.stepsLeft();
  LaunchVerdict verdict =
      LaunchVerifier(**model, kernel, launch, options, effort, budget).verify();
  // With an open block size, a fault must show at each size that is tried.
  if (options.seeksOnlyFaults && !verdict.faults.empty())
    budget.spend(budget.stepsLeft() - before);
  return verdict;
}

} // namespace kopt
