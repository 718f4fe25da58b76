// The parts of the Ascend verifier, on steps and terms that are made by hand.
#include "Sync/Ascend/Channels.h"
#include "Sync/Ascend/Proof/InFlight.h"
#include "Sync/Ascend/Proof/RunCounts.h"
#include "Sync/Ascend/Replay/Trace.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"

#include <gtest/gtest.h>

using namespace kopt;
using namespace kopt::pipes;

namespace {

/// An empty kernel on four blocks, each of a cube core and two vector cores.
class Ascend : public testing::Test {
protected:
  Ascend() {
    llvm::Function *function = llvm::Function::Create(
        llvm::FunctionType::get(llvm::Type::getVoidTy(context),
                                /*isVarArg=*/false),
        llvm::Function::ExternalLinkage, "kernel", module);
    llvm::ReturnInst::Create(context,
                             llvm::BasicBlock::Create(context, "", function));
    function->addFnAttr(coreMixAttribute, std::to_string(static_cast<int>(
                                              CoreMix::CubeAndTwoVectors)));
    kernel.function = function;
    lifted = LiftedKernel::create(kernel, options, budget);
    lifted->model.events.emplace_back();
  }

  Outcome issue(PipeOp operation, int64_t id,
                EarlyWait earlyWait = EarlyWait::Defer) {
    Step step{&lifted->model.events.front(),
              {},
              operation,
              Pipe::MTE2,
              static_cast<unsigned>(Pipe::V)};
    return state.apply(step, id, /*y=*/0, /*coreInBlock=*/1, *lifted,
                       earlyWait);
  }

  CoreId core(int64_t block, int64_t coreInBlock) {
    return {lifted->pool.number(block), lifted->pool.number(coreInBlock)};
  }

  llvm::LLVMContext context;
  llvm::Module module{"test", context};
  NormalKernel kernel;
  PipeOptions options{*findAscendArch("ascend910b"), /*cores=*/4};
  Budget budget;
  std::unique_ptr<LiftedKernel> lifted;
  CoreState state;
};

} // namespace

TEST_F(Ascend, ReportsAFlagThatIsSetTwiceOrLeftSet) {
  EXPECT_FALSE(issue(PipeOp::Set, 3).misuse);
  std::vector<Misuse> atExit = state.finish(*lifted);
  ASSERT_EQ(atExit.size(), 1U);
  EXPECT_EQ(atExit[0].message,
            "the flag MTE2_V with id 3 is still set when the kernel exits");

  std::optional<Misuse> again = issue(PipeOp::Set, 3).misuse;
  ASSERT_TRUE(again);
  EXPECT_EQ(again->message,
            "'SetFlag<MTE2_V>(3)' sets a flag that is still set");
  EXPECT_FALSE(issue(PipeOp::Wait, 3).misuse);
  EXPECT_TRUE(state.finish(*lifted).empty());
}

TEST_F(Ascend, DefersAnEarlyWaitUntilItsSet) {
  EXPECT_TRUE(issue(PipeOp::Wait, 0).effects.empty());
  ASSERT_TRUE(state.stall(*lifted));
  EXPECT_EQ(state.stall(*lifted)->id, deadlock);

  Outcome set = issue(PipeOp::Set, 0);
  ASSERT_EQ(set.effects.size(), 2U);
  EXPECT_EQ(set.effects[0].kind, Effect::Kind::Signal);
  EXPECT_EQ(set.effects[1].kind, Effect::Kind::Await);
  EXPECT_FALSE(state.stall(*lifted));

  EXPECT_EQ(issue(PipeOp::Wait, 0, EarlyWait::Allow).effects.size(), 1U);
}

TEST_F(Ascend, OrdersAPipeOnlyThroughTheFlagThatItAwaits) {
  InFlightTracker tracker(*lifted, {});
  Step wait{nullptr, {}, PipeOp::CrossWait, Pipe::MTE2};
  InFlight inFlight = tracker.startWait(wait);
  SyncObject flag{SyncObject::Kind::Flag, 0, 0},
      another{SyncObject::Kind::Flag, 0, 1};

  EXPECT_TRUE(
      tracker.apply({Effect::Kind::Signal, Pipe::MTE2, flag}, inFlight));
  EXPECT_TRUE(tracker.apply({Effect::Kind::Await, Pipe::V, another}, inFlight));
  EXPECT_FALSE(InFlightTracker::precedesWorkOf(inFlight, Pipe::V));
  EXPECT_TRUE(tracker.apply({Effect::Kind::Await, Pipe::V, flag}, inFlight));
  EXPECT_TRUE(InFlightTracker::precedesWorkOf(inFlight, Pipe::V));

  // Tracking ends only when the scalar unit waits for a pipe that is ordered.
  EXPECT_TRUE(tracker.apply({Effect::Kind::Drain, Pipe::MTE3}, inFlight));
  EXPECT_FALSE(tracker.apply({Effect::Kind::Drain, Pipe::V}, inFlight));
}

TEST_F(Ascend, ConnectsCoresByTheModeOfTheFlag) {
  auto connects = [&](CrossCoreMode mode, CoreId setter, CoreId waiter) {
    return feeds({Channel::Kind::Flag, 0, mode}, setter, waiter, *lifted)
        .isTrue();
  };
  EXPECT_TRUE(connects(AmongOneKind, core(0, 1), core(3, 2)));
  EXPECT_FALSE(connects(AmongOneKind, core(0, 0), core(0, 1)));
  EXPECT_TRUE(connects(AmongBlockVectors, core(2, 1), core(2, 2)));
  EXPECT_FALSE(connects(AmongBlockVectors, core(2, 1), core(3, 2)));
  EXPECT_TRUE(connects(BetweenCubeAndVectors, core(1, 0), core(1, 2)));
  EXPECT_FALSE(connects(BetweenCubeAndVectors, core(1, 1), core(1, 2)));
  EXPECT_EQ(vectorIndexOf(core(3, 2), *lifted).constant(), 7);
}

TEST_F(Ascend, CountsTheRunsOfEarlierIterations) {
  SyncModel &model = lifted->model;
  Term i = model.pool.variable({"i", {0, 1000}, OnCounter});
  model.loops.emplace_back().counter = i;
  Event event;
  event.loop = 0;
  Term condition = equal(floorMod(i, 3), 1) & ~less(i, 4);
  Term count =
      countRuns(model, event, condition, /*around=*/{0}, /*isEarlier=*/false);
  ASSERT_TRUE(count);
  int64_t expected = 0;
  for (int64_t value = 0; value < 20; ++value) {
    EXPECT_EQ(substitute(count, i, i.number(value)).constant(), expected)
        << value;
    expected += value % 3 == 1 && value >= 4;
  }
}

TEST(AscendPaths, MergesOnlyRangesThatTouch) {
  TermPool pool;
  Term n = pool.variable({"n", {0, 100}, OnArgument});
  auto between = [&](int64_t low, int64_t high) {
    return Ranges{{n, Interval{low, high}}};
  };
  Paths paths;
  EXPECT_TRUE(paths.add(between(1, 3)));
  EXPECT_FALSE(paths.add(between(2, 3)));
  EXPECT_TRUE(paths.add(between(10, 12)));
  std::optional<Ranges> merged = paths.add(between(4, 5));
  ASSERT_TRUE(merged);
  EXPECT_EQ(merged->front().second.low, 1);
  EXPECT_EQ(merged->front().second.high, 5);
  EXPECT_EQ(paths.end() - paths.begin(), 2);
}

TEST(AscendFootprint, MeetsOnlyWithinARowOfTheSameBuffer) {
  Footprint rows{.start = 0, .bytes = 16, .rows = 4, .stride = 64};
  EXPECT_FALSE(rows.meet({.start = 16, .bytes = 48}));
  EXPECT_FALSE(rows.meet({.slot = 1, .start = 0, .bytes = 256}));
  std::optional<Interval> shared = rows.meet({.start = 120, .bytes = 12});
  ASSERT_TRUE(shared);
  EXPECT_EQ(shared->low, 128);
  EXPECT_EQ(shared->high, 131);
}
