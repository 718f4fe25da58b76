// The PTX reader refuses a mutated module with a place, or lifts it to IR that
// the rules can rewrite.
#include "../Mutator.h"
#include "kernel-opt/Import/PTXInput.h"
#include "kernel-opt/Semantics/Primitive.h"
#include "llvm/IR/Verifier.h"
#include "llvm/Support/Regex.h"

#include <gtest/gtest.h>

using namespace kopt;

static const char *const sample = R"(.version 8.0
.target sm_90a
.address_size 64
.extern .shared .align 16 .b8 smem[];
.const .f32 table[2][2] = {{1.0, 0f40000000}, {3, 4}};
.func (.param .align 8 .b8 out[16], .reg .u32 n) f(.param .b64 p) {
  .reg .b64 a; ld.param.b64 a, [p]; st.param.v2.b64 [out], {a, a}; mov.u32 n, 1; ret; }
.entry k(.param .u64 .ptr .global p0, .param .align 4 .b8 p1[8]) .maxntid 64, 2 {
  .reg .pred %p<3>; .reg .b32 %r<5>; .reg .b64 %rd<3>; .reg .v2 .f32 v; .local .b8 depot[8];
  .loc 1 2 3, function_name name+1, inlined_at 1 4 5
  ld.param.u64 %rd1, [p0]; ld.param.v2.u32 {%r1, %r2}, [p1+0]; mov.u32 %r3, %tid.x;
again: mul.hi.s32 %r4, %r3, 1431655766; shr.u32 %r1, %r4, 31; add.s32 %r4, %r4, %r1;
  bfe.s32 %r2, %r3, 3, 1; cvt.rzi.s32.f32 %r2, v.x; mad.wide.u32 %rd2, %r4, 8, %rd1;
  setp.lt.and.u32 %p1|%p2, %r4, 7, !%p0; @!%p1 ld.global.nc.v2.f32 v, [%rd2+-8];
  cp.async.ca.shared.global [smem+4], [%rd2], 4, %p2; bar.red.popc.u32 %r0, 0, %p1;
  shfl.sync.down.b32 %r1|%p0, %r1, 1, 31, -1; mov.b64 {%r1, _}, %rd2; st.local.u8 [depot], %r1;
  { .param .b64 x; .param .align 8 .b8 y[16]; st.param.b64 [x], %rd2; call (y, %r3), f, (x); }
  list: .branchtargets again, done; @%p2 brx.idx %r3, list;
done: ret; }
.file 1 "a.cu"
.section .debug_str { name:
.b8 102, 0 }
)";

TEST(Fuzz, PtxModule) {
  Mutator mutator({sample},
                  {"{",     "}",    "[",    "]",      "(",     ")",     ",",
                   ";",     ":",    "|",    "_",      "@%p1 ", "\"",    "/*",
                   ".b128", ".u8",  ".f64", ".pred",  ".v4",   ".wide", ".hi",
                   "%rd1",  "%p1",  "smem", "f",      "p0",    "v",     "exit;",
                   ".reg ", ".s16", "<4>",  ".param "});
  llvm::Regex place("^in\\.ptx:[0-9]+:[0-9]+: ");
  size_t accepted = 0;
  for (size_t run = 0; run < Mutator::runs(); ++run) {
    std::string input = run == 0 ? sample : mutator.next();
    llvm::LLVMContext context;
    Expected<std::unique_ptr<llvm::Module>> module =
        liftPTX({input, "in.ptx"}, context);
    if (!module) {
      std::string message = toString(module.takeError());
      ASSERT_TRUE(run > 0 && place.match(message)) << message << "\n" << input;
      continue;
    }
    ++accepted;
    for (llvm::Function &function : **module)
      if (!function.isDeclaration())
        expandToPrimitives(function);
    ASSERT_FALSE(llvm::verifyModule(**module, &llvm::errs())) << input;
  }
  EXPECT_GT(accepted, 1U);
  EXPECT_LT(accepted, Mutator::runs());
}
