// The memory that some accesses touch, as a set of bytes that is built up by
// repeating a smaller set at a stride: lanes, then warps, loops and blocks.
//
// The set is exact while it has few separate runs. Beyond that only its size
// and extent are kept, and repeats are taken not to overlap unless the extent
// forces them to.
#pragma once

#include "kernel-opt/Support/Basics.h"

namespace kopt {

/// `count` copies, each `strideBytes` after the last.
struct Repeat {
  int64_t strideBytes = 0;
  double count = 1;

  auto operator<=>(const Repeat &) const = default;
};

/// Stands for a stride that is not known, and keeps the copies apart.
inline constexpr int64_t unknownStride = int64_t{1} << 36;

/// The repeats that give the distinct values of `offsets`, or about as many
/// over the same range.
SmallVector<Repeat> findRepeats(std::vector<int64_t> offsets);

class Footprint {
public:
  void add(int64_t begin, int64_t end);
  void add(const Footprint &other);
  void repeat(Repeat how);

  /// In whole units, such as sectors.
  double bytes(int64_t unitBytes) const;
  /// From the first byte to the last.
  double extentBytes() const { return runs.empty() ? 0 : high - low; }

private:
  using Runs = std::vector<std::pair<int64_t, int64_t>>;
  static Runs unite(const Runs &a, const Runs &b, int64_t shift);

  /// Sorted, with gaps between them.
  Runs runs;
  /// How often `runs` occurs.
  double copies = 1;
  double low = 0, high = 0;
};

} // namespace kopt
