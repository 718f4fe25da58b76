// What one file's host code does with kernels, in a form that can pass from one
// file's analysis to another's.
#pragma once

#include "kernel-opt/Model/Kernel.h"

namespace kopt {

/// The launches of one kernel, and the attributes that the host sets on it.
struct KernelUses {
  std::string symbol;
  std::vector<Launch> launches;
  KernelSettings settings;
};

/// An integer that a call passes. `path` leads to it inside the argument, such
/// as `x/` for the first member of a dim3.
struct CallValue {
  int64_t parameter = 0;
  std::string path;
  Expr value;
};

/// A call of a function that another file defines and that launches kernels.
struct LauncherCall {
  std::string symbol;
  std::vector<CallValue> values;
  /// The call itself, then those that lead to it.
  std::vector<Note> callers;
  /// As in Launch.
  bool dependsOnDevice = false;
};

/// A kernel, or a function that launches one, which other files can name.
struct Export {
  std::string symbol;
  std::string identifier;
};

struct HostFacts {
  std::vector<KernelUses> kernels;
  std::vector<LauncherCall> calls;
  std::vector<Export> exports;

  /// The entry for `symbol`, added if there is none.
  KernelUses &usesOf(StringRef symbol);
  void merge(const HostFacts &other);
};

Error writeHostFacts(StringRef path, const HostFacts &facts);
Expected<HostFacts> readHostFacts(StringRef path);

} // namespace kopt
