// Guesses the sizes of the tiles that tensor copies write and wgmma reads. The
// real sizes are in tensor maps and matrix descriptors, which are not read.
//
//   cp.async.bulk.tensor [smem], ...;  cp.async.bulk.tensor [smem + 4096], ...;
//
// First runs note where such accesses start, and a tile is taken to end where
// the next thing does: here the first has 4,096 bytes. Later runs get the sizes
// in MachineSetup::extents. This is a guess, not a bound, so a proof that rests
// on it lists it as an assumption.
#pragma once

#include "Sync/Ordering/Mbarriers.h"

#include <set>

namespace kopt {

/// What the runs of a kernel have seen. One path's tiles may end at another's.
struct TileSurvey {
  /// The shared addresses noted, and whether a tensor copy starts at each.
  std::map<int64_t, bool> starts;
  std::set<int64_t> mbarriers;
  /// The most bytes that one arrival has expected.
  int64_t mostExpectedBytes = 0;

  /// The tiles' sizes, as MachineSetup::extents takes them. `onlyCopies` leaves
  /// out the tiles that only a wgmma reads.
  std::map<int64_t, int64_t> infer(const SharedLayout &layout,
                                   bool onlyCopies) const;
};

class TileSizes {
public:
  struct Tile {
    int64_t start = 0, bytes = 0;
  };

  explicit TileSizes(const MachineSetup &setup) : setup(setup) {}

  /// Notes an access with the flag IsUnsized, and returns the whole tile that
  /// `location` is in, or the least that it touches if no tile is known there.
  Tile resolve(int64_t location, unsigned flags);
  void addTo(TileSurvey &survey) const;

private:
  const MachineSetup &setup;
  /// As in TileSurvey.
  std::map<int64_t, bool> starts;
};

} // namespace kopt
