// The replay's memory and interpreter, on small functions in LLVM IR.
#include "Sync/Replay/ReplayInterpreter.h"

#include "llvm/AsmParser/Parser.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/SourceMgr.h"

#include <gtest/gtest.h>

using namespace kopt;
using Trust = Datum::Trust;

namespace {

constexpr Leaf int32{/*offsetBytes=*/0, /*bits=*/32};

struct Replay : testing::Test {
  /// Makes the kernel `@k(ptr %out)`, and memory for one block of it.
  void load(const std::string &body, Contents contents = Contents::Zeros) {
    llvm::SMDiagnostic error;
    module = llvm::parseAssemblyString("declare i32 @unknown() memory(none)\n"
                                       "define void @k(ptr %out) {\n" +
                                           body + "\n}",
                                       error, context);
    ASSERT_TRUE(module) << error.getMessage().str();
    const llvm::Function &kernel = *module->getFunction("k");
    model = std::make_unique<SyncModel>(kernel);
    memory = std::make_unique<ReplayMemory>(*model, scenario, contents);
    out = memory->addressOf(*kernel.getArg(0));
  }

  /// Returns whether every thread ran to its end.
  bool run(ReplayOptions options = {}) {
    Budget budget;
    ReplayInterpreter interpreter(*model, scenario, *memory, budget,
                                  std::move(options));
    MachineSetup setup;
    setup.blockThreads = scenario.block.count();
    HappensBeforeMachine machine(setup, budget);
    bool isFinished = machine.run(interpreter);
    hazards = machine.hazards;
    isInvalid = interpreter.isInvalid();
    return isFinished;
  }

  llvm::LLVMContext context;
  std::unique_ptr<llvm::Module> module;
  std::unique_ptr<SyncModel> model;
  Scenario scenario{Dim3(1, 1, 1), Dim3(1, 1, 1), {Dim3(0, 0, 0)}};
  std::unique_ptr<ReplayMemory> memory;
  uint64_t out = 0;
  std::vector<Hazard> hazards;
  bool isInvalid = false;
};

} // namespace

TEST_F(Replay, KeepsTheWeakerTrust) {
  EXPECT_EQ(combine(Trust::Exact, Trust::Exact), Trust::Exact);
  EXPECT_EQ(combine(Trust::Invented, Trust::Exact), Trust::Invented);
  EXPECT_EQ(combine(Trust::Invented, Trust::Undefined), Trust::Undefined);
  EXPECT_EQ(combine(Trust::Undefined, Trust::Invented), Trust::Undefined);
}

TEST_F(Replay, NumbersThreadsBlockByBlock) {
  Scenario two{Dim3(4, 2, 1), Dim3(9, 1, 1), {Dim3(3, 0, 0), Dim3(7, 0, 0)}};
  EXPECT_EQ(two.threadIdOf(14), Dim3(2, 1, 0));
  EXPECT_EQ(two.blockIdOf(14), Dim3(7, 0, 0));
}

TEST_F(Replay, MergesWrittenBytesWithTheInitialContents) {
  load("ret void", Contents::Ascending);
  EXPECT_EQ(memory->load(out + 20, int32).bits, 5);
  memory->store(out + 21, /*bytes=*/1, {2, Trust::Invented});
  EXPECT_EQ(memory->load(out + 20, int32).bits, 0x205);
  EXPECT_EQ(memory->load(out + 20, int32).trust, Trust::Invented);
  EXPECT_EQ(ReplayMemory::offsetAt(out - 8), -8);
  EXPECT_EQ(memory->objectAt(out - 8), model->kernel.getArg(0));
}

TEST_F(Replay, AssignsPhiNodesAllAtOnce) {
  load(R"(entry: br label %loop
    loop:
      %a = phi i32 [0, %entry], [%b, %loop]
      %b = phi i32 [1, %entry], [%sum, %loop]
      %sum = add i32 %a, %b
      %more = icmp slt i32 %sum, 50
      br i1 %more, label %loop, label %done
    done:
      %pair = insertelement <2 x i32> <i32 0, i32 -1>, i32 %a, i32 0
      %wide = bitcast <2 x i32> %pair to i64
      store i64 %wide, ptr %out
      ret void)");
  EXPECT_TRUE(run());
  EXPECT_EQ(memory->load(out, int32).bits, 21);
  EXPECT_EQ(memory->load(out + 4, int32).bits, -1);
}

TEST_F(Replay, FindsARaceBetweenTwoThreads) {
  scenario.block = Dim3(2, 1, 1);
  load(R"(%ticket = atomicrmw add ptr %out, i32 1 monotonic
    %next = getelementptr i32, ptr %out, i32 3
    store i32 %ticket, ptr %next
    ret void)");
  EXPECT_TRUE(run());
  EXPECT_EQ(memory->load(out, int32).bits, 2);
  ASSERT_EQ(hazards.size(), 1U);
  EXPECT_EQ(hazards[0].kind, Hazard::Kind::Race);
  EXPECT_EQ(ReplayMemory::offsetAt(hazards[0].address), 12);
}

TEST_F(Replay, BranchesOnAnInventedValueOnlyWhenGuessing) {
  load(R"(%x = call i32 @unknown()
      %is = icmp eq i32 %x, 0
      br i1 %is, label %done, label %done
    done:
      store i32 7, ptr %out
      ret void)");
  EXPECT_FALSE(run());
  EXPECT_EQ(memory->load(out, int32).bits, 0);
  EXPECT_TRUE(run({.guesses = true}));
  EXPECT_EQ(memory->load(out, int32).bits, 7);
}

TEST_F(Replay, TakesABrokenAssumptionAsInvalidInput) {
  load("call void @llvm.assume(i1 false)\n ret void");
  EXPECT_FALSE(run());
  EXPECT_TRUE(isInvalid);
}
