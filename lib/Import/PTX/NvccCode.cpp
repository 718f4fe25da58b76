#include "Import/PTX/NvccCode.h"

#include "Import/PTX/Load.h"
#include "kernel-opt/Performance/Compiled.h"
#include "kernel-opt/Support/Limits.h"
#include "llvm/Transforms/Utils/Cloning.h"

namespace kopt {

Expected<DeviceModule>
takeNvccKernels(DeviceModule &clangs, StringRef path, bool isVerified,
                llvm::function_ref<std::string(StringRef)> spellPath) {
  Expected<std::string> text = readFileWithin(path, mostInputBytes);
  if (!text)
    return text.takeError();
  Expected<std::unique_ptr<ptx::Module>> syntax =
      ptx::parseModule("nvcc's PTX", *text);
  if (!syntax)
    return syntax.takeError();
  for (auto &[number, file] : (*syntax)->files)
    file = spellPath(file);
  // The two compilers give a static kernel different symbols.
  CompiledKernels symbols;
  for (const ptx::Function &function : (*syntax)->functions)
    if (function.isKernel && function.isDefined)
      symbols[function.name.str()];
  llvm::DenseMap<const CompiledKernel *, const llvm::Function *> originals;
  for (const Kernel &kernel : clangs.kernels)
    originals[findCompiled(symbols, kernel.symbol)] =
        clangs.source->getFunction(kernel.symbol);
  auto originalOf = [&](StringRef symbol) {
    auto found = symbols.find(symbol.str());
    return found == symbols.end() ? nullptr : originals.lookup(&found->second);
  };
  Expected<DeviceModule> device = ptx::loadModule(
      **syntax, clangs.context, [&](StringRef symbol, unsigned index) {
        const llvm::Function *original = originalOf(symbol);
        return original && index < original->arg_size() &&
               original->getArg(index)->getType()->isPointerTy();
      });
  if (!device)
    return device;

  std::unique_ptr<llvm::Module> verified =
      isVerified ? llvm::CloneModule(*device->source) : nullptr;
  llvm::StringMap<Kernel> lifted;
  for (Kernel &kernel : std::exchange(device->kernels, {})) {
    llvm::Function &function = *device->module->getFunction(kernel.symbol);
    const llvm::Function *original = originalOf(kernel.symbol);
    if (!original || original->arg_size() != function.arg_size())
      continue;
    function.setName(original->getName());
    if (verified)
      verified->getFunction(kernel.symbol)->setName(original->getName());
    lifted[original->getName()] = std::move(kernel);
  }
  llvm::erase_if(clangs.kernels, [&](const Kernel &kernel) {
    auto own = lifted.find(kernel.symbol);
    if (own == lifted.end())
      return false;
    for (auto [parameter, name] :
         llvm::zip(device->module->getFunction(kernel.symbol)->args(),
                   kernel.parameterNames))
      parameter.setName(name);
    Kernel &moved = device->kernels.emplace_back(kernel);
    if (isVerified) {
      moved.language = InputLanguage::PTX;
      llvm::append_range(moved.assumptions, own->second.assumptions);
    }
    return true;
  });
  device->source = isVerified ? std::move(verified) : clangs.source;
  device->arch = clangs.arch;
  device->ptxasFlags = clangs.ptxasFlags;
  return device;
}

} // namespace kopt
