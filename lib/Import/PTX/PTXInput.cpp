// Finds the PTX in each kind of input, and loads it.
#include "kernel-opt/Import/PTXInput.h"

#include "Import/PTX/LaunchFile.h"
#include "Import/PTX/Load.h"
#include "Import/PTX/TritonMetadata.h"
#include "Model/Assumptions.h"
#include "Performance/Toolchain/FatBinary.h"
#include "kernel-opt/Model/Prepare.h"
#include "kernel-opt/Performance/Compiled.h"
#include "kernel-opt/Semantics/InlinePtx.h"
#include "kernel-opt/Semantics/Primitive.h"
#include "kernel-opt/Support/Limits.h"
#include "kernel-opt/Support/System.h"
#include "kernel-opt/Support/Text.h"
#include "llvm/BinaryFormat/Magic.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Transforms/Utils/Cloning.h"

namespace kopt {

namespace fs = llvm::sys::fs;

bool isPTXText(llvm::MemoryBufferRef input) {
  constexpr size_t longestHeading = 1 << 16;
  return input.getBufferIdentifier().ends_with_insensitive(".ptx") ||
         StringRef(
             blankPtxComments(input.getBuffer().take_front(longestHeading)))
             .ltrim()
             .starts_with(".version");
}

bool isPTXContainer(StringRef path) {
  using llvm::file_magic;
  // Reading a pipe's first bytes would lose them.
  file_magic kind;
  return fs::is_directory(path) ||
         (fs::is_regular_file(path) && !llvm::identify_magic(path, kind) &&
          llvm::is_contained({file_magic::archive, file_magic::elf_relocatable,
                              file_magic::elf_executable,
                              file_magic::elf_shared_object,
                              file_magic::cuda_fatbinary},
                             kind));
}

static Expected<std::unique_ptr<llvm::Module>> lift(const ptx::Module &syntax,
                                                    llvm::LLVMContext &context,
                                                    const Preparer &preparer,
                                                    PointerHints isPointer) {
  auto module = std::make_unique<llvm::Module>(syntax.name, context);
  preparer.retarget(*module);
  if (Error error = ptx::liftModule(syntax, *module, isPointer))
    return error;
  return module;
}

Expected<std::unique_ptr<llvm::Module>> liftPTX(llvm::MemoryBufferRef input,
                                                llvm::LLVMContext &context) {
  Expected<std::unique_ptr<ptx::Module>> syntax =
      ptx::parseModule(input.getBufferIdentifier(), input.getBuffer());
  if (!syntax)
    return syntax.takeError();
  return lift(**syntax, context, Preparer(defaultArch),
              [](StringRef, unsigned) { return false; });
}

/// A division by zero gives some value in PTX, and is undefined in LLVM IR.
static bool dividesByVariable(const llvm::Function *function) {
  return llvm::any_of(
      llvm::instructions(function), [](const llvm::Instruction &step) {
        const auto *divisor = step.isIntDivRem() ? step.getOperand(1) : nullptr;
        return divisor && (!llvm::isa<llvm::ConstantInt>(divisor) ||
                           llvm::cast<llvm::Constant>(divisor)->isZeroValue());
      });
}

Expected<DeviceModule>
ptx::loadModule(const Module &syntax,
                std::shared_ptr<llvm::LLVMContext> context,
                PointerHints isPointer) {
  DeviceModule device{std::move(context), nullptr,
                      canonicalArchName(syntax.target)};
  Preparer preparer(device.arch);
  if (Error error = lift(syntax, *device.context, preparer, isPointer)
                        .moveInto(device.module))
    return error;
  device.source = llvm::CloneModule(*device.module);
  // PTX is optimised already. This removes only what the lifter has added, and
  // what ptxas would find dead.
  for (llvm::Function &function : *device.module)
    if (!function.isDeclaration()) {
      for (llvm::Instruction &step :
           llvm::make_early_inc_range(llvm::instructions(function)))
        if (primitiveOf(step))
          step.eraseFromParent();
      preparer.run(function, "sroa<preserve-cfg>,instsimplify,adce");
    }
  device.emitPtx = [text = syntax.original] { return text; };
  device.kernels = findKernels(*device.module);
  for (Kernel &kernel : device.kernels) {
    kernel.language = InputLanguage::PTX;
    // Numba encodes its compiler's flags in a tag of a hundred letters.
    kernel.name = StringRef(kernel.name).split("[abi:v").first.str();
    // The compiler has already made what it likes of an unwritten variable.
    kernel.assumptions = {spell(Assumption::LocalsAreInitialized)};
    if (llvm::any_of(
            reachableFunctions(*device.source->getFunction(kernel.symbol)),
            dividesByVariable))
      kernel.assumptions.push_back(spell(Assumption::NoDivisorIsZero));
  }
  return device;
}

namespace {

class Loader {
public:
  Loader(const Options &options, LaunchFile launches)
      : options(options), launches(std::move(launches)) {}

  /// `label` tells the module from others that have the same kernels.
  Error add(StringRef name, StringRef text, StringRef label) {
    Expected<std::unique_ptr<ptx::Module>> syntax =
        ptx::parseModule(name, withoutByteOrderMark(text));
    if (!syntax)
      return syntax.takeError();
    // A library has hundreds of modules. One is kept even so, for the names
    // that an error can suggest.
    if (!devices.empty() && launches.launches.empty() &&
        llvm::none_of((*syntax)->functions, [&](const ptx::Function &each) {
          return each.isKernel &&
                 options.selects(displayName(each.name), each.name);
        }))
      return Error::success();
    std::string beside = withExtension(name, "launches.json");
    Expected<LaunchFile> own =
        LaunchFile::read(fs::is_regular_file(beside) ? beside : "");
    if (!own)
      return own.takeError();
    Expected<DeviceModule> device =
        ptx::loadModule(**syntax, std::make_shared<llvm::LLVMContext>(),
                        [&](StringRef symbol, unsigned index) {
                          return launches.isPointer(symbol, index) ||
                                 own->isPointer(symbol, index);
                        });
    if (!device)
      return device.takeError();
    device->arch = options.targetFor(device->arch);
    for (Kernel &kernel : device->kernels)
      kernel.module = label;
    if (Error error = readTritonMetadata(name, *device))
      return error;
    return own->applyTo(devices.emplace_back(std::move(*device)));
  }

  Error addFolder(StringRef folder) {
    Strings paths;
    std::error_code problem;
    for (fs::recursive_directory_iterator
             entry(folder, problem, /*follow_symlinks=*/false),
         end;
         entry != end && !problem; entry.increment(problem))
      if (StringRef(entry->path()).ends_with_insensitive(".ptx") &&
          fs::is_regular_file(entry->path()))
        paths.push_back(entry->path());
    if (problem)
      return makeError("cannot read '" + folder + "': " + problem.message());
    if (paths.empty())
      return makeError("the folder '" + folder + "' has no .ptx file");
    llvm::sort(paths);
    for (StringRef path : paths) {
      Expected<std::string> text = readFileWithin(path, mostInputBytes);
      if (!text)
        return text.takeError();
      if (Error error =
              add(path, *text, path.drop_front(folder.size()).ltrim('/')))
        return error;
    }
    return Error::success();
  }

  Error addBinary(StringRef path) {
    auto file = llvm::MemoryBuffer::getFile(path);
    if (!file)
      return makeError("cannot read '" + path +
                       "': " + file.getError().message());
    Strings texts;
    forEachFatBinaryEntry((*file)->getBuffer(), FatBinaryEntry::PTX,
                          [&](StringRef entry) {
                            texts.push_back(entry.split('\0').first.str());
                          });
    if (texts.empty())
      return makeError(
          "'" + path + "' has no PTX" +
          (cubinCapabilities((*file)->getBuffer()).empty()
               ? ""
               : ", only machine code; nvcc embeds PTX with -arch=sm_NN, or "
                 "with code=compute_NN in a -gencode"));
    for (auto [index, text] : llvm::enumerate(texts)) {
      std::string label = "PTX " + std::to_string(index + 1);
      if (Error error = add((path + " (" + label + ")").str(), text,
                            texts.size() > 1 ? label : ""))
        return error;
    }
    return Error::success();
  }

  static Expected<std::vector<DeviceModule>>
  load(const Options &options, llvm::function_ref<Error(Loader &)> addAll) {
    Expected<LaunchFile> launches = LaunchFile::read(options.launchFile);
    if (!launches)
      return launches.takeError();
    Loader loader(options, std::move(*launches));
    if (Error error = addAll(loader))
      return error;
    if (Error error = loader.launches.applyTo(loader.devices))
      return error;
    return std::move(loader.devices);
  }

private:
  const Options &options;
  LaunchFile launches;
  std::vector<DeviceModule> devices;
};

} // namespace

Expected<std::vector<DeviceModule>> loadPTXText(llvm::MemoryBufferRef input,
                                                const Options &options) {
  return Loader::load(options, [&](Loader &loader) {
    return loader.add(input.getBufferIdentifier(), input.getBuffer(), "");
  });
}

Expected<std::vector<DeviceModule>> loadPTXContainer(StringRef path,
                                                     const Options &options) {
  return Loader::load(options, [&](Loader &loader) {
    return fs::is_directory(path) ? loader.addFolder(path)
                                  : loader.addBinary(path);
  });
}

} // namespace kopt
