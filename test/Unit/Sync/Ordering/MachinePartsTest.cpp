#include "Sync/Ordering/Deadlock.h"
#include "Sync/Ordering/HappensBeforeMachine.h"

#include <gtest/gtest.h>

using namespace kopt;

namespace {

using Kind = Hazard::Kind;
using Kinds = std::vector<Kind>;

Action action(Primitive kind, unsigned flags = 0,
              std::array<int64_t, 3> operands = {}) {
  return {.kind = kind, .flags = flags, .operands = operands};
}

Kinds kindsOf(ArrayRef<Hazard> hazards) {
  Kinds kinds;
  for (const Hazard &hazard : hazards)
    kinds.push_back(hazard.kind);
  return kinds;
}

/// The parts, for one cluster of two blocks with two warps each.
struct MachineParts : testing::Test {
  static constexpr unsigned otherBlock = 64;
  static constexpr int64_t mbarrier = 1024;

  /// Blocks the thread at an action, for a part to handle.
  unsigned at(unsigned thread, Primitive kind, unsigned flags = 0,
              std::array<int64_t, 3> operands = {}) {
    scheduler.block(thread, action(kind, flags, operands));
    return thread;
  }
  AccessRecord record(unsigned thread, unsigned flags, int64_t start = 0,
                      int32_t bytes = 4) {
    return {.by = {.thread = thread, .flags = flags},
            .epoch = clocks.epochOf(thread),
            .token = flags & InAnyQueue ? queues.issue(thread, flags) : 0,
            .value = thread,
            .start = start,
            .bytes = bytes};
  }
  void order(unsigned first, unsigned second) {
    clocks.learn(second, clocks.publish(first));
  }
  Kinds found() const { return kindsOf(log.all()); }

  MachineSetup setup{.blockThreads = 64, .blocks = 2, .clusterBlocks = 2};
  Budget budget;
  HazardLog log{setup, budget};
  Scheduler scheduler{setup, budget};
  ThreadClocks clocks{setup, budget};
  ReleaseAcquire fences{setup, budget, clocks};
  AsyncQueues queues{setup, scheduler, clocks, log};
  ShadowMemory memory{setup, budget, clocks, fences, queues, log};
  WarpCollectives warps{setup, scheduler, clocks, log};
  Barriers barriers{setup, scheduler, clocks, fences, log};
  Clusters clusters{setup, scheduler, clocks, fences, memory, log};
  Mbarriers mbarriers{setup, scheduler, clocks, fences, queues, log};
};

/// Gives each thread a fixed list of actions.
struct Script : ThreadProgram {
  void resume(unsigned thread, HappensBeforeMachine &machine) override {
    for (size_t &next = positions[thread]; next < actions[thread].size();)
      if (!machine.perform(thread, actions[thread][next++]))
        return;
    machine.exit(thread);
  }

  std::map<unsigned, std::vector<Action>> actions;
  std::map<unsigned, size_t> positions;
};

} // namespace

TEST(VectorClock, JoinKeepsTheLaterEpochOfEachAgent) {
  VectorClock a = VectorClockBuilder()
                      .add(Moment{0, 1, 3})
                      .take()
                      .fenced(/*inShared=*/true, /*inGlobal=*/false);
  VectorClock b =
      VectorClockBuilder().add(Moment{0, 1, 5}).add(Moment{2, 0, 1}).take();
  VectorClock both = join(a, b);
  EXPECT_TRUE(both.knows({0, 1, 5}));
  EXPECT_FALSE(both.knows({0, 1, 6}));
  EXPECT_TRUE(both.knowsFenced({0, 1, 3}, /*isShared=*/true));
  EXPECT_FALSE(both.knowsFenced({0, 1, 3}, /*isShared=*/false));
  EXPECT_FALSE(both.knowsFenced({0, 1, 4}, /*isShared=*/true));
  EXPECT_FALSE(both.knowsAnyOf(1));
  EXPECT_FALSE(a.knows({2, 0, 1}));
}

TEST_F(MachineParts, SetupGivesAByteOneLocation) {
  constexpr int64_t unit = SharedLayout::remoteUnit;
  EXPECT_EQ(setup.locate(otherBlock, 12), uint64_t(unit + 12));
  EXPECT_EQ(setup.locate(0, 2 * unit + 12), uint64_t(unit + 12));
  EXPECT_EQ(setup.locate(otherBlock, unit + 12), 12U);
  EXPECT_EQ(setup.warpOf(100).first, 96U);
  EXPECT_EQ(setup.warpgroupOf(3).end, 64U);
}

TEST_F(MachineParts, LogKeepsOneHazardForEachPairOfEvents) {
  log.report(Kind::Race, {.thread = 0, .tag = 1}, {1});
  log.report(Kind::Race, {.thread = 2, .tag = 2}, {3});
  EXPECT_EQ(log.all().size(), 1U);
  setup.tagsAreEvents = true;
  log.report(Kind::Race, {.thread = 2, .tag = 2}, {3});
  EXPECT_EQ(log.all().size(), 2U);
}

TEST_F(MachineParts, SchedulerRunsTheChosenThreadsFirst) {
  setup.isReversed = true;
  setup.firstThreads = {5};
  std::vector<unsigned> ran;
  auto resume = [&](unsigned thread) {
    ran.push_back(thread);
    scheduler.exit(thread);
  };
  EXPECT_EQ(scheduler.run(
                resume, [](bool) { return false; }, nullptr),
            Scheduler::Outcome::AllExited);
  ASSERT_EQ(ran.size(), 128U);
  EXPECT_EQ(ran[0], 5U);
  EXPECT_EQ(ran[1], 127U);
}

TEST_F(MachineParts, SchedulerTellsPollingFromDeadlock) {
  auto noWork = [](bool) { return false; };
  EXPECT_EQ(scheduler.run([](unsigned) {}, noWork, nullptr),
            Scheduler::Outcome::Unfinished);
  EXPECT_EQ(scheduler.run([&](unsigned each) { at(each, Primitive::Barrier); },
                          noWork, nullptr),
            Scheduler::Outcome::Deadlocked);
}

TEST_F(MachineParts, ClocksPublishOnlyThePast) {
  Moment before = clocks.now(0);
  order(0, 1);
  order(1, 2);
  EXPECT_TRUE(clocks.of(2).knows(before));
  EXPECT_FALSE(clocks.of(2).knows(clocks.now(0)));
}

TEST_F(MachineParts, RelaxedFlagNeedsAFenceOnEachSide) {
  constexpr uint64_t flag = MachineSetup::firstGlobal;
  Moment data = clocks.now(0);
  fences.fence(0, Releases, Scope::Device);
  fences.write(0, action(Primitive::Access, Writes | IsAtomic), flag);
  fences.read(otherBlock, action(Primitive::Access, Reads | IsAtomic), flag);
  fences.fence(otherBlock, Acquires, Scope::Block);
  EXPECT_FALSE(clocks.of(otherBlock).knows(data));
  fences.fence(otherBlock, Acquires, Scope::Device);
  EXPECT_TRUE(clocks.of(otherBlock).knows(data));
}

TEST_F(MachineParts, StoreEndsAReleaseSequence) {
  Action acquire = action(Primitive::Access, Reads | IsAtomic | Acquires);
  Moment data = clocks.now(0);
  fences.write(0, action(Primitive::Access, Writes | IsAtomic | Releases), 0);
  fences.write(1, action(Primitive::Access, Reads | Writes | IsAtomic), 0);
  fences.read(2, acquire, 0);
  EXPECT_TRUE(clocks.of(2).knows(data));
  fences.write(1, action(Primitive::Access, Writes | IsAtomic), 0);
  fences.read(3, acquire, 0);
  EXPECT_FALSE(clocks.of(3).knows(data));
}

TEST_F(MachineParts, WaitLeavesTheNewestGroupsInFlight) {
  AccessRecord older = record(0, Writes | InCopyQueue);
  queues.commit(0, InCopyQueue);
  AccessRecord newer = record(0, Writes | InCopyQueue);
  queues.commit(0, InCopyQueue);
  queues.wait(at(0, Primitive::WaitGroups, InCopyQueue, {1}));
  EXPECT_TRUE(memory.happensBefore(older, 0));
  EXPECT_FALSE(memory.happensBefore(older, 1));
  EXPECT_FALSE(memory.happensBefore(newer, 0));
}

TEST_F(MachineParts, WgmmaWaitNeedsTheWholeWarpgroup) {
  queues.commit(0, InWgmmaQueue);
  queues.wait(at(0, Primitive::WaitGroups, InWgmmaQueue));
  EXPECT_FALSE(queues.finishWgmmaWaits());
  for (unsigned thread = 1; thread < setup.blockThreads; ++thread)
    queues.commit(thread, InWgmmaQueue);
  EXPECT_TRUE(queues.finishWgmmaWaits());
  EXPECT_TRUE(scheduler.isReady(0));
}

TEST_F(MachineParts, MemoryReportsTheBytesOfARace) {
  memory.add(record(0, Writes, /*start=*/0, /*bytes=*/6));
  memory.add(record(1, Reads, /*start=*/6, /*bytes=*/2));
  order(0, 2);
  memory.add(record(2, Reads));
  EXPECT_EQ(found(), Kinds{});
  memory.add(record(3, Reads, /*start=*/4));
  ASSERT_EQ(found(), Kinds{Kind::Race});
  EXPECT_EQ(log.all()[0].second.thread, 3U);
  EXPECT_EQ(log.all()[0].address, 4U);
  EXPECT_EQ(log.all()[0].bytes, 2);
}

TEST_F(MachineParts, AtomicsRaceOnlyBeyondTheirScope) {
  auto addFrom = [&](unsigned thread) {
    AccessRecord add = record(thread, Reads | Writes | IsAtomic);
    add.scope = Scope::Block;
    memory.add(add);
  };
  addFrom(0);
  addFrom(40);
  EXPECT_EQ(found(), Kinds{});
  addFrom(otherBlock);
  EXPECT_EQ(found(), Kinds{Kind::Race});
}

TEST_F(MachineParts, BulkCopyNeedsAProxyFence) {
  memory.add(record(0, Writes));
  clocks.fenceProxy(0, /*flags=*/0);
  memory.add(record(0, Writes, /*start=*/4));
  memory.add(record(0, Reads | InBulkQueue | InAsyncProxy));
  EXPECT_EQ(found(), Kinds{});
  memory.add(record(0, Reads | InBulkQueue | InAsyncProxy, /*start=*/4));
  EXPECT_EQ(found(), Kinds{Kind::ProxyFence});
}

TEST_F(MachineParts, ShuffleExchangesValuesAndOrdersNothing) {
  Moment before = clocks.now(0);
  warps.arrive(at(0, Primitive::Shuffle, 0, {0b11, 10, 1}));
  EXPECT_TRUE(scheduler.isBlocked(0));
  warps.arrive(at(1, Primitive::Shuffle, 0, {0b11, 11, 7}));
  EXPECT_EQ(scheduler.resultOf(0), 11);
  EXPECT_EQ(warps.sourceTag(1), std::nullopt);
  EXPECT_FALSE(clocks.of(1).knows(before));
  warps.arrive(at(0, Primitive::WarpBarrier, 0, {0b11}));
  warps.arrive(at(1, Primitive::WarpBarrier, 0, {0b11}));
  EXPECT_TRUE(clocks.of(1).knows(before));
  warps.arrive(at(2, Primitive::WarpBarrier, 0, {0b11}));
  EXPECT_EQ(found(), Kinds{Kind::Mask});
}

TEST_F(MachineParts, ExitOpensABlockBarrier) {
  Moment before = clocks.now(0);
  for (unsigned thread = 1; thread < setup.blockThreads; ++thread)
    barriers.arrive(at(thread, Primitive::Barrier, 0, {0, 0, thread % 2}));
  EXPECT_EQ(barriers.arrivedAt(0, 0), 63);
  scheduler.exit(0);
  clocks.onExit(0);
  barriers.onExit(0);
  EXPECT_EQ(scheduler.resultOf(1), 32);
  EXPECT_TRUE(clocks.of(1).knows(before));
  EXPECT_EQ(found(), Kinds{});
}

TEST_F(MachineParts, NamedBarrierCountsWholeWarps) {
  for (unsigned thread = 0; thread < 40; ++thread)
    barriers.arrive(at(thread, Primitive::Barrier, 0, {3, 64}));
  EXPECT_EQ(explainDeadlock(setup, scheduler, barriers, mbarriers).detail,
            "barrier 3 gets 32 of its 64 threads");
  for (unsigned thread = 40; thread < 64; ++thread)
    barriers.arrive(at(thread, Primitive::Barrier, 0, {3, 64}));
  EXPECT_TRUE(scheduler.isReady(0));
}

TEST_F(MachineParts, RemoteAccessMustPrecedeItsOwnersExit) {
  for (unsigned thread = 0; thread < setup.threadCount(); ++thread)
    clusters.arrive(at(thread, Primitive::ClusterArrive));
  clusters.wait(at(0, Primitive::ClusterWait));
  clusters.addRemoteAccess(record(0, Reads, SharedLayout::remoteUnit));
  EXPECT_EQ(found(), Kinds{});
  for (unsigned thread = otherBlock; thread < setup.threadCount(); ++thread) {
    scheduler.exit(thread);
    clocks.onExit(thread);
    clusters.onExit(thread);
  }
  ASSERT_EQ(found(), Kinds{Kind::ClusterExit});
  EXPECT_EQ(log.all()[0].detail, "may have exited");
}

TEST_F(MachineParts, MbarrierWaitsForArrivalsAndBytes) {
  mbarriers.perform(at(0, Primitive::MbarrierInit, 0, {mbarrier, 1}));
  mbarriers.perform(at(0, Primitive::MbarrierArrive, 0, {mbarrier, 1, 32}));
  mbarriers.perform(at(1, Primitive::MbarrierWait, ByParity, {mbarrier, 0}));
  AccessRecord copy = record(0, Writes | OnMbarrier);
  mbarriers.perform(at(0, Primitive::MbarrierCompleteTx, 0, {mbarrier, 16}));
  EXPECT_EQ(explainDeadlock(setup, scheduler, barriers, mbarriers).detail,
            "phase 0 of the mbarrier expects 16 bytes more than its copies "
            "bring");
  mbarriers.perform(at(0, Primitive::MbarrierCompleteTx, 0, {mbarrier, 16}));
  EXPECT_TRUE(scheduler.isReady(1));
  EXPECT_TRUE(memory.happensBefore(copy, 1));
  EXPECT_FALSE(memory.happensBefore(copy, 0));
  EXPECT_EQ(found(), Kinds{});
}

TEST_F(MachineParts, ArrivalMustFollowThePreviousPhase) {
  mbarriers.perform(at(0, Primitive::MbarrierInit, 0, {mbarrier, 1}));
  mbarriers.perform(at(0, Primitive::MbarrierArrive, 0, {mbarrier, 1}));
  mbarriers.perform(at(1, Primitive::MbarrierArrive, 0, {mbarrier, 1}));
  EXPECT_EQ(scheduler.resultOf(1), 1);
  EXPECT_EQ(found(), Kinds{Kind::LoosePhase});
  mbarriers.overwrite(mbarrier + 4, /*bytes=*/4);
  EXPECT_FALSE(mbarriers.statusFor(1).isInitialized);
}

TEST_F(MachineParts, UnsizedAccessCoversItsWholeTile) {
  setup.extents = {{256, 128}};
  TileSizes tiles(setup);
  TileSizes::Tile inside = tiles.resolve(288, InWgmmaQueue);
  EXPECT_EQ(inside.start, 256);
  EXPECT_EQ(inside.bytes, 128);
  EXPECT_EQ(tiles.resolve(384, InWgmmaQueue).bytes, 16);
}

TEST(HappensBeforeMachine, FindsARaceInEitherSchedule) {
  auto run = [](bool hasBarrier, bool isReversed) {
    Script script;
    script.actions[0] = {action(Primitive::Access, Writes, {0, 4})};
    for (unsigned thread = 0; hasBarrier && thread < 2; ++thread)
      script.actions[thread].push_back(action(Primitive::Barrier));
    script.actions[1].push_back(action(Primitive::Access, Reads, {0, 4}));
    Budget budget;
    HappensBeforeMachine machine({.blockThreads = 2, .isReversed = isReversed},
                                 budget);
    EXPECT_TRUE(machine.run(script));
    return kindsOf(machine.hazards);
  };
  for (bool isReversed : {false, true}) {
    EXPECT_EQ(run(/*hasBarrier=*/false, isReversed), Kinds{Kind::Race});
    EXPECT_EQ(run(/*hasBarrier=*/true, isReversed), Kinds{});
  }
}
