// Reads LLVM IR as text or bitcode, and prepares it as a build would. LLVM's
// readers exit or crash on some malformed input, which must be an error message
// here, so they run under crash recovery.
#include "kernel-opt/Import/LLVMInput.h"

#include "kernel-opt/Model/Prepare.h"
#include "kernel-opt/Performance/SharedMemory.h"
#include "kernel-opt/Support/System.h"
#include "kernel-opt/Target/Ascend.h"
#include "kernel-opt/Target/Toolkit.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/AsmParser/LLParser.h"
#include "llvm/BinaryFormat/Magic.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/AutoUpgrade.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Verifier.h"
#include "llvm/IRReader/IRReader.h"
#include "llvm/Support/CrashRecoveryContext.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Transforms/Utils/Cloning.h"

namespace kopt {

static bool isBitcode(StringRef bytes) {
  return llvm::identify_magic(bytes) == llvm::file_magic::bitcode;
}

bool isLLVMInput(llvm::MemoryBufferRef input) {
  StringRef name = input.getBufferIdentifier();
  if (isBitcode(input.getBuffer()) || name.ends_with(".ll") ||
      name.ends_with(".llir") || name.ends_with(".bc"))
    return true;
  if (name.ends_with(".mlir"))
    return false;
  StringRef text = withoutByteOrderMark(input.getBuffer()).ltrim();
  return llvm::any_of(
      std::array{";", "source_filename", "target ", "define ", "declare ", "@"},
      [&](StringRef start) { return text.starts_with(start); });
}

/// LLVM's parser upgrades `!nvvm.annotations`, and reads past the end of one
/// whose last key has no value. So it gets them under this name, which is as
/// long.
static constexpr StringRef uncheckedAnnotations = "kopt.annotations";

/// Returns false if one of them is not a global, and then keys with values.
static bool upgradeAnnotations(llvm::Module &module) {
  llvm::NamedMDNode *given = module.getNamedMetadata(uncheckedAnnotations);
  if (!given)
    return true;
  for (llvm::MDNode *entry : given->operands()) {
    if (entry->getNumOperands() % 2 == 0)
      return false;
    module.getOrInsertNamedMetadata("nvvm.annotations")->addOperand(entry);
  }
  module.eraseNamedMetadata(given);
  llvm::UpgradeNVVMAnnotations(module);
  return true;
}

Expected<std::unique_ptr<llvm::Module>>
parseLLVMInput(llvm::MemoryBufferRef input, llvm::LLVMContext &context) {
  StringRef name = input.getBufferIdentifier();
  llvm::SMDiagnostic problem;
  auto module = std::make_unique<llvm::Module>(name, context);
  // LLVM's default handler would exit on an attribute that it cannot parse.
  context.setDiagnosticHandlerCallBack(
      [](const llvm::DiagnosticInfo *, void *) {});
  if (isBitcode(input.getBuffer())) {
    // The bitcode reader trusts its input.
    if (!llvm::CrashRecoveryContext().RunSafely(
            [&] { module = llvm::parseIR(input, problem, context); }))
      return makeError(name + ": the bitcode is damaged");
  } else {
    // The usual entry point aborts on a broken module with debug information.
    std::string text =
        llvm::join(llvm::split(input.getBuffer(), "!nvvm.annotations"),
                   ("!" + uncheckedAnnotations).str());
    llvm::SourceMgr sources;
    sources.AddNewSourceBuffer(llvm::MemoryBuffer::getMemBuffer(text, name),
                               {});
    bool fails = false, lacksValue = false;
    if (!llvm::CrashRecoveryContext().RunSafely([&] {
          fails = llvm::LLParser(text, sources, problem, module.get(), nullptr,
                                 context)
                      .Run(/*UpgradeDebugInfo=*/false);
          lacksValue = !fails && !upgradeAnnotations(*module);
        }))
      return makeError(name +
                       ": LLVM's parser crashed on it; check its metadata");
    if (lacksValue)
      return makeError(
          name + ": an entry of !nvvm.annotations has a key with no value");
    if (fails)
      module = nullptr;
  }
  if (!module)
    return makeError(
        Location{name.str(), problem.getLineNo(), problem.getColumnNo() + 1}
            .str() +
        ": " + problem.getMessage());
  if (Error error = verifyInput(*module))
    return makeError(name + ": " + toString(std::move(error)));
  return module;
}

Error verifyInput(llvm::Module &module) {
  std::string problem;
  llvm::raw_string_ostream stream(problem);
  bool hasBrokenDebugInfo = false;
  if (llvm::verifyModule(module, &stream, &hasBrokenDebugInfo))
    return makeError("invalid LLVM IR: " +
                     StringRef(problem).split('\n').first);
  for (const llvm::Function &function : module)
    for (const llvm::Instruction &instruction : llvm::instructions(function))
      if (instruction.getType()->isScalableTy() ||
          llvm::any_of(instruction.operand_values(),
                       [](const llvm::Value *operand) {
                         return operand->getType()->isScalableTy();
                       }))
        return makeError("NVIDIA targets have no scalable vectors");
  if (hasBrokenDebugInfo)
    llvm::StripDebugInfo(module);
  return Error::success();
}

Error finishModule(DeviceModule &device, const Options &options,
                   bool optimize) {
  Preparer preparer(device.arch.empty() ? defaultArch : StringRef(device.arch));
  if (!device.module->getTargetTriple().isNVPTX() ||
      device.module->getDataLayout().isDefault())
    preparer.retarget(*device.module);

  // The verifier reads the module as it is before the optimiser runs.
  if (!device.source && options.verifies())
    device.source = llvm::CloneModule(*device.module);

  bool callsLibdevice =
      llvm::any_of(*device.module, [](const llvm::Function &function) {
        return function.isDeclaration() &&
               function.getName().starts_with("__nv_");
      });
  if (std::optional<Toolkit> toolkit =
          llvm::expectedToOptional(findToolkit(options.cudaPath));
      toolkit && callsLibdevice) {
    if (Error error = linkLibdevice(*device.module, toolkit->libdevice()))
      return error;
    optimize = true;
  }
  if (optimize && !findAscendArch(device.arch))
    preparer.optimize(*device.module);
  return Error::success();
}

Expected<std::vector<DeviceModule>> loadLLVMInput(llvm::MemoryBufferRef input,
                                                  const Options &options) {
  auto context = std::make_shared<llvm::LLVMContext>();
  Expected<std::unique_ptr<llvm::Module>> module =
      parseLLVMInput(input, *context);
  if (!module)
    return module.takeError();
  std::vector<DeviceModule> devices;
  for (Kernel &kernel : findKernels(**module)) {
    std::string arch = options.targetFor((*module)
                                             ->getFunction(kernel.symbol)
                                             ->getFnAttribute("target-cpu")
                                             .getValueAsString());
    auto device = llvm::find_if(
        devices, [&](const DeviceModule &each) { return each.arch == arch; });
    if (device == devices.end()) {
      device = devices.insert(devices.end(),
                              {context, llvm::CloneModule(**module), arch});
      if (Error error = finishModule(*device, options, isUnoptimized(**module)))
        return error;
    }
    // As in MLIR input, what the kernel declares counts even if it is dead.
    if (isUnoptimized(**module))
      kernel.declaredShared =
          measureShared(*(*module)->getFunction(kernel.symbol));
    device->kernels.push_back(std::move(kernel));
  }
  return devices;
}

} // namespace kopt
