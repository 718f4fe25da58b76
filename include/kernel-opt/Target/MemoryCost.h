// What one warp's request costs in shared memory's banks and in global sectors.
#pragma once

#include "kernel-opt/Target/Arch.h"

namespace kopt {

inline constexpr unsigned sectorBytes = 32;
inline constexpr unsigned cacheLineBytes = 128;

struct WarpRequest {
  std::array<uint64_t, warpSize> addresses{};
  /// The lanes that take part.
  uint32_t mask = 0;
  /// Per lane: 1, 2, 4, 8 or 16.
  unsigned bytes = 4;

  bool isActive(unsigned lane) const { return (mask >> lane & 1) != 0; }
};

struct SharedCost {
  /// Passes through the banks.
  int64_t wavefronts = 0;
  /// The passes that it would take with no conflict.
  int64_t fewest = 0;

  /// The N of an "N-way bank conflict"; 1 if there is none.
  int64_t degree() const {
    return fewest == 0 ? 1 : (wavefronts + fewest - 1) / fewest;
  }
};

/// Lanes that touch the same word share a pass. Accesses of 8 and 16 bytes are
/// served 16 and 8 lanes at a time. A load serves twice as many if neighbouring
/// lanes have the same address.
SharedCost sharedCost(const WarpRequest &request, const Arch &arch,
                      bool isLoad);

struct GlobalCost {
  int64_t sectors = 0;
  int64_t lines = 0;
  int64_t wastedBytes = 0;
};

GlobalCost globalCost(const WarpRequest &request);

/// Each sector that the request touches, and a bit for each of its bytes in
/// use.
SmallVector<std::pair<uint64_t, uint32_t>, warpSize>
sectorsOf(const WarpRequest &request);

} // namespace kopt
