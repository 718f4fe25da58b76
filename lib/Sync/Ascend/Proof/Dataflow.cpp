#include "Sync/Ascend/Proof/Dataflow.h"

#include "Sync/Ascend/CoreState.h"
#include "Sync/Ascend/Proof/InFlight.h"
#include "Sync/Ascend/Proof/PathConstants.h"
#include "Sync/Ascend/StepTree.h"

namespace kopt::pipes {
namespace {

using Do = Effect::Kind;

/// What the analysis knows exactly. Paths that agree on it share one entry.
struct State {
  /// An index into CoreAnalysis::coreStates.
  unsigned core = 0;
  PathConstants::Set constants = 0;
  InFlight inFlight;

  auto operator<=>(const State &) const = default;
};

/// The dataflow value at one point of the program.
using States = std::map<State, Paths>;

class CoreAnalysis {
public:
  /// With `isThorough`, it asks the solver whether each path is feasible, and
  /// tells the first iterations of every loop apart.
  CoreAnalysis(LiftedKernel &lifted, ArrayRef<Step> steps, bool isThorough)
      : lifted(lifted), model(lifted.model), budget(lifted.prover.budget),
        steps(steps), isThorough(isThorough), domain(lifted.prover, isThorough),
        constants(lifted, steps), tracker(lifted, steps) {}

  DataflowResult analyze() {
    chooseThresholds();
    std::vector<Node> tree = buildTree(model, steps);
    for (coreInBlock = 0; coreInBlock < lifted.coresPerBlock(); ++coreInBlock) {
      States start;
      start[{intern({}), constants.with(PathConstants::none, model.threadId[0],
                                        coreInBlock)}]
          .add({});
      for (const auto &[state, paths] : run(tree, std::move(start)))
        if (!state.inFlight)
          for (const Misuse &misuse : coreStates[state.core]->finish(lifted))
            for (const Ranges &ranges : paths)
              report(misuse, ranges);
    }
    return std::move(result);
  }

private:
  void chooseThresholds() {
    // Accesses up to this many iterations apart keep their exact distance,
    // which is enough for a ring of four buffers.
    constexpr int64_t exactIterations = 3;
    for (const Step &step : steps) {
      domain.addThresholdsOf(step.event->guard);
      if (step.isSync())
        domain.addThresholdsOf(step.x);
    }
    for (const LoopModel &loop : model.loops) {
      domain.addThresholdsOf(loop.entry & loop.continues);
      domain.addThresholds(loop.counter - lifted.earlier(loop.counter),
                           {0, exactIterations});
      if (isThorough || domain.hasThresholds(loop.counter))
        domain.addThresholds(loop.counter,
                             {0, isThorough ? exactIterations : 0});
    }
  }

  unsigned intern(CoreState state) {
    auto [entry, isNew] =
        coreStateNumbers.try_emplace(std::move(state), coreStates.size());
    if (isNew)
      coreStates.push_back(&entry->first);
    return entry->second;
  }

  void put(States &states, const State &state, Ranges ranges) {
    budget.spend(4 + ranges.size());
    states[state].add(std::move(ranges));
  }

  /// Records `misuse` once, unless the solver shows that no run takes the path.
  void report(const Misuse &misuse, const Ranges &ranges) {
    if (reported.contains({misuse.event, misuse.related, misuse.message}))
      return;
    Term condition =
        toTerm(ranges, lifted.pool) & equal(model.threadId[0], coreInBlock);
    if (lifted.prover.canHold(condition) == Solver::Answer::No)
      return;
    reported.insert({misuse.event, misuse.related, misuse.message});
    result.potentialFaults.push_back(
        {misuse.id, misuse.event, misuse.related, condition,
         "on some path " + misuse.message + ", though no replay goes wrong",
         misuse.id == taskRace && !misuse.event->has(Writes)
             ? "if it reads tiling data, 'pipe.tiling_data' would settle it"
             : "",
         misuse.flag, misuse.message});
  }

  States run(const std::vector<Node> &nodes, States states) {
    for (const Node &node : nodes) {
      if (states.empty() || budget.isSpent())
        return {};
      if (node.step && node.step->lacksBuffer) {
        for (const Paths &paths : llvm::make_second_range(states))
          for (const Ranges &ranges : paths)
            report({"", "", node.step->event}, ranges);
      } else if (node.step) {
        states = node.step->isSync() ? runSync(*node.step, states)
                                     : runAccesses(node, states);
      } else if (node.loop >= 0) {
        states = runLoop(node, states);
      } else {
        States taken = where(node.condition, /*wanted=*/true, states);
        states = where(node.condition, /*wanted=*/false, states);
        for (const auto &[state, paths] : run(node.body, std::move(taken)))
          for (const Ranges &ranges : paths)
            put(states, state, ranges);
      }
    }
    return states;
  }

  /// The parts of `paths` on which `condition` may have the value `wanted`.
  SmallVector<Ranges, 2> where(Term condition, bool wanted, const State &state,
                               const Paths &paths) {
    SmallVector<Ranges, 2> parts;
    for (const Ranges &ranges : paths)
      domain.assume(constants.simplify(state.constants, condition), wanted,
                    ranges, parts);
    return parts;
  }

  States where(Term condition, bool wanted, const States &states) {
    States part;
    for (const auto &[state, paths] : states)
      for (Ranges &ranges : where(condition, wanted, state, paths))
        put(part, state, std::move(ranges));
    return part;
  }

  /// Iterates to a fixed point, and returns the states that leave the loop. A
  /// state that has been at the header before, even in an earlier iteration of
  /// an outer loop, has already been followed from there.
  States runLoop(const Node &node, const States &entering) {
    const LoopModel &loop = model.loops[node.loop];
    States &seen = loopHeaders[&node];
    States worklist, exits;
    auto reachHeader = [&](const State &state, Ranges ranges) {
      if (std::optional<Ranges> added = seen[state].add(std::move(ranges)))
        put(worklist, state, std::move(*added));
    };
    for (const auto &[old, paths] : entering)
      for (Ranges ranges : paths) {
        State state = old;
        state.constants = constants.enterLoop(state.constants, loop);
        forget(ranges, loop.counter);
        if (domain.hasThresholds(loop.counter))
          setToZero(ranges, loop.counter);
        reachHeader(state, std::move(ranges));
      }
    while (!worklist.empty())
      for (const auto &[old, paths] :
           run(node.body, std::exchange(worklist, {}))) {
        std::optional<PathConstants::Set> after =
            constants.leaveLoop(old.constants, loop);
        for (Ranges &ranges :
             where(loop.continues, /*wanted=*/false, old, paths)) {
          if (!after)
            break;
          if (isThorough)
            setToZero(ranges, loop.last - loop.counter);
          else
            forget(ranges, loop.counter);
          put(exits,
              {old.core, constants.forgetUnused(*after, loop.end - 1),
               old.inFlight},
              std::move(ranges));
        }
        for (const auto &[next, parts] : takeBackEdge(loop, old, paths))
          for (Ranges ranges : parts) {
            domain.advance(ranges, loop.counter);
            reachHeader({old.core, next, old.inFlight}, std::move(ranges));
          }
      }
    return exits;
  }

  /// The constants with which the next iteration may start, each with the paths
  /// of this one that lead to them.
  std::map<PathConstants::Set, Paths>
  takeBackEdge(const LoopModel &loop, const State &state, const Paths &paths) {
    constexpr Interval fewValues{0, 7};
    std::map<PathConstants::Set, Paths> cases;
    for (Ranges &ranges : where(loop.continues, /*wanted=*/true, state, paths))
      cases[constants.advance(state.constants, loop)].add(std::move(ranges));
    for (auto [unknown, next] : constants.carriedBy(loop))
      for (const auto &[set, parts] : std::exchange(cases, {})) {
        if (budget.isSpent())
          return {};
        auto goOn = [&](std::optional<int64_t> value, const Ranges &part) {
          budget.spend(20 + 4 * part.size());
          cases[constants.carry(set, unknown, value)].add(part);
        };
        for (const Ranges &ranges : parts)
          domain.forEachCase(
              constants.simplify(state.constants, next), ranges,
              [&](Term value, const Ranges &part) {
                if (value.constant() || fewValues.contains(value->range))
                  domain.forEachValue(value, fewValues, part, goOn);
                else
                  goOn(std::nullopt, part);
              });
      }
    return cases;
  }

  States runAccesses(const Node &node, const States &states) {
    States next;
    for (const auto &[state, paths] : states) {
      if (state.inFlight && node.ownGuards.front().isTrue() &&
          tracker.isAwaitedBy(
              state.inFlight, *node.step->accesses.front(),
              constants.simplify(state.constants,
                                 node.step->accesses.front()->event->offset)))
        continue;
      State after = state;
      for (auto [access, guard] :
           llvm::zip(node.step->accesses, node.ownGuards)) {
        budget.spend(1);
        if (!state.inFlight) {
          if (auto parts = where(guard, /*wanted=*/true, state, paths);
              !parts.empty())
            issue(*access, state, parts, next);
        } else if (!InFlightTracker::precedesWorkOf(state.inFlight,
                                                    access->pipe)) {
          noteUnordered(state, paths, *access, guard);
        } else if (guard.isTrue()) {
          tracker.noteOrderedAccess(after.inFlight, *access);
        }
      }
      for (const Ranges &ranges : paths)
        put(next, after, ranges);
    }
    return next;
  }

  /// Checks `access` against the core's state, and adds to `into` a copy of
  /// `state` in which it is in flight.
  void issue(const Access &access, State state, ArrayRef<Ranges> paths,
             States &into) {
    // None, add, max and min.
    constexpr int64_t atomicModeCount = 4;
    const CoreState &core = *coreStates[state.core];
    int64_t mode = core.atomicModeOf(access);
    result.atomicModes[&access] |= 1U << (mode % atomicModeCount);
    if (core.isOutsideTask(access, lifted))
      for (const Ranges &ranges : paths)
        report({taskRace, "this access is outside the task", access.event},
               ranges);
    // Automatic synchronisation may make a scalar access wait for any pipe.
    if (std::optional<Misuse> stall = core.stall(lifted);
        stall && access.pipe == Pipe::S)
      for (const Ranges &ranges : paths)
        report(*stall, ranges);
    if (!tracker.needsTracking(access))
      return;
    Term offset = lifted.earlier(
        constants.simplify(state.constants, access.event->offset));
    state.inFlight = tracker.startAccess(access, offset, mode);
    // From here on, `counter - earlier(counter)` counts the iterations that
    // have begun since the access.
    for (Ranges ranges : paths) {
      for (int loop : model.loopsAround(*access.event)) {
        Term counter = model.loops[loop].counter;
        setToZero(ranges, counter - lifted.earlier(counter));
      }
      put(into, state, std::move(ranges));
    }
  }

  /// `later` runs under `guard`, and is not ordered after what is in flight.
  void noteUnordered(const State &state, const Paths &paths,
                     const Access &later, Term guard) {
    const InFlightTracker::Operation &earlier =
        tracker.operationOf(state.inFlight);
    if (earlier.wait) {
      if (!where(guard, /*wanted=*/true, state, paths).empty())
        result.notHeldByWait.insert({earlier.wait->event, later.event});
      return;
    }
    if (!tracker.mayConflict(*earlier.access, later))
      return;
    SmallVector<Ranges, 2> parts = where(guard, /*wanted=*/true, state, paths);
    if (earlier.atomicMode &&
        earlier.atomicMode == coreStates[state.core]->atomicModeOf(later))
      return;
    Term offset = constants.simplify(state.constants, later.event->offset);
    auto [entry, isNew] = pairNumbers.try_emplace(
        {state.inFlight.number, &later, offset}, result.unorderedPairs.size());
    if (isNew)
      result.unorderedPairs.push_back(
          {earlier.access, &later, earlier.offset, offset});
    for (const Ranges &ranges : parts)
      result.unorderedPairs[entry->second].paths.add(ranges);
  }

  /// Notes if `effect` signals another core or task, or takes a signal, while
  /// the operation in flight may be incomplete.
  void checkRelease(const Effect &effect, const Step &step,
                    const InFlight &inFlight, const Ranges &ranges) {
    if (tracker.completesWith(inFlight, effect.pipe))
      return;
    const InFlightTracker::Operation &operation = tracker.operationOf(inFlight);
    const Access *access = operation.access;
    if (effect.kind == Do::Send && access)
      result.incompleteAtSend.insert({access, effect.channel});
    else if (effect.kind == Do::Send)
      result.notHeldByWait.insert({operation.wait->event, step.event});
    else if (effect.kind == Do::Receive && !access)
      result.overtakenWaits.insert({operation.wait->event, step.event});
    else if (effect.kind == Do::ReleaseTask && access && access->isGlobal() &&
             access->writes())
      report({taskRace, "this write is outside the task", access->event,
              step.event},
             ranges);
  }

  /// Notes if an allocation may take memory that the operation in flight uses.
  void checkReuse(const Step &step, const InFlight &inFlight) {
    const Access *access = tracker.operationOf(inFlight).access;
    if (!access || access->isGlobal())
      return;
    const Buffer &old = lifted.bufferOf(*access->event);
    if (old.generation < step.x->value &&
        old.store == lifted.bufferOf(*step.event).store &&
        reported.insert({step.event, nullptr, ""}).second)
      result.potentialFaults.push_back(
          {"",
           step.event,
           nullptr,
           {},
           "this buffer may take memory that is still in use from before a "
           "reset",
           "'PipeBarrier<PIPE_ALL>()' before the reset would settle it"});
  }

  static bool holdsOnePipe(const Outcome &outcome) {
    return llvm::any_of(outcome.effects, [](const Effect &effect) {
      return effect.kind == Do::Receive && effect.pipe != Pipe::S;
    });
  }

  States runSync(const Step &step, const States &states) {
    // No id of a mutex or a cross-core flag is larger.
    constexpr int64_t lastId = 31;
    Interval ids{0, step.is(PipeOpFamily::Flag) ? AscendArch::eventIds - 1
                                                : lastId};
    // The core that `IBSet` or `IBWait` names matters only to CrossCoreOrder.
    bool needsOperand =
        step.is(PipeOpFamily::Flag) || step.is(PipeOpFamily::Barrier) ||
        step.is(PipeOpFamily::Mutex) || step.is(PipeOpFamily::Queue) ||
        isCrossCoreFlag(step.operation) || step.is(PipeOp::SyncAll);
    States next;
    // From a core state and an operand, to the next core state and the outcome.
    std::map<std::pair<unsigned, int64_t>, std::pair<unsigned, Outcome>>
        transitions;
    for (const auto &[old, paths] : states) {
      if (step.is(PipeOp::ResetBuffers) && old.inFlight)
        checkReuse(step, old.inFlight);
      auto apply = [&](int64_t x, const Ranges &ranges) {
        auto [entry, isNew] = transitions.try_emplace({old.core, x});
        auto &[nextCore, outcome] = entry->second;
        if (isNew) {
          CoreState core = *coreStates[old.core];
          outcome = core.apply(step, x, /*y=*/0, coreInBlock, lifted,
                               EarlyWait::Defer);
          nextCore = intern(std::move(core));
        }
        // The copies with something in flight would only repeat the misuse.
        if (outcome.misuse && !old.inFlight)
          report(*outcome.misuse, ranges);
        State state = old;
        state.core = nextCore;
        if (step.is(PipeOpFamily::Queue))
          state.constants = constants.forgetUnused(
              constants.with(state.constants, step.event->result, outcome.slot),
              step.event->position);
        if (!state.inFlight ||
            llvm::all_of(outcome.effects, [&](const Effect &effect) {
              checkRelease(effect, step, state.inFlight, ranges);
              return tracker.apply(effect, state.inFlight);
            }))
          put(next, state, ranges);
        if (!state.inFlight && holdsOnePipe(outcome))
          put(next, {state.core, state.constants, tracker.startWait(step)},
              ranges);
      };
      for (const Ranges &ranges : paths)
        domain.forEachValue(needsOperand
                                ? constants.simplify(old.constants, step.x)
                                : step.x.number(0),
                            ids, ranges, apply);
    }
    return next;
  }

  LiftedKernel &lifted;
  const SyncModel &model;
  Budget &budget;
  ArrayRef<Step> steps;
  bool isThorough;
  RangeDomain domain;
  PathConstants constants;
  InFlightTracker tracker;
  unsigned coreInBlock = 0;
  DataflowResult result;

  std::map<CoreState, unsigned> coreStateNumbers;
  std::vector<const CoreState *> coreStates;
  /// Indices into the result's `unorderedPairs`.
  llvm::DenseMap<std::tuple<unsigned, const Access *, Term>, size_t>
      pairNumbers;
  std::map<const Node *, States> loopHeaders;
  std::set<std::tuple<const Event *, const Event *, std::string>> reported;
};

} // namespace

DataflowResult analyzeCore(LiftedKernel &lifted, ArrayRef<Step> steps) {
  DataflowResult quick =
      CoreAnalysis(lifted, steps, /*isThorough=*/false).analyze();
  Budget &budget = lifted.prover.budget;
  if (quick.potentialFaults.empty() || budget.isSpent())
    return quick;
  // A misuse may lie on a path that only the solver can rule out. Both results
  // are sound, so the slower analysis gets just an eighth of the budget.
  int64_t kept = budget.stepsLeft() - budget.stepsLeft() / 8;
  budget.spend(kept);
  DataflowResult thorough =
      CoreAnalysis(lifted, steps, /*isThorough=*/true).analyze();
  bool isComplete = !budget.isSpent();
  budget.spend(-kept);
  return isComplete &&
                 thorough.potentialFaults.size() < quick.potentialFaults.size()
             ? thorough
             : quick;
}

} // namespace kopt::pipes
