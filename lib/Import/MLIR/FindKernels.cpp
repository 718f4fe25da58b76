#include "Import/MLIR/FindKernels.h"

#include "Import/MLIR/Forall.h"
#include "Import/MLIR/MLIRKernel.h"
#include "Import/MLIR/Marks.h"
#include "Import/MLIR/ThreadIds.h"
#include "kernel-opt/Dialect/Pipe.h"
#include "kernel-opt/Support/Text.h"
#include "mlir/Conversion/SCFToGPU/SCFToGPUPass.h"
#include "mlir/Dialect/Bufferization/Transforms/Passes.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/Transforms/Passes.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/NVGPU/IR/NVGPUDialect.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/IRMapping.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Pass/PassRegistry.h"
#include "mlir/Transforms/RegionUtils.h"

namespace kopt {

using namespace mlir;

bool isKernel(Operation *op) {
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

/// A nested pass's copy lacks the functions that others call, so nothing is
/// verified.
static Error runPasses(ModuleOp module,
                       llvm::function_ref<LogicalResult(PassManager &)> add) {
  return guarded(module.getContext(), [&] {
    PassManager passes = PassManager::on<ModuleOp>(
        module.getContext(), PassManager::Nesting::Implicit);
    passes.enableVerifier(false);
    return success(succeeded(add(passes)) && succeeded(passes.run(module)));
  });
}

static Error runPass(ModuleOp module, std::unique_ptr<Pass> pass) {
  return runPasses(module, [&](PassManager &passes) {
    passes.addPass(std::move(pass));
    return success();
  });
}

static Error runUsersPasses(ModuleOp root, const Options &options) {
  if (!options.addLoweringPasses && options.loweringPipeline.empty())
    return Error::success();
  std::string complaint;
  Error error = runPasses(root, [&](PassManager &passes) {
    if (options.addLoweringPasses)
      options.addLoweringPasses(passes);
    StringRef text = StringRef(options.loweringPipeline).trim();
    // As with --pass-pipeline, the text may name the module that it runs on.
    if (text.ends_with(")") && text.consume_front("builtin.module("))
      text = text.drop_back();
    llvm::raw_string_ostream stream(complaint);
    return parsePassPipeline(text, passes, stream);
  });
  if (!error)
    return error;
  Note cause = toNote(std::move(error));
  if (!complaint.empty())
    return makeError("the lowering pipeline does not parse: " +
                     StringRef(complaint).trim());
  return makeError("the lowering pipeline failed" +
                   (cause.location ? " at " + cause.location.str() : "") +
                   ": " + cause.message);
}

static bool isLaunch(Operation *op) {
  return isa<gpu::LaunchOp, gpu::LaunchFuncOp>(op);
}

static bool isMappedParallelLoop(Operation *op) {
  return isa<scf::ParallelOp>(op) && op->hasAttr("mapping");
}

static std::optional<Dim3> readWorkgroupSize(Operation *function) {
  for (StringRef name : {"gpu.known_block_size", "workgroup_size"})
    if (std::optional<Dim3> size = readExtents(function->getAttr(name)))
      return size;
  return std::nullopt;
}

namespace {

class KernelFinder {
public:
  KernelFinder(ModuleOp root, const Options &options)
      : root(root), options(options) {}

  Error run() {
    markFunctions();
    if (Error error = bufferize())
      return error;
    dropResults();
    if (containsOperation(root, isMappedParallelLoop))
      if (Error error = runPass(root, createConvertParallelLoopToGpuPass()))
        return makeError("cannot map scf.parallel to gpu.launch: " +
                         toString(std::move(error)));
    for (Operation *function : collectOperations(root, isKernel))
      mapFunction(function);
    for (Operation *launch :
         collectOperations(root, llvm::IsaPred<gpu::LaunchOp>))
      mapLaunch(cast<gpu::LaunchOp>(launch), /*isGridExact=*/false);
    for (Operation *forall : findOuterForalls())
      wrapInLaunch(forall);
    if (Error error = outline())
      return makeError("cannot outline gpu.launch: " +
                       toString(std::move(error)));
    markChosenFunctions();
    dropResults();
    return Error::success();
  }

private:
  Options optionsFor(const Twine &symbol) const {
    return options.forKernel(displayName(symbol.str()), symbol.str());
  }

  static void markKernel(func::FuncOp function) {
    function->setAttr("gpu.kernel", UnitAttr::get(function.getContext()));
  }

  /// A kernel returns nothing. Its callers are left as they are, since the
  /// host's code is only read from here on.
  void dropResults() {
    root.walk([](func::FuncOp function) {
      if (!isKernel(function))
        return;
      function.setFunctionType(FunctionType::get(
          function.getContext(), function.getArgumentTypes(), {}));
      function.removeResAttrsAttr();
      function.walk([](func::ReturnOp exit) { exit->setOperands({}); });
    });
  }

  static void setExtents(Operation *function, StringRef name,
                         const std::optional<Dim3> &size) {
    std::string attribute =
        (isa<gpu::GPUFuncOp>(function) ? "" : "gpu.") + name.str();
    if (size)
      function->setAttr(attribute, toAttribute(function->getContext(), *size));
    else
      function->removeAttr(attribute);
  }

  /// The functions that the code in `callers` calls, directly or not.
  static DenseSet<Operation *> calleesOf(ArrayRef<Operation *> callers) {
    DenseSet<Operation *> callees;
    SymbolTableCollection symbols;
    SmallVector<Operation *> work(callers);
    while (!work.empty())
      work.pop_back_val()->walk([&](CallOpInterface call) {
        if (Operation *callee = call.resolveCallableInTable(&symbols);
            callee && callees.insert(callee).second)
          work.push_back(callee);
      });
    return callees;
  }

  /// The `func.func` operations that pass `test`, launch nothing, and are not
  /// called by a kernel or by each other.
  SmallVector<func::FuncOp>
  findEntryFunctions(llvm::function_ref<bool(func::FuncOp)> test) const {
    SmallVector<Operation *> candidates =
        collectOperations(root, [&](Operation *op) {
          auto function = dyn_cast<func::FuncOp>(op);
          return function && !function.isExternal() && !isKernel(op) &&
                 !containsOperation(op, isLaunch) && test(function);
        });
    DenseSet<Operation *> called = calleesOf(candidates);
    called.insert_range(findDeviceFunctions());
    SmallVector<func::FuncOp> entries;
    for (Operation *op : candidates)
      if (!called.contains(op))
        entries.push_back(cast<func::FuncOp>(op));
    return entries;
  }

  DenseSet<Operation *> findDeviceFunctions() const {
    return calleesOf(collectOperations(root, [](Operation *op) {
      return isKernel(op) || isa<gpu::LaunchOp>(op) || isMappedForall(op);
    }));
  }

  /// A function is a kernel if it states a workgroup size, or if it has loops
  /// over threads and none over blocks.
  void markFunctions() {
    for (func::FuncOp function : findEntryFunctions([](func::FuncOp each) {
           return readWorkgroupSize(each) ||
                  (hasMappedForall(each) &&
                   (!containsOperation(each, isBlockForall) ||
                    isa<gpu::GPUModuleOp>(each->getParentOp())));
         })) {
      std::optional<Dim3> block = readWorkgroupSize(function);
      setExtents(function, "known_block_size", block);
      if (!block && !containsOperation(function, isBlockForall) &&
          !containsOperation(function, llvm::IsaPred<gpu::BlockIdOp>))
        setExtents(function, "known_grid_size", Dim3());
      markKernel(function);
    }
  }

  /// If the `kernel` option matches no kernel, it names plain functions.
  void markChosenFunctions() {
    auto isChosen = [&](Operation *op) {
      StringRef symbol = SymbolTable::getSymbolName(op);
      return options.selects(displayName(symbol), symbol);
    };
    if (options.kernelPattern.empty() ||
        llvm::any_of(collectOperations(root, isKernel), isChosen))
      return;
    for (func::FuncOp function : findEntryFunctions(isChosen))
      markKernel(function);
  }

  Error bufferize() {
    bool isNeeded = false;
    root.walk([&](FunctionOpInterface function) {
      if (!(isKernel(function) || hasMappedForall(function)) ||
          !containsOperation(function, [](Operation *op) {
            return llvm::any_of(op->getOperandTypes(),
                                llvm::IsaPred<TensorType>);
          }))
        return;
      markAssumption(function, Assumption::TensorsAreBufferized);
      isNeeded = true;
    });
    if (!isNeeded)
      return Error::success();
    bufferization::OneShotBufferizePassOptions settings;
    settings.bufferizeFunctionBoundaries = settings.allowUnknownOps = true;
    settings.functionBoundaryTypeConversion =
        bufferization::LayoutMapOption::IdentityLayoutMap;
    if (Error error =
            runPass(root, bufferization::createOneShotBufferizePass(settings)))
      return makeError("cannot bufferize the tensors of a kernel: " +
                       toString(std::move(error)));
    return Error::success();
  }

  static bool hasThreadForall(Operation *kernel) {
    return containsOperation(kernel, [](Operation *op) {
      return isMappedForall(op) && !isBlockForall(op);
    });
  }

  static std::optional<Dim3> constantsOf(gpu::KernelDim3 extents) {
    std::optional<int64_t> x = getConstantIntValue(extents.x),
                           y = getConstantIntValue(extents.y),
                           z = getConstantIntValue(extents.z);
    return x && y && z ? std::optional(Dim3(*x, *y, *z)) : std::nullopt;
  }

  /// `given` is what the IR says. Extents of 1 are what upstream's transforms
  /// leave until a later one maps the loops, so the loops choose those.
  static ForallLaunch planLaunch(Operation *kernel, const LaunchShape &given,
                                 const Options &own) {
    ForallLaunch launch{{own.block ? own.block : given.block,
                         own.grid ? own.grid : given.grid}};
    launch.isPerThread = given.block != Dim3();
    launch.choosesBlock =
        !own.block && given.block == Dim3() &&
        (hasThreadForall(kernel) ||
         containsOperation(
             kernel,
             llvm::IsaPred<gpu::ThreadIdOp, gpu::LaneIdOp, gpu::GlobalIdOp>));
    launch.choosesGrid = !own.grid && given.grid == Dim3() &&
                         containsOperation(kernel, isBlockForall);
    return launch;
  }

  /// Gives a `gpu.launch` or `gpu.launch_func` the extents that were chosen.
  template <typename LaunchOp>
  static void resize(LaunchOp op, const ForallLaunch &launch,
                     const LaunchShape &chosen) {
    IndexBuilder build(op);
    auto assign = [&](std::array<OpOperand *, 3> operands,
                      const std::optional<Dim3> &size) {
      for (auto [axis, operand] : llvm::enumerate(operands))
        operand->set(size ? build.number((*size)[axis])
                          : UnrealizedConversionCastOp::create(
                                build, build.getIndexType(), ValueRange())
                                .getResult(0));
    };
    if (launch.choosesBlock)
      assign({&op.getBlockSizeXMutable(), &op.getBlockSizeYMutable(),
              &op.getBlockSizeZMutable()},
             chosen.block);
    if (launch.choosesGrid)
      assign({&op.getGridSizeXMutable(), &op.getGridSizeYMutable(),
              &op.getGridSizeZMutable()},
             chosen.grid);
  }

  void mapFunction(Operation *function) {
    if (!hasMappedForall(function))
      return;
    LaunchBounds bounds = readBounds(function);
    LaunchShape given{
        bounds.requiredBlock.value_or(bounds.knownBlock.value_or(Dim3())),
        bounds.knownGrid.value_or(Dim3())};
    SmallVector<gpu::LaunchFuncOp> launches;
    SymbolTableCollection symbols;
    root.walk([&](gpu::LaunchFuncOp op) {
      if (kernelOf(op, symbols) != function)
        return;
      LaunchShape own{constantsOf(op.getBlockSizeOperandValues()),
                      constantsOf(op.getGridSizeOperandValues())};
      given.block = launches.empty() || given.block == own.block ? own.block
                                                                 : std::nullopt;
      given.grid =
          launches.empty() || given.grid == own.grid ? own.grid : std::nullopt;
      launches.push_back(op);
    });
    ForallLaunch launch =
        planLaunch(function, given,
                   optionsFor(SymbolTable::getSymbolName(function).getValue()));
    LaunchShape chosen = mapForalls(function, launch);
    if (launch.choosesBlock)
      setExtents(function, "known_block_size", chosen.block);
    if (launch.choosesGrid)
      setExtents(function, "known_grid_size", chosen.grid);
    for (gpu::LaunchFuncOp op : launches)
      resize(op, launch, chosen);
  }

  void mapLaunch(gpu::LaunchOp op, bool isGridExact) {
    if (!hasMappedForall(op))
      return;
    auto host = op->getParentOfType<FunctionOpInterface>();
    Options own = optionsFor((host ? host.getName() : "") + "_kernel");
    ForallLaunch launch =
        planLaunch(op,
                   {constantsOf(op.getBlockSizeOperandValues()),
                    constantsOf(op.getGridSizeOperandValues())},
                   own);
    launch.isGridExact = isGridExact && !own.grid;
    launch.choosesGrid &= !isGridExact;
    resize(op, launch, mapForalls(op, launch));
  }

  /// The mapped loops of the host's code, which are kernels of their own.
  SmallVector<Operation *> findOuterForalls() {
    DenseSet<Operation *> device = findDeviceFunctions();
    SmallVector<Operation *> loops;
    root.walk<WalkOrder::PreOrder>([&](Operation *op) {
      if (isMappedForall(op))
        loops.push_back(op);
      return isMappedForall(op) || isKernel(op) || device.contains(op) ||
                     isa<gpu::LaunchOp, gpu::GPUModuleOp>(op)
                 ? WalkResult::skip()
                 : WalkResult::advance();
    });
    return loops;
  }

  void wrapInLaunch(Operation *forall) {
    if (forall->getNumResults() > 0)
      return;
    IndexBuilder build(forall);
    Value one = build.number(1);
    SmallVector<Value> grid =
        isBlockForall(forall) ? computeExactGrid(forall) : SmallVector<Value>();
    bool isGridExact = !grid.empty();
    grid.resize(3, one);
    auto launch =
        gpu::LaunchOp::create(build, grid[0], grid[1], grid[2], one, one, one);
    inheritMarks(launch, forall->getAttrDictionary());
    build.setInsertionPointToEnd(&launch.getBody().front());
    forall->moveBefore(gpu::TerminatorOp::create(build));
    mapLaunch(launch, isGridExact);
  }

  static bool isShared(Value value) {
    auto type = dyn_cast<MemRefType>(value.getType());
    return type && nvgpu::NVGPUDialect::hasSharedMemoryAddressSpace(type);
  }

  /// Copies the definition of a workgroup buffer, or of a view of one, into the
  /// launch: the host has no such memory to pass. So too for a cast to an
  /// unranked memref, which would hide the buffer.
  static Value sinkShared(Value value, OpBuilder &builder, IRMapping &copies) {
    Operation *definer = value.getDefiningOp();
    if (!copies.contains(value) && definer &&
        (isShared(value) || isa<UnrankedMemRefType>(value.getType())) &&
        definer->getNumRegions() == 0 &&
        (isMemoryEffectFree(definer) ||
         isa<memref::AllocOp, memref::AllocaOp>(definer))) {
      for (Value operand : definer->getOperands())
        sinkShared(operand, builder, copies);
      builder.clone(*definer, copies);
    }
    return copies.lookupOrDefault(value);
  }

  Error outline() {
    SmallVector<DictionaryAttr> marks;
    for (Operation *op : collectOperations(root, isLaunch)) {
      marks.push_back(op->getAttrDictionary());
      auto launch = dyn_cast<gpu::LaunchOp>(op);
      if (!launch)
        continue;
      llvm::SetVector<Value> captured;
      getUsedValuesDefinedAbove(launch.getBody(), captured);
      OpBuilder builder = OpBuilder::atBlockBegin(&launch.getBody().front());
      IRMapping copies;
      for (Value value : captured)
        replaceAllUsesInRegionWith(value, sinkShared(value, builder, copies),
                                   launch.getBody());
      for (Value value : captured)
        if (isShared(value) && value.getDefiningOp() && !copies.contains(value))
          markObstacle(&launch.getBody().front().front(),
                       "the launch uses a workgroup buffer of the host that "
                       "cannot be followed to its allocation");
    }
    SmallVector<ModuleOp> modules;
    root.walk([&](ModuleOp module) { modules.push_back(module); });
    for (ModuleOp module : modules) {
      if (!containsOperation(module, llvm::IsaPred<gpu::LaunchOp>))
        continue;
      if (Error error =
              runPass(module, createGpuLaunchSinkIndexComputationsPass()))
        return error;
      if (Error error = runPass(module, createGpuKernelOutliningPass()))
        return error;
    }
    // Each launch is where it was, and one that is new has lost its marks.
    SymbolTableCollection symbols;
    for (auto [op, before] :
         llvm::zip(collectOperations(root, isLaunch), marks)) {
      Operation *kernel = kernelOf(op, symbols);
      if (!kernel || op->getAttrDictionary() == before)
        continue;
      if (auto host = op->getParentOfType<FunctionOpInterface>())
        inheritMarks(kernel, host->getAttrDictionary());
      inheritMarks(kernel, before);
    }
    return Error::success();
  }

  ModuleOp root;
  const Options &options;
};

} // namespace

Error exposeKernels(ModuleOp root, const Options &options) {
  if (Error error = runUsersPasses(root, options))
    return error;
  return KernelFinder(root, options).run();
}

} // namespace kopt
