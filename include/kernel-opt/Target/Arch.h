// The limits of each NVIDIA compute capability. docs/devices.md gives the
// source of every column.
#pragma once

#include "kernel-opt/Support/Basics.h"

#include <array>

namespace kopt {

inline constexpr unsigned warpSize = 32;

/// The extents of a block, a grid or a cluster.
struct Dim3 {
  std::array<int64_t, 3> extents{1, 1, 1};

  Dim3() = default;
  Dim3(int64_t x, int64_t y = 1, int64_t z = 1) : extents{x, y, z} {}

  int64_t operator[](unsigned axis) const { return extents[axis]; }
  bool operator==(const Dim3 &other) const { return extents == other.extents; }
  bool operator!=(const Dim3 &other) const { return extents != other.extents; }
  /// The product of the extents. It saturates, and is 0 if one is negative.
  int64_t count() const;
  /// "256" or "16x16".
  std::string str() const;
};

inline constexpr std::array<char, 3> axisNames{'x', 'y', 'z'};

struct Arch {
  /// 86 for compute capability 8.6.
  unsigned capability;
  StringRef family;
  unsigned warpsPerSM;
  unsigned blocksPerSM;
  unsigned registersPerSM;
  unsigned registersPerBlock;
  unsigned registersPerThread;
  /// Registers are allocated in multiples of this: per warp, or per block
  /// on 1.x.
  unsigned registerUnit;
  /// The register file's partitions. On 1.x, the multiple to which a block's
  /// warps are rounded.
  unsigned registerPartitions;
  unsigned sharedKiBPerSM;
  /// The most that a block can have, if it opts in to more than the default.
  unsigned sharedKiBPerBlock;
  unsigned sharedUnitBytes;
  unsigned cores;
  unsigned schedulers;

  unsigned major() const { return capability / 10; }
  /// "sm_86".
  std::string name() const;

  unsigned threadsPerSM() const { return warpsPerSM * warpSize; }
  unsigned threadsPerBlock() const { return major() == 1 ? 512 : 1024; }
  Dim3 largestBlock() const;
  Dim3 largestGrid() const;

  int64_t sharedBytesPerSM() const { return sharedKiBPerSM * 1024; }
  int64_t sharedBytesPerBlock() const { return sharedKiBPerBlock * 1024; }
  /// The most that a block gets without opting in to more.
  int64_t defaultSharedBytesPerBlock() const;
  /// What the driver takes from each block's allocation for itself.
  unsigned reservedSharedBytes() const { return major() >= 8 ? 1024 : 0; }
  /// The sizes that the shared part of the L1 cache can take, ascending.
  SmallVector<unsigned> carveOutsKiB() const;

  /// The named barriers that an SM's blocks share, or 0 if they never limit
  /// occupancy.
  unsigned barriersPerSM() const;
  bool hasClusters() const { return major() >= 9; }
  bool hasUniformRegisters() const { return capability >= 75; }
};

ArrayRef<Arch> allArchs();

/// Accepts `sm_90`, `sm_90a`, `compute_90`, `90` and `9.0`.
Expected<const Arch *> findArch(StringRef name);

/// The `sm_` spelling of a name that findArch accepts, with its suffix.
std::string canonicalArchName(StringRef name);

} // namespace kopt
