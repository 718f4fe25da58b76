// Reads nvcc's `-gencode`, `-arch` and `-code`. nvcc compiles the source to PTX
// for a virtual target, and assembles that for each real one:
//
//   -gencode arch=compute_80,code=[sm_86,sm_90]
//
// gives two targets to analyse, and `__CUDA_ARCH__` is 800 for both.
#pragma once

#include "kernel-opt/Driver/Command.h"

namespace kopt {

class NvccTargetFlags {
public:
  /// `flag` is "gencode", "arch" or "code".
  void add(StringRef flag, StringRef value);

  /// Sets the command's `archs`, `nvccTargets` and `namesTarget`.
  void applyTo(Command &command) const;

private:
  /// A virtual target, and the list of what is generated from it.
  struct Generation {
    std::string arch, codes;
  };

  std::vector<Generation> gencodes;
  /// What `-arch` and `-code` say together.
  Generation shorthand;
};

} // namespace kopt
