// Makes the analysis compile read the source as nvcc did. Code such as
//
//   #if __CUDACC_VER_MAJOR__ >= 9
//   __syncwarp();
//   #endif
//
// is another kernel without nvcc's macros, and a verdict on that one says
// nothing about the build. `nvcc --dryrun` prints what nvcc defines.
#pragma once

#include "kernel-opt/Driver/Command.h"
#include "kernel-opt/Target/Toolkit.h"

namespace kopt {

/// The release of a toolkit's compiler, such as 13.0.88.
struct NvccVersion {
  unsigned major = 0, minor = 0, build = 0;

  bool isAtLeast(unsigned leastMajor, unsigned leastMinor) const {
    return std::pair(major, minor) >= std::pair(leastMajor, leastMinor);
  }
};

/// Asks nvcc, or ptxas in a toolkit that has no nvcc.
Expected<NvccVersion> findNvccVersion(const Toolkit &toolkit);

/// The target for which nvcc reads the source whose code runs on `arch`, in its
/// `sm_` spelling: "sm_80" for "sm_90" under `arch=compute_80,code=sm_90`. An
/// empty `arch` stands for the default.
std::string virtualArchFor(const Command &command, StringRef arch,
                           NvccVersion version);

/// The flags that define nvcc's macros for a source that is read for
/// `virtualArch`. A plain C++ source gets fewer.
Strings nvccMacros(const Command &command, StringRef virtualArch,
                   NvccVersion version, bool isCuda);

} // namespace kopt
