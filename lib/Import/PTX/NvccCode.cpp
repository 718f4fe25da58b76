#include "Import/PTX/NvccCode.h"

#include "Import/PTX/Load.h"
#include "kernel-opt/Performance/Compiled.h"
#include "kernel-opt/Support/Limits.h"

namespace kopt {

Expected<DeviceModule>
takeNvccKernels(DeviceModule &clangs, StringRef path,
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
  Expected<DeviceModule> device = ptx::loadModule(
      **syntax, clangs.context, [](StringRef, unsigned) { return false; });
  if (!device)
    return device;

  // The two compilers give a static kernel different symbols.
  CompiledKernels symbols;
  for (const Kernel &kernel : std::exchange(device->kernels, {}))
    symbols[kernel.symbol];
  llvm::erase_if(clangs.kernels, [&](const Kernel &kernel) {
    const CompiledKernel *found = findCompiled(symbols, kernel.symbol);
    auto entry = llvm::find_if(
        symbols, [&](const auto &each) { return &each.second == found; });
    llvm::Function *function =
        found ? device->module->getFunction(entry->first) : nullptr;
    const llvm::Function *own = clangs.source->getFunction(kernel.symbol);
    if (!function || !own || function->arg_size() != own->arg_size())
      return false;
    function->setName(kernel.symbol);
    for (auto [parameter, name] :
         llvm::zip(function->args(), kernel.parameterNames))
      parameter.setName(name);
    device->kernels.push_back(kernel);
    return true;
  });
  device->source = clangs.source;
  device->arch = clangs.arch;
  device->ptxasFlags = clangs.ptxasFlags;
  return device;
}

} // namespace kopt
