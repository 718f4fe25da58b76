#include "kernel-opt/Performance/Compiled.h"
#include "kernel-opt/Semantics/InlinePtx.h"
#include "kernel-opt/Semantics/Operation.h"

#include <gtest/gtest.h>

using namespace kopt;

TEST(InlinePtx, SkipsScopesLabelsAndComments) {
  auto instructions =
      parseInlinePtx("{ .reg .pred p; // bar.sync 9;\n WAIT: /* a; b */ @!p "
                     "ld.shared::cta.v2.u32 {$0, $1}, [$2+8]; }");
  ASSERT_EQ(instructions.size(), 1U);
  EXPECT_EQ(instructions[0].guard, "!p");
  EXPECT_EQ(instructions[0].mnemonic, "ld.shared::cta.v2.u32");
  EXPECT_EQ(instructions[0].operands, (Strings{"{$0, $1}", "[$2+8]"}));
  EXPECT_EQ(placeholderIndex("${12:x}"), 12U);
  EXPECT_EQ(placeholderIndex("[$2]"), std::nullopt);
}

TEST(Operation, InstructionsAndIntrinsicsShareOneTable) {
  EXPECT_EQ(describePtx("ld.shared::cta.u32")->space, Space::Shared);
  EXPECT_EQ(describePtx("bar.red.popc.u32")->barrierOperand, 1);
  EXPECT_EQ(describePtx("bar.warp.sync")->barrierOperand, std::nullopt);
  EXPECT_EQ(describePtx("div.rn.f64")->expansion, Expansion::DoubleDivide);
  EXPECT_EQ(describeIntrinsic("llvm.nvvm.div.approx.f")->unit, Unit::Special);
  EXPECT_EQ(describeIntrinsic("llvm.fma.f64")->unit, Unit::Double);
  EXPECT_EQ(
      describeIntrinsic("llvm.nvvm.wmma.m16n16k16.mma.row.col.f32.f32")->weight,
      2);
  EXPECT_FALSE(describePtx("tcgen05.mma"));
}

TEST(Ptxas, ReadsItsLog) {
  CompiledKernels kernels = parsePtxasLog(
      "ptxas info    : Compiling entry function '_Z1kPf' for 'sm_80'\n"
      "ptxas info    : Function properties for _Z1kPf\n"
      "    80 bytes stack frame, 12 bytes spill stores, 16 bytes spill loads\n"
      "ptxas info    : Used 26 registers, used 2 barriers, 96 bytes cumulative "
      "stack size, 400 bytes smem\n"
      "ptxas info    : Function properties for helper\n"
      "    8 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads\n");
  // Clang marks a static function's symbol with an L, and nvcc does not.
  const CompiledKernel *kernel = findCompiled(kernels, "_ZL1kPf");
  ASSERT_TRUE(kernel);
  EXPECT_EQ(std::tie(kernel->registers, kernel->barriers, kernel->localBytes,
                     kernel->spillBytes, kernel->sharedBytes),
            std::tuple(26, 2, 96, 12, 400));
}

TEST(Cubin, IgnoresBytesThatOnlyLookLikeOne) {
  std::string bytes(200, '\xff');
  bytes.replace(3, 4, "\177ELF");
  bytes.replace(3 + 18, 2, std::string("\xbe\0", 2));
  EXPECT_TRUE(readCubins(bytes, 255).empty());
}
