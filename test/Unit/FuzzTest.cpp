// Each parser either refuses a mutated input with a message, or gives a result
// that the rest of the product can use.
#include "Mutator.h"
#include "kernel-opt/Driver/Command.h"
#include "kernel-opt/Pipeline/Configuration.h"
#include "kernel-opt/Report/Formats.h"
#include "kernel-opt/Report/Review.h"
#include "kernel-opt/Semantics/InlinePtx.h"
#include "kernel-opt/Semantics/Operation.h"
#include "kernel-opt/Semantics/Primitive.h"
#include "kernel-opt/Support/JSONFile.h"
#include "kernel-opt/Support/System.h"
#include "kernel-opt/Support/Text.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/AsmParser/Parser.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/Verifier.h"
#include "llvm/Support/SourceMgr.h"

#include <gtest/gtest.h>

using namespace kopt;

/// `accepts` says whether the parser took the input. Both outcomes must occur.
static void fuzz(Mutator mutator,
                 llvm::function_ref<bool(const std::string &)> accepts) {
  size_t accepted = 0;
  for (size_t run = 0; run < Mutator::runs(); ++run) {
    std::string input = mutator.next();
    accepted += accepts(input);
    ASSERT_FALSE(testing::Test::HasFailure()) << "on " << printable(input);
  }
  testing::Test::RecordProperty("accepted", std::to_string(accepted));
  EXPECT_GT(accepted, 0U);
  EXPECT_LT(accepted, Mutator::runs());
}

template <typename T>
static bool isAccepted(Expected<T> &result) {
  if (result)
    return true;
  EXPECT_NE(toString(result.takeError()), "");
  return false;
}

TEST(Fuzz, InlinePtx) {
  Mutator mutator(
      {"{ .reg .pred p; WAIT: mbarrier.try_wait.parity.shared::cta.b64 p, "
       "[$0], "
       "$1; @!p bra WAIT; }",
       "cp.async.cg.shared.global [$0+16], [$1], 16; // "
       "copy\ncp.async.wait_all;",
       "ld.shared.v2.u32 {$0, ${1:r}}, [$2]; /* a */ bar.sync 1, 64;",
       "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {$0,$1}, {$2}, "
       "{$3};"},
      {"{",  "}",  "$(", "$)", "${", "{:uid}", ";",   ":",   "::",    "@",
       "@!", "/*", "//", "[",  "]",  ",",      ".v4", ".x4", ".b128", "\n"});
  fuzz(mutator, [](const std::string &input) {
    bool isKnown = false;
    for (const PtxInstruction &instruction : parseInlinePtx(input)) {
      EXPECT_TRUE(llvm::isAlpha(instruction.mnemonic[0]));
      isKnown |= describePtx(instruction.mnemonic).has_value();
      for (const std::string &operand : instruction.operands) {
        EXPECT_NE(operand, "");
        EXPECT_TRUE(!placeholderIndex(operand) || operand[0] == '$');
      }
    }
    return isKnown;
  });
}

/// A kernel whose one statement is `ptx`, with a result and four inputs.
static std::unique_ptr<llvm::Module> kernelWith(StringRef ptx,
                                                llvm::LLVMContext &context) {
  std::string text;
  llvm::raw_string_ostream out(text);
  out << "define ptx_kernel void @k(ptr %p, i32 %a, i64 %b) {\n"
         "  %r = call i32 asm sideeffect \"";
  llvm::printEscapedString(ptx, out);
  out << "\", \"=r,r,l,l,n\"(i32 %a, ptr %p, i64 %b, i32 16)\n"
         "  store i32 %r, ptr %p\n  ret void\n}\n";
  llvm::SMDiagnostic problem;
  return llvm::parseAssemblyString(text, problem, context);
}

TEST(Fuzz, InlinePtxExpandsToValidCode) {
  Mutator mutator(
      {("{ .reg .pred p; W: mbarrier.try_wait.parity.shared.b64 p, [$1], $4; "
        "@!p bra W; selp.b32 $0, 1, 0, p; }"),
       ("cp.async.cg.shared.global [$1+16], [$2], 16, $4; "
        "cp.async.wait_group 1;"),
       "ld.shared.v2.u32 {$0, _}, [$1+8]; st.release.gpu.global.u32 [$2], $1;",
       "bar.sync 1, $4; bar.red.popc.u32 $0, 0, $1; barrier.cluster.arrive;",
       "mbarrier.init.shared.b64 [$1], 32; mapa.shared::cluster.u32 $0, $1, 1;",
       "mbarrier.arrive.expect_tx.shared.b64 _, [$1], $4; fence.proxy.async;",
       ("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes "
        "[$1], [$2], 256, [$1+8];"),
       "shfl.sync.down.b32 $0, $1, 4, 31, -1; atom.global.add.u32 $0, [$3], 1;",
       "{ .reg .u64 t; cvta.to.shared.u64 t, $2; cvt.u32.u64 $0, t; }",
       "setp.lt.s32 q, $1, 8; @q shl.b32 $0, $1, 2; mov.u32 $0, %laneid;",
       ("ldmatrix.sync.aligned.m8n8.x1.shared.b16 {$0}, [$1]; elect.sync _|p, "
        "-1;")},
      {"$0",   "$1",   "$2",  "$3",    "$9",  ", ",     ";", "[",
       "]",    "{",    "}",   "@p ",   "+",   "|",      "_", ".v4",
       ".u64", ".f32", ".b8", ".pred", ".x4", " bra W;"});
  fuzz(mutator, [](const std::string &input) {
    llvm::LLVMContext context;
    std::unique_ptr<llvm::Module> module = kernelWith(input, context);
    llvm::Function &kernel = *module->getFunction("k");
    expandToPrimitives(kernel);
    EXPECT_FALSE(llvm::verifyModule(*module, &llvm::errs()));
    return llvm::none_of(
        llvm::instructions(kernel), [](const llvm::Instruction &instruction) {
          return primitiveOf(instruction) == Primitive::Unknown;
        });
  });
}

TEST(Fuzz, Assumptions) {
  Mutator mutator({"n % 256 == 0 && blockDim.x == 128",
                   "min(a, 4) * (b - 1) / 2 >= -c", "!(x << 3 > 0x10) || y'2",
                   "a ? b & 7 : (c | 1) ^ 2 >> 1", "(8 - 2) * 4 / 3 % 5 < n"},
                  {"(", ")", "?", ":", "-", "!", "<<", ">>", "/", "%", "*",
                   "max(", ",", "&&", "==", " 64 "});
  fuzz(mutator, [](const std::string &input) {
    Expected<Expr> fact = Expr::parse(input);
    if (!isAccepted(fact))
      return false;
    // Facts pass between files as text.
    Expected<Expr> again = Expr::parse(fact->str());
    EXPECT_TRUE(isAccepted(again) && *again == *fact) << fact->str();
    for (const auto &[name, value] : fixedSymbols(*fact))
      EXPECT_TRUE(value.constant()) << name;
    return true;
  });
}

TEST(Fuzz, NvccFlags) {
  ScratchFolder scratch = llvm::cantFail(ScratchFolder::create());
  llvm::cantFail(writeFile(scratch.path("flags"), "-DA=1 -optf loop"));
  llvm::cantFail(writeFile(scratch.path("loop"), "-optf flags"));
  llvm::cantFail(writeFile(scratch.path("plain"), "-I\"a b\" -rdc=true"));
  Mutator mutator(
      {"-gencode arch=compute_90a,code=[sm_90a,compute_90a] -c a.cu -o a.o",
       "-Xcompiler -fopenmp,-I,inc -Xptxas=-v,-O2 -maxrregcount 64 -x cu b.cpp",
       "-arch=sm_80 -code=lto_80 -DX=\"1,2\",Y=\\, -isystem=/a -std c++17 c.cu",
       "--options-file plain @plain --default-stream per-thread d.cu"},
      {" -optf ", " flags ", " -gencode", " -arch", "code=", "=", ",", "\\,",
       "\"", "-", "--", " ", "[", " -Xcompiler ", " -I"});
  fuzz(mutator, [&](const std::string &input) {
    Strings arguments;
    for (StringRef word : llvm::split(input, ' '))
      arguments.push_back(word.str());
    Expected<Command> command = parseNvccCommand(arguments, scratch.path(""));
    if (!isAccepted(command))
      return false;
    for (const std::string &arch : command->archs)
      EXPECT_EQ(llvm::count(command->archs, arch), 1);
    return true;
  });
}

static constexpr StringRef storedReport = R"({"version":1,"kernels":[{
"name":"k","symbol":"k","arch":"sm_80","location":{"file":"a.cu","line":1},
"resources":{"registers":32,"register_source":"ptxas","static_shared_bytes":4,
"local_bytes":8,"spill_bytes":4,"line_pressure":[{"registers":3,"location":
{"file":"a.cu","line":2}},{"registers":5,"location":{"file":"a.cu","line":4}}]},
"launches":[{"block":[64,1,1],"source":"host","dynamic_shared_bytes":8,
"occupancy":{"blocks_per_sm":8,"warps_per_sm":16,"fraction":0.25},
"sweep":{"registers":[{"from":1,"to":255,"warps_per_sm":16}]},"latency":{
"hidden":false,"regions":[{"latency_cycles":9,"stalls":[{"cycles":4}]}]}}]}],
"diagnostics":[{"id":"shared-race","severity":"error","kernel":"k","message":"m",
"location":{"file":"a.cu","line":2,"column":3},"related":[{"message":"a reads"},
{"message":"b writes"}],"fixes":[{"offset_bytes":7,"text":";"}]}]})";

TEST(Fuzz, Baselines) {
  Report current = llvm::cantFail(parseReport(storedReport));
  markFindings(current);
  Mutator mutator({storedReport.str()}, {"{", "}", "[", "]", "null", "\"", ",",
                                         "\\u0000", "\\ud800", "<", "[]"});
  fuzz(mutator, [&](const std::string &input) {
    Expected<Report> baseline = parseReport(input);
    if (!isAccepted(baseline))
      return false;
    Report compared = current;
    compareWithBaseline(compared, *baseline);
    EXPECT_TRUE(compared.diagnostics.front().baselineState);
    compared = *baseline;
    compareWithBaseline(compared, *baseline);
    for (const Diagnostic &finding : compared.diagnostics)
      EXPECT_TRUE(finding.isAccepted()) << finding.message;
    Expected<llvm::json::Value> log = parseJSON(renderSARIF(compared));
    EXPECT_TRUE(isAccepted(log));
    EXPECT_TRUE(llvm::json::isUTF8(renderHTML(compared)));
    EXPECT_TRUE(llvm::json::isUTF8(renderText(compared)));
    return true;
  });
}

TEST(Fuzz, Configurations) {
  Mutator mutator(
      {"gpu: H100\nwerror: yes\nbaseline: ci/a.json # known\nkernels:\n"
       "  reduce*:\n    block: [16, 16]\n    assume:\n      - n % 256 == 0\n",
       "{arch: sm_90, checks: [sync], kernels: {'a<1>': {dynamic-smem: 48K}}}",
       "---\nassume: |\n  n > 0\nkernel: \"a\\x41\"\nmin-occupancy: "
       "50%\n...\n"},
      {"[",    "]",  "{",   "}",     ": ",     "- ", "? ", "\n",
       "\n  ", "\t", "&a ", "*a",    "!!x ",   "|",  ">",  "'",
       "\"",   "\\", "#",   "---\n", "%YAML ", "\r"});
  fuzz(mutator, [](const std::string &input) {
    Expected<Configuration> parsed = parseConfiguration(input, "a/b.yaml");
    if (!isAccepted(parsed))
      return false;
    Options options;
    for (const std::string &option : parsed->options)
      EXPECT_EQ(toString(applyOption(options, option, Everywhere, "")), "");
    options.kernelOptions =
        std::make_shared<std::vector<KernelOptions>>(parsed->kernels);
    EXPECT_GE(options.forKernel("reduce<1>", "r").assumptions.size(),
              options.assumptions.size());
    return true;
  });
}

TEST(Fuzz, Suppressions) {
  Mutator mutator({"a[i] = \"//\"; // NOLINT(shared-*, -x): why\nb;",
                   "/* NOLINTBEGIN(*) */ '\"';\r\n// NOLINTEND(*)\n"},
                  {"NOLINT", "(", ")", "/*", "*/", "\"", "\\", "[", "\n"});
  fuzz(mutator, [](const std::string &input) {
    Report report{{},
                  {{"shared-race", Severity::Error, "", "k", {"<stdin>", 1}}}};
    markFindings(report, input);
    EXPECT_TRUE(report.hasFault() || StringRef(input).contains("NOLINT"));
    return !report.hasFault();
  });
}
