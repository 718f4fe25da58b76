// Traces kernels with random indices, and compares the cost found with a count
// made byte by byte from the index formula itself.
#include "kernel-opt/Performance/Memory.h"
#include "llvm/AsmParser/Parser.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/SourceMgr.h"

#include <gtest/gtest.h>
#include <random>
#include <set>

using namespace kopt;

namespace {

/// Lanes below `lanes` access element `((lane / run) * stride + offset) ^ (lane
/// & swizzle)`.
struct Pattern {
  unsigned bytes, run, stride, offset, swizzle, lanes;
  bool isStore;

  uint64_t addressOf(unsigned lane) const {
    return uint64_t{bytes} *
           ((lane / run * stride + offset) ^ (lane & swizzle));
  }

  std::string kernel() const {
    auto access = [&](StringRef pointer) {
      return llvm::formatv(isStore ? "store i{0} 0, {1}, align {2}"
                                   : "load volatile i{0}, {1}, align {2}",
                           8 * bytes, pointer, bytes)
          .str();
    };
    return llvm::formatv(R"(
      @tile = addrspace(3) global [65536 x i8] undef
      define ptx_kernel void @kernel(ptr %data) {{
        %lane = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
        %isActive = icmp ult i32 %lane, {0}
        br i1 %isActive, label %body, label %end
      body:
        %group = udiv i32 %lane, {1}
        %scaled = mul i32 %group, {2}
        %moved = add i32 %scaled, {3}
        %bits = and i32 %lane, {4}
        %index = xor i32 %moved, %bits
        %shared = getelementptr [{5} x i8], ptr addrspace(3) @tile, i32 %index
        %global = getelementptr [{5} x i8], ptr %data, i32 %index
        {6}
        {7}
        br label %end
      end:
        ret void
      })",
                         lanes, run, stride, offset, swizzle, bytes,
                         access("ptr addrspace(3) %shared"),
                         access("ptr %global"));
  }

  /// Serves each group of lanes pass by pass, one word from each bank a pass.
  int64_t countPasses() const {
    auto pairs = [&](unsigned distance) {
      return llvm::all_of(llvm::seq(lanes), [&](unsigned lane) {
        return (lane ^ distance) >= lanes ||
               addressOf(lane) == addressOf(lane ^ distance);
      });
    };
    unsigned group =
        bytes <= 4 ? 32
                   : (!isStore && (pairs(1) || pairs(2)) ? 256 : 128) / bytes;
    int64_t passes = 0;
    for (unsigned first = 0; first < lanes; first += group) {
      std::set<uint64_t> pending;
      for (unsigned lane = first; lane < std::min(first + group, lanes); ++lane)
        for (unsigned byte = 0; byte < bytes; ++byte)
          pending.insert((addressOf(lane) + byte) / 4);
      for (; !pending.empty(); ++passes) {
        std::set<uint64_t> busyBanks;
        std::erase_if(pending, [&](uint64_t word) {
          return busyBanks.insert(word % 32).second;
        });
      }
    }
    return passes;
  }
};

} // namespace

TEST(MemoryCost, EqualsABruteForceCount) {
  std::mt19937 random(11); // NOLINT(bugprone-random-generator-seed)
  auto pick = [&](std::vector<unsigned> choices) {
    return choices[random() % choices.size()];
  };
  const Arch &arch = *llvm::cantFail(findArch("sm_90"));
  for (int trial = 0; trial < 1000; ++trial) {
    Pattern pattern{pick({1, 2, 4, 8, 16}),
                    pick({1, 1, 2, 3, 8, 32}),
                    pick({1, 2, 3, 4, 8, 16, 17, 32, 33, 64}),
                    pick({0, 1, 5, 32}),
                    pick({0, 0, 1, 7, 31}),
                    pick({32, 32, 20, 9, 1}),
                    pick({0, 1}) == 1};
    llvm::LLVMContext context;
    llvm::SMDiagnostic problem;
    std::unique_ptr<llvm::Module> module =
        llvm::parseAssemblyString(pattern.kernel(), problem, context);
    ASSERT_TRUE(module) << problem.getMessage().str();
    MemoryProfile profile = profileMemory(
        LaneTracer(*module->getFunction("kernel")), {Dim3(32)}, arch);

    std::set<uint64_t> bytes, sectors;
    for (unsigned lane = 0; lane < pattern.lanes; ++lane)
      for (unsigned byte = 0; byte < pattern.bytes; ++byte) {
        bytes.insert(pattern.addressOf(lane) + byte);
        sectors.insert((pattern.addressOf(lane) + byte) / 32);
      }
    ASSERT_EQ(profile.accesses.size(), 2U);
    ASSERT_EQ(profile.accesses[0].shared.wavefronts, pattern.countPasses())
        << pattern.kernel();
    ASSERT_EQ(profile.accesses[1].global.sectors,
              static_cast<int64_t>(sectors.size()))
        << pattern.kernel();
    ASSERT_EQ(profile.accesses[1].global.wastedBytes,
              static_cast<int64_t>(32 * sectors.size() - bytes.size()))
        << pattern.kernel();
  }
}

TEST(MemoryCost, DegreeIsRelativeToTheWidth) {
  const Arch &arch = *llvm::cantFail(findArch("sm_80"));
  auto degree = [&](unsigned bytes, uint64_t strideBytes) {
    WarpRequest request{{}, UINT32_MAX, bytes};
    for (auto [lane, address] : llvm::enumerate(request.addresses))
      address = lane * strideBytes;
    return sharedCost(request, arch, /*isLoad=*/true).degree();
  };
  EXPECT_EQ(degree(4, 0), 1);
  EXPECT_EQ(degree(4, 8), 2);
  EXPECT_EQ(degree(4, 128), 32);
  EXPECT_EQ(degree(8, 8), 1);
  EXPECT_EQ(degree(8, 128), 16);
  EXPECT_EQ(degree(16, 16), 1);
  EXPECT_EQ(degree(16, 128), 8);
}
