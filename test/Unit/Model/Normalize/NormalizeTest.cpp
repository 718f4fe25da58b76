// What normalisation must keep of a kernel, and what it must recognise.
#include "../LiftedKernel.h"

#include <gtest/gtest.h>

using namespace kopt;

namespace {

TEST(Normalize, KeepsAnUnusedLoad) {
  LiftedKernel kernel(R"(
    define ptx_kernel void @k(ptr %in) {
      %unused = load i32, ptr %in
      ret void
    })");
  EXPECT_TRUE(kernel.onlyAccessTo("in").has(Reads));
}

TEST(Normalize, InlinesCallsAndPromotesLocals) {
  LiftedKernel kernel(R"(
    define void @set(ptr %to, i32 %value) {
      store i32 %value, ptr %to
      ret void
    }
    define ptx_kernel void @k(ptr %out) {
      %local = alloca i32
      call void @set(ptr %local, i32 7)
      %value = load i32, ptr %local
      call void @set(ptr %out, i32 %value)
      ret void
    })");
  EXPECT_EQ(kernel.onlyAccessTo("out").value(), kernel.number(7));
}

/// A loop that tests an mbarrier until it succeeds, and runs `onFailure`.
std::vector<Primitive> eventsOfSpin(const std::string &onFailure) {
  LiftedKernel kernel(R"(
    @full = addrspace(3) global i64 undef
    define ptx_kernel void @k(ptr %out, i64 %state) {
    entry:
      br label %test
    test:
      %done = call i1 @llvm.nvvm.mbarrier.test.wait.shared(
          ptr addrspace(3) @full, i64 %state)
      br i1 %done, label %end, label %retry
    retry:
    )" + onFailure + R"(
      br label %test
    end:
      ret void
    })");
  std::vector<Primitive> kinds;
  for (const Event &event : kernel->events)
    if (event.kind != Primitive::Access)
      kinds.push_back(event.kind);
  return kinds;
}

TEST(Waits, SpinOnAnMbarrierBlocksOnlyIfItDoesNothingElse) {
  EXPECT_EQ(eventsOfSpin(""), std::vector{Primitive::MbarrierWait});
  EXPECT_EQ(eventsOfSpin("store i32 1, ptr %out"),
            std::vector{Primitive::MbarrierTest});
}

TEST(Waits, OnlyAPolledVolatileIsAtomic) {
  LiftedKernel kernel(R"(
    define ptx_kernel void @k(ptr %flag, ptr %data) {
    entry:
      br label %poll
    poll:
      %seen = load volatile i32, ptr %flag
      %waits = icmp eq i32 %seen, 0
      br i1 %waits, label %poll, label %end
    end:
      %value = load volatile i32, ptr %data
      ret void
    })");
  EXPECT_TRUE(kernel.onlyAccessTo("flag").has(IsAtomic));
  EXPECT_FALSE(kernel.onlyAccessTo("data").has(IsAtomic));
}

TEST(Layout, DynamicArraysAreOneVariableAtTheEnd) {
  LiftedKernel kernel(R"(
    @first = external addrspace(3) global [0 x i32]
    @second = external addrspace(3) global [0 x i8]
    @tile = addrspace(3) global [16 x i32] undef
    define ptx_kernel void @k() {
      store i32 0, ptr addrspace(3) @first
      store i8 0, ptr addrspace(3) @second
      store i32 0, ptr addrspace(3) @tile
      ret void
    })");
  const SharedLayout &shared = kernel->shared;
  ASSERT_EQ(shared.variables.size(), 2u);
  const SharedLayout::Variable &tile = shared.variables[0];
  EXPECT_EQ(tile.bytes, 64);
  EXPECT_EQ(shared.at(tile.address + 63), &tile);
  EXPECT_EQ(shared.at(tile.address + 64), nullptr);
  EXPECT_EQ(kernel.accessesTo("first").size(), 2u);
}

} // namespace
