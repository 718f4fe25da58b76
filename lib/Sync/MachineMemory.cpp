// The machine's record of accesses, and the order that atomics and fences give,
// after the PTX manual's "Memory Consistency Model".
#include "Machine.h"

#include "kernel-opt/Target/Arch.h"

namespace kopt {

static constexpr int64_t cellBytes = 4;

uint64_t Machine::locate(unsigned thread, int64_t address) const {
  constexpr uint64_t unit = SharedLayout::remoteUnit;
  uint64_t number = address, block = blockOf(thread);
  if (number >= firstGlobal)
    return number;
  if (number >= unit)
    block +=
        (number / unit - 1) % setup.clusterBlocks - block % setup.clusterBlocks;
  return block * unit + number % unit;
}

unsigned Machine::domainOf(unsigned thread, Scope scope) const {
  return scope == Scope::Thread    ? thread
         : scope == Scope::Block   ? blockOf(thread)
         : scope == Scope::Cluster ? blockOf(thread) / setup.clusterBlocks
                                   : 0;
}

bool Machine::isOrdered(const Record &old, unsigned thread,
                        unsigned flags) const {
  const Thread &self = threads[thread];
  auto isKnown = [&](const Moment &moment) {
    return (moment.block == blockOf(thread) &&
            moment.agent == numberOf(thread)) ||
           self.clock.knows(moment) ||
           ((old.party.flags & OnlyInits) && self.knownInits.knows(moment)) ||
           // These never come from a stale cache.
           ((flags & (IsVolatile | IsAtomic)) &&
            self.observed.back().knows(moment));
  };
  if (old.token)
    return llvm::any_of(tokens[old.token], isKnown);
  return isKnown(
      {blockOf(old.party.thread), numberOf(old.party.thread), old.epoch});
}

/// Reports a conflict if there is one. Returns whether `old` must be kept.
bool Machine::conflicts(const Record &old, const Record &added, uint64_t cell) {
  using Kind = Hazard::Kind;
  unsigned shared = old.byteMask & added.byteMask;
  const Party &first = old.party, &second = added.party;
  if (!shared)
    return true;
  unsigned both = first.flags & second.flags;
  Kind kind = old.token ? Kind::AsyncRace : Kind::Race;
  if (isOrdered(old, second.thread, second.flags)) {
    auto isFenced = [&](const Moment &moment) {
      return threads[second.thread].clock.knowsFenced(moment);
    };
    if (!(second.flags & InAsyncProxy) ||
        (old.token && !(first.flags & InCopyQueue)) ||
        !(first.flags & Writes) || (first.flags & OnlyInits) ||
        cell * cellBytes >= firstGlobal ||
        (old.token ? llvm::any_of(tokens[old.token], isFenced)
                   : isFenced({blockOf(first.thread), numberOf(first.thread),
                               old.epoch})))
      return shared != old.byteMask;
    kind = Kind::ProxyFence;
  } else if (added.token) {
    kind = Kind::AsyncRace;
  }
  Scope narrower = std::min(old.scope, added.scope);
  bool isSameWarp = warpOf(first.thread) == warpOf(second.thread);
  if (kind != Kind::ProxyFence &&
      (((both & IsAtomic) && domainOf(first.thread, narrower) ==
                                 domainOf(second.thread, narrower)) ||
       (isSameWarp && (both & IsCollective)) ||
       (isSameWarp && setup.isLockstep &&
        (first.site != second.site || first.tag != second.tag))))
    return true;
  if (kind != Kind::ProxyFence && !((first.flags | second.flags) & Reads) &&
      old.value == added.value && old.start == added.start &&
      old.byteMask == added.byteMask)
    kind = Kind::SameValue;
  // A replay does not blame a thread for reading back what both have stored.
  const Record &writer = first.flags & Writes ? old : added;
  const Party &reader = first.flags & Writes ? second : first;
  auto isReadersCopy = [&](const Record &own) {
    return own.party.thread == reader.thread &&
           own.party.site == writer.party.site &&
           own.party.tag == writer.party.tag && own.start == writer.start &&
           own.value == writer.value;
  };
  if (kind == Kind::Race && !setup.tagsAreEvents && !(reader.flags & Writes) &&
      llvm::any_of(cells[cell].writes, isReadersCopy))
    kind = Kind::SameValue;
  report({kind, first, second,
          static_cast<uint64_t>(std::max(old.start, added.start)),
          std::min(old.start + old.bytes, added.start + added.bytes) -
              std::max(old.start, added.start)});
  return true;
}

/// An atomic read follows the atomic writes whose sum it has seen, even with no
/// fence. That is why the last block may reset its counter.
void Machine::forgetObserved(Cell &cell, unsigned thread) {
  bool isObserved = false;
  for (Record &record : llvm::reverse(cell.atomics)) {
    if (isObserved && (record.party.flags & Writes))
      record.party.flags = 0;
    isObserved |= (record.party.flags & Reads) && isOrdered(record, thread, 0);
  }
}

void Machine::access(unsigned thread, const Action &action) {
  // More, with their cells, could take a compile past 1 GB.
  constexpr size_t mostRecords = 1'000'000;
  unsigned flags = action.flags;
  int64_t start = locate(thread, action.operands[0]),
          bytes = action.operands[1];
  if (flags & IsUnsized)
    bytes = sizeUnsized(start % SharedLayout::remoteUnit, flags, start);
  Record added{partyOf(thread, action), threads[thread].epoch,
               flags & InAnyQueue ? tokenFor(thread, flags) : 0,
               action.operands[2], start};
  added.bytes = bytes;
  added.scope = action.scope;
  // One lane stands for its warp's part of a product.
  if (bytes <= 0 || ((flags & InMmaQueue) && numberOf(thread) % warpSize != 0))
    return;
  if (records + bytes / cellBytes > mostRecords)
    return budget.spend(budget.stepsLeft());
  if (static_cast<uint64_t>(start) < firstGlobal &&
      start / SharedLayout::remoteUnit != blockOf(thread))
    visit(added, start);
  if ((flags & InBulkQueue) && static_cast<uint64_t>(start) < firstGlobal)
    threads[thread].queues[InBulkQueue].reader = added.party;
  // Any other store there destroys an mbarrier.
  if ((flags & Writes) && !(flags & (OnlyInits | IsUnsized)))
    for (auto phase = phases.upper_bound(start - 8);
         phase != phases.end() &&
         phase->first < static_cast<uint64_t>(start + bytes);
         ++phase)
      phase->second.isInitialized = false;
  bool isSignal =
      (flags & IsAtomic) || (setup.assumesFences && (flags & IsVolatile));
  if (isSignal && (flags & Reads))
    observe(thread, action, start);
  hasNarrowAtomics |= (flags & IsAtomic) && action.scope != Scope::Device;

  for (int64_t at = start / cellBytes; at * cellBytes < start + bytes; ++at) {
    int64_t low = std::max<int64_t>(start - at * cellBytes, 0),
            high = std::min(start + bytes - at * cellBytes, cellBytes);
    added.byteMask = (1 << high) - (1 << low);
    Cell &cell = cells[at];
    // A plain write replaces the accesses that it follows and covers.
    bool replaces = (flags & Writes) && !(flags & IsAtomic);
    auto check = [&](auto &list, unsigned needs) {
      size_t before = list.size();
      budget.spend(1 + before / 4);
      llvm::erase_if(list, [&](const Record &old) {
        return (old.party.flags & needs) && !conflicts(old, added, at) &&
               replaces;
      });
      records -= before - list.size();
    };
    unsigned needs = flags & Writes ? Reads | Writes : Writes;
    check(cell.writes, needs);
    if (flags & Writes)
      check(cell.reads, needs);
    if (replaces)
      forgetObserved(cell, thread);
    if (!(flags & IsAtomic) || hasNarrowAtomics)
      check(cell.atomics, needs);
    auto append = [&](auto &list) {
      if (!list.empty() && list.back().party.thread == thread &&
          list.back().party.flags == flags &&
          list.back().token == added.token &&
          list.back().party.site == action.site &&
          list.back().byteMask == added.byteMask && !(flags & Writes)) {
        list.back() = added;
        return;
      }
      list.push_back(added);
      ++records;
    };
    if (replaces)
      append(cell.writes);
    else
      append(flags & IsAtomic ? cell.atomics : cell.reads);
  }
  if (isSignal && (flags & Writes))
    signal(thread, action, start);
}

void Machine::fence(unsigned thread, unsigned flags, Scope scope) {
  Thread &self = threads[thread];
  size_t widest = static_cast<size_t>(scope);
  for (size_t level = 1; level <= widest && (flags & Acquires); ++level)
    if (!self.observed[level].isEmpty())
      learn(thread, std::exchange(self.observed[level], {}));
  if (!(flags & (Releases | OnlyInits)))
    return;
  ClockBuilder known;
  publish(thread, known);
  if (flags & OnlyInits)
    self.releasedInits = known.take();
  else
    std::fill_n(self.released.begin(), widest + 1, known.take());
  budget.spend(setup.blockThreads / 32);
}

void Machine::observe(unsigned thread, const Action &action,
                      uint64_t location) {
  Scope scope = setup.assumesFences ? Scope::Device : action.scope;
  for (size_t level = 1; level <= static_cast<size_t>(scope); ++level) {
    auto each = static_cast<Scope>(level);
    auto found = published.find({location, each, domainOf(thread, each)});
    if (found == published.end())
      continue;
    Clock &observed = threads[thread].observed[level];
    if (setup.assumesFences || (action.flags & Acquires))
      learn(thread, found->second);
    else
      observed = kopt::join(observed, found->second);
  }
}

void Machine::signal(unsigned thread, const Action &action, uint64_t location) {
  Scope scope = setup.assumesFences ? Scope::Device : action.scope;
  // A store ends the chain of releases that read-modify-writes carry on.
  if (!(action.flags & Reads))
    published.erase(published.lower_bound({location, Scope::Thread, 0}),
                    published.lower_bound({location + 1, Scope::Thread, 0}));
  Clock own;
  if (setup.assumesFences || (action.flags & Releases)) {
    ClockBuilder known;
    publish(thread, known);
    own = known.take();
  }
  for (size_t level = 1; level <= static_cast<size_t>(scope); ++level) {
    const Clock &given = own.isEmpty() ? threads[thread].released[level] : own;
    if (given.isEmpty())
      continue;
    auto each = static_cast<Scope>(level);
    Clock &there = published[{location, each, domainOf(thread, each)}];
    there = kopt::join(there, given);
    budget.spend(4 + setup.blockThreads / 32 + setup.blocks / 4);
  }
}

/// A block's shared memory exists from its start until its last thread exits.
void Machine::visit(const Record &record, uint64_t location) {
  unsigned owner = location / SharedLayout::remoteUnit;
  const Thread &self = threads[record.party.thread];
  Party host{owner * setup.blockThreads};
  if (self.clusterWaits == 0 && !self.clock.knowsAnyOf(owner))
    report({Hazard::Kind::ClusterExit, record.party, host, location,
            record.bytes, "may not have started"});
  else if (blocks[owner].live == 0)
    report({Hazard::Kind::ClusterExit, record.party, host, location,
            record.bytes, "may have exited"});
  blocks[owner].visits.emplace_back(record, self.clusterArrivals);
}

void Machine::checkExit(unsigned thread) {
  Block &block = blocks[blockOf(thread)];
  if (block.live == 0) {
    threads[thread].clock = block.departed.take();
    block.departed.add(threads[thread].clock);
    for (const auto &[record, arrivals] : block.visits)
      if (!isOrdered(record, thread, 0) &&
          (record.token || block.clusterWaits <= arrivals))
        report({Hazard::Kind::ClusterExit,
                record.party,
                {thread},
                static_cast<uint64_t>(record.start),
                record.bytes,
                "may have exited"});
  }
  tryCluster(domainOf(thread, Scope::Cluster));
}

} // namespace kopt
