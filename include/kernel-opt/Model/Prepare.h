// Bringing LLVM IR into the form in which ptxas would see it.
#pragma once

#include "kernel-opt/Target/Arch.h"

#include <memory>

namespace llvm {
class Function;
class Module;
class TargetMachine;
} // namespace llvm

namespace kopt {

/// Runs LLVM's NVPTX passes for one architecture.
class Preparer {
public:
  explicit Preparer(StringRef archName);
  ~Preparer();

  /// Gives `module` the NVPTX triple and data layout.
  void retarget(llvm::Module &module) const;

  /// The -O3 pipeline, on functions marked `optnone` too.
  void optimize(llvm::Module &module) const;

  /// Inlines every call that is not recursive, within a size budget, and runs
  /// the address and vector passes that precede instruction selection.
  void flatten(llvm::Function &kernel) const;

  /// Runs a textual pipeline of function passes.
  void run(llvm::Function &function, StringRef pipeline) const;

private:
  struct State;
  std::unique_ptr<State> state;
};

/// Whether `module` looks as if no optimiser has run on it.
bool isUnoptimized(const llvm::Module &module);

/// Links in the libdevice functions that `module` calls.
Error linkLibdevice(llvm::Module &module, StringRef path);

/// `kernel` and the functions that it may call, directly or through pointers.
std::vector<const llvm::Function *>
reachableFunctions(const llvm::Function &kernel);

} // namespace kopt
