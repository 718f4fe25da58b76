// The resources that ptxas gave a kernel, as opposed to our estimates of them.
#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace kopt {

struct CompiledKernel {
  int64_t registers = 0;
  int64_t sharedBytes = 0;
  int64_t localBytes = 0;
  int64_t spillBytes = 0;
  int64_t barriers = 0;
  /// The code is yet to be linked (`-rdc`). Only `registers` is then known, and
  /// it is a lower bound: the linker raises it to the count of any callee.
  bool isRelocatable = false;
};

/// Keyed by the kernel's symbol.
using CompiledKernels = std::map<std::string, CompiledKernel>;

} // namespace kopt
