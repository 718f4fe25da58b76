// Runs the supported API of release 0.1, and checks what it gives.
#include "kernel-opt/Import/LLVMInput.h"
#include "kernel-opt/Import/MLIRInput.h"
#include "kernel-opt/Passes/Passes.h"
#include "kernel-opt/Pipeline/Configuration.h"
#include "kernel-opt/Pipeline/Output.h"
#include "kernel-opt/Report/Formats.h"
#include "kernel-opt/Report/Review.h"
#include "kernel-opt/Target/CoResidency.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Pass/PassRegistry.h"

using namespace kopt;

static const llvm::ExitOnError orExit("client: ");

static void expect(bool holds, StringRef text, int line) {
  if (!holds)
    orExit(makeError("line " + Twine(line) + ": expected " + text));
}
#define EXPECT(...) expect(bool(__VA_ARGS__), #__VA_ARGS__, __LINE__)

static Options optionsOf(ArrayRef<StringRef> words) {
  Options options;
  for (StringRef word : words)
    orExit(applyOption(options, word, Everywhere, "--"));
  orExit(options.resolve());
  return options;
}

static const Diagnostic *findingOf(const Report &report, StringRef id) {
  for (const Diagnostic &finding : report.diagnostics)
    if (finding.id == id)
      return &finding;
  return nullptr;
}

/// 64 threads reverse an array through shared memory, which takes one barrier.
/// Their elements are 8 bytes apart, so two lanes share each bank in use.
static std::string reverseKernel(int barriers) {
  std::string text = R"(
    !tile = memref<64x2xf32, #gpu.address_space<workgroup>>
    gpu.module @kernels {
      gpu.func @reverse(%in: memref<64xf32>, %out: memref<64xf32>)
          workgroup(%tile: !tile) kernel
          attributes {known_block_size = array<i32: 64, 1, 1>} {
        %zero = arith.constant 0 : index
        %t = gpu.thread_id x
        %mirror = affine.apply affine_map<(t) -> (63 - t)>(%t)
        %value = memref.load %in[%t] : memref<64xf32>
        memref.store %value, %tile[%t, %zero] : !tile
  )";
  for (int count = 0; count < barriers; ++count)
    text += "gpu.barrier\n";
  return text + R"(
        %other = memref.load %tile[%mirror, %zero] : !tile
        memref.store %other, %out[%t] : memref<64xf32>
        gpu.return
      }
    })";
}

namespace {

/// What one pass leaves of the reverse kernel.
struct Outcome {
  Report report;
  size_t barriers = 0;

  const KernelReport &kernel() const { return report.kernels.at(0); }
  const LaunchReport &launch() const { return kernel().launches.at(0); }
  std::string verdict() const { return kernel().sync.value().verdict; }
};

} // namespace

static Outcome runPass(mlir::MLIRContext &context,
                       std::unique_ptr<mlir::Pass> (*create)(PassSession *),
                       int barriers) {
  auto module = mlir::parseSourceString<mlir::ModuleOp>(
      reverseKernel(barriers), &context, "reverse.mlir");
  EXPECT(module);
  PassSession session{optionsOf({"gpu=H100", "grid=1", "registers=64"})};
  mlir::PassManager passes(&context);
  passes.addPass(create(&session));
  EXPECT(mlir::succeeded(passes.run(*module)));
  EXPECT(session.report.kernels.size() == 1);
  Outcome outcome{session.report};
  module->walk([&](mlir::Operation *op) {
    outcome.barriers += op->getName().getStringRef() == "gpu.barrier";
  });
  return outcome;
}

static void checkAnalysisPasses(mlir::MLIRContext &context) {
  Outcome occupancy = runPass(context, createAnalyzeOccupancyPass, 1);
  EXPECT(occupancy.kernel().name == "reverse");
  EXPECT(occupancy.kernel().arch == "sm_90");
  EXPECT(occupancy.kernel().resources.staticSharedBytes == 512);
  EXPECT(occupancy.launch().block == Dim3(64));
  EXPECT(occupancy.launch().occupancy.blocksPerSM == 16);
  EXPECT(occupancy.launch().occupancy.limiters ==
         std::vector{Limiter::Registers});
  EXPECT(!occupancy.launch().latency && !occupancy.launch().memory &&
         !occupancy.kernel().sync);

  Outcome latency = runPass(context, createAnalyzeLatencyPass, 1);
  EXPECT(latency.launch().latency.value().residentWarps == 2);
  EXPECT(latency.launch().latency.value().warpsNeeded > 2);

  Outcome memory = runPass(context, createAnalyzeMemoryPass, 1);
  EXPECT(memory.launch().memory.value().accesses.size() == 4);
  for (const AccessReport &access : memory.launch().memory.value().accesses)
    EXPECT(access.space == "shared" ? access.conflictDegree == 2
                                    : access.sectors == 4);

  Outcome proved = runPass(context, createVerifySyncPass, 1);
  EXPECT(proved.verdict() == "proved" && !proved.report.hasFault());
  Outcome racy = runPass(context, createVerifySyncPass, 0);
  EXPECT(racy.verdict() == "fault" && racy.report.hasFault());
  EXPECT(findingOf(racy.report, "shared-race") && racy.barriers == 0);
}

static void checkEditingPasses(mlir::MLIRContext &context) {
  Outcome repaired = runPass(context, createInsertSyncPass, 0);
  EXPECT(repaired.barriers == 1 && repaired.verdict() == "proved");
  EXPECT(findingOf(repaired.report, "sync-inserted"));

  Outcome trimmed = runPass(context, createRemoveRedundantSyncPass, 3);
  EXPECT(trimmed.barriers == 1 && trimmed.verdict() == "proved");
}

static void checkPassesWithoutSession(mlir::MLIRContext &context) {
  registerPasses();
  mlir::PassManager passes(&context);
  EXPECT(mlir::succeeded(mlir::parsePassPipeline(
      "analyze-occupancy{block=64 register-source=estimate}", passes)));
  passes.addPass(createVerifySyncPass());
  EXPECT(hasOnlyAnalysisPasses(passes));
  EXPECT(orExit(optionsOfPasses(passes)).at(0).block == Dim3(64));

  // With no session to take the report, a fault fails the pass.
  auto racy =
      mlir::parseSourceString<mlir::ModuleOp>(reverseKernel(0), &context);
  EXPECT(mlir::failed(passes.run(*racy)));

  passes.addPass(createInsertSyncPass());
  EXPECT(!hasOnlyAnalysisPasses(passes));
}

static void checkOptions() {
  Options options = optionsOf(
      {"gpu=a100", "block=16x16", "dynamic-smem=48K", "min-occupancy=50",
       "checks=sync,memory", "assume=n == 4096", "report=out.sarif",
       "kernel=^gemm", "auto-sync=off", "register-source=estimate"});
  EXPECT(options.targetFor("sm_75") == "sm_80");
  EXPECT(options.block == Dim3(16, 16) && options.dynamicSharedBytes == 49152);
  EXPECT(options.budgets.minOccupancy == 0.5);
  EXPECT(options.verifiesSync() && !options.checks.value().latency);
  EXPECT(options.assumptions.at(0) == orExit(Expr::parse("n == 4096")));
  EXPECT(options.formatOfReport() == ReportFormat::SARIF);
  EXPECT(options.selects("gemm<4>", "") && !options.selects("scan", ""));
  EXPECT(!options.autoSync);
  EXPECT(options.registerChoice == RegisterChoice::Estimate);
  EXPECT(llvm::errorToBool(applyOption(options, "block=0", InPass, "")));

  Configuration configuration = orExit(parseConfiguration(
      "gpu: H100\nkernels:\n  scan:\n    block: 256\n", configurationName));
  EXPECT(configuration.options == Strings{"gpu=H100"});
  EXPECT(configuration.kernels.at(0).pattern == "scan");
  EXPECT(configuration.kernels.at(0).options == Strings{"block=256"});
}

/// Analyses a kernel in which every thread writes its id to one address.
static Report analyzeLLVM(StringRef registersOption) {
  llvm::MemoryBufferRef input(R"(
    target triple = "nvptx64-nvidia-cuda"
    define ptx_kernel void @last(ptr %out) {
      %t = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
      store i32 %t, ptr %out
      ret void
    })",
                              "last.ll");
  EXPECT(isLLVMInput(input));
  Options options =
      optionsOf({"arch=sm_80", "block=256", "checks=all", registersOption});
  std::vector<DeviceModule> devices = orExit(loadLLVMInput(input, options));
  Report report = orExit(analyzeAll(devices, options));
  reviewReport(report, options);
  return report;
}

static void checkReports() {
  Report before = analyzeLLVM("registers=32");
  EXPECT(before.hasFault() && findingOf(before, "global-race"));
  EXPECT(StringRef(renderText(before)).contains("last"));
  EXPECT(StringRef(renderSARIF(before)).contains("global-race"));
  EXPECT(StringRef(renderHTML(before)).contains("global-race"));
  Report stored = orExit(parseReport(renderJSON(before)));
  EXPECT(renderJSON(stored) == renderJSON(before));
  EXPECT(stored.merge(before).empty() && stored.kernels.size() == 1);

  Report after = analyzeLLVM("registers=40");
  compareWithBaseline(after, stored);
  const Diagnostic *race = findingOf(after, "global-race");
  EXPECT(race && race->isAccepted());
  EXPECT(findingOf(after, "register-regression") &&
         findingOf(after, "occupancy-regression"));
}

static void checkOccupancyModel() {
  const Arch &arch = *orExit(findArch("8.0"));
  Card card = orExit(CardCatalog().find("A100"));
  EXPECT(arch.name() == "sm_80" && card.arch == &arch && card.sms == 108);

  BlockDemand demand{.threads = 256, .registersPerThread = 64};
  Occupancy occupancy = computeOccupancy(arch, demand);
  EXPECT(occupancy.blocksPerSM == 4 && occupancy.fraction == 0.5);
  EXPECT(mostRegistersFor(arch, /*threads=*/256, /*blocks=*/8) == 32);
  Waves waves =
      computeWaves(/*gridBlocks=*/1000, occupancy.blocksPerSM, card.sms);
  EXPECT(waves.waves == 3 && waves.tailBlocks == 136);
  EXPECT(findFullMixes(arch, {demand, demand}).at(0).blocks ==
         std::vector<int64_t>{4, 0});
}

int main() {
  mlir::DialectRegistry registry;
  registerInputDialects(registry);
  mlir::MLIRContext context(registry);
  checkAnalysisPasses(context);
  checkEditingPasses(context);
  checkPassesWithoutSession(context);
  checkOptions();
  checkReports();
  checkOccupancyModel();
  llvm::outs() << "every check holds\n";
}
