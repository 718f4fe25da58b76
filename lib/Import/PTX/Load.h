// From a parsed PTX module to what the analyses take.
#pragma once

#include "Import/PTX/Lift.h"
#include "kernel-opt/Model/DeviceModule.h"

namespace kopt::ptx {

/// The target is that of the module, and the kernels have no launches.
Expected<DeviceModule> loadModule(const Module &syntax,
                                  std::shared_ptr<llvm::LLVMContext> context,
                                  PointerHints isPointer);

} // namespace kopt::ptx
