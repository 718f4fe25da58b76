#include "Sync/Ordering/TileSizes.h"

namespace kopt {

/// Tensor copies and matrix descriptors both count in units of this size.
static constexpr int64_t leastTileBytes = 16;

/// The last of `extents` that starts at or before `address`.
static std::optional<TileSizes::Tile>
lastTileFrom(const std::map<int64_t, int64_t> &extents, int64_t address) {
  auto next = extents.upper_bound(address);
  if (next == extents.begin())
    return std::nullopt;
  return TileSizes::Tile{std::prev(next)->first, std::prev(next)->second};
}

TileSizes::Tile TileSizes::resolve(int64_t location, unsigned flags) {
  int64_t address = location % SharedLayout::remoteUnit;
  starts[address] |= !readsMatrix(flags);
  std::optional<Tile> tile = lastTileFrom(setup.extents, address);
  if (!tile || tile->start + tile->bytes <= address)
    return {location, leastTileBytes};
  return {location - (address - tile->start), tile->bytes};
}

void TileSizes::addTo(TileSurvey &survey) const {
  for (auto [address, startsCopy] : starts)
    survey.starts[address] |= startsCopy;
}

std::map<int64_t, int64_t> TileSurvey::infer(const SharedLayout &layout,
                                             bool onlyCopies) const {
  std::map<int64_t, int64_t> extents;
  // Copies come first: a wgmma whose descriptor points into a copy's tile is
  // taken to read the whole of that tile.
  for (bool isCopy : {true, false}) {
    for (auto [address, startsCopy] : starts) {
      std::optional<TileSizes::Tile> previous = lastTileFrom(extents, address);
      const SharedLayout::Variable *variable = layout.at(address);
      if (startsCopy != isCopy || (onlyCopies && !isCopy) || !variable ||
          (previous && previous->start + previous->bytes > address))
        continue;

      // A tile ends with its variable, or at the next tile or mbarrier.
      int64_t end = variable->address + variable->bytes.value_or(INT32_MAX);
      if (isCopy && mostExpectedBytes > 0)
        end = std::min(end, address + mostExpectedBytes);
      for (auto [other, otherStartsCopy] : starts)
        if (other > address && (otherStartsCopy || !isCopy))
          end = std::min(end, other);
      if (auto mbarrier = mbarriers.upper_bound(address);
          mbarrier != mbarriers.end())
        end = std::min<int64_t>(end, *mbarrier);

      // The last tile of an array is at most as large as the one before it.
      bool isUnbounded = end - address > SharedLayout::remoteUnit / 2;
      if (previous && layout.at(previous->start) == variable &&
          (isUnbounded || (isCopy && !starts.contains(end))))
        end = std::min(end, address + previous->bytes);
      else if (isUnbounded)
        end = address + leastTileBytes;
      extents[address] = end - address;
    }
  }
  return extents;
}

} // namespace kopt
