#include "Sync/Induction/TileTerms.h"

#include "Semantics/PrimitiveKinds.h"

namespace kopt {

/// Tensor copies and matrix descriptors both count in units of this size.
static constexpr int64_t leastTileBytes = 16;

static bool isTile(const Event &event) {
  return event.kind == Primitive::Access && event.has(IsUnsized);
}

/// For a tile that no run has placed, such as `rows + 128 * r`: the distance to
/// the next one that the same event, or another of its kind, can start.
static int64_t distanceToNextTile(const SyncModel &model, const Event &tile) {
  Linear offset(tile.offset);
  int64_t distance = offset.parts.empty() ? 0 : offset.content();
  for (const Event &other : model.events)
    if (isTile(other) && other.object == tile.object &&
        readsMatrix(other.flags) == readsMatrix(tile.flags))
      if (int64_t gap = (other.offset - tile.offset).constant().value_or(0);
          gap > 0 && (distance == 0 || gap < distance))
        distance = gap;
  return std::max(distance, leastTileBytes);
}

void giveTilesSizes(SyncModel &model, Periods &periods,
                    const std::map<int64_t, int64_t> &extents,
                    const llvm::BitVector &settled) {
  llvm::DenseSet<const MemoryObject *> open;
  for (const Event &event : model.events)
    if (event.object && !settled[event.position])
      open.insert(event.object);
  for (Event &event : model.events) {
    if (!isTile(event) || !open.contains(event.object))
      continue;
    const MemoryObject &object = *event.object;
    Term offset = event.offset;
    Term bytes = offset.number(distanceToNextTile(model, event));
    if (object.bytes)
      bytes = select(lessEqual(offset + bytes, *object.bytes), bytes,
                     offset.number(*object.bytes) - offset);
    if (!periods.isUnplaced(event) && periods.isComputable(event.address()))
      for (auto [address, extent] : extents) {
        int64_t start = address - object.address;
        if (start >= 0 && start < object.bytes.value_or(INT64_MAX))
          bytes = select(~less(offset, start) & less(offset, start + extent),
                         offset.number(start + extent) - offset, bytes);
      }
    event.operands[1] = bytes;
  }
}

} // namespace kopt
