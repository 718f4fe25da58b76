// Turns the kernels of an MLIR module into the LLVM IR that the analyses read.
//
// The user's IR must not change, so it is copied through bytecode into a
// context of its own. There the kernels are found and outlined, and then
// lowered: once as a build would, for the performance analyses, and once for
// the verifier. Either may fail without the other. A kernel that a build could
// not lower still gets its shared memory and a rough register figure.
#include "kernel-opt/Import/MLIRInput.h"

#include "Import/MLIR/Binaries.h"
#include "Import/MLIR/FindKernels.h"
#include "Import/MLIR/Launches.h"
#include "Import/MLIR/Lowering.h"
#include "Import/MLIR/MLIRKernel.h"
#include "Import/MLIR/Marks.h"
#include "Import/MLIR/Snapshot.h"
#include "kernel-opt/Dialect/Pipe.h"
#include "kernel-opt/Import/LLVMInput.h"
#include "kernel-opt/Model/Prepare.h"
#include "kernel-opt/Support/Text.h"
#include "mlir/Bytecode/BytecodeWriter.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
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
    Attribute replacement = toAttribute(kernel->getContext(), *size);
    // Lowering to NVVM repeats a known block size as a bound.
    if (kernel->getAttr("nvvm.maxntid") == kernel->getAttr(attribute) &&
        name == "known_block_size")
      kernel->setAttr("nvvm.maxntid", replacement);
    kernel->setAttr(attribute, replacement);
  }
}

namespace {

/// Leads from an operation of the copy back to the input.
class Origins {
public:
  Origins(Operation *root, const Snapshot &snapshot)
      : originals(listOperations(root)) {
    Builder builder(root);
    auto mark = [&](Operation *op, int64_t origin) {
      if (op->getNumRegions() > 0 || isa<gpu::BinaryOp>(op))
        op->setAttr(originMark, builder.getI64IntegerAttr(origin));
    };
    snapshot.top.get()->walk([&](Operation *op) { mark(op, outsideInput); });
    for (auto [index, op] : llvm::enumerate(listOperations(snapshot.root)))
      mark(op, index);
  }

  /// A mark that the user's passes dropped is found on what is around `op`.
  static bool isInInput(Operation *op) {
    for (; op; op = op->getParentOp())
      if (auto origin = op->getAttrOfType<IntegerAttr>(originMark))
        return origin.getInt() != outsideInput;
    return true;
  }

  /// Null if the user's passes made `op` from nothing of the same name.
  Operation *originalOf(Operation *op) const {
    if (auto origin = op->getAttrOfType<IntegerAttr>(originMark);
        origin && static_cast<size_t>(origin.getInt()) < originals.size())
      return originals[origin.getInt()];
    StringRef name = SymbolTable::getSymbolName(op);
    for (Operation *original : originals)
      if (auto symbol = dyn_cast<SymbolOpInterface>(original);
          symbol && !isa<ModuleOp, gpu::GPUModuleOp>(original) &&
          symbol.getName() == name)
        return original;
    return nullptr;
  }

private:
  std::vector<Operation *> originals;
};

/// The two lowerings of some kernels, and what stopped each.
struct LoweredCode {
  std::unique_ptr<llvm::Module> built;
  VerifierCode verified;
  std::optional<Note> buildObstacle, verifierObstacle;
};

class Loader {
public:
  Loader(const Origins &origins, ModuleOp copy, const Options &options)
      : origins(origins), copy(copy), options(options) {}

  Expected<MLIRKernels> load() {
    if (Error error = exposeKernels(copy, options))
      return error;
    SymbolTableCollection symbols;
    copy.walk([&](gpu::LaunchFuncOp launch) {
      if (Operation *kernel = kernelOf(launch, symbols))
        launches[kernel].push_back(readLaunch(launch, kernel));
    });

    llvm::MapVector<Operation *, SmallVector<Operation *>> byModule;
    for (Operation *op : collectOperations(copy, Origins::isInInput)) {
      if (isa<gpu::BinaryOp>(op))
        byModule[op];
      if (!isKernel(op))
        continue;
      StringRef symbol = SymbolTable::getSymbolName(op);
      Options own = options.forKernel(displayName(symbol), symbol);
      overrideKnownSize(op, "known_block_size", own.block);
      overrideKnownSize(op, "known_grid_size", own.grid);
      if (isa<func::FuncOp>(op))
        llvm::append_range(launches[op], readCalls(op, copy));
      byModule[op->getParentOp()].push_back(op);
    }
    for (auto [index, entry] : llvm::enumerate(byModule)) {
      auto name = entry.first->getAttrOfType<StringAttr>(
          SymbolTable::getSymbolAttrName());
      std::string label = byModule.size() == 1 ? ""
                          : name               ? name.str()
                                               : "#" + std::to_string(index);
      if (auto binary = dyn_cast<gpu::BinaryOp>(entry.first))
        addBinary(binary, label);
      else if (Error error = loadTogether(entry.second, label))
        return error;
    }
    return std::move(result);
  }

private:
  void addBinary(gpu::BinaryOp binary, const std::string &label) {
    size_t first = result.devices.size();
    loadBinary(binary, options, result);
    for (DeviceModule &device : llvm::drop_begin(result.devices, first))
      for (Kernel &kernel : device.kernels) {
        kernel.module = label;
        result.operations[{label, kernel.symbol}] = origins.originalOf(binary);
      }
  }

  Kernel describe(Operation *op, const std::string &module,
                  const LoweredCode &code) {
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
    kernel.parameterBytes =
        memRefSizes(cast<FunctionOpInterface>(op).getArgumentTypes());
    kernel.declaredShared = measureDeclaredShared(op);
    kernel.obstacle = code.verifierObstacle;
    kernel.assumptions = assumptionsOf(op);
    llvm::append_range(kernel.assumptions, code.verified.assumptions);
    kernel.widenedAccesses = code.verified.widenedAccesses;
    if (llvm::Function *function =
            code.built ? code.built->getFunction(kernel.symbol) : nullptr) {
      function->setCallingConv(llvm::CallingConv::PTX_Kernel);
      kernel.bounds.complete(readBounds(*function));
    } else {
      Note cause = code.buildObstacle.value_or(Note{"it has no code"});
      kernel.roughResources = estimateRoughly(op);
      kernel.roughResources->registerNote =
          "the kernel cannot be lowered: " + cause.message;
      kernel.obstacle = kernel.obstacle.value_or(cause);
    }
    result.operations[{module, kernel.symbol}] = origins.originalOf(op);
    return kernel;
  }

  LoweredCode lower(ArrayRef<Operation *> kernels,
                    llvm::LLVMContext &context) const {
    LoweredCode code;
    if (Error error =
            lowerForPerformance(kernels, context).moveInto(code.built))
      code.buildObstacle = toNote(std::move(error));
    bool isAscend = llvm::any_of(kernels, [&](Operation *kernel) {
      return llvm::any_of(targetsOf(kernel, options), findAscendArch);
    });
    // Several kernels with an obstacle are about to be lowered one by one.
    bool isWanted = isAscend ? !code.buildObstacle : options.verifies();
    if (isWanted && (!code.buildObstacle || kernels.size() == 1))
      if (Error error =
              lowerForVerifier(kernels, context).moveInto(code.verified))
        code.verifierObstacle = toNote(std::move(error));
    return code;
  }

  /// Lowers kernels of one module at once, and adds a DeviceModule for each of
  /// their targets.
  Error loadTogether(ArrayRef<Operation *> kernels, const std::string &label) {
    auto context = std::make_shared<llvm::LLVMContext>();
    context->setDiagnosticHandlerCallBack(
        [](const llvm::DiagnosticInfo *, void *) {});
    LoweredCode code = lower(kernels, *context);
    // One kernel that cannot be lowered must not take its neighbours with it.
    if ((code.buildObstacle || code.verifierObstacle) && kernels.size() > 1) {
      for (Operation *kernel : kernels)
        if (Error error = loadTogether(kernel, label))
          return error;
      return Error::success();
    }
    // If there is no module for the verifier, give it an empty one. Otherwise
    // finishModule would copy the canonicalised one, which is no basis for a
    // proof.
    std::shared_ptr<llvm::Module> source = std::move(code.verified.module);
    if (!source)
      source = std::make_shared<llvm::Module>("", *context);
    Preparer(defaultArch).retarget(*source);

    size_t first = result.devices.size();
    for (Operation *op : kernels) {
      Kernel kernel = describe(op, label, code);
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
      if (code.built || !findAscendArch(device.arch))
        device.source = source;
      if (!code.built)
        continue;
      device.module = llvm::CloneModule(*code.built);
      if (Error error = finishModule(device, options, /*optimize=*/true))
        return error;
    }
    return Error::success();
  }

  const Origins &origins;
  ModuleOp copy;
  const Options &options;
  DenseMap<Operation *, std::vector<Launch>> launches;
  MLIRKernels result;
};

} // namespace

Expected<MLIRKernels> loadMLIRInput(Operation *root, const Options &options) {
  Snapshot snapshot = takeSnapshot(root);
  Origins origins(root, snapshot);
  Expected<std::string> bytecode = toBytecode(*snapshot.top);
  if (!bytecode)
    return bytecode.takeError();
  DialectRegistry registry;
  root->getContext()->getDialectRegistry().appendTo(registry);
  registerInputDialects(registry);
  MLIRContext context(registry, MLIRContext::Threading::DISABLED);
  context.allowUnregisteredDialects();
  context.getDiagEngine().registerHandler([](mlir::Diagnostic &) {});
  // These are the dialects of the operations that the rewrites create.
  for (StringRef name : {"affine", "arith", "cf", "func", "gpu", "llvm",
                         "memref", "nvvm", "scf", "ub", "vector"})
    context.getOrLoadDialect(name);
  OwningOpRef<ModuleOp> copy = parseSourceString<ModuleOp>(
      *bytecode, ParserConfig(&context, /*verifyAfterParse=*/false));
  if (!copy)
    return makeError("cannot copy the input");
  return Loader(origins, *copy, options).load();
}

} // namespace kopt
