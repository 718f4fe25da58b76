// Periods and paths, on the model of `for (k = 0; k < n; ++k) { ... }`.
#include "Sync/Induction/ModelRun.h"

#include "llvm/IR/Module.h"

#include <gtest/gtest.h>

using namespace kopt;

namespace {

struct InductionParts : testing::Test {
  InductionParts() {
    model.threadId = model.clusterRank = {number(0), number(0), number(0)};
    model.blockSize = {number(1), number(1), number(1)};
    model.remoteUnit = model.pool.variable({"remote", {}, OnBase});
    model.objects.push_back({"tile", Space::Shared});
    LoopModel &loop = model.loops.emplace_back();
    loop.counter = k;
    loop.entry = number(1);
    loop.continues = less(k + 1, n);
    add(Primitive::Barrier, number(1), {number(0), number(0), number(0)});
  }

  Term number(int64_t value) { return model.pool.number(value); }

  /// Adds an event to the end of the loop's body.
  Event &add(Primitive kind, Term guard, Terms operands) {
    Event &event = model.events.emplace_back();
    event.kind = kind;
    event.position = model.loops[0].end++;
    event.loop = 0;
    event.guard = guard;
    event.operands = std::move(operands);
    return event;
  }

  void addAccess(Term guard, Term address) {
    add(Primitive::Access, guard, {address, number(4), number(0)}).object =
        &model.objects[0];
  }

  llvm::LLVMContext context;
  llvm::Module module{"test", context};
  SyncModel model{*llvm::Function::Create(
      llvm::FunctionType::get(llvm::Type::getVoidTy(context),
                              /*isVarArg=*/false),
      llvm::Function::ExternalLinkage, "k", module)};
  Term k = model.pool.variable({"k", {0, INT32_MAX}, OnCounter}),
       n = model.pool.variable({"n", {1, INT32_MAX}, OnArgument});
  Budget budget;
};

} // namespace

TEST_F(InductionParts, CoversTheStagesTheParityAndTheEndsOfTheLoop) {
  addAccess(less(k + 2, n), floorMod(k + 2, 3) * 4);
  Periods periods(model, /*runsCluster=*/false, /*longestRunInFull=*/0);
  EXPECT_EQ(periods.obstacle(), nullptr);
  EXPECT_EQ(periods.eventsToRun().count(), 2U);
  EXPECT_EQ(periods.period(), 6);
  // Four iterations at each end, and two periods.
  EXPECT_EQ(periods.cutOff(), 20);
}

TEST_F(InductionParts, LeavesOutAnAccessThatDoesNotRepeat) {
  addAccess(number(1), k * 4);
  Periods periods(model, /*runsCluster=*/false, /*longestRunInFull=*/0);
  EXPECT_EQ(periods.obstacle(), nullptr);
  EXPECT_FALSE(periods.eventsToRun()[1]);
}

TEST_F(InductionParts, StopsAtABarrierThatDoesNotRepeat) {
  add(Primitive::Barrier, number(1), {k, number(0), number(0)});
  EXPECT_EQ(
      Periods(model, /*runsCluster=*/false, /*longestRunInFull=*/0).obstacle(),
      &model.events[1]);
}

TEST_F(InductionParts, ForksOnAnArgumentOnlyWhenAllowed) {
  Term m = model.pool.variable({"m", {0, 100}, OnArgument});
  Periods periods(model, /*runsCluster=*/false, /*longestRunInFull=*/0);
  std::deque<Decisions> pending;
  PathEvaluator path(model, periods, Decisions(), pending, budget);
  path.setThread(0);
  EXPECT_EQ(path.evaluate(less(m, 10), /*mayFork=*/false), std::nullopt);
  EXPECT_EQ(path.evaluate(less(m, 10), /*mayFork=*/true), 1);
  EXPECT_EQ(path.evaluate(less(m, 50), /*mayFork=*/false), 1);
  EXPECT_EQ(path.decisions().lookup(m).high, 9);
  ASSERT_EQ(pending.size(), 1U);
  EXPECT_EQ(pending[0][m].low, 10);
}

TEST_F(InductionParts, RunsEachTripCountUntilPastTheCutOff) {
  Periods periods(model, /*runsCluster=*/false, /*longestRunInFull=*/0);
  std::deque<Decisions> pending(1);
  int64_t runs = 0;
  for (; !pending.empty(); ++runs) {
    PathEvaluator path(model, periods, std::move(pending.front()), pending,
                       budget);
    pending.pop_front();
    ModelRun run(model, periods, path, /*unplaced=*/nullptr, /*threads=*/1,
                 budget);
    HappensBeforeMachine(MachineSetup(), budget).run(run, [&] {
      return run.isOver();
    });
    EXPECT_EQ(path.trips(), runs);
    EXPECT_EQ(path.isPastCutOff(), pending.empty());
  }
  EXPECT_EQ(runs, periods.cutOff() + 2);
}
