// The parts of the prover, each on the model of a small kernel.
#include "../../Model/LiftedKernel.h"
#include "Model/Assumptions.h"
#include "Sync/ProofCheck.h"
#include "Sync/Prover/AccessFamilies.h"
#include "Sync/Prover/Concretize.h"
#include "Sync/Prover/Convergence.h"
#include "Sync/Prover/Pitches.h"
#include "Sync/Prover/RaceChecker.h"

#include <gtest/gtest.h>

using namespace kopt;

namespace {

using Answer = Solver::Answer;

/// A prover for a block of 128 threads. The kernel has `%tid`, the shared
/// `@tile`, and the addresses `%own` and `%next` of `tile[tid]` and
/// `tile[tid + 1]`.
struct Proving {
  explicit Proving(StringRef body, bool isStrict = false)
      : kernel(
            (R"(
          @tile = addrspace(3) global [512 x i32] undef
          define ptx_kernel void @k(ptr %out, i32 %n) {
          entry:
            %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
            %own = getelementptr i32, ptr addrspace(3) @tile, i32 %tid
            %next = getelementptr i32, ptr addrspace(3) %own, i32 1
          )" +
             body + "\nret void\n}")
                .str(),
            {.launch = {.block = toExprs(Dim3(128)), .grid = toExprs(Dim3(1))},
             .isStrict = isStrict}) {}

  Convergence converge() {
    return checkConvergence(prover, /*isExecuted=*/false,
                            [&](const PotentialFault &fault) {
                              raised.push_back(fault);
                              return true;
                            })
        .value_or(Convergence());
  }

  RaceCounts race() {
    return checkRaces(prover, BarrierOrder(prover, converge().barriers), {}, {},
                      [&](const PotentialFault &fault) {
                        raised.push_back(fault);
                        return true;
                      });
  }

  LiftedKernel kernel;
  Budget budget;
  Prover prover{kernel.model(), budget, /*isLockstep=*/false};
  std::vector<PotentialFault> raised;
};

const std::string writeOwn = "store i32 %tid, ptr addrspace(3) %own\n",
                  readNext = "%x = load i32, ptr addrspace(3) %next\n",
                  barrier = "call void @llvm.nvvm.barrier.cta.sync.aligned.all("
                            "i32 0)\n";

std::string onlyIf(const std::string &condition, const std::string &body) {
  return "%c = icmp " + condition + "\nbr i1 %c, label %then, label %end\n" +
         "then:\n" + body + "br label %end\nend:\n";
}

TEST(Prover, KnowsTheRangeOfEachThreadsIds) {
  Proving p("");
  Term own = p.kernel.threadX(), other = p.prover.sameBlockThread(own);
  EXPECT_EQ(p.prover.canHold(equal(own + other, 254)), Answer::Maybe);
  EXPECT_EQ(p.prover.canHold(equal(own + other, 254) & ~equal(own, other)),
            Answer::No);
}

TEST(Prover, ConcretizePrefersItsValueAndFallsBack) {
  Proving p("");
  Term n = p.kernel.input("n"), condition = less(n.number(4), n);
  Term free = condition;
  EXPECT_EQ(
      concretize(p.prover, free, {}, {{n, 9}}).value_or(Substitution())(n),
      n.number(9));
  Term chosen =
      concretize(p.prover, condition, {}, {{n, 1}}).value_or(Substitution())(n);
  EXPECT_GT(chosen.constant(), 4);
}

TEST(Convergence, TakesAUniformGuardAndAnEarlyExit) {
  for (const char *condition : {"slt i32 %n, 5", "slt i32 %tid, 5"}) {
    Proving p(onlyIf(condition, barrier));
    EXPECT_EQ(p.converge().provedCount, 1U) << condition;
    EXPECT_TRUE(p.raised.empty()) << condition;
  }
}

TEST(Convergence, RaisesABarrierThatOthersSkipForALaterOne) {
  Proving p(onlyIf("slt i32 %tid, 5", barrier) + barrier);
  EXPECT_FALSE(p.converge().barriers.contains(&p.kernel->events[0]));
  ASSERT_EQ(p.raised.size(), 1U);
  EXPECT_EQ(p.raised[0].kind, PotentialFault::Kind::Divergence);
}

TEST(BarrierOrder, OrdersOnlyForwardsAndOnlyWhereTheBarrierRuns) {
  Proving p(writeOwn + onlyIf("slt i32 %n, 5", barrier) + readNext);
  BarrierOrder order(p.prover, p.converge().barriers);
  EventInstance first{p.kernel->events[0], p.prover.self},
      last{p.kernel->events[2], p.prover.sameBlockThread};
  Term differ = ~p.prover.isSameThread(first.thread, last.thread),
       runs = less(p.kernel.input("n"), 5);
  EXPECT_FALSE(order.alwaysSeparates(first.event, last.event));
  EXPECT_EQ(p.prover.canHold(runs & ~order.isOrdered(first, last)), Answer::No);
  EXPECT_EQ(p.prover.canHold(~runs & differ & order.isOrdered(first, last)),
            Answer::No);
  EXPECT_EQ(p.prover.canHold(order.isOrdered(last, first)), Answer::No);
}

TEST(RaceChecker, RaisesAPairUntilABarrierSeparatesIt) {
  Proving racing(writeOwn + readNext), ordered(writeOwn + barrier + readNext);
  racing.race();
  ASSERT_EQ(racing.raised.size(), 1U);
  EXPECT_TRUE(racing.raised[0].first->has(Writes));
  EXPECT_TRUE(racing.raised[0].second->has(Reads));
  EXPECT_EQ(ordered.race().separatedByBarriers, 1);
  EXPECT_TRUE(ordered.raised.empty());
}

TEST(AccessFamilies, SummariseUnrolledAccessesAsOne) {
  Proving p(writeOwn + R"(
    %far = getelementptr i32, ptr addrspace(3) %own, i32 128
    store i32 %tid, ptr addrspace(3) %far
  )" + readNext);
  auto all = llvm::to_vector(llvm::map_range(
      p.kernel->events, [](const Event &event) { return &event; }));
  auto families = groupIntoFamilies(all, [](const Event &) { return 0U; });
  ASSERT_EQ(families.size(), 2U);
  EXPECT_TRUE(haveDisjointBytes(families[0]));
  Term constraint = p.kernel.number(1);
  Term step =
      summarize(families[0], constraint).offset - p.kernel.threadX() * 4;
  EXPECT_EQ(p.prover.canHold(equal(step, 512)), Answer::Maybe);
  EXPECT_EQ(p.prover.canHold(~equal(step, 0) & ~equal(step, 512)), Answer::No);
}

TEST(Pitches, FindTheRowsOfADifference) {
  Proving p("");
  Term t = p.kernel.threadX(), rows = t - p.prover.sameBlockThread(t);
  EXPECT_EQ(isInSameRow(rows * p.kernel.input("n") + 3), equal(rows, 0));
  EXPECT_TRUE(isInSameRow(rows * 64).isTrue());
}

/// What the check says of a proof of `p`, or "".
std::string secondOpinion(Proving &p) {
  return findDisagreement(p.kernel.model(), p.kernel.kernel(),
                          *llvm::cantFail(findArch("sm_80")), {}, p.budget)
      .value_or(Diagnostic())
      .message;
}

TEST(ProofCheck, FindsARaceThatTheModelHides) {
  Proving ordered(writeOwn + barrier + readNext), racing(writeOwn + readNext);
  EXPECT_EQ(secondOpinion(ordered), "");
  racing.kernel->events[1].offset = racing.kernel->events[0].offset;
  racing.race();
  EXPECT_TRUE(racing.raised.empty());
  EXPECT_TRUE(
      StringRef(secondOpinion(racing))
          .starts_with("'k' was proved, but a replay shows a shared-race"));
}

TEST(ProofCheck, FindsAnAccessThatTheModelLacks) {
  Proving p(writeOwn + barrier + readNext);
  p.kernel->events.pop_back();
  EXPECT_TRUE(
      StringRef(secondOpinion(p)).ends_with("which the proof left out"));
}

TEST(ProofCheck, AsksTheProversAboutWhatNoSampleReaches) {
  Proving p(writeOwn + onlyIf("ne i32 %n, 77777", barrier) + readNext);
  EXPECT_TRUE(StringRef(secondOpinion(p)).contains(" finds a shared-race"));
}

TEST(Assumptions, AGuessIsRefusedWhenStrictOrContradicted) {
  Proving usual(""), strict("", /*isStrict=*/true);
  EXPECT_FALSE(assume(strict.kernel.model(), Assumption::PitchCoversRow));
  EXPECT_FALSE(
      strict.kernel->assumptions.contains(spell(Assumption::PitchCoversRow)));

  SyncModel &model = usual.kernel.model();
  Term n = usual.kernel.input("n");
  model.facts.push_back(less(n, 100));
  auto takes = [&](int64_t value) {
    return assumeFact(model, Assumption::PowerOfTwo, equal(n, value),
                      usual.budget, {"n"});
  };
  EXPECT_FALSE(takes(128));
  EXPECT_FALSE(model.assumptions.contains("'n' is a power of two"));
  EXPECT_TRUE(takes(64));
  EXPECT_TRUE(model.assumptions.contains("'n' is a power of two"));
}

} // namespace
