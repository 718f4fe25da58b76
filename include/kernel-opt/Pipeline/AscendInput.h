// A module's Ascend kernels in the form that the verifier and the repairs read.
#pragma once

#include "kernel-opt/Model/Normalize.h"
#include "kernel-opt/Pipeline/Analyze.h"
#include "kernel-opt/Sync/Pipes.h"

namespace kopt {

class AscendInput {
public:
  /// `source` is a copy of the code of `device`, whose target is an Ascend one.
  /// Only the safety verifier needs the sizes of tensors, which cost time.
  AscendInput(const DeviceModule &device, std::unique_ptr<llvm::Module> source,
              const Options &options, bool keepsTensorSizes = false);
  AscendInput(const AscendInput &) = delete;

  /// Its function is null if it has no code.
  NormalKernel prepare(Kernel kernel);

  const PipeOptions pipeOptions;

private:
  std::unique_ptr<llvm::Module> source;
  Preparer preparer;
  Normalizer normalizer;
};

/// `analyze`, for a device whose target is an Ascend one.
Report analyzeAscend(const DeviceModule &device, const Options &options);

/// The kernels as LLVM IR that `kernel-opt` reads, with their calls inlined.
std::string printAscendKernels(const DeviceModule &device);

} // namespace kopt
