#include "Import/MLIR/Binaries.h"

#include "Import/MLIR/Launches.h"
#include "kernel-opt/Import/LLVMInput.h"
#include "kernel-opt/Performance/Compiled.h"
#include "kernel-opt/Support/Text.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

namespace kopt {

using namespace mlir;

static Expected<CompiledKernels> readCounts(gpu::ObjectAttr object,
                                            const std::string &target,
                                            const Options &options) {
  Expected<const Arch *> arch = findArch(target);
  if (!arch)
    return arch.takeError();
  if (object.getFormat() != gpu::CompilationTarget::Assembly)
    return readCubins(object.getObject().getValue(), (*arch)->capability);
  Expected<Toolkit> toolkit = findToolkit(options.cudaPath);
  if (!toolkit)
    return toolkit.takeError();
  return runPtxas(object.getObject().getValue().rtrim('\0'), target,
                  options.ptxasFlags, *toolkit);
}

static Kernel describe(const std::string &symbol,
                       const CompiledKernel &compiled) {
  Kernel kernel{symbol, displayName(symbol)};
  // Without the code, it is not known whether it uses dynamic shared memory.
  kernel.declaredShared = {{}, compiled.sharedBytes, /*usesDynamic=*/false};
  kernel.roughResources = {compiled.registers, RegisterSource::Ptxas,
                           "from its gpu.binary"};
  kernel.roughResources->localBytes = compiled.localBytes;
  kernel.roughResources->spillBytes = compiled.spillBytes;
  kernel.roughResources->barriers = compiled.barriers;
  kernel.obstacle = {"only its compiled code is in the input"};
  return kernel;
}

static Expected<std::vector<DeviceModule>>
loadObject(gpu::ObjectAttr object, StringRef chip, const Options &options) {
  Options own = options;
  own.arch = options.targetFor(chip);
  if (object.getFormat() == gpu::CompilationTarget::Offload)
    return loadLLVMInput({object.getObject().getValue(), "gpu.binary"}, own);
  Expected<CompiledKernels> counts = readCounts(object, own.arch, options);
  if (!counts)
    return counts.takeError();
  if (counts->empty())
    return makeError("it has no kernel for " + own.arch);
  std::vector<DeviceModule> devices(1);
  devices[0].arch = own.arch;
  for (const auto &[symbol, compiled] : *counts)
    devices[0].kernels.push_back(describe(symbol, compiled));
  return devices;
}

void loadBinary(gpu::BinaryOp binary, const Options &options,
                MLIRKernels &result) {
  Location location = locationOf(binary.getLoc());
  auto leaveOut = [&](const std::string &reason) {
    result.remarks.push_back(
        {"not-analysed", Severity::Remark,
         "an object of '" + binary.getName().str() + "' is left out: " + reason,
         "", location});
  };
  for (auto object : binary.getObjects().getAsRange<gpu::ObjectAttr>()) {
    auto target = dyn_cast<NVVM::NVVMTargetAttr>(object.getTarget());
    Expected<std::vector<DeviceModule>> devices =
        target ? loadObject(object, target.getChip(), options)
               : makeError("it is not for an NVIDIA target");
    if (!devices) {
      leaveOut(toString(devices.takeError()));
      continue;
    }
    for (DeviceModule &device : *devices) {
      for (Kernel &kernel : device.kernels) {
        kernel.location = location;
        kernel.language = InputLanguage::MLIR;
        binary->getParentOp()->walk([&](gpu::LaunchFuncOp launch) {
          if (launch.getKernelModuleName() == binary.getName() &&
              launch.getKernelName() == kernel.symbol)
            kernel.launches.push_back(readLaunch(launch, /*kernel=*/nullptr));
        });
      }
      result.devices.push_back(std::move(device));
    }
  }
}

} // namespace kopt
