#include "Clock.h"

namespace kopt {

Clock Clock::fenced() const {
  if (!blocks)
    return *this;
  auto copy = std::make_shared<std::vector<Block>>(*blocks);
  for (Block &block : *copy) {
    if (!block)
      continue;
    auto entries = std::make_shared<std::vector<Entry>>(*block);
    for (Entry &entry : *entries)
      entry.fenced = entry.seen;
    block = std::move(entries);
  }
  Clock result;
  result.blocks = std::move(copy);
  return result;
}

ClockBuilder &ClockBuilder::add(const Clock &clock) {
  if (!clock.isEmpty() && added.insert(clock.identity()).second)
    clocks.push_back(clock);
  return *this;
}

ClockBuilder &ClockBuilder::add(const Moment &moment) {
  moments.push_back(moment);
  return *this;
}

Clock ClockBuilder::take() {
  Clock result = clocks.empty() ? Clock() : clocks.front();
  if (clocks.size() > 1 || !moments.empty()) {
    using Entries = std::vector<Clock::Entry>;
    auto blocks = std::make_shared<std::vector<Clock::Block>>();
    // A block's entries are copied only when they change.
    SmallVector<Entries *> owned;
    auto reach = [&](size_t count) {
      blocks->resize(std::max(blocks->size(), count));
      owned.resize(blocks->size());
    };
    auto own = [&](size_t block, size_t agents) -> Entries & {
      if (!owned[block]) {
        Clock::Block &shared = (*blocks)[block];
        auto copy = shared ? std::make_shared<Entries>(*shared)
                           : std::make_shared<Entries>();
        owned[block] = copy.get();
        shared = std::move(copy);
      }
      owned[block]->resize(std::max(owned[block]->size(), agents));
      return *owned[block];
    };
    for (const Clock &clock : clocks) {
      reach(clock.blocks->size());
      for (auto [block, theirs] : llvm::enumerate(*clock.blocks)) {
        if (!(*blocks)[block])
          (*blocks)[block] = theirs;
        if (!theirs || (*blocks)[block] == theirs)
          continue;
        for (auto [mine, other] :
             llvm::zip(own(block, theirs->size()), *theirs))
          mine = {std::max(mine.seen, other.seen),
                  std::max(mine.fenced, other.fenced)};
      }
    }
    for (const Moment &moment : llvm::reverse(moments)) {
      reach(moment.block + 1);
      uint32_t &seen = own(moment.block, moment.agent + 1)[moment.agent].seen;
      seen = std::max(seen, moment.epoch);
    }
    result.blocks = std::move(blocks);
  }
  clocks.clear();
  added.clear();
  moments.clear();
  return result;
}

} // namespace kopt
