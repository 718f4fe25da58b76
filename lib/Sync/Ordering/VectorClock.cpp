#include "Sync/Ordering/VectorClock.h"

namespace kopt {

VectorClock
VectorClock::transformed(llvm::function_ref<void(Entry &)> change) const {
  if (!blocks)
    return *this;
  auto copy = std::make_shared<std::vector<Block>>(*blocks);
  for (Block &block : *copy) {
    if (!block)
      continue;
    auto entries = std::make_shared<std::vector<Entry>>(*block);
    for (Entry &entry : *entries)
      change(entry);
    block = std::move(entries);
  }
  VectorClock result;
  result.blocks = std::move(copy);
  return result;
}

VectorClock VectorClock::fenced(bool inShared, bool inGlobal) const {
  return transformed([&](Entry &entry) {
    if (inShared)
      entry.fencedShared = entry.seen;
    if (inGlobal)
      entry.fencedGlobal = entry.seen;
  });
}

VectorClock VectorClock::withoutVisibility() const {
  return transformed([](Entry &entry) { entry = {.past = entry.past}; });
}

VectorClockBuilder &VectorClockBuilder::add(const VectorClock &clock) {
  if (!clock.isEmpty() && added.insert(clock.identity()).second)
    clocks.push_back(clock);
  return *this;
}

VectorClockBuilder &VectorClockBuilder::add(const Moment &moment) {
  moments.push_back(moment);
  return *this;
}

VectorClock VectorClockBuilder::take() {
  VectorClock result = clocks.empty() ? VectorClock() : clocks.front();
  if (clocks.size() > 1 || !moments.empty()) {
    using Entries = std::vector<VectorClock::Entry>;
    auto blocks = std::make_shared<std::vector<VectorClock::Block>>();
    // A block's entries are copied only when they change.
    SmallVector<Entries *> owned;
    auto reach = [&](size_t count) {
      blocks->resize(std::max(blocks->size(), count));
      owned.resize(blocks->size());
    };
    auto own = [&](size_t block, size_t agents) -> Entries & {
      if (!owned[block]) {
        VectorClock::Block &shared = (*blocks)[block];
        auto copy = shared ? std::make_shared<Entries>(*shared)
                           : std::make_shared<Entries>();
        owned[block] = copy.get();
        shared = std::move(copy);
      }
      owned[block]->resize(std::max(owned[block]->size(), agents));
      return *owned[block];
    };
    for (const VectorClock &clock : clocks) {
      reach(clock.blocks->size());
      for (auto [block, theirs] : llvm::enumerate(*clock.blocks)) {
        if (!(*blocks)[block])
          (*blocks)[block] = theirs;
        if (!theirs || (*blocks)[block] == theirs)
          continue;
        for (auto [mine, other] :
             llvm::zip(own(block, theirs->size()), *theirs))
          mine = {std::max(mine.seen, other.seen),
                  std::max(mine.fencedShared, other.fencedShared),
                  std::max(mine.fencedGlobal, other.fencedGlobal),
                  std::max(mine.past, other.past)};
      }
    }
    // The highest agent usually comes last, so this order resizes only once.
    for (const Moment &moment : llvm::reverse(moments)) {
      reach(moment.block + 1);
      VectorClock::Entry &entry =
          own(moment.block, moment.agent + 1)[moment.agent];
      entry.seen = std::max(entry.seen, moment.epoch);
      entry.past = std::max(entry.past, moment.epoch);
    }
    result.blocks = std::move(blocks);
  }
  clocks.clear();
  added.clear();
  moments.clear();
  return result;
}

} // namespace kopt
