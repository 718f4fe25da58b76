// The machine's barriers: of a warp, of a block, named, of a cluster and of the
// grid. A thread that has exited counts as arrived, unless a count is given.
#include "Machine.h"

#include "kernel-opt/Target/Arch.h"

namespace kopt {

std::pair<unsigned, unsigned> Machine::warpOf(unsigned thread) const {
  unsigned first = thread - numberOf(thread) % warpSize;
  return {first, std::min(first + warpSize,
                          (blockOf(thread) + 1) * setup.blockThreads)};
}

void Machine::tryWarp(unsigned thread) {
  const Action &action = threads[thread].waitsFor;
  if (action.kind < Primitive::WarpBarrier ||
      action.kind > Primitive::WarpCombine)
    return;
  auto [first, end] = warpOf(thread);
  uint32_t mask = action.operands[0], present = 0, truths = 0;
  SmallVector<unsigned, warpSize> members;
  for (unsigned other = end; other-- > first;) {
    const Thread &lane = threads[other];
    if (!(mask >> (other - first) & 1) || lane.state == State::Exited)
      continue;
    if (lane.state != State::Blocked || lane.waitsFor.kind != action.kind ||
        static_cast<uint32_t>(lane.waitsFor.operands[0]) != mask)
      return;
    members.push_back(other);
    present |= 1U << (other - first);
    truths |= (lane.waitsFor.operands[1] != 0) << (other - first);
  }
  Clock all;
  if (action.kind == Primitive::WarpBarrier) {
    ClockBuilder builder;
    for (unsigned member : members)
      publish(member, builder);
    all = builder.take();
  }
  for (unsigned member : members) {
    const Action &own = threads[member].waitsFor;
    int64_t result = static_cast<int32_t>(truths);
    if (own.kind == Primitive::WarpBarrier)
      threads[member].clock = all;
    if (own.kind == Primitive::Shuffle) {
      unsigned source = own.operands[2] & (warpSize - 1);
      threads[member].sourceTag.reset();
      if (present >> source & 1) {
        result = threads[first + source].waitsFor.operands[1];
        threads[member].sourceTag = threads[first + source].waitsFor.tag;
      }
    }
    wake(member, result);
  }
}

void Machine::join(Gathering &gathering, unsigned thread) {
  const Action &action = threads[thread].waitsFor;
  if (gathering.arrived == 0)
    gathering.first = partyOf(thread, action);
  if (unsigned mate =
          gathering.waiting.empty() ? thread : gathering.waiting.back();
      (action.flags & IsWarpUniform) && warpOf(mate) == warpOf(thread) &&
      threads[mate].waitsFor.site != action.site)
    report({Hazard::Kind::Divergence, partyOf(mate, threads[mate].waitsFor),
            partyOf(thread, action)});
  publish(thread, gathering.clock);
  gathering.released.add(threads[thread].released.back());
  gathering.truths += action.operands[2] != 0;
  ++gathering.arrived;
  if (action.flags & OnlyArrives)
    wake(thread);
  else
    gathering.waiting.push_back(thread);
}

void Machine::release(Gathering &gathering) {
  Clock clock = gathering.clock.take(), released = gathering.released.take();
  for (unsigned thread : std::exchange(gathering.waiting, {})) {
    threads[thread].clock = clock;
    // One thread may then raise a flag for what the others have fenced.
    threads[thread].released.back() = released;
    wake(thread, gathering.truths);
  }
  gathering.arrived = gathering.truths = 0;
}

void Machine::tryWholeBarrier(unsigned index, Gathering &gathering) {
  Block &block = blocks[index];
  if (gathering.expected != 0 || gathering.arrived == 0 ||
      gathering.arrived < block.live)
    return;
  const Party &first = gathering.first;
  if ((first.flags & NeedsEveryThread) && block.live < setup.blockThreads)
    report({Hazard::Kind::Divergence, first, {block.exited}});
  for (unsigned thread : gathering.waiting)
    if (const Action &action = threads[thread].waitsFor;
        action.site != first.site && !(action.flags & first.flags & AtAnySite))
      report({Hazard::Kind::Divergence, first, partyOf(thread, action)});
  Clock departed = block.departed.take();
  block.departed.add(departed);
  gathering.clock.add(departed);
  release(gathering);
}

/// A warp arrives as one, and counts in full however many lanes it has left.
void Machine::tryCountedBarrier(unsigned thread) {
  Action action = threads[thread].waitsFor;
  if (action.kind != Primitive::Barrier || action.operands[1] == 0 ||
      threads[thread].state != State::Blocked || threads[thread].hasArrived)
    return;
  auto [first, end] = warpOf(thread);
  for (unsigned other = end; other-- > first;)
    if (const Thread &lane = threads[other];
        lane.state != State::Exited &&
        (lane.state != State::Blocked || lane.waitsFor.kind != action.kind ||
         lane.waitsFor.operands[0] != action.operands[0] || lane.hasArrived))
      return;
  Block &block = blocks[blockOf(thread)];
  Gathering &gathering = block.barriers[action.operands[0]];
  if (gathering.rounds.epoch == 0 && gathering.rounds.agent == 0)
    gathering.rounds = {blockOf(thread), block.agents++, 0};
  if (!threads[thread].clock.knows(gathering.rounds))
    report(
        {Hazard::Kind::LoosePhase, partyOf(thread, action), gathering.first});
  if (gathering.arrived > 0 && gathering.expected != action.operands[1])
    return report({Hazard::Kind::Deadlock, partyOf(thread, action),
                   gathering.first, 0, 0,
                   "barrier " + std::to_string(action.operands[0]) +
                       " is given two different counts"});
  gathering.expected = action.operands[1];
  int64_t before = gathering.arrived;
  for (unsigned other = first; other < end; ++other)
    if (threads[other].state == State::Blocked) {
      threads[other].hasArrived = true;
      join(gathering, other);
    }
  gathering.arrived = before + warpSize;
  if (gathering.arrived >= gathering.expected) {
    ++gathering.rounds.epoch;
    gathering.clock.add(gathering.rounds);
    release(gathering);
  }
}

void Machine::arriveAtBarrier(unsigned thread, const Action &action) {
  threads[thread].hasArrived = false;
  if (action.operands[1] != 0)
    return tryCountedBarrier(thread);
  Gathering &gathering = blocks[blockOf(thread)].barriers[action.operands[0]];
  if (gathering.arrived > 0 && gathering.expected != 0)
    return abandon(thread);
  gathering.expected = 0;
  join(gathering, thread);
  tryWholeBarrier(blockOf(thread), gathering);
}

void Machine::passCluster(unsigned thread) {
  const Cluster &cluster = clusters[domainOf(thread, Scope::Cluster)];
  learn(thread, cluster.completed);
  threads[thread].knownInits = cluster.initialized;
  uint32_t &most = blocks[blockOf(thread)].clusterWaits;
  most = std::max(most, ++threads[thread].clusterWaits);
  wake(thread);
}

void Machine::tryCluster(unsigned index) {
  Cluster &cluster = clusters[index];
  unsigned size = setup.clusterBlocks * setup.blockThreads,
           first = index * size;
  for (; cluster.counted < size; ++cluster.counted)
    if (const Thread &thread = threads[first + cluster.counted];
        thread.state != State::Exited &&
        thread.clusterArrivals <= cluster.rounds)
      return;
  cluster.counted = 0;
  cluster.completed = cluster.arrivals.take();
  cluster.initialized = cluster.initializations.add(cluster.initialized).take();
  ++cluster.rounds;
  for (unsigned thread = first; thread < first + size; ++thread)
    if (threads[thread].state == State::Blocked &&
        threads[thread].waitsFor.kind == Primitive::ClusterWait)
      passCluster(thread);
}

void Machine::tryGrid() {
  if (grid.arrived == 0)
    return;
  int64_t live = 0;
  for (const Block &block : blocks) {
    // A block that has gone never adds to the grid's counter.
    if (block.live == 0)
      return;
    live += block.live;
  }
  if (grid.arrived < live)
    return;
  for (Block &block : blocks) {
    Clock departed = block.departed.take();
    block.departed.add(departed);
    grid.clock.add(departed);
  }
  release(grid);
}

} // namespace kopt
