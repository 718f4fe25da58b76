// The machine's scheduler, and what it says when no thread can go on.
#include "Machine.h"

#include "kernel-opt/Support/Text.h"
#include "kernel-opt/Target/Arch.h"

#include <numeric>

namespace kopt {

Machine::Machine(MachineSetup given, Budget &budget)
    : setup(std::move(given)), budget(budget),
      threads(setup.blocks * setup.blockThreads), blocks(setup.blocks),
      clusters(setup.blocks / setup.clusterBlocks) {
  for (Block &block : blocks)
    block.live = block.agents = setup.blockThreads;
}

void Machine::report(Hazard hazard) {
  constexpr size_t mostHazards = 4096;
  if (hazards.size() >= mostHazards)
    return budget.spend(budget.stepsLeft());
  if (reported
          .emplace(hazard.kind, hazard.first.site, hazard.second.site,
                   setup.tagsAreEvents ? hazard.first.tag : 0,
                   setup.tagsAreEvents ? hazard.second.tag : 0)
          .second)
    hazards.push_back(std::move(hazard));
}

void Machine::publish(unsigned thread, ClockBuilder &into, bool isRelaxed) {
  Thread &self = threads[thread];
  if (isRelaxed) {
    into.add(self.released[static_cast<size_t>(Scope::Cluster)]);
    return;
  }
  into.add(self.clock).add(now(thread));
  ++self.epoch;
}

void Machine::wake(unsigned thread, int64_t result) {
  threads[thread].state = State::Ready;
  threads[thread].result = result;
  hasProgressed = true;
}

void Machine::learn(unsigned thread, const Clock &clock) {
  constexpr size_t mostJoins = 4096;
  Clock &own = threads[thread].clock;
  if (joins.size() > mostJoins)
    joins.clear();
  // The entry keeps both clocks alive, so that their addresses stay theirs.
  auto [entry, isNew] = joins.try_emplace({own.identity(), clock.identity()});
  if (isNew) {
    entry->second = {own, clock, kopt::join(own, clock)};
    budget.spend(1 + setup.blockThreads / 64);
  }
  own = entry->second[2];
}

void Machine::dispatch(unsigned thread, const Action &action) {
  Thread &self = threads[thread];
  unsigned cluster = domainOf(thread, Scope::Cluster);
  switch (action.kind) {
  case Primitive::Barrier:
    return arriveAtBarrier(thread, action);
  case Primitive::WarpBarrier:
  case Primitive::Shuffle:
  case Primitive::Ballot:
  case Primitive::WarpCombine:
    if (!(action.operands[0] >> numberOf(thread) % warpSize & 1)) {
      report({Hazard::Kind::Mask,
              partyOf(thread, action),
              {thread},
              0,
              0,
              "leaves out the calling lane"});
      return abandon(thread);
    }
    return tryWarp(thread);
  case Primitive::ClusterArrive:
    publish(thread, clusters[cluster].arrivals, action.flags & IsRelaxed);
    clusters[cluster].initializations.add(self.releasedInits);
    ++self.clusterArrivals;
    wake(thread);
    return tryCluster(cluster);
  case Primitive::ClusterWait:
    if (clusters[cluster].rounds > self.clusterWaits)
      passCluster(thread);
    return;
  case Primitive::GridBarrier:
    join(grid, thread);
    return tryGrid();
  case Primitive::PhaseInit:
  case Primitive::PhaseArrive:
  case Primitive::PhaseComplete:
  case Primitive::PhaseArriveAfterCopies:
  case Primitive::PhaseTest:
  case Primitive::PhaseWait:
    return usePhase(thread, action);
  case Primitive::Fence:
    fence(thread, action.flags, action.scope);
    break;
  case Primitive::ProxyFence: {
    if (action.flags & OnlyGlobal)
      break;
    ClockBuilder known;
    publish(thread, known);
    self.clock = known.take().fenced();
    budget.spend(setup.blockThreads / 32);
    break;
  }
  case Primitive::Commit:
    commit(thread, action.flags);
    break;
  case Primitive::WaitGroups:
    if (action.flags & InMmaQueue)
      return productWaits.push_back(thread);
    waitForGroups(thread, action);
    break;
  case Primitive::Unknown:
    return abandon(thread);
  default:
    break;
  }
  self.state = State::Ready;
}

std::optional<int64_t> Machine::perform(unsigned thread, const Action &action) {
  if (action.kind == Primitive::Access) {
    access(thread, action);
    return 0;
  }
  Thread &self = threads[thread];
  budget.spend(2);
  self.state = State::Blocked;
  self.waitsFor = action;
  dispatch(thread, action);
  return self.state == State::Ready ? std::optional(self.result) : std::nullopt;
}

void Machine::exit(unsigned thread) {
  threads[thread].state = State::Exited;
  hasProgressed = true;
  Block &block = blocks[blockOf(thread)];
  --block.live;
  block.exited = thread;
  // What it did comes before whatever follows a barrier that it let through.
  publish(thread, block.departed);
  auto [first, end] = warpOf(thread);
  for (unsigned other = first; other < end; ++other)
    if (threads[other].state == State::Blocked) {
      tryWarp(other);
      tryCountedBarrier(other);
    }
  for (auto &[id, gathering] : block.barriers)
    tryWholeBarrier(blockOf(thread), gathering);
  if (auto queue = threads[thread].queues.find(InBulkQueue);
      queue != threads[thread].queues.end() && queue->second.reader.site) {
    const Queue &bulk = queue->second;
    if (bulk.open[0] ||
        llvm::any_of(llvm::drop_begin(bulk.committed, bulk.haveRead),
                     [](const auto &groups) { return groups.back()[0] != 0; }))
      report({Hazard::Kind::Abandoned, bulk.reader, {thread}});
  }
  if (setup.clusterBlocks > 1 || threads[thread].clusterArrivals > 0)
    checkExit(thread);
  tryGrid();
}

bool Machine::run(Program &program, llvm::function_ref<bool()> isDone) {
  // A thread that polls gets this many rounds to see a change.
  constexpr unsigned mostIdleRounds = 8;
  std::vector<unsigned> order(threads.size());
  std::iota(order.begin(), order.end(), 0);
  if (setup.isReversed)
    std::reverse(order.begin(), order.end());
  order.insert(order.begin(), setup.firstThreads.begin(),
               setup.firstThreads.end());
  for (unsigned idle = 0; idle < mostIdleRounds;) {
    hasProgressed = false;
    bool hasRun = false;
    for (unsigned thread : order) {
      if (threads[thread].state != State::Ready)
        continue;
      hasRun = true;
      program.resume(thread, *this);
      if (budget.stepsLeft() <= 0 || (isDone && isDone()))
        return false;
    }
    budget.spend(order.size() / 32);
    if (budget.isSpent())
      return false;
    if (!finishBackgroundWork() && !hasRun)
      break;
    idle = hasProgressed ? 0 : idle + 1;
  }
  auto isIn = [&](State state) {
    return llvm::any_of(
        threads, [&](const Thread &each) { return each.state == state; });
  };
  if (isIn(State::Ready) || isIn(State::Abandoned))
    return false;
  if (isIn(State::Blocked))
    explainDeadlock();
  return true;
}

static bool isWarpOperation(Primitive kind) {
  return kind >= Primitive::WarpBarrier && kind <= Primitive::WarpCombine;
}

void Machine::explainDeadlock() {
  auto waiting = [&](unsigned thread) {
    return partyOf(thread, threads[thread].waitsFor);
  };
  SmallVector<unsigned> blocked;
  for (unsigned thread = 0; thread < threads.size(); ++thread)
    if (threads[thread].state == State::Blocked)
      blocked.push_back(thread);
  for (unsigned thread : blocked) {
    const Action &action = threads[thread].waitsFor;
    auto [first, end] = warpOf(thread);
    for (unsigned other = first; isWarpOperation(action.kind) && other < end;
         ++other) {
      const Action &theirs = threads[other].waitsFor;
      if (threads[other].state != State::Blocked ||
          !(action.operands[0] >> (other - first) & 1) ||
          theirs.kind == Primitive::PhaseWait ||
          (theirs.kind == action.kind &&
           theirs.operands[0] == action.operands[0]))
        continue;
      return report({Hazard::Kind::Mask, waiting(thread), waiting(other), 0, 0,
                     theirs.site == action.site
                         ? "names a lane that passes another mask"
                         : "names a lane that never gets here"});
    }
  }
  // A barrier of the whole block is stuck because of another, if there is one.
  auto rank = [&](unsigned thread) {
    const Action &action = threads[thread].waitsFor;
    if (action.kind == Primitive::PhaseWait) {
      const Phase &phase = phases[locate(thread, action.operands[0])];
      return phase.bytes != 0 ? 0 : phase.pending != phase.expected ? 1 : 2;
    }
    return action.kind == Primitive::Barrier && action.operands[1] > 0 ? 2 : 3;
  };
  unsigned cause = *llvm::min_element(
      blocked, [&](unsigned a, unsigned b) { return rank(a) < rank(b); });
  const Action &action = threads[cause].waitsFor;
  Hazard hazard{Hazard::Kind::Deadlock, waiting(cause), {cause}};
  for (unsigned other : blocked)
    if (threads[other].waitsFor.site != action.site)
      hazard.second = waiting(other);
  if (action.kind == Primitive::PhaseWait) {
    const Phase &phase = phases[locate(cause, action.operands[0])];
    hazard.detail = !phase.isInitialized ? "the mbarrier is not initialised"
                    : phase.pending == 0 && phase.bytes == 0
                        ? "no arrival expects the bytes of a tensor copy"
                    : phase.pending > 0
                        ? "phase " + std::to_string(phase.moment.epoch) +
                              " of the mbarrier gets " +
                              std::to_string(phase.expected - phase.pending) +
                              " of its " + counted(phase.expected, "arrival")
                        : "phase " + std::to_string(phase.moment.epoch) +
                              " of the mbarrier expects " +
                              counted(std::abs(phase.bytes), "byte") +
                              (phase.bytes > 0 ? " more" : " fewer") +
                              " than its copies bring";
    if (phase.last.site && !hazard.second.site)
      hazard.second = phase.last;
  } else if (action.kind == Primitive::Barrier && action.operands[1] > 0) {
    hazard.detail =
        "barrier " + std::to_string(action.operands[0]) + " gets " +
        std::to_string(
            blocks[blockOf(cause)].barriers[action.operands[0]].arrived) +
        " of its " + counted(action.operands[1], "thread");
  } else {
    hazard.kind = Hazard::Kind::Divergence;
  }
  report(std::move(hazard));
}

std::vector<int64_t> Machine::finalState() const {
  std::vector<int64_t> state;
  for (const auto &[location, phase] : phases)
    state.insert(state.end(), {phase.expected, phase.pending, phase.bytes,
                               phase.moment.epoch % 2});
  for (const Block &block : blocks)
    for (const auto &[id, gathering] : block.barriers)
      state.push_back(gathering.arrived);
  for (const Thread &thread : threads) {
    state.push_back(thread.clusterArrivals - thread.clusterWaits);
    for (const auto &[kind, queue] : thread.queues)
      state.push_back(queue.committed.size() - queue.haveRead);
  }
  return state;
}

} // namespace kopt
