// The parts of the lifter: by themselves where their input is terms, and
// through a small kernel where it is IR.
#include "../LiftedKernel.h"
#include "Model/Lift/ControlFlowLifter.h"
#include "Model/Lift/LoopLifter.h"

#include <gtest/gtest.h>

using namespace kopt;
using namespace kopt::lift;
using llvm::Instruction;

namespace {

/// A kernel that begins with `%tid` and `%bid`, and may use the shared
/// `@start`.
std::string kernelWith(StringRef parameters, StringRef body) {
  return (R"(
    @start = addrspace(3) global i32 undef
    define ptx_kernel void @k()" +
          parameters + R"() {
    entry:
      %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
      %bid = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
    )" + body +
          "\nret void\n}")
      .str();
}

/// Fresh parts, over the model of a kernel that does nothing.
class LifterParts : public testing::Test {
protected:
  LifterParts() { recorder.setGuard(number(1)); }

  Term number(int64_t value) { return kernel.number(value); }
  Term baseOf(unsigned parameter) {
    return pointers.baseOf(*kernel.function().getArg(parameter));
  }
  Place sharedPlace(int64_t offset) {
    return {number(1), &sharedObject, number(offset)};
  }

  LiftedKernel kernel{kernelWith("ptr %a, ptr %b, i32 %n", "")};
  SyncModel &model = kernel.model();
  Term tid = kernel.threadX(), n = kernel.input("n");
  Term data = model.pool.variable({"data", Interval::ofSigned(32), OnData});
  EventRecorder recorder{model};
  UnknownValues unknowns{model, recorder};
  Budget steps;
  KnownLaunch launch{model, steps};
  IntegerArithmetic arithmetic{model, launch, recorder, unknowns};
  PointerResolver pointers{model, kernel.kernel()};
  StoreForwarding forwarding{model};
  MemoryObject &sharedObject = pointers.addObject(
      {"s", Space::Shared, model.pool.variable({"&s", {}, OnBase})});
};

TEST_F(LifterParts, DryRunRecordsNothing) {
  const Instruction &instruction = kernel.function().front().front();
  recorder.dryRun([&] {
    recorder.enterLoop(n);
    recorder.record(instruction, Primitive::Fence, /*flags=*/0, {});
    recorder.leaveLoop();
    return true;
  });
  EXPECT_TRUE(model.events.empty());
  EXPECT_TRUE(model.loops.empty());

  recorder.enterLoop(n);
  recorder.setGuard(less(tid, 4));
  recorder.record(instruction, Primitive::Fence, /*flags=*/0, {});
  recorder.leaveLoop();
  ASSERT_EQ(model.events.size(), 1u);
  EXPECT_EQ(model.events[0].guard, less(tid, 4));
  EXPECT_EQ(model.events[0].loop, 0);
  EXPECT_EQ(recorder.currentLoop(), -1);
}

TEST_F(LifterParts, UnknownValuesSayWhoAgrees) {
  EXPECT_EQ(unknowns.named("f", tid, 32), unknowns.named("f", tid, 32));
  EXPECT_NE(unknowns.named("f", tid, 32), unknowns.named("f", tid, 16));
  EXPECT_NE(unknowns.fresh(tid, {}), unknowns.fresh(tid, {}));
  EXPECT_FALSE(unknowns.perBlock({}).dependsOn(OnThread));
  EXPECT_TRUE(unknowns.perThread({}).dependsOn(OnThread));
}

TEST_F(LifterParts, IndicesStayLinearAndHashesWrap) {
  auto multiply = [&](Term a, int64_t b, unsigned bits) {
    return arithmetic.binary(Instruction::Mul, a, number(b), bits,
                             /*hasNoSignedWrap=*/false);
  };
  EXPECT_EQ(multiply(n, 4, 32), n * 4);
  EXPECT_EQ(substitute(multiply(n, 0x40000001, 32), n, number(4)), number(4));
  EXPECT_EQ(substitute(multiply(tid, 2, 8), tid, number(100)), number(-56));
  EXPECT_EQ(multiply(number(1 << 30), 2, 32), number(INT32_MIN));
}

TEST_F(LifterParts, UnsignedOperationsSeeTheSignBit) {
  EXPECT_EQ(asUnsigned(number(-1), 8), number(255));
  EXPECT_EQ(asUnsigned(number(-1), 32), number(UINT32_MAX));
  EXPECT_TRUE(
      compareIntegers(llvm::CmpInst::ICMP_ULT, number(1), number(-1), 32)
          .isTrue());
  EXPECT_TRUE(
      compareIntegers(llvm::CmpInst::ICMP_SLT, number(1), number(-1), 32)
          .isFalse());
  Term half = arithmetic.binary(Instruction::LShr, data, number(1), 32,
                                /*hasNoSignedWrap=*/false);
  EXPECT_EQ(substitute(half, data, number(-2)), number(INT32_MAX));
}

TEST_F(LifterParts, RuntimeDivisorIsAnAssumption) {
  EXPECT_EQ(arithmetic.binary(Instruction::SDiv, tid, n, 32,
                              /*hasNoSignedWrap=*/false),
            floorDiv(tid, n));
  EXPECT_EQ(model.threadFacts.back(), less(number(0), n));
  EXPECT_TRUE(model.assumptions.contains("a runtime divisor is positive"));
}

TEST_F(LifterParts, LaneTablesNeedAllWarpsToAgree) {
  Budget budget;
  LaneTables tables(model, budget);
  auto same = [](Term value) { return value; };
  Term parity = floorMod(tid * tid, 2);
  EXPECT_EQ(tables.tabulate(parity, same), floorMod(tid, 2));
  EXPECT_FALSE(tables.tabulate(floorDiv(tid, 32), same));
  EXPECT_EQ(tables.simplifyMask(tid + n), tid + n);
}

TEST_F(LifterParts, AddressResolvesToItsBase) {
  SmallVector<Place, 1> places = pointers.resolve(baseOf(0) + tid * 4 + 8);
  ASSERT_EQ(places.size(), 1u);
  EXPECT_EQ(places[0].object->name, "a");
  EXPECT_EQ(places[0].object->space, Space::Global);
  EXPECT_EQ(places[0].offset, tid * 4 + 8);
}

TEST_F(LifterParts, ChoiceOfPointersResolvesToBoth) {
  Term isLow = less(tid, 64);
  SmallVector<Place, 1> places =
      pointers.resolve(select(isLow, baseOf(0), baseOf(1)) + tid);
  ASSERT_EQ(places.size(), 2u);
  EXPECT_NE(places[0].object, places[1].object);
  for (const Place &place : places) {
    EXPECT_EQ(place.condition, place.object->name == "a" ? isLow : ~isLow);
    EXPECT_EQ(place.offset, tid);
  }
}

TEST_F(LifterParts, AddressWithoutBaseMayBeAnywhere) {
  EXPECT_EQ(pointers.resolve(unknowns.perThread({}))[0].object,
            &pointers.anyMemory());
  EXPECT_EQ(pointers.resolve(bitXor(sharedObject.base, tid))[0].object->name,
            "shared memory");
}

TEST_F(LifterParts, StoreOfOneThreadIsForwarded) {
  forwarding.noteStore(sharedPlace(0), /*bytes=*/4, n + tid, equal(tid, 3));
  EXPECT_EQ(forwarding.forward(sharedPlace(0), /*bits=*/32, data,
                               /*guard=*/number(1)),
            n + 3);
  EXPECT_EQ(forwarding.forward(sharedPlace(0), /*bits=*/16, data,
                               /*guard=*/number(1)),
            data);
  EXPECT_EQ(forwarding.forward(sharedPlace(4), /*bits=*/32, data,
                               /*guard=*/number(1)),
            data);

  forwarding.noteWrite(sharedPlace(4), number(4));
  EXPECT_EQ(forwarding.forward(sharedPlace(0), /*bits=*/32, data,
                               /*guard=*/number(1)),
            n + 3);
  forwarding.noteWrite(sharedPlace(3), number(1));
  EXPECT_EQ(forwarding.forward(sharedPlace(0), /*bits=*/32, data,
                               /*guard=*/number(1)),
            data);
}

TEST_F(LifterParts, StoreOfManyThreadsOrOfNoneIsNotForwarded) {
  forwarding.noteStore(sharedPlace(0), /*bytes=*/4, tid, less(tid, 2));
  EXPECT_EQ(forwarding.forward(sharedPlace(0), /*bits=*/32, data,
                               /*guard=*/number(1)),
            data);
  forwarding.noteStore(sharedPlace(0), /*bytes=*/4, n, equal(tid, 500));
  EXPECT_EQ(forwarding.forward(sharedPlace(0), /*bits=*/32, data,
                               /*guard=*/number(1)),
            data);
}

TEST_F(LifterParts, MergedFlowsChooseTheirPhis) {
  Term isLow = less(tid, 16);
  Flow merged = mergeFlows({{nullptr, isLow, {tid}}, {nullptr, ~isLow, {n}}});
  EXPECT_TRUE(merged.guard.isTrue());
  EXPECT_EQ(merged.phis[0], select(isLow, tid, n));
}

class ClosedForms : public testing::Test {
protected:
  /// The recurrence from `initial` whose step is `next`, a term in `x`.
  Recurrence solve(Term initial, Term next, unsigned bits = 32) {
    Recurrence recurrence{x, initial, next, bits, /*isSteering=*/true};
    Budget budget;
    solveRecurrences(
        recurrence, k, /*continues=*/less(x, n), [&](Term condition) {
          return Solver(budget).canHold(condition) != Solver::Answer::No;
        });
    return recurrence;
  }

  std::vector<int64_t> firstValues(const Recurrence &recurrence, int count) {
    std::vector<int64_t> values;
    values.reserve(count);
    for (int index = 0; index < count; ++index)
      values.push_back(substitute(recurrence.closedForm, k, pool.number(index))
                           .constant()
                           .value_or(INT64_MIN));
    return values;
  }

  TermPool pool;
  Term k = pool.variable({"k", {0, INT64_MAX}, OnCounter});
  Term x = pool.variable({"x", Interval::ofSigned(32), OnProbe});
  Term n = pool.variable({"n", Interval::ofSigned(32), OnArgument});
};

TEST_F(ClosedForms, Linear) {
  Recurrence stepped = solve(pool.number(5), x + n);
  EXPECT_EQ(stepped.closedForm, k * n + 5);
  EXPECT_FALSE(stepped.isIrregular);
}

TEST_F(ClosedForms, OnlyTheLastStepIsShort) {
  Recurrence tiles = solve(pool.number(0), select(less(n - x, 8), n, x + 8));
  tiles.closedForm = substitute(tiles.closedForm, n, pool.number(20));
  EXPECT_EQ(firstValues(tiles, 4), (std::vector<int64_t>{0, 8, 16, 20}));
  // Here the loop goes on after a short step.
  EXPECT_TRUE(solve(pool.number(0), select(less(n - x, 8), x + 1, x + 8))
                  .isApproximate);
}

TEST_F(ClosedForms, Geometric) {
  Recurrence halved = solve(pool.number(20), truncatedDiv(x, pool.number(2)));
  EXPECT_EQ(firstValues(halved, 6), (std::vector<int64_t>{20, 10, 5, 2, 1, 0}));
  EXPECT_TRUE(halved.isIrregular);
}

TEST_F(ClosedForms, Periodic) {
  Term next = select(equal(x, 2), pool.number(0), x + 1);
  EXPECT_EQ(solve(pool.number(0), next).closedForm, floorMod(k, 3));
}

TEST_F(ClosedForms, NarrowCounterWraps) {
  Recurrence narrow = solve(pool.number(126), wrapToSigned(x + 1, 8), 8);
  EXPECT_EQ(firstValues(narrow, 3), (std::vector<int64_t>{126, 127, -128}));
}

TEST_F(ClosedForms, UnknownSumKeepsItsSignAndAlignment) {
  Term size = pool.apply(pool.declare({"size", {0, 100}, OnData}), k);
  Recurrence sum = solve(pool.number(0), x + size * 4);
  EXPECT_TRUE(sum.closedForm.dependsOn(OnData));
  EXPECT_EQ(sum.closedForm->range.low, 0);
  EXPECT_EQ(sum.closedForm->trailingZeros, 2u);
  EXPECT_EQ(firstValues(sum, 1)[0], 0);
}

TEST_F(ClosedForms, MonotoneConditionsBoundTheCounter) {
  EXPECT_EQ(boundOfMonotoneCondition(less(k * 4, 10), k), 3);
  EXPECT_EQ(boundOfMonotoneCondition(less(n, 10), k), INT64_MAX);
  EXPECT_EQ(boundOfMonotoneCondition(~less(k, 10), k), std::nullopt);
  EXPECT_EQ(boundOfMonotoneCondition(~equal(k, 10), k), std::nullopt);
}

TEST(ValueLifter, FindsAMemberOfAPackedStruct) {
  LiftedKernel kernel(kernelWith("ptr %out, i32 %n", R"(
    %low = zext i32 %n to i64
    %wide = zext i32 %tid to i64
    %high = shl i64 %wide, 32
    %pair = or i64 %high, %low
    %shifted = lshr i64 %pair, 32
    %second = trunc i64 %shifted to i32
    %p = getelementptr i32, ptr %out, i32 %second
    store i32 0, ptr %p)"));
  EXPECT_EQ(kernel.onlyAccessTo("out").offset, kernel.threadX() * 4);
}

TEST(ControlFlowLifter, GuardsEndWhereBranchesMeet) {
  LiftedKernel kernel(kernelWith("ptr %inside, ptr %after", R"(
    %low = icmp slt i32 %tid, 16
    br i1 %low, label %then, label %join
  then:
    store i32 0, ptr %inside
    br label %join
  join:
    %i = phi i32 [%tid, %then], [0, %entry]
    store i32 %i, ptr %after)"));
  Term tid = kernel.threadX(), isLow = less(tid, 16);
  EXPECT_EQ(kernel.onlyAccessTo("inside").guard, isLow);
  Event after = kernel.onlyAccessTo("after");
  EXPECT_TRUE(after.guard.isTrue());
  EXPECT_EQ(after.value(), select(isLow, tid, kernel.number(0)));
}

/// `for (i = first; condition; i = step) out[i] = 0;`
std::string loopWith(StringRef first, StringRef condition, StringRef step) {
  return kernelWith("ptr %out, i32 %n", (R"(
    br label %header
  header:
    %i = phi i32 [)" + first + R"(, %entry], [%next, %body]
    %goes = )" + condition + R"(
    br i1 %goes, label %body, label %done
  body:
    %p = getelementptr i8, ptr %out, i32 %i
    store i8 0, ptr %p
    %next = )" + step + R"(
    br label %header
  done:)")
                                            .str());
}

TEST(LoopLifter, StridedLoopIsOneEvent) {
  LiftedKernel kernel(
      loopWith("%tid", "icmp slt i32 %i, %n", "add nsw i32 %i, 128"));
  ASSERT_EQ(kernel->loops.size(), 1u);
  Term index = kernel.threadX() + kernel->loops[0].counter * 128;
  Event store = kernel.onlyAccessTo("out");
  EXPECT_EQ(store.loop, 0);
  EXPECT_EQ(store.offset, index);
  EXPECT_EQ(store.guard, less(index, kernel.input("n")));
}

TEST(LoopLifter, ConstantBoundGivesTheLastIteration) {
  LiftedKernel kernel(
      loopWith("0", "icmp slt i32 %i, 10", "add nsw i32 %i, 1"));
  ASSERT_EQ(kernel->loops.size(), 1u);
  EXPECT_EQ(kernel->loops[0].last, kernel.number(10));
}

TEST(LoopLifter, HalvingLoopIsUnrolled) {
  LiftedKernel kernel(loopWith("8", "icmp sgt i32 %i, 0", "ashr i32 %i, 1"));
  EXPECT_TRUE(kernel->loops.empty());
  std::vector<int64_t> offsets;
  for (const Event &store : kernel.accessesTo("out"))
    offsets.push_back(store.offset.constant().value_or(-1));
  EXPECT_EQ(offsets, (std::vector<int64_t>{8, 4, 2, 1}));
}

TEST(LoadLifter, OnlyUnwrittenMemoryIsAFunctionOfTheAddress) {
  std::string loads = R"(
    %x = load i32, ptr %in
    store i32 %x, ptr %out
    %y = load i32, ptr %in
    store i32 %y, ptr %out
  )";
  auto loadsAgree = [](const std::string &body, bool isStrict) {
    LiftedKernel kernel(kernelWith("ptr %in, ptr %out", body),
                        {.isStrict = isStrict});
    std::vector<Event> accesses = kernel.accessesTo("in");
    return accesses.at(0).result == accesses.at(1).result;
  };
  EXPECT_TRUE(loadsAgree(loads, /*isStrict=*/false));
  EXPECT_FALSE(loadsAgree(loads, /*isStrict=*/true));
  EXPECT_FALSE(loadsAgree(loads + "store i32 0, ptr %in", /*isStrict=*/false));
}

TEST(LoadLifter, BroadcastThroughSharedMemoryIsFollowed) {
  LiftedKernel kernel(kernelWith("ptr %out", R"(
    %first = icmp eq i32 %tid, 0
    br i1 %first, label %then, label %join
  then:
    store i32 %bid, ptr addrspace(3) @start
    br label %join
  join:
    call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
    %i = load i32, ptr addrspace(3) @start
    %p = getelementptr i8, ptr %out, i32 %i
    store i8 0, ptr %p)"));
  EXPECT_EQ(kernel.onlyAccessTo("out").offset, kernel->blockId[0]);
}

TEST(AccessLifter, AtomicAddKeepsItsIncrement) {
  LiftedKernel kernel(kernelWith(
      "ptr %count", "%old = atomicrmw add ptr %count, i32 3 monotonic"));
  Event add = kernel.onlyAccessTo("count");
  EXPECT_TRUE(add.has(Reads) && add.has(Writes) && add.has(IsAtomic));
  EXPECT_EQ(add.bytes(), kernel.number(4));
  EXPECT_EQ(add.increment, kernel.number(3));
  EXPECT_TRUE(add.result.dependsOn(OnThread));
}

TEST(ShuffleLifter, IndexFromLaneZeroIsTheWarpsFirst) {
  LiftedKernel kernel(kernelWith("ptr %out", R"(
    %x = call i32 @llvm.nvvm.shfl.sync.idx.i32(i32 -1, i32 %tid, i32 0, i32 31)
    store i32 %x, ptr %out)"));
  Term value = kernel.onlyAccessTo("out").value();
  EXPECT_EQ(substitute(value, kernel.threadX(), kernel.number(70)),
            kernel.number(64));
}

TEST(ShuffleLifter, ButterflyStepMakesPairsAgree) {
  LiftedKernel kernel(kernelWith("ptr %in, ptr %out", R"(
    %p = getelementptr i32, ptr %in, i32 %tid
    %x = load i32, ptr %p
    %y = call i32 @llvm.nvvm.shfl.sync.bfly.i32(i32 -1, i32 %x, i32 4, i32 31)
    %sum = add i32 %x, %y
    store i32 %sum, ptr %out)"));
  auto sumIn = [&](int64_t thread) {
    return substitute(kernel.onlyAccessTo("out").value(), kernel.threadX(),
                      kernel.number(thread));
  };
  EXPECT_EQ(sumIn(1), sumIn(5));
  EXPECT_NE(sumIn(1), sumIn(2));
}

TEST(ParameterFacts, AssertionMakesAConstant) {
  LiftedKernel kernel(kernelWith("ptr %out, i32 %n", R"(
    %holds = icmp eq i32 %n, 64
    br i1 %holds, label %body, label %fail
  fail:
    call void @llvm.trap()
    unreachable
  body:
    %i = mul nsw i32 %tid, %n
    store i32 %i, ptr %out)"));
  EXPECT_EQ(kernel.onlyAccessTo("out").value(), kernel.threadX() * 64);
  EXPECT_TRUE(kernel->assumptions.contains("the kernel's assertions hold"));
}

TEST(ParameterFacts, MaskSuggestsAPowerOfTwoUnlessStrict) {
  std::string text = kernelWith("ptr %out, i32 %n", R"(
    %mask = add nsw i32 %n, -1
    %i = and i32 %tid, %mask
    %p = getelementptr i8, ptr %out, i32 %i
    store i8 0, ptr %p)");
  EXPECT_TRUE(
      LiftedKernel(text)->assumptions.contains("'n' is a power of two"));
  EXPECT_TRUE(LiftedKernel(text, {.isStrict = true})->assumptions.empty());
}

TEST(LaunchLifter, HostValuesBecomeConstantsFactsAndAliases) {
  LiftOptions options;
  options.launch.grid[0] = Expr::symbol("blocks");
  options.launch.arguments = {{2, "n", 7}};
  options.launch.buffers = {{0, "data"}, {1, "data"}};
  LiftedKernel kernel(kernelWith("ptr %a, ptr %b, i32 %n", R"(
    store i32 %n, ptr %a
    store i32 %bid, ptr %b)"),
                      options);
  std::vector<Event> stores = kernel.accessesTo("a");
  ASSERT_EQ(stores.size(), 2u);
  EXPECT_EQ(stores[0].value(), kernel.number(7));
  EXPECT_EQ(kernel->constantBlock(), Dim3(128));
  ASSERT_EQ(kernel->hostVariables.size(), 1u);
  EXPECT_TRUE(llvm::is_contained(
      kernel->facts, equal(kernel->gridSize[0], kernel->hostVariables[0])));
}

} // namespace
