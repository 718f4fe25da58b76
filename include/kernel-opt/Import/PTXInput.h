// Kernels from PTX: a text file, the PTX inside an object, library or program,
// or a Triton or TorchInductor cache.
#pragma once

#include "kernel-opt/Model/DeviceModule.h"
#include "kernel-opt/Pipeline/Options.h"
#include "llvm/Support/MemoryBufferRef.h"

namespace kopt {

/// Whether `input` is PTX, by its name or else its text.
bool isPTXText(llvm::MemoryBufferRef input);

/// Whether `path` is a folder, or a binary file of a kind that may hold PTX.
bool isPTXContainer(StringRef path);

/// Lifts a PTX module to LLVM IR, and does nothing more.
Expected<std::unique_ptr<llvm::Module>> liftPTX(llvm::MemoryBufferRef input,
                                                llvm::LLVMContext &context);

/// The kernels of one PTX module, with the launches of `options.launchFile`,
/// and with Triton's metadata if that lies beside the file.
Expected<std::vector<DeviceModule>> loadPTXText(llvm::MemoryBufferRef input,
                                                const Options &options);

/// The same for every PTX module in a folder or a binary file.
Expected<std::vector<DeviceModule>> loadPTXContainer(StringRef path,
                                                     const Options &options);

} // namespace kopt
