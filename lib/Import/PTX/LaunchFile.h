// The `launches` option's file, which says for input that has no host code what
// that code would. docs/ptx.md describes the format.
#pragma once

#include "kernel-opt/Model/DeviceModule.h"

namespace kopt {

/// The value of one parameter. With no field set, it is open.
struct GivenArgument {
  std::string name;
  /// An integer, or 0 for a null pointer.
  std::optional<int64_t> value;
  std::optional<double> real;
  /// Pointers into one buffer have the same name for it.
  std::string buffer;
  int64_t offsetBytes = 0;
  std::optional<int64_t> bufferBytes;
};

struct GivenLaunch {
  std::string kernel;
  std::optional<Dim3> block, grid, cluster;
  std::optional<int64_t> dynamicSharedBytes;
  bool cooperative = false;
  Location location;
  std::vector<GivenArgument> arguments;
};

struct LaunchFile {
  std::string path;
  std::vector<GivenLaunch> launches;

  /// An empty `path` gives no launches.
  static Expected<LaunchFile> read(StringRef path);

  /// Whether some launch passes a buffer for this parameter.
  bool isPointer(StringRef symbol, unsigned index) const;

  /// A kernel's launches replace those that it has, and keep from the first of
  /// those what they leave out. It is an error if one fits
  /// no kernel.
  Error applyTo(llvm::MutableArrayRef<DeviceModule> devices) const;
};

} // namespace kopt
