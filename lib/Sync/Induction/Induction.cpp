#include "Sync/Induction/Induction.h"

#include "Model/Assumptions.h"
#include "Sync/Induction/BlockingExchanges.h"
#include "Sync/Induction/Coverage.h"
#include "Sync/Induction/ModelRun.h"
#include "Sync/Induction/TileTerms.h"

#include <map>

namespace kopt {

const Hazard *worstOf(ArrayRef<Hazard> hazards) {
  const Hazard *worst = nullptr;
  for (const Hazard &hazard : hazards)
    if (hazard.kind != Hazard::Kind::SameValue &&
        (!worst || worst->kind == Hazard::Kind::LoosePhase))
      worst = &hazard;
  return worst;
}

StringRef explainHazard(const Hazard *hazard) {
  return hazard && hazard->kind == Hazard::Kind::LoosePhase
             ? "which phase of the barrier this belongs to depends on the "
               "schedule"
             : "a run of the model goes wrong here, though no replay does";
}

const Event &firstSyncOf(const SyncModel &model) {
  assert(!model.events.empty() && "a kernel with no events needs no run");
  auto found = llvm::find_if(model.events, [](const Event &event) {
    return event.kind != Primitive::Access;
  });
  return found == model.events.end() ? model.events.front() : *found;
}

ExecutionProof failedExecution(const Event &event, StringRef reason) {
  PotentialFault fault{PotentialFault::Kind::Execution, &event,
                       /*second=*/nullptr, event.guard};
  fault.reason = reason.str();
  return {/*settled=*/{}, fault};
}

/// A run is the only proof of a pipeline, so there it may be a long one.
static int64_t longestRunInFull(const SyncModel &model, bool isPipeline) {
  constexpr int64_t mostIterationsOfAllThreads = 1 << 20;
  return isPipeline ? mostIterationsOfAllThreads /
                          std::max<int64_t>(model.constantBlock()->count(), 1)
                    : 0;
}

namespace {

class Induction {
public:
  /// The runs add to `survey`.
  Induction(Prover &prover, bool isPipeline, TileSurvey &survey)
      : prover(prover), model(prover.model), isPipeline(isPipeline),
        survey(survey), runsCluster(findLaunchUse(model.kernel).usesCluster),
        periods(model, runsCluster, longestRunInFull(model, isPipeline),
                isPipeline, findBlockingExchanges(prover)),
        coverage(periods, prover.budget), setup(setUpRun(model, runsCluster)) {}

  ExecutionProof prove(bool stopsEarly) {
    if (const Event *obstacle = periods.obstacle())
      return failAtObstacle(*obstacle);
    proof.settled.accesses = periods.eventsToRun();
    for (const Event &event : model.events)
      if (periods.isUnplaced(event))
        proof.settled.accesses.reset(event.position);
    UnplacedAccesses unplaced(model, periods, setup, prover.budget);
    if (llvm::any_of(model.events,
                     [](const Event &event) { return event.has(IsUnsized); }))
      measureTiles();
    constexpr size_t mostRuns = 600;
    // Breadth first, so that the shortest run that goes wrong is found first.
    std::deque<Decisions> pending(1);
    for (size_t count = 0; !pending.empty(); ++count) {
      PathEvaluator path(model, periods, std::move(pending.front()), pending,
                         prover.budget);
      pending.pop_front();
      unplaced.beginRun();
      ModelRun run(model, periods, path, isPipeline ? &unplaced : nullptr,
                   threadCount(), prover.budget);
      HappensBeforeMachine machine(setup, prover.budget);
      bool isLost = false;
      size_t seen = 0;
      bool isFinished = machine.run(run, [&] {
        while (stopsEarly && !isLost && seen < machine.hazards.size())
          isLost = !isLeftToRaceProver(machine.hazards[seen++]) &&
                   canHappen(conditionOf(model.pool, path.decisions()));
        return isLost || run.isOver();
      });
      machine.surveyTiles(survey);
      if (isLost) {
        proof = failedExecution(firstSyncOf(model),
                                "a run of the model goes wrong");
        proof.hasGoneWrong = true;
        return proof;
      }
      if (const Event *obstacle = run.obstacle())
        return failAtObstacle(*obstacle);
      if (count == mostRuns || prover.budget.isSpent())
        return failedExecution(firstSyncOf(model),
                               "the kernel has too many paths to run them all");
      for (const Event *access : run.skippedAccesses())
        proof.settled.accesses.reset(access->position);
      if (!review(path, machine, isFinished))
        return proof;
    }
    if (const LoopModel *loop =
            coverage.findUncoveredLoop([&](const Decisions &decisions) {
              return canHappen(conditionOf(model.pool, decisions));
            }))
      return failedExecution(
          loop->begin < loop->end && loop->end <= model.events.size()
              ? model.events[loop->begin]
              : firstSyncOf(model),
          "the barriers' state is not seen to repeat from one round of "
          "the loop to the next");
    if (hasOtherTiles())
      return failedExecution(firstSyncOf(model),
                             "the tiles differ from path to path");
    if (isPipeline)
      proof.settled.pairs = unplaced.orderedPairs();
    giveTilesSizes(model, periods, setup.extents, proof.settled.accesses);
    return proof;
  }

  /// Whether the runs have met tiles that the sizes which they used left out.
  bool hasOtherTiles() const {
    return survey.infer(model.shared, /*onlyCopies=*/false) != setup.extents;
  }

private:
  unsigned threadCount() const { return setup.blocks * setup.blockThreads; }

  static ExecutionProof failAtObstacle(const Event &event) {
    return failedExecution(
        event,
        event.kind == Primitive::MbarrierTest
            ? "this test of an mbarrier is not retried until it succeeds"
            : "this synchronisation depends on values in memory, or does not "
              "repeat with a short period");
  }

  /// A tensor map or a matrix descriptor hides its tile's size, which is then
  /// inferred from where the next tile starts. This finds the tiles, going
  /// depth first to a run that is long enough to use every stage.
  void measureTiles() {
    constexpr unsigned mostRuns = 64;
    std::deque<Decisions> pending(1);
    for (unsigned count = 0; !pending.empty() && count < mostRuns; ++count) {
      PathEvaluator path(model, periods, std::move(pending.back()), pending,
                         prover.budget);
      pending.pop_back();
      ModelRun run(model, periods, path, /*unplaced=*/nullptr, threadCount(),
                   prover.budget);
      MachineSetup unsized = setup;
      unsized.extents.clear();
      HappensBeforeMachine machine(unsized, prover.budget);
      machine.run(run, [&] { return run.isOver(); });
      machine.surveyTiles(survey);
      if (path.trips() >= periods.period())
        break;
    }
    setup.extents = survey.infer(model.shared, /*onlyCopies=*/false);
    relyOn(prover.model, Assumption::TileSizes);
    relyOn(prover.model, Assumption::TensorMapsDoNotRace);
  }

  /// A run makes every access whose guard it cannot evaluate, so a race in it
  /// may be spurious. The race prover gets the whole array, to refute that.
  void unsettleArraysOf(const Hazard &race) {
    for (const Event &event : model.events)
      if (event.object == model.events[race.first.tag].object ||
          event.object == model.events[race.second.tag].object)
        proof.settled.accesses.reset(event.position);
  }

  bool canHappen(Term condition) {
    return prover.canHold(condition) != Solver::Answer::No;
  }

  /// Whether the race prover may refute what a run has shown. It knows less
  /// order than a run does in a pipeline, except for that of flags.
  bool isLeftToRaceProver(const Hazard &hazard) const {
    return hazard.kind == Hazard::Kind::SameValue ||
           (hazard.kind == Hazard::Kind::Race &&
            (!isPipeline || prover.hasSignals()) &&
            model.events[hazard.first.tag].object &&
            model.events[hazard.second.tag].object);
  }

  /// Takes in the outcome of one run. If that ends the proof, it returns false,
  /// and `proof` says why.
  bool review(const PathEvaluator &path, const HappensBeforeMachine &machine,
              bool isFinished) {
    for (const Hazard &hazard : machine.hazards)
      if (hazard.kind == Hazard::Kind::Race)
        unsettleArraysOf(hazard);
    for (const FormalFault &fault : machine.formalFaults())
      if (!llvm::is_contained(proof.formalFaults, fault) &&
          prover.canHold(conditionOf(model.pool, path.decisions())) !=
              Solver::Answer::No)
        proof.formalFaults.push_back(fault);
    if ((isFinished || path.isPastCutOff()) &&
        llvm::all_of(machine.hazards, [&](const Hazard &hazard) {
          return isLeftToRaceProver(hazard);
        })) {
      if (path.isPastCutOff())
        coverage.addCutRun(path);
      else
        coverage.addFinishedRun(path, machine.finalState());
      return true;
    }
    // A path that the known facts rule out does not count. That does not hold
    // near the cut-off, where a run also stands for all longer ones: `n == 7`
    // with `n % 64 == 63` is impossible, but stands for `n == 63`.
    Term condition = conditionOf(model.pool, path.decisions());
    if (path.trips() + 2 * periods.period() <= periods.cutOff() + 1 &&
        !canHappen(condition))
      return true;
    const Hazard *worst = worstOf(machine.hazards);
    proof = failedExecution(worst ? model.events[worst->first.tag]
                                  : firstSyncOf(model),
                            explainHazard(worst));
    proof.potentialFault->condition = condition;
    proof.hasGoneWrong = true;
    return false;
  }

  Prover &prover;
  SyncModel &model;
  const bool isPipeline;
  TileSurvey &survey;
  const bool runsCluster;
  Periods periods;
  Coverage coverage;
  MachineSetup setup;
  ExecutionProof proof;
};

} // namespace

ExecutionProof proveByExecution(Prover &prover, bool isPipeline,
                                bool stopsEarly) {
  TileSurvey survey;
  Induction first(prover, isPipeline, survey);
  ExecutionProof proof = first.prove(stopsEarly);
  return first.hasOtherTiles()
             ? Induction(prover, isPipeline, survey).prove(stopsEarly)
             : proof;
}

} // namespace kopt
