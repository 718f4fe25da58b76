// Turns the kernels of an MLIR module into the LLVM IR that the analyses read.
//
// The user's IR must not change, so it is copied through bytecode into a
// context of its own. There each `gpu.launch` is outlined, and the kernels are
// lowered: once as a build would, for the performance analyses, and once
// without canonicalisation, for the verifier. A kernel that cannot be lowered
// still gets rough resource figures, but no proof.
#include "kernel-opt/Import/MLIRInput.h"

#include "Import/MLIR/MLIRKernel.h"
#include "kernel-opt/Dialect/Pipe.h"
#include "kernel-opt/Import/LLVMInput.h"
#include "kernel-opt/Model/Prepare.h"
#include "kernel-opt/Support/Text.h"
#include "mlir/Bytecode/BytecodeWriter.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/InitAllDialects.h"
#include "mlir/InitAllExtensions.h"
#include "mlir/Parser/Parser.h"
#include "mlir/Target/LLVMIR/Dialect/All.h"
#include "mlir/Target/LLVMIR/Import.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/Transforms/Utils/Cloning.h"

namespace kopt {

using namespace mlir;

void registerInputDialects(DialectRegistry &registry) {
  registerAllDialects(registry);
  registry.insert<pipe::PipeDialect>();
  registerAllExtensions(registry);
  registerAllToLLVMIRTranslations(registry);
  registerAllFromLLVMIRTranslations(registry);
}

static Expected<std::string> toBytecode(Operation *op) {
  std::string bytes;
  llvm::raw_string_ostream stream(bytes);
  if (failed(writeBytecodeToFile(op, stream)))
    return makeError("cannot serialise the input");
  return bytes;
}

Expected<std::string> translateToMLIR(llvm::MemoryBufferRef input) {
  llvm::LLVMContext llvmContext;
  Expected<std::unique_ptr<llvm::Module>> module =
      parseLLVMInput(input, llvmContext);
  if (!module)
    return module.takeError();
  DialectRegistry registry;
  registerInputDialects(registry);
  MLIRContext context(registry, MLIRContext::Threading::DISABLED);
  // Only an error is kept. The importer's warnings are about data layout tokens
  // and module flags that nothing here reads.
  std::string cause;
  ScopedDiagnosticHandler handler(&context, [&](mlir::Diagnostic &diagnostic) {
    if (cause.empty() && diagnostic.getSeverity() == DiagnosticSeverity::Error)
      cause = diagnostic.str();
  });
  OwningOpRef<ModuleOp> imported = translateLLVMIRToModule(
      std::move(*module), &context, /*emitExpensiveWarnings=*/false);
  if (!imported)
    return makeError("cannot import '" + input.getBufferIdentifier() +
                     "' into MLIR: " + cause);
  pipe::raiseCalls(*imported);
  return toBytecode(*imported);
}

static bool isKernel(Operation *op) {
  if (auto function = dyn_cast<gpu::GPUFuncOp>(op))
    return function.isKernel();
  auto function = dyn_cast<FunctionOpInterface>(op);
  if (!function || function.isExternal())
    return false;
  auto lowered = dyn_cast<LLVM::LLVMFuncOp>(op);
  return op->hasAttr("nvvm.kernel") || op->hasAttr("gpu.kernel") ||
         pipe::mixOf(op) ||
         (lowered && lowered.getCConv() == LLVM::CConv::PTX_Kernel);
}

/// The targets to analyse `kernel` for. "" stands for the default, and the list
/// is empty if the kernel's module is only for other vendors' targets.
static Strings targetsOf(Operation *kernel, const Options &options) {
  if (pipe::mixOf(kernel)) {
    auto own = kernel->getAttrOfType<StringAttr>(pipe::archAttribute);
    for (StringRef name : {StringRef(options.arch), own ? own.getValue() : ""})
      if (const AscendArch *arch = findAscendArch(name))
        return {arch->name.str()};
    return {allAscendArchs().front().name.str()};
  }
  SmallVector<StringRef> named;
  auto module = dyn_cast<gpu::GPUModuleOp>(kernel->getParentOp());
  if (module && module.getTargetsAttr()) {
    for (Attribute target : module.getTargetsAttr())
      if (auto nvvm = dyn_cast<NVVM::NVVMTargetAttr>(target))
        named.push_back(nvvm.getChip());
    if (named.empty() && options.targetFor("").empty())
      return {};
  }
  if (auto function = dyn_cast<LLVM::LLVMFuncOp>(kernel);
      function && named.empty())
    named.push_back(function.getTargetCpu().value_or(""));
  if (named.empty())
    named.emplace_back();
  Strings targets;
  for (StringRef name : named)
    if (std::string target = options.targetFor(name);
        !llvm::is_contained(targets, target))
      targets.push_back(target);
  return targets;
}

/// Replaces the attribute `name` by the size that an option gives. This must
/// precede lowering, which turns the attribute into facts about the ids'
/// ranges.
static void overrideKnownSize(Operation *kernel, StringRef name,
                              const std::optional<Dim3> &size) {
  if (!size)
    return;
  for (const std::string &attribute : {name.str(), "gpu." + name.str()}) {
    if (!kernel->hasAttr(attribute))
      continue;
    SmallVector<int32_t> extents;
    for (int64_t extent : size->extents)
      extents.push_back(std::min<int64_t>(extent, INT32_MAX));
    Attribute replacement =
        DenseI32ArrayAttr::get(kernel->getContext(), extents);
    // Lowering to NVVM repeats a known block size as a bound.
    if (kernel->getAttr("nvvm.maxntid") == kernel->getAttr(attribute) &&
        name == "known_block_size")
      kernel->setAttr("nvvm.maxntid", replacement);
    kernel->setAttr(attribute, replacement);
  }
}

template <typename Test>
static SmallVector<Operation *> collect(Operation *root, Test test) {
  SmallVector<Operation *> found;
  root->walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (test(op))
      found.push_back(op);
  });
  return found;
}

static bool isLaunch(Operation *op) {
  return isa<gpu::LaunchOp, gpu::LaunchFuncOp>(op);
}

namespace {

class Loader {
public:
  Loader(Operation *original, ModuleOp copy, const Options &options)
      : original(original), copy(copy), options(options) {}

  Expected<MLIRKernels> load() {
    // The copy has the same operations in the same order, so walking both
    // pairs each kernel and launch with its original.
    for (auto [mine, theirs] :
         llvm::zip(collect(copy, isKernel), collect(original, isKernel)))
      originals[mine] = theirs;
    if (Error error = outlineKernels(copy))
      return makeError("cannot outline gpu.launch: " +
                       toString(std::move(error)));
    SymbolTableCollection symbols;
    for (auto [mine, theirs] :
         llvm::zip(collect(copy, isLaunch), collect(original, isLaunch))) {
      auto launch = dyn_cast<gpu::LaunchFuncOp>(mine);
      if (Operation *kernel = launch ? symbols.lookupSymbolIn(
                                           launch->getParentOfType<ModuleOp>(),
                                           launch.getKernel())
                                     : nullptr) {
        launches[kernel].push_back(readLaunch(launch));
        originals.try_emplace(kernel, theirs);
      }
    }

    llvm::MapVector<Operation *, SmallVector<Operation *>> byModule;
    for (Operation *kernel : collect(copy, isKernel)) {
      StringRef symbol = SymbolTable::getSymbolName(kernel);
      Options own = options.forKernel(displayName(symbol), symbol);
      overrideKnownSize(kernel, "known_block_size", own.block);
      overrideKnownSize(kernel, "known_grid_size", own.grid);
      byModule[kernel->getParentOp()].push_back(kernel);
    }
    for (auto [index, entry] : llvm::enumerate(byModule)) {
      auto name = entry.first->getAttrOfType<StringAttr>(
          SymbolTable::getSymbolAttrName());
      std::string label = byModule.size() == 1 ? ""
                          : name               ? name.str()
                                               : "#" + std::to_string(index);
      if (Error error = loadTogether(entry.second, label))
        return error;
    }
    return std::move(result);
  }

private:
  Kernel describe(Operation *op, const std::string &module) {
    Kernel kernel;
    kernel.symbol = SymbolTable::getSymbolName(op).str();
    kernel.name = displayName(kernel.symbol);
    kernel.module = module;
    kernel.location = locationOf(op->getLoc());
    kernel.bounds = readBounds(op);
    kernel.launches = launches.lookup(op);
    kernel.language = InputLanguage::MLIR;
    kernel.parameters =
        scalarParameters(cast<FunctionOpInterface>(op).getArgumentTypes());
    kernel.parameterNames =
        loweredParameterNames(cast<FunctionOpInterface>(op).getArgumentTypes());
    kernel.declaredShared = measureDeclaredShared(op);
    result.operations[{module, kernel.symbol}] = originals.lookup(op);
    return kernel;
  }

  /// Lowers kernels of one module at once, and adds a DeviceModule for each of
  /// their targets.
  Error loadTogether(ArrayRef<Operation *> kernels, const std::string &label) {
    auto context = std::make_shared<llvm::LLVMContext>();
    context->setDiagnosticHandlerCallBack(
        [](const llvm::DiagnosticInfo *, void *) {});
    Expected<std::unique_ptr<llvm::Module>> lowered =
        lowerKernels(kernels, *context, /*forSync=*/false);
    std::string problem = lowered ? "" : toString(lowered.takeError());
    // One kernel that cannot be lowered must not take its neighbours with it.
    if (!problem.empty() && kernels.size() > 1) {
      for (Operation *kernel : kernels)
        if (Error error = loadTogether(kernel, label))
          return error;
      return Error::success();
    }

    std::shared_ptr<llvm::Module> source;
    bool isAscend = llvm::any_of(kernels, [&](Operation *kernel) {
      return llvm::any_of(targetsOf(kernel, options), findAscendArch);
    });
    if (problem.empty() && (options.verifiesSync() || isAscend))
      source = llvm::expectedToOptional(
                   lowerKernels(kernels, *context, /*forSync=*/true))
                   .value_or(nullptr);
    // If there is no module for the verifier, give it an empty one. Otherwise
    // finishModule would copy the canonicalised one, which is no basis for a
    // proof.
    if (!source)
      source = std::make_shared<llvm::Module>("", *context);
    Preparer(defaultArch).retarget(*source);

    size_t first = result.devices.size();
    for (Operation *op : kernels) {
      Kernel kernel = describe(op, label);
      if (llvm::Function *function =
              problem.empty() ? (*lowered)->getFunction(kernel.symbol)
                              : nullptr) {
        function->setCallingConv(llvm::CallingConv::PTX_Kernel);
        kernel.bounds.complete(readBounds(*function));
      } else {
        kernel.roughResources = estimateRoughly(op);
        kernel.roughResources->registerNote =
            "rough, as the kernel cannot be lowered: " + problem;
      }
      Strings targets = targetsOf(op, options);
      if (targets.empty())
        result.remarks.push_back(
            {"not-analysed", Severity::Remark,
             "'" + kernel.name +
                 "' has no NVIDIA target; the arch option gives it one",
             kernel.name, kernel.location});
      for (const std::string &target : targets) {
        auto device = std::find_if(
            result.devices.begin() + first, result.devices.end(),
            [&](const DeviceModule &each) { return each.arch == target; });
        if (device == result.devices.end())
          device = result.devices.insert(device, {context, nullptr, target});
        device->kernels.push_back(kernel);
      }
    }
    for (DeviceModule &device : llvm::drop_begin(result.devices, first)) {
      if (!problem.empty())
        continue;
      device.module = llvm::CloneModule(**lowered);
      device.source = source;
      if (Error error = finishModule(device, options, /*optimize=*/true))
        return error;
    }
    return Error::success();
  }

  Operation *original;
  ModuleOp copy;
  const Options &options;
  DenseMap<Operation *, Operation *> originals;
  DenseMap<Operation *, std::vector<Launch>> launches;
  MLIRKernels result;
};

} // namespace

Expected<MLIRKernels> loadMLIRInput(Operation *root, const Options &options) {
  Expected<std::string> bytecode = toBytecode(root);
  if (!bytecode)
    return bytecode.takeError();
  DialectRegistry registry;
  root->getContext()->getDialectRegistry().appendTo(registry);
  registerInputDialects(registry);
  MLIRContext context(registry, MLIRContext::Threading::DISABLED);
  context.allowUnregisteredDialects();
  context.getDiagEngine().registerHandler([](mlir::Diagnostic &) {});
  OwningOpRef<ModuleOp> copy = parseSourceString<ModuleOp>(
      *bytecode, ParserConfig(&context, /*verifyAfterParse=*/false));
  if (!copy)
    return makeError("cannot copy the input");
  return Loader(root, *copy, options).load();
}

} // namespace kopt
