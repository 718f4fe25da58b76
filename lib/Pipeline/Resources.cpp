// Measures a kernel's registers and memory. Registers are estimated first, and
// ptxas runs only if its exact count is needed.
#include "Pipeline/KernelAnalysis.h"

#include "Pipeline/WorkFolder.h"
#include "kernel-opt/Model/Prepare.h"
#include "kernel-opt/Performance/LinePressure.h"
#include "kernel-opt/Performance/LocalMemory.h"
#include "kernel-opt/Performance/SharedMemory.h"
#include "kernel-opt/Support/System.h"
#include "llvm/Support/FileSystem.h"

namespace kopt {

static Expected<CompiledKernels> compileWithPtxas(const DeviceModule &device,
                                                  StringRef archName,
                                                  const Options &options) {
  if (!device.module)
    return makeError("the kernel could not be lowered to LLVM IR");
  Expected<Toolkit> toolkit = findToolkit(options.cudaPath);
  if (!toolkit)
    return toolkit.takeError();
  Expected<std::string> ptx = device.emitPtx
                                  ? device.emitPtx()
                                  : emitPtx(*device.module, archName, *toolkit);
  if (!ptx)
    return ptx.takeError();
  Strings flags = device.ptxasFlags;
  llvm::append_range(flags, options.ptxasFlags);
  if (options.maxRegisterCount)
    flags.push_back("-maxrregcount=" +
                    std::to_string(*options.maxRegisterCount));
  return runPtxas(*ptx, archName, flags, *toolkit);
}

Error readBuildsCounts(DeviceModule &device, const Arch &arch,
                       const Options &options) {
  if (device.compiled || options.cubin.empty())
    return Error::success();
  awaitBuild(options);
  // A build's output may be a file that no one can read back, or none at all.
  Expected<std::string> bytes =
      options.workFolder.empty() || llvm::sys::fs::exists(options.cubin)
          ? readFile(options.cubin)
          : "";
  if (!bytes)
    return bytes.takeError();
  CompiledKernels built = readCubins(*bytes, arch.capability);
  device.compileNote =
      built.empty()
          ? "not the build's own count, as it left no cubin for " + arch.name()
          : "from the build's own cubin";
  if (!built.empty())
    device.compiled = std::move(built);
  return Error::success();
}

/// Fills `device.compiled`. A failure is an error only if the user insists on
/// exact counts.
static Error findExactCounts(DeviceModule &device, StringRef archName,
                             const Arch &arch, const Options &options) {
  if (Error error = readBuildsCounts(device, arch, options))
    return error;
  if (device.compiled)
    return Error::success();
  if (options.cubin.empty() && device.isUnoptimized)
    device.compileNote = "the build is not optimised";
  Expected<CompiledKernels> compiled =
      compileWithPtxas(device, archName, options);
  if (!compiled && options.registerChoice == RegisterChoice::Ptxas)
    return makeError("register-source=ptxas: " +
                     toString(compiled.takeError()));
  device.compiled = compiled ? std::move(*compiled) : CompiledKernels();
  if (!compiled)
    device.compileNote = toString(compiled.takeError());
  return Error::success();
}

/// Everything that needs no ptxas. `built` is the kernel as the build has it,
/// and `function` a copy that may be changed.
static void estimateResources(KernelAnalysis &analysis,
                              const llvm::Function &built,
                              llvm::Function &function,
                              const Preparer &preparer) {
  Resources &resources = analysis.report.resources;
  const Arch &arch = analysis.arch;
  const LaunchBounds &bounds = analysis.kernel.bounds;
  resources.barriers = countBarriers(function);
  resources.tensorColumns = countTensorColumns(function);
  if (!analysis.kernel.declaredShared)
    analysis.kernel.declaredShared = measureShared(built);

  preparer.flatten(function);
  LocalUsage local = measureLocal(function);
  analysis.machine = selectInstructions(function, arch);
  PressureProfile profile = profilePressure(*analysis.machine, arch);
  RegisterModel model = fittedRegisterModel(arch);
  analysis.estimate = estimateRegisters(profile, arch, bounds, model);

  resources.registers = analysis.estimate->registers;
  resources.registerRange = analysis.estimate->range;
  resources.spillBytes = analysis.estimate->spillBytes;
  resources.localBytes = local.bytes + resources.spillBytes;
  resources.localArrays = std::move(local.arrays);
  resources.peakPressure = findPeakPressure(*analysis.machine, profile, model);
  if (analysis.options.sweep)
    resources.linePressure = profileLines(*analysis.machine);
}

bool isNearRegisterLimit(const KernelAnalysis &analysis, bool isUnoptimized) {
  int64_t cap = registerCap(analysis.arch, analysis.kernel.bounds);
  int64_t worst = isUnoptimized || !analysis.estimate
                      ? cap
                      : std::min(cap, 2 * analysis.estimate->registers);
  return llvm::any_of(analysis.kernel.launches, [&](const Launch &launch) {
    std::optional<Dim3> block = toConstants(launch.block);
    return block && block->count() <= analysis.arch.threadsPerBlock() &&
           worst >
               mostRegistersFor(analysis.arch, block->count(), /*blocks=*/1);
  });
}

static void useExactCounts(Resources &resources, const CompiledKernel &compiled,
                           bool keepsDeclaredShared) {
  resources.registers = compiled.registers;
  resources.registerSource = RegisterSource::Ptxas;
  if (std::exchange(resources.registersAreRough, false))
    resources.registerNote.clear();
  resources.registerRange.reset();
  if (compiled.isRelocatable) {
    resources.registerNote = "from the build's own cubin, before linking";
    return;
  }
  resources.localBytes = compiled.localBytes;
  resources.spillBytes = compiled.spillBytes;
  // Older toolkits do not report barriers.
  if (compiled.barriers > 0)
    resources.barriers = compiled.barriers;
  if (!keepsDeclaredShared)
    resources.staticSharedBytes = compiled.sharedBytes;
  if (compiled.localBytes == 0)
    resources.localArrays.clear();
}

void applyRegisterCap(Kernel &kernel, const Options &options) {
  // Launch bounds take precedence over the flag, as in ptxas.
  if (!kernel.bounds.maxRegisters && !kernel.bounds.mostThreads())
    kernel.bounds.maxRegisters = options.maxRegisterCount;
}

Error measure(KernelAnalysis &analysis, DeviceModule &device,
              llvm::Module *copy, const Preparer &preparer) {
  Kernel &kernel = analysis.kernel;
  const Options &options = analysis.options;
  Resources &resources = analysis.report.resources;
  bool declaresShared = kernel.declaredShared.has_value();
  applyRegisterCap(kernel, options);
  int64_t cap = registerCap(analysis.arch, kernel.bounds);

  if (llvm::Function *function =
          copy ? copy->getFunction(kernel.symbol) : nullptr;
      function && !function->isDeclaration()) {
    estimateResources(analysis, *device.module->getFunction(kernel.symbol),
                      *function, preparer);
  } else {
    resources = kernel.roughResources.value_or(Resources());
    // A `gpu.binary` has no code to analyse either, but it has exact counts.
    if (resources.registerSource == RegisterSource::Estimate) {
      resources.registersAreRough = true;
      resources.registers = std::min(resources.registers, cap);
      resources.registerRange = {std::min(resources.registers / 2, cap),
                                 std::min(resources.registers * 2, cap)};
    }
  }
  SharedUsage shared = kernel.declaredShared.value_or(SharedUsage());
  resources.sharedVariables = shared.variables;
  resources.staticSharedBytes = shared.staticBytes;
  resources.usesDynamicShared = shared.usesDynamic;
  if (cap < analysis.arch.registersPerThread)
    resources.registerCap = cap;
  resolveLaunches(kernel, options, shared.usesDynamic);

  if (options.registers) {
    resources.registers = *options.registers;
    resources.registerSource = RegisterSource::Option;
    resources.registersAreRough = false;
    resources.registerRange.reset();
    resources.registerCap.reset();
    resources.registerNote.clear();
    resources.localBytes -= std::exchange(resources.spillBytes, 0);
    return Error::success();
  }
  bool isNeeded = options.checks || options.budgets.any() ||
                  isNearRegisterLimit(analysis, device.isUnoptimized);
  if (options.registerChoice == RegisterChoice::Estimate || !isNeeded ||
      resources.registerSource == RegisterSource::Ptxas)
    return Error::success();
  if (Error error =
          findExactCounts(device, analysis.report.arch, analysis.arch, options))
    return error;
  const CompiledKernel *compiled =
      findCompiled(*device.compiled, kernel.symbol);
  if (compiled)
    useExactCounts(resources, *compiled, declaresShared);
  if (resources.registerNote.empty())
    resources.registerNote = compiled || device.compiled->empty()
                                 ? device.compileNote
                                 : "the build has no kernel of this name";
  return Error::success();
}

} // namespace kopt
