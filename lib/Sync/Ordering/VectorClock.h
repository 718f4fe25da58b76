// Vector clocks, which represent the happens-before order. Each agent counts
// epochs, and a clock holds for each agent the last epoch that is known to have
// happened. A clock for each of 1,024 threads would be a million entries, so
// clocks are immutable and shared: the threads that leave a barrier together
// hold one pointer, and two clocks share the entries of any block on which they
// agree.
#pragma once

#include "kernel-opt/Support/Basics.h"
#include "llvm/ADT/SmallPtrSet.h"

#include <memory>

namespace kopt {

/// One epoch of an agent: a thread between two releases, or a barrier's phase.
struct Moment {
  uint32_t block = 0;
  /// A block numbers its threads first, and then its barriers.
  uint32_t agent = 0;
  /// Every clock knows epoch 0, so threads count from 1.
  uint32_t epoch = 0;
};

/// A set of moments. With each one, it has the earlier ones of that agent.
class VectorClock {
public:
  bool knows(const Moment &moment) const {
    return at(moment).seen >= moment.epoch;
  }
  /// Whether it also knows of a `fence.proxy.async` after the moment, for
  /// shared or else for global memory.
  bool knowsFenced(const Moment &moment, bool isShared) const {
    Entry entry = at(moment);
    return (isShared ? entry.fencedShared : entry.fencedGlobal) >= moment.epoch;
  }
  /// Whether the moment is past, though its writes may not be visible.
  bool isAfter(const Moment &moment) const {
    return at(moment).past >= moment.epoch;
  }
  bool knowsAnyOf(uint32_t block) const {
    return blocks && block < blocks->size() && (*blocks)[block];
  }
  bool isEmpty() const { return !blocks; }
  /// Clocks with one identity are equal; the converse does not hold.
  const void *identity() const { return blocks.get(); }
  /// This clock after a proxy fence, which covers all that it knows in the
  /// spaces given.
  VectorClock fenced(bool inShared, bool inGlobal) const;
  /// What an arrival that releases nothing passes on: only `isAfter` holds.
  VectorClock withoutVisibility() const;

private:
  friend class VectorClockBuilder;
  struct Entry {
    uint32_t seen = 0, fencedShared = 0, fencedGlobal = 0, past = 0;
  };
  using Block = std::shared_ptr<const std::vector<Entry>>;

  Entry at(const Moment &moment) const {
    return knowsAnyOf(moment.block) &&
                   moment.agent < (*blocks)[moment.block]->size()
               ? (*(*blocks)[moment.block])[moment.agent]
               : Entry();
  }

  VectorClock transformed(llvm::function_ref<void(Entry &)> change) const;

  std::shared_ptr<const std::vector<Block>> blocks;
};

/// Joins many clocks at once, and each shared one only once.
class VectorClockBuilder {
public:
  VectorClockBuilder &add(const VectorClock &clock);
  VectorClockBuilder &add(const Moment &moment);
  /// The union of what was added, which it then forgets.
  VectorClock take();

private:
  SmallVector<VectorClock, 2> clocks;
  llvm::SmallPtrSet<const void *, 4> added;
  SmallVector<Moment, 1> moments;
};

inline VectorClock join(const VectorClock &a, const VectorClock &b) {
  return VectorClockBuilder().add(a).add(b).take();
}

} // namespace kopt
