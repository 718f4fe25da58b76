// Vector clocks. Threads that leave a barrier together share one.
#pragma once

#include "kernel-opt/Support/Basics.h"
#include "llvm/ADT/SmallPtrSet.h"

#include <memory>

namespace kopt {

/// A moment of a thread or an mbarrier. A block numbers its threads first.
struct Moment {
  uint32_t block = 0;
  uint32_t agent = 0;
  /// From 1.
  uint32_t epoch = 0;
};

/// An immutable set of moments, closed under "earlier".
class Clock {
public:
  bool knows(const Moment &moment) const {
    return at(moment).seen >= moment.epoch;
  }
  /// Whether a proxy fence follows the moment, as far as this clock knows.
  bool knowsFenced(const Moment &moment) const {
    return at(moment).fenced >= moment.epoch;
  }
  bool knowsAnyOf(uint32_t block) const {
    return blocks && block < blocks->size() && (*blocks)[block];
  }
  bool isEmpty() const { return !blocks; }
  const void *identity() const { return blocks.get(); }
  /// With everything that it knows taken as fenced.
  Clock fenced() const;

private:
  friend class ClockBuilder;
  struct Entry {
    uint32_t seen = 0, fenced = 0;
  };
  using Block = std::shared_ptr<const std::vector<Entry>>;

  Entry at(const Moment &moment) const {
    return knowsAnyOf(moment.block) &&
                   moment.agent < (*blocks)[moment.block]->size()
               ? (*(*blocks)[moment.block])[moment.agent]
               : Entry();
  }

  std::shared_ptr<const std::vector<Block>> blocks;
};

class ClockBuilder {
public:
  ClockBuilder &add(const Clock &clock);
  ClockBuilder &add(const Moment &moment);
  /// The union of what was added, which it then forgets.
  Clock take();

private:
  SmallVector<Clock, 2> clocks;
  llvm::SmallPtrSet<const void *, 4> added;
  SmallVector<Moment, 1> moments;
};

inline Clock join(const Clock &a, const Clock &b) {
  return ClockBuilder().add(a).add(b).take();
}

} // namespace kopt
