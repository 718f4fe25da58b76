// Kernels from LLVM IR, as clang and Triton write it.
#pragma once

#include "kernel-opt/Model/DeviceModule.h"
#include "kernel-opt/Pipeline/Options.h"
#include "llvm/Support/MemoryBufferRef.h"

// Import does not use the pipeline, but programs may rely on this header to
// declare `analyze`. Import's own sources are compiled without it.
#ifndef KOPT_NO_TRANSITIVE_INCLUDES
#include "kernel-opt/Pipeline/Analyze.h"
#endif

namespace kopt {

/// Whether `input` is LLVM IR rather than MLIR, by its name or else its text.
bool isLLVMInput(llvm::MemoryBufferRef input);

/// Parses and verifies text or bitcode.
Expected<std::unique_ptr<llvm::Module>>
parseLLVMInput(llvm::MemoryBufferRef input, llvm::LLVMContext &context);

/// Broken debug information is dropped rather than refused.
Error verifyInput(llvm::Module &module);

/// Gives `device.module` what a build would: the NVPTX layout, libdevice if
/// there is a toolkit, and, with `optimize`, the -O3 pipeline.
Error finishModule(DeviceModule &device, const Options &options, bool optimize);

/// One entry for each target that the input's kernels name.
Expected<std::vector<DeviceModule>> loadLLVMInput(llvm::MemoryBufferRef input,
                                                  const Options &options);

} // namespace kopt
