// Brings LLVM IR close to the code that ptxas would be given, for the
// performance analyses. Register use and latency are properties of that code,
// so this runs the -O3 pipeline, inlines calls, and runs the IR passes that
// precede NVPTX's instruction selection.
//
// These passes may move a load past its guard or merge two barriers. The
// verifier therefore reads a copy of the module from before them; see
// Normalize.h.
#include "kernel-opt/Model/Prepare.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/IRReader/IRReader.h"
#include "llvm/Linker/Linker.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"
#include "llvm/Transforms/IPO/Internalize.h"
#include "llvm/Transforms/Utils/Cloning.h"

namespace kopt {

using namespace llvm;

static std::unique_ptr<TargetMachine> createMachine(StringRef archName) {
  static const Target *target = [] {
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    std::string problem;
    return TargetRegistry::lookupTarget(Triple("nvptx64-nvidia-cuda"), problem);
  }();
  Triple triple("nvptx64-nvidia-cuda");
  std::unique_ptr<MCSubtargetInfo> generic(
      target->createMCSubtargetInfo(triple, "", ""));
  StringRef processor =
      generic->isCPUStringValid(archName) ? archName : "sm_50";
  return std::unique_ptr<TargetMachine>(target->createTargetMachine(
      triple, processor, "+ptx90", /*Options=*/{},
      /*RM=*/std::nullopt, /*CM=*/std::nullopt, CodeGenOptLevel::Aggressive));
}

struct Preparer::State {
  explicit State(StringRef archName)
      : machine(createMachine(archName)), builder(machine.get()) {
    builder.registerModuleAnalyses(modules);
    builder.registerCGSCCAnalyses(components);
    builder.registerFunctionAnalyses(functions);
    builder.registerLoopAnalyses(loops);
    builder.crossRegisterProxies(loops, functions, components, modules);
  }

  void run(Function &function, StringRef pipeline) {
    FunctionPassManager passes;
    cantFail(builder.parsePassPipeline(passes, pipeline));
    passes.run(function, functions);
    functions.clear();
  }

  std::unique_ptr<TargetMachine> machine;
  PassBuilder builder;
  LoopAnalysisManager loops;
  FunctionAnalysisManager functions;
  CGSCCAnalysisManager components;
  ModuleAnalysisManager modules;
};

Preparer::Preparer(StringRef archName)
    : state(std::make_unique<State>(archName)) {}
Preparer::~Preparer() = default;

void Preparer::run(Function &function, StringRef pipeline) const {
  state->run(function, pipeline);
}

void Preparer::retarget(Module &module) const {
  module.setTargetTriple(state->machine->getTargetTriple());
  module.setDataLayout(state->machine->createDataLayout());
}

void Preparer::optimize(Module &module) const {
  for (Function &function : module) {
    if (!function.hasOptNone())
      continue;
    function.removeFnAttr(Attribute::OptimizeNone);
    function.removeFnAttr(Attribute::NoInline);
  }
  // The optimiser would delete an unused `static` kernel, which the report
  // must still list.
  for (Function &function : module)
    if (function.getCallingConv() == CallingConv::PTX_Kernel &&
        !function.isDeclaration() && function.isDiscardableIfUnused())
      function.setLinkage(GlobalValue::ExternalLinkage);
  state->builder.buildPerModuleDefaultPipeline(OptimizationLevel::O3)
      .run(module, state->modules);
  state->modules.clear();
}

/// Inlines every direct call that is not recursive, until the kernel has grown
/// by the budget.
static void inlineCalls(Function &kernel) {
  constexpr size_t budgetInstructions = 100000;
  // A call, and the functions through which it was reached.
  std::vector<std::pair<CallBase *, SmallVector<Function *>>> work;
  for (Instruction &instruction : instructions(kernel))
    if (auto *call = dyn_cast<CallBase>(&instruction))
      work.push_back({call, {&kernel}});
  size_t added = 0;
  while (!work.empty() && added < budgetInstructions) {
    auto [call, path] = std::move(work.back());
    work.pop_back();
    Function *callee = call->getCalledFunction();
    InlineFunctionInfo info;
    if (!callee || callee->isDeclaration() || is_contained(path, callee) ||
        !InlineFunction(*call, info).isSuccess())
      continue;
    added += callee->getInstructionCount();
    path.push_back(callee);
    for (CallBase *inner : info.InlinedCallSites)
      work.emplace_back(inner, path);
  }
}

/// Turns a short memcpy or memset, such as the assignment of a float4, into the
/// loads and stores that the code generator would make of it. Only their
/// addresses and widths matter here, so a memset always stores zero.
static void expandShortCopies(Function &kernel) {
  constexpr uint64_t mostBytes = 128;
  for (Instruction &instruction : make_early_inc_range(instructions(kernel))) {
    auto *call = dyn_cast<MemIntrinsic>(&instruction);
    const auto *length =
        call ? dyn_cast<ConstantInt>(call->getLength()) : nullptr;
    if (!length || length->isZero() || length->getLimitedValue() >= mostBytes)
      continue;
    auto *transfer = dyn_cast<MemTransferInst>(call);
    Align alignment = call->getDestAlign().valueOrOne();
    uint64_t bytes = length->getZExtValue();
    // Both sides of a struct assignment have the struct's alignment, although
    // clang forgets it on a side that was cast.
    if (Align source =
            transfer ? transfer->getSourceAlign().valueOrOne() : alignment;
        call->hasMetadata(LLVMContext::MD_tbaa_struct))
      alignment = std::max(alignment, source);
    else
      alignment = std::min(alignment, source);
    uint64_t width = MinAlign(MinAlign(bytes, 16), alignment.value());
    IRBuilder<> builder(call);
    Type *type = width > 4 ? static_cast<Type *>(FixedVectorType::get(
                                 builder.getInt32Ty(), width / 4))
                           : builder.getIntNTy(8 * width);
    auto at = [&](Value *pointer, uint64_t offset) {
      return builder.CreateConstInBoundsGEP1_64(builder.getInt8Ty(), pointer,
                                                offset);
    };
    SmallVector<Value *> parts;
    for (uint64_t offset = 0; offset < bytes; offset += width)
      parts.push_back(transfer ? static_cast<Value *>(builder.CreateAlignedLoad(
                                     type, at(transfer->getRawSource(), offset),
                                     Align(width)))
                               : Constant::getNullValue(type));
    for (auto [index, part] : enumerate(parts))
      builder.CreateAlignedStore(part, at(call->getRawDest(), index * width),
                                 Align(width));
    call->eraseFromParent();
  }
}

void Preparer::flatten(Function &kernel) const {
  kernel.removeFnAttr(Attribute::OptimizeNone);
  inlineCalls(kernel);
  expandShortCopies(kernel);
  state->run(kernel, "unreachableblockelim,scalarize-masked-mem-intrin,"
                     "infer-address-spaces,separate-const-offset-from-gep,slsr,"
                     "early-cse,load-store-vectorizer,sink");
}

bool isUnoptimized(const Module &module) {
  for (const Function &function : module) {
    if (function.hasOptNone())
      return true;
    // The optimiser marks every function whose address is not taken as
    // `local_unnamed_addr`, so a kernel without the mark has not met it.
    if (!function.isDeclaration() &&
        function.getCallingConv() == CallingConv::PTX_Kernel &&
        !function.hasAtLeastLocalUnnamedAddr() && !function.hasAddressTaken())
      return true;
  }
  return false;
}

Error linkLibdevice(Module &module, StringRef path) {
  if (none_of(module, [](const Function &function) {
        return function.isDeclaration() &&
               function.getName().starts_with("__nv_");
      }))
    return Error::success();
  SMDiagnostic problem;
  std::unique_ptr<Module> library =
      getLazyIRFileModule(path, problem, module.getContext());
  if (!library)
    return makeError("cannot read '" + path + "': " + problem.getMessage());
  library->setTargetTriple(module.getTargetTriple());
  library->setDataLayout(module.getDataLayout());
  auto internalize = [](Module &linked, const StringSet<> &added) {
    internalizeModule(linked, [&](const GlobalValue &value) {
      return !value.hasName() || !added.contains(value.getName());
    });
  };
  if (Linker::linkModules(module, std::move(library), Linker::LinkOnlyNeeded,
                          internalize))
    return makeError("cannot link '" + path + "'");
  return Error::success();
}

std::vector<const Function *> reachableFunctions(const Function &kernel) {
  SetVector<const Function *, std::vector<const Function *>> found;
  found.insert(&kernel);
  for (size_t next = 0; next < found.size(); ++next) {
    for (const Instruction &instruction : instructions(found[next])) {
      const auto *call = dyn_cast<CallBase>(&instruction);
      if (!call || call->isInlineAsm())
        continue;
      if (const auto *callee = dyn_cast<Function>(
              call->getCalledOperand()->stripPointerCastsAndAliases())) {
        if (!callee->isDeclaration())
          found.insert(callee);
        continue;
      }
      // An indirect call may reach any function of its type whose address is
      // taken.
      for (const Function &candidate : *kernel.getParent())
        if (!candidate.isDeclaration() &&
            candidate.getFunctionType() == call->getFunctionType() &&
            candidate.getCallingConv() != CallingConv::PTX_Kernel &&
            candidate.hasAddressTaken())
          found.insert(&candidate);
    }
  }
  return found.takeVector();
}

} // namespace kopt
