// What is known about a kernel besides its body: bounds and launches.
#pragma once

#include "kernel-opt/Report/Report.h"
#include "kernel-opt/Symbolic/Expr.h"

#include <map>

namespace llvm {
class Function;
class Module;
} // namespace llvm

namespace kopt {

using ExprDim3 = std::array<Expr, 3>;

ExprDim3 toExprs(const Dim3 &dim);
/// Nothing unless all three extents are constant.
std::optional<Dim3> toConstants(const ExprDim3 &dim);
/// "n / 256" or "(n / 16, m / 16)"; empty if nothing is known.
std::string describe(const ExprDim3 &dim);

struct LaunchArgument {
  /// The parameter's position in the kernel's LLVM function.
  int64_t index = 0;
  std::string name;
  Expr value;
};

struct PreviousLaunch;

struct Launch {
  ExprDim3 block;
  ExprDim3 grid;
  Expr dynamicSharedBytes;
  std::optional<ExprDim3> cluster;
  LaunchSource source = LaunchSource::Host;
  Location location;
  /// The calls that lead to `location`, innermost first.
  std::vector<Note> callers;
  std::vector<LaunchArgument> arguments;
  /// What holds whenever the launch is reached.
  std::vector<Expr> facts;
  bool cooperative = false;
  /// The host branches on what may be a fact about the device, so the launch
  /// may never happen on a target whose resources it exceeds.
  bool dependsOnDevice = false;
  /// It compares the block or the grid itself with such a fact.
  bool checksShape = false;
  /// Where the host compile may read other code than the analysis did, if
  /// anywhere.
  Location differsOnHost;
  /// The runtime opts in to large dynamic shared memory by itself.
  bool optsIn = false;

  /// The pointer arguments, each with the host's name for its value.
  std::vector<LaunchArgument> buffers;
  /// It is a programmatic dependent launch.
  bool overlapsPrevious = false;
  /// Of such a launch; null if what runs before it is not known.
  std::shared_ptr<const PreviousLaunch> previous;

  /// Applies `change` to every expression but the facts.
  void transform(llvm::function_ref<Expr(const Expr &)> change);
};

struct PreviousLaunch {
  /// Empty if the host has waited for it.
  std::string symbol;
  Launch launch;
  std::string stream;
};

/// A `cudaFuncSetAttribute` of the dynamic shared memory limit.
struct SharedOptIn {
  Expr bytes;
  Location location;
  bool dependsOnDevice = false;
};

/// What the host sets on a kernel before it launches.
struct KernelSettings {
  std::vector<SharedOptIn> optIns;
  /// Code that was not seen may set anything.
  bool incomplete = false;
  std::optional<int64_t> carveOutPercent;
  bool allowsLargeClusters = false;
};

struct LaunchBounds {
  /// Only the product of its extents binds.
  std::optional<Dim3> maxBlock;
  std::optional<Dim3> requiredBlock;
  std::optional<Dim3> knownGrid;
  std::optional<Dim3> cluster;
  std::optional<int64_t> minBlocks;
  std::optional<int64_t> maxRegisters;
  /// MLIR's `known_block_size`: a promise that no launch is checked against.
  std::optional<Dim3> knownBlock;

  /// The most threads that a block may have, if that is bounded.
  std::optional<int64_t> mostThreads() const;
  /// Takes from `other` the bounds that are missing here.
  void complete(const LaunchBounds &other);
};

struct SharedUsage {
  std::vector<SharedAllocation> variables;
  int64_t staticBytes = 0;
  bool usesDynamic = false;
};

struct Kernel {
  std::string symbol;
  std::string name;
  std::string module;
  Location location;
  LaunchBounds bounds;
  std::vector<Launch> launches;
  /// The names of MLIR input's parameters, which lowering renumbers.
  std::optional<std::vector<LaunchArgument>> parameters;
  KernelSettings settings;
  /// What MLIR input declares, which then stands in for what LLVM keeps of it.
  std::optional<SharedUsage> declaredShared;
  /// Rough figures for a kernel that has no LLVM function.
  std::optional<Resources> roughResources;
  /// For each parameter of the LLVM function, where the input names them.
  Strings parameterNames;
  /// Of struct parameters, such as ".shape.rows", by parameter and byte offset.
  std::map<std::pair<unsigned, int64_t>, std::string> memberNames;
};

/// Reads the `nvvm.*` attributes of a kernel.
LaunchBounds readBounds(const llvm::Function &function);

/// The kernels that `module` defines, with no launches.
std::vector<Kernel> findKernels(const llvm::Module &module);

} // namespace kopt
