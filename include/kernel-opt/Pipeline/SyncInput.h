// A module's kernels in the form that the verifier and the repairs read.
#pragma once

#include "kernel-opt/Model/Normalize.h"
#include "kernel-opt/Pipeline/Analyze.h"
#include "kernel-opt/Sync/Verify.h"

namespace kopt {

class SyncInput {
public:
  /// `source` is a copy of the device's unoptimised code, or null.
  SyncInput(const DeviceModule &device, std::unique_ptr<llvm::Module> source,
            const Arch &arch, const Options &options);
  SyncInput(const SyncInput &) = delete;

  /// Null if the device has no code.
  static std::unique_ptr<llvm::Module> copySource(const DeviceModule &device);

  /// From now on, kernels are prepared for the safety verifier.
  void checkLocals() { normalizer.checksLocals = true; }

  /// The kernel normalised, with its launches as they are.
  NormalKernel prepare(Kernel kernel);
  /// Every kernel that has code, with the options applied to its launches.
  std::vector<NormalKernel> prepareAll();
  std::vector<NormalKernel>
  prepareAll(llvm::function_ref<bool(const Kernel &)> isWanted);

  VerifyOptions verifyOptions;

private:
  const DeviceModule &device;
  const Options &options;
  std::unique_ptr<llvm::Module> source;
  Preparer preparer;
  Normalizer normalizer;
};

} // namespace kopt
