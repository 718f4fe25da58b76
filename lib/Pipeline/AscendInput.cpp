// The pipeline for Ascend kernels: it checks the buffers' capacities, verifies
// the synchronisation and the accesses, finds the pipes that overlap, and looks
// for synchronisation that is redundant.
#include "kernel-opt/Pipeline/AscendInput.h"

#include "Pipeline/KernelAnalysis.h"
#include "Sync/Inspection.h"
#include "kernel-opt/Safety/VerifySafety.h"
#include "kernel-opt/Support/Text.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/Instructions.h"

namespace kopt {

static PipeOptions pipeOptionsOf(const DeviceModule &device,
                                 const Options &options) {
  return {*findAscendArch(device.arch),
          options.cores,
          options.autoSync,
          options.assumptions,
          options.syncBudget.value_or(1) * Budget::defaultSteps,
          /*inspection=*/nullptr,
          options.checksProofs};
}

static void eraseTensorSizes(llvm::Module &module) {
  llvm::Function *sync = module.getFunction(pipeSyncFunction);
  if (!sync)
    return;
  for (llvm::User *user : llvm::make_early_inc_range(sync->users()))
    if (auto *call = llvm::dyn_cast<llvm::CallInst>(user);
        call && call->arg_size() > 0 && call->use_empty())
      if (auto *kind = llvm::dyn_cast<llvm::ConstantInt>(call->getOperand(0));
          kind &&
          kind->equalsInt(static_cast<uint64_t>(PipeOp::DescribeTensor)))
        call->eraseFromParent();
}

AscendInput::AscendInput(const DeviceModule &device,
                         std::unique_ptr<llvm::Module> source,
                         const Options &options, bool keepsTensorSizes)
    : pipeOptions(pipeOptionsOf(device, options)), source(std::move(source)),
      preparer(defaultArch), normalizer(preparer) {
  if (this->source && !keepsTensorSizes)
    eraseTensorSizes(*this->source);
}

NormalKernel AscendInput::prepare(Kernel kernel) {
  llvm::Function *function =
      source ? source->getFunction(kernel.symbol) : nullptr;
  if (!function || function->isDeclaration())
    return {nullptr, std::move(kernel)};
  nameParameters(kernel, *function);
  normalizer.normalizeAscend(*function);
  return {function, std::move(kernel)};
}

static void checkCapacities(const KernelReport &kernel, Report &report) {
  for (const BufferUse &use : kernel.resources.buffers)
    if (use.usedBytes > use.capacityBytes)
      report.diagnostics.push_back({"launch-invalid", Severity::Error,
                                    "'" + kernel.name + "' allocates " +
                                        grouped(use.usedBytes) + " bytes of " +
                                        use.name + ", and " + kernel.arch +
                                        " has " + grouped(use.capacityBytes),
                                    kernel.name, kernel.location});
}

/// Runs one of the two verifiers, and adds its findings to `report`.
static SyncReport
runVerifier(Verdict (*verify)(const NormalKernel &, const PipeOptions &),
            const NormalKernel &kernel, PipeOptions pipeOptions,
            const Options &options, Report &report) {
  auto start = std::chrono::steady_clock::now();
  bool isSync = verify == verifyPipes;
  Inspection inspection(options.printsModel && isSync, options.stats);
  pipeOptions.inspection = &inspection;
  Verdict verdict =
      kernel.function
          ? verify(kernel, pipeOptions)
          : unverifiable(kernel.kernel, "it cannot be lowered to LLVM IR");
  if (!kernel.function && !isSync)
    verdict = asSafetyVerdict(std::move(verdict));
  inspection.finish(verdict.report);
  if (options.timing)
    verdict.report.milliseconds = std::chrono::duration<double, std::milli>(
                                      std::chrono::steady_clock::now() - start)
                                      .count();
  llvm::append_range(report.diagnostics, verdict.diagnostics);
  return std::move(verdict.report);
}

Report analyzeAscend(const DeviceModule &device, const Options &options) {
  AscendInput input(device, SyncInput::copySource(device), options);
  std::optional<AscendInput> sized;
  if (options.verifiesSafety())
    sized.emplace(device, SyncInput::copySource(device), options,
                  /*keepsTensorSizes=*/true);
  Report report;
  std::vector<NormalKernel> all;
  for (const Kernel &kernel : device.kernels) {
    if (!options.selects(kernel.name, kernel.symbol))
      continue;
    NormalKernel normal = input.prepare(kernel);
    KernelReport &own = report.kernels.emplace_back(KernelReport{
        kernel.name, kernel.symbol, device.arch, "", kernel.location});
    own.module = kernel.module;
    Options configured = options.forKernel(kernel.name, kernel.symbol);
    PipeOptions pipeOptions = pipeOptionsOf(device, configured);
    if (normal.function) {
      all.push_back(normal);
      own.resources.buffers = measureBuffers(normal, pipeOptions);
    }
    if (!options.checks || options.checks->occupancy)
      checkCapacities(own, report);
    if (options.verifiesSync())
      own.sync = runVerifier(verifyPipes, normal, pipeOptions, options, report);
    if (sized)
      own.safety = runVerifier(verifyPipeSafety, sized->prepare(kernel),
                               pipeOptions, options, report);
    reconcileVerdicts(own, report.diagnostics);
    // The pipes of a kernel that lacks a flag overlap more than they may.
    if (normal.function && (!options.checks || options.checks->latency) &&
        !(own.sync && own.sync->isFault())) {
      PipeOverlap overlap = analyzePipeOverlap(normal, pipeOptions);
      own.pipeLoops = std::move(overlap.loops);
      llvm::append_range(report.diagnostics, overlap.advice);
    }
  }
  // MLIR input has a pass that removes redundant synchronisation instead. Every
  // kernel must be selected, since one that is not may need a flag in a
  // function that it shares.
  if (options.verifiesSync() && all.size() == device.kernels.size() &&
      !all.empty() && !all.front().kernel.isMLIR() && !report.hasFault()) {
    // These are only remarks, so they get a fraction of the verifier's budget.
    constexpr int budgetDivisor = 8;
    PipeOptions brief = input.pipeOptions;
    brief.budgetSteps /= budgetDivisor;
    for (const Location &place : findRedundantPipeSync(all, brief))
      report.diagnostics.push_back(
          {"redundant-sync", Severity::Remark,
           "the other synchronisation already gives this order",
           all.size() == 1 ? all.front().kernel.name : "", place});
  }
  for (Diagnostic &diagnostic : report.diagnostics)
    diagnostic.archs = {device.arch};
  return report;
}

std::string printAscendKernels(const DeviceModule &device) {
  std::unique_ptr<llvm::Module> module = SyncInput::copySource(device);
  Preparer preparer(defaultArch);
  Normalizer normalizer(preparer);
  for (Kernel kernel : device.kernels) {
    llvm::Function &function = *module->getFunction(kernel.symbol);
    nameParameters(kernel, function);
    for (auto [parameter, name] :
         llvm::zip(function.args(), kernel.parameterNames))
      parameter.setName(name);
    normalizer.flattenAscend(function);
    // MLIR's importer keeps the debug scope in a loop's metadata even when it
    // drops the function's. LLVM then rejects the debug information, and
    // findings lose their lines.
    for (llvm::BasicBlock &block : function)
      block.getTerminator()->setMetadata(llvm::LLVMContext::MD_loop, nullptr);
  }
  llvm::stripNonLineTableDebugInfo(*module);
  for (llvm::Function &function : *module)
    if (function.getSection() != ascendKernelSection) {
      function.deleteBody();
      function.setComdat(nullptr);
    } else {
      function.setSection("");
      function.setAttributes({});
      function.setCallingConv(llvm::CallingConv::PTX_Kernel);
      function.addFnAttr("target-cpu", device.arch);
    }
  for (StringRef list :
       {"llvm.used", "llvm.compiler.used", "llvm.global_ctors"})
    if (llvm::GlobalVariable *variable = module->getNamedGlobal(list))
      variable->eraseFromParent();
  for (llvm::Function &function : llvm::make_early_inc_range(*module))
    if (function.isDeclaration() && function.use_empty())
      function.eraseFromParent();
  std::string text;
  llvm::raw_string_ostream(text) << *module;
  return text;
}

} // namespace kopt
