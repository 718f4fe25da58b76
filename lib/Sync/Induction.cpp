// Proof by running the model, on every path up to the cut-off of Periods.h.
#include "ModelRun.h"
#include "Prover.h"

namespace kopt {
namespace {

class Induction {
public:
  Induction(Prover &prover, bool isPipeline)
      : prover(prover), model(prover.model), isPipeline(isPipeline),
        runsCluster(findLaunchUse(model.kernel).usesCluster),
        periods(model, runsCluster) {
    setup.blockThreads = model.constantBlock()->count();
    setup.blocks = setup.clusterBlocks =
        runsCluster ? model.clusterSize.count() : 1;
    setup.tagsAreEvents = true;
  }

  ExecutionProof prove() {
    if (periods.obstacle)
      return fail(*periods.obstacle);
    proof.settled = periods.isRun;
    if (llvm::any_of(model.events,
                     [](const Event &event) { return event.has(IsUnsized); }))
      measureTiles();
    constexpr size_t mostRuns = 600;
    std::deque<Decisions> work(1);
    bool isCut = false;
    for (size_t count = 0; !work.empty(); ++count) {
      ModelRun run(model, periods, std::move(work.front()), work,
                   setup.blocks * setup.blockThreads, prover.budget);
      work.pop_front();
      Machine machine(setup, prover.budget);
      bool isFinished = machine.run(run, [&] { return run.isOver(); });
      if (run.obstacle)
        return fail(*run.obstacle);
      isCut |= run.isCut;
      if (count == mostRuns || prover.budget.isSpent())
        return fail(firstSync(),
                    "the kernel has too many paths to run them all");
      for (const Event *event : run.missed)
        proof.settled.reset(event->position);
      if (!review(run, machine, isFinished))
        return proof;
    }
    if (isCut && !hasSteadyState())
      return fail(firstSync(), "the barriers' state does not repeat from one "
                               "round of the loop to the next");
    return proof;
  }

private:
  const Event &firstSync() const {
    auto found = llvm::find_if(model.events, [](const Event &event) {
      return event.kind != Primitive::Access;
    });
    return found == model.events.end() ? model.events.front() : *found;
  }

  ExecutionProof fail(const Event &event, StringRef reason = "") const {
    Doubt doubt{Doubt::Kind::Execution, &event, nullptr, event.guard};
    doubt.reason =
        !reason.empty() ? reason.str()
        : event.kind == Primitive::PhaseTest
            ? "this test of an mbarrier is not retried until it succeeds"
            : "this synchronisation depends on values in memory, or does not "
              "repeat with a short period";
    return {{}, doubt};
  }

  /// Finds where unsized tiles lie, in a run that is long enough to use all.
  void measureTiles() {
    std::deque<Decisions> work(1);
    for (unsigned count = 0; !work.empty() && count < 64; ++count) {
      ModelRun run(model, periods, std::move(work.back()), work,
                   setup.blocks * setup.blockThreads, prover.budget);
      work.pop_back();
      MachineSetup plain = setup;
      plain.extents.clear();
      Machine machine(plain, prover.budget);
      machine.run(run, [&] { return run.isOver(); });
      if (std::map<int64_t, int64_t> extents =
              machine.inferExtents(model.shared, /*onlyCopies=*/false);
          extents.size() > setup.extents.size())
        setup.extents = std::move(extents);
      if (run.trips >= periods.period)
        break;
    }
    prover.assumptions.insert(
        "a tensor copy brings the bytes that its mbarrier expects, and a tile "
        "ends where the next one or its array does");
    prover.assumptions.insert(
        "what tensor maps describe in global memory has no race");
  }

  /// Returns false if the run has spoilt the proof.
  bool review(const ModelRun &run, const Machine &machine, bool isFinished) {
    const Hazard *worst = nullptr;
    for (const Hazard &hazard : machine.hazards) {
      if (hazard.kind == Hazard::Kind::SameValue)
        continue;
      if (!worst || worst->kind == Hazard::Kind::LoosePhase)
        worst = &hazard;
      // The solver may yet refute a plain race, for the whole of its array.
      if (hazard.kind == Hazard::Kind::Race)
        for (const Event &event : model.events)
          if (event.object == model.events[hazard.first.tag].object ||
              event.object == model.events[hazard.second.tag].object)
            proof.settled.reset(event.position);
    }
    if (!worst && (isFinished || run.isCut)) {
      if (!run.isCut)
        states[run.trips].insert(machine.finalState());
      return true;
    }
    Terms path;
    for (auto [form, range] : run.decisions) {
      if (range.low != INT64_MIN)
        path.push_back(~less(form, range.low));
      if (range.high != INT64_MAX)
        path.push_back(lessEqual(form, range.high));
    }
    Term condition = allOf(model.pool, path);
    // A long run stands for longer ones, which the facts may allow.
    if (run.trips + 2 * periods.period <= periods.cutOff + 1 &&
        prover.canHold(condition) == Solver::Answer::No)
      return true;
    if (!isPipeline && isFinished && worst->kind == Hazard::Kind::Race &&
        llvm::all_of(machine.hazards, [](const Hazard &hazard) {
          return hazard.kind <= Hazard::Kind::SameValue;
        })) {
      states[run.trips].insert(machine.finalState());
      return true;
    }
    proof =
        fail(worst ? model.events[worst->first.tag] : firstSync(),
             worst && worst->kind == Hazard::Kind::LoosePhase
                 ? "which phase of the barrier this belongs to depends on "
                   "the schedule"
                 : "a run of the model goes wrong here, though no replay does");
    proof.doubt->condition = condition;
    return false;
  }

  /// Whether a period more leaves the barriers and queues as they were.
  bool hasSteadyState() const {
    if (states.empty())
      return false;
    auto [longest, last] = *states.rbegin();
    auto earlier = states.find(longest - periods.period);
    return earlier != states.end() &&
           llvm::all_of(last, [&](const auto &state) {
             return earlier->second.contains(state);
           });
  }

  Prover &prover;
  SyncModel &model;
  bool isPipeline, runsCluster;
  Periods periods;
  MachineSetup setup;
  ExecutionProof proof;
  /// By trip count.
  std::map<int64_t, std::set<std::vector<int64_t>>> states;
};

} // namespace

ExecutionProof proveByExecution(Prover &prover, bool isPipeline) {
  return Induction(prover, isPipeline).prove();
}

} // namespace kopt
