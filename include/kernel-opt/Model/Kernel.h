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

struct HostValues;
struct PreviousLaunch;

/// One launch, with its configuration as expressions in the host's values.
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
  /// The host compares the block or the grid itself with such a fact, so their
  /// extents are not checked against the target's limits.
  bool checksShape = false;
  /// Set if the host compiler may see other code on the way to this launch than
  /// the analysis did. A fault of the launch is then only a warning.
  Location differsOnHost;
  /// The runtime opts in to large dynamic shared memory by itself.
  bool optsIn = false;

  /// The pointer arguments, each with the host's name for its value.
  std::vector<LaunchArgument> buffers;
  /// It is a programmatic dependent launch.
  bool overlapsPrevious = false;
  /// If `overlapsPrevious`, the launch that may still be running; null if that
  /// is not known.
  std::shared_ptr<const PreviousLaunch> previous;
  /// What the host is seen to pass besides integers, and to leave in device
  /// memory. Null if nothing is known of that.
  std::shared_ptr<const HostValues> hostValues;
  /// It stands for launches that the host may make in a way that could not be
  /// read, such as through a pointer to the kernel.
  bool isUnread = false;

  /// Applies `change` to the extents, the shared bytes and `arguments`.
  void transform(llvm::function_ref<Expr(const Expr &)> change);
};

struct PreviousLaunch {
  /// The earlier kernel; empty if the host has waited for it to finish.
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
  /// Host code that the analysis did not see may set any attribute.
  bool incomplete = false;
  std::optional<int64_t> carveOutPercent;
  bool allowsLargeClusters = false;
};

struct LaunchBounds {
  /// From `__launch_bounds__`. It limits the number of threads, not each
  /// extent.
  std::optional<Dim3> maxBlock;
  std::optional<Dim3> requiredBlock;
  std::optional<Dim3> knownGrid;
  std::optional<Dim3> cluster;
  std::optional<int64_t> minBlocks;
  std::optional<int64_t> maxRegisters;
  /// MLIR's `known_block_size`. The compiler may rely on it, but the runtime
  /// does not check it.
  std::optional<Dim3> knownBlock;
  /// The most blocks that a cluster may have: PTX's `.maxclusterrank`.
  std::optional<int64_t> maxClusterRank;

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

/// What the user wrote the kernel in, which decides how advice is worded.
enum class InputLanguage : uint8_t {
  /// CUDA, Ascend C, or the LLVM IR that was compiled from them.
  Source,
  MLIR,
  /// Any language whose compiler gives PTX.
  PTX,
};

/// An integer in the struct that an Ascend kernel's parameter points to.
struct TilingMember {
  /// Such as "tiling.shape.rows".
  std::string name;
  unsigned parameter = 0;
  int64_t offsetBytes = 0, bytes = 4;
  bool isUnsigned = false;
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
  /// The shared memory that unoptimised input declares. It is reported instead
  /// of what the optimiser keeps, so that an unused buffer still counts.
  std::optional<SharedUsage> declaredShared;
  /// Rough figures for a kernel that has no LLVM function.
  std::optional<Resources> roughResources;
  /// A name for each parameter of the LLVM function, if the input has them.
  Strings parameterNames;
  /// The names of struct parameters' members, such as ".shape.rows", by the
  /// parameter's position and the member's byte offset.
  std::map<std::pair<unsigned, int64_t>, std::string> memberNames;
  InputLanguage language = InputLanguage::Source;
  /// If an analysis has no code for the kernel, what stood in the way.
  std::optional<Note> obstacle;
  /// What the front end took for granted, which every proof must list.
  Strings assumptions;
  /// The operations that are taken to touch the whole of a buffer, though they
  /// may touch only a part. A race with one of them is not certain.
  std::vector<Location> widenedAccesses;
  /// By position, the pointer parameters whose types give their sizes in bytes.
  std::map<unsigned, int64_t> parameterBytes;
  /// Ascend only. No two of one parameter overlap.
  std::vector<TilingMember> tilingMembers;

  bool isMLIR() const { return language == InputLanguage::MLIR; }
};

/// Reads the `nvvm.*` attributes of a kernel.
LaunchBounds readBounds(const llvm::Function &function);

/// The kernels that `module` defines, with no launches.
std::vector<Kernel> findKernels(const llvm::Module &module);

} // namespace kopt
