#include "Sync/Ordering/ShadowMemory.h"

#include "Semantics/PrimitiveKinds.h"

namespace kopt {

bool ShadowMemory::happensBefore(const AccessRecord &old, unsigned thread,
                                 unsigned flags) const {
  auto isKnown = [&](const Moment &moment) {
    return (moment.block == setup.blockOf(thread) &&
            moment.agent == setup.indexInBlock(thread)) ||
           clocks.of(thread).knows(moment) ||
           ((old.by.flags & OnlyInits) &&
            fences.acquiredInits(thread).knows(moment)) ||
           // A volatile or atomic access never reads a stale cache line, so it
           // is taken to need no acquire fence.
           ((flags & (IsVolatile | IsAtomic)) &&
            fences.hasObserved(thread, moment));
  };
  // The tensor core runs what it is given in order.
  if (old.token && !(isInTensorCore(old.by.flags) && isInTensorCore(flags)))
    return llvm::any_of(queues.completionsOf(old.token), isKnown);
  return isKnown(clocks.momentOf(old.by.thread, old.epoch));
}

/// Bulk copies and wgmma reach memory through the async proxy. They see
/// an ordinary write, or a `cp.async`, only if a proxy fence follows it.
bool ShadowMemory::lacksProxyFence(const AccessRecord &old,
                                   const AccessRecord &added) const {
  bool isOrdinaryWrite = (old.by.flags & Writes) &&
                         !(old.by.flags & OnlyInits) &&
                         (!old.token || (old.by.flags & InCopyQueue));
  if (!(added.by.flags & InAsyncProxy) || !isOrdinaryWrite)
    return false;
  auto isFenced = [&](const Moment &moment) {
    return clocks.of(added.by.thread)
        .knowsFenced(moment, MachineSetup::isShared(added.start));
  };
  return old.token ? llvm::none_of(queues.completionsOf(old.token), isFenced)
                   : !isFenced(clocks.momentOf(old.by.thread, old.epoch));
}

/// Whether two accesses are safe although nothing orders them: atomics whose
/// scopes include each other, the parts of one warp's collective access, or
/// different steps of a warp in lockstep.
bool ShadowMemory::needsNoOrder(const AccessRecord &old,
                                const AccessRecord &added) const {
  const Participant &first = old.by, &second = added.by;
  unsigned both = first.flags & second.flags;
  Scope scope = narrower(old.scope, added.scope);
  if ((both & IsAtomic) && setup.scopeInstance(first.thread, scope) ==
                               setup.scopeInstance(second.thread, scope))
    return true;
  if (setup.warpOf(first.thread).first != setup.warpOf(second.thread).first)
    return false;
  return (both & IsCollective) ||
         (setup.isLockstep &&
          (first.site != second.site || first.tag != second.tag));
}

/// Whether both only store, and leave the same bytes in the same place.
static bool storeSameValue(const AccessRecord &a, const AccessRecord &b) {
  return !((a.by.flags | b.by.flags) & Reads) &&
         !((a.by.flags ^ b.by.flags) & OnlyInits) && a.value == b.value &&
         a.start == b.start && a.bytes == b.bytes;
}

Hazard::Kind ShadowMemory::classifyRace(const AccessRecord &old,
                                        const AccessRecord &added,
                                        const Cell &cell) const {
  if (storeSameValue(old, added))
    return Hazard::Kind::SameValue;
  // A copy's use of its mbarrier is asynchronous, but what the initialisation
  // lacks is a barrier and not a wait.
  if ((old.token || added.token) && !(old.by.flags & OnlyInits))
    return Hazard::Kind::AsyncRace;
  // After `x = 1; y = x;` in every thread, `y` is 1 whichever store it reads. A
  // replay, which has the real values, does not call that a race.
  const AccessRecord &write = old.by.flags & Writes ? old : added;
  const Participant &reader = old.by.flags & Writes ? added.by : old.by;
  auto isReadersOwnCopy = [&](const AccessRecord &own) {
    return own.by.thread == reader.thread && own.by.site == write.by.site &&
           own.by.tag == write.by.tag && own.start == write.start &&
           own.value == write.value;
  };
  return !setup.tagsAreEvents && !(reader.flags & Writes) &&
                 llvm::any_of(cell.writes, isReadersOwnCopy)
             ? Hazard::Kind::SameValue
             : Hazard::Kind::Race;
}

/// Reports the hazard between two accesses of which one writes, if there is
/// one.
ShadowMemory::Relation ShadowMemory::check(const AccessRecord &old,
                                           const AccessRecord &added,
                                           const Cell &cell) {
  unsigned commonBytes = old.byteMask & added.byteMask;
  if (!commonBytes || !((old.by.flags | added.by.flags) & Writes) ||
      !old.by.flags)
    return Relation::Other;
  int64_t start = std::max(old.start, added.start),
          end = std::min(old.start + old.bytes, added.start + added.bytes);
  // Nothing makes a write visible to a non-coherent read.
  if (added.by.flags & IsNonCoherent) {
    hazards.report({Hazard::Kind::Race, old.by, added.by,
                    static_cast<uint64_t>(start), end - start});
    return Relation::Other;
  }
  bool isOrdered = happensBefore(old, added.by.thread, added.by.flags);
  if (isOrdered && !lacksProxyFence(old, added))
    return commonBytes == old.byteMask ? Relation::Covers : Relation::Other;
  if (!isOrdered && needsNoOrder(old, added))
    return Relation::IsExcused;
  if (isOrdered && (old.by.flags & InCopyQueue) &&
      readsMatrix(added.by.flags)) {
    hazards.note({FormalFault::Kind::UnfencedCopy, added.by.site, old.by.site});
    return Relation::Other;
  }
  Hazard::Kind kind =
      isOrdered ? Hazard::Kind::ProxyFence : classifyRace(old, added, cell);
  hazards.report(
      {kind, old.by, added.by, static_cast<uint64_t>(start), end - start});
  return kind == Hazard::Kind::SameValue ? Relation::IsExcused
                                         : Relation::Other;
}

/// An atomic read comes after the atomic writes whose sum it has seen, even
/// with no fence. That is why the last block of a reduction may reset the
/// counter with a plain store. Those writes lose their flags, and so conflict
/// with nothing.
void ShadowMemory::dismissObservedAtomics(Cell &cell, unsigned thread) const {
  bool isObserved = false;
  for (AccessRecord &record : llvm::reverse(cell.atomics)) {
    if (isObserved && (record.by.flags & Writes))
      record.by.flags = 0;
    isObserved |= (record.by.flags & Reads) && happensBefore(record, thread);
  }
}

/// Whether a read only repeats `last`, and can take its place in a loop.
static bool repeatsRead(const AccessRecord &last, const AccessRecord &added) {
  return last.by.thread == added.by.thread && last.by.flags == added.by.flags &&
         last.token == added.token && last.by.site == added.by.site &&
         last.byteMask == added.byteMask && !(added.by.flags & Writes);
}

static constexpr size_t recordsPerStep = 4;

static bool isPlainStore(const AccessRecord &access) {
  return (access.by.flags & Writes) && !(access.by.flags & IsAtomic);
}

void ShadowMemory::checkStores(Cell &cell, Store &added) {
  budget.spend(1 + cell.writes.size() / recordsPerStep);
  llvm::erase_if(cell.writes, [&](Store &old) {
    Relation relation = check(old, added, cell);
    // An mbarrier can complete a `cp.async` and release nothing else. If the
    // copy is not made after all, nothing leads on from what it covers.
    bool mayBreakChain = !old.isCertain && (old.by.flags & InCopyQueue) &&
                         old.by.thread != added.by.thread &&
                         !clocks.of(added.by.thread)
                              .knows(clocks.momentOf(old.by.thread, old.epoch));
    if (relation == Relation::IsExcused || mayBreakChain) {
      budget.spend(old.covered.size() / recordsPerStep);
      for (const AccessRecord &earlier : old.covered)
        check(earlier, added, cell);
    }
    if (relation != Relation::Covers || !isPlainStore(added))
      return false;
    if (storeSameValue(old, added)) {
      if (old.covered.size() > added.covered.size())
        std::swap(old.covered, added.covered);
      llvm::append_range(added.covered, old.covered);
      --recordCount;
    } else {
      recordCount -= old.covered.size();
      added.covered.push_back(static_cast<const AccessRecord &>(old));
    }
    return true;
  });
}

void ShadowMemory::checkOthers(std::vector<AccessRecord> &records,
                               const Cell &cell, Store &added) {
  budget.spend(1 + records.size() / recordsPerStep);
  llvm::erase_if(records, [&](const AccessRecord &old) {
    bool isCovered =
        check(old, added, cell) == Relation::Covers && isPlainStore(added);
    if (isCovered)
      added.covered.push_back(old);
    return isCovered;
  });
}

void ShadowMemory::addToCell(Cell &cell, const AccessRecord &added) {
  unsigned flags = added.by.flags;
  // Only a plain store covers anything, or is kept in this form.
  Store store{added, /*covered=*/{}};
  checkStores(cell, store);
  if (flags & Writes)
    checkOthers(cell.reads, cell, store);
  if (isPlainStore(added) && setup.ordersByAtomics)
    dismissObservedAtomics(cell, added.by.thread);
  if (!(flags & IsAtomic) || hasNarrowAtomics)
    checkOthers(cell.atomics, cell, store);

  std::vector<AccessRecord> &others =
      flags & IsAtomic ? cell.atomics : cell.reads;
  if (!others.empty() && repeatsRead(others.back(), added)) {
    others.back() = added;
    return;
  }
  if (isPlainStore(added))
    cell.writes.push_back(std::move(store));
  else
    others.push_back(added);
  ++recordCount;
}

void ShadowMemory::add(AccessRecord access) {
  assert(access.bytes > 0 && hasRoomFor(access.bytes) &&
         "the caller leaves out empty and oversized accesses");
  hasNarrowAtomics |=
      (access.by.flags & IsAtomic) && access.scope != Scope::Device;
  addToRange(access, /*level=*/0, access.start, access.start + access.bytes);
}

ShadowMemory::Cell &ShadowMemory::cellToChange(unsigned level, int64_t index) {
  llvm::IntrusiveRefCntPtr<Cell> &cell = cells[level][index];
  if (!cell)
    cell = llvm::makeIntrusiveRefCnt<Cell>();
  else if (cell.useCount() > 1)
    cell = llvm::makeIntrusiveRefCnt<Cell>(*cell);
  return *cell;
}

void ShadowMemory::forgetRepeatedReads() {
  constexpr size_t fewRecords = 8;
  auto forget = [&](std::vector<AccessRecord> &records) {
    if (records.size() <= fewRecords)
      return;
    llvm::DenseSet<std::tuple<unsigned, unsigned, int64_t, unsigned>> seen;
    auto kept = std::remove_if(
        records.rbegin(), records.rend(), [&](const AccessRecord &record) {
          return !record.token && record.isCertain &&
                 !seen.insert({record.by.thread, record.by.tag, record.start,
                               record.bytes})
                      .second;
        });
    recordCount -= kept.base() - records.begin();
    records.erase(records.begin(), kept.base());
  };
  // This changes no answer, so a cell that is shared need not be copied.
  for (auto &ofLevel : cells)
    for (auto &entry : ofLevel) {
      forget(entry.second->reads);
      forget(entry.second->atomics);
    }
}

/// Gives the cell's records to each of the smaller cells that replace it.
void ShadowMemory::split(unsigned level, int64_t index) {
  auto found = cells[level].find(index);
  if (found == cells[level].end())
    return;
  const Cell &whole = *found->second;
  int64_t parts = cellBytes[level] / cellBytes[level + 1];
  size_t records =
      whole.writes.size() + whole.reads.size() + whole.atomics.size();
  for (const Store &store : whole.writes)
    records += store.covered.size();
  for (int64_t part = 0; part < parts; ++part)
    cells[level + 1][index * parts + part] = found->second;
  recordCount += records * (parts - 1);
  budget.spend(records * parts / recordsPerStep);
  cells[level].erase(found);
}

void ShadowMemory::addToRange(AccessRecord &access, unsigned level,
                              int64_t start, int64_t end) {
  const int64_t size = cellBytes[level];
  for (int64_t at = start / size; at * size < end; ++at) {
    int64_t low = std::max(start, at * size),
            high = std::min(end, (at + 1) * size);
    if (level == finest) {
      access.byteMask = (1 << (high - at * size)) - (1 << (low - at * size));
      addToCell(cellToChange(level, at), access);
    } else if (high - low == size && !isSplit[level].contains(at)) {
      access.byteMask = (1 << cellBytes[finest]) - 1;
      addToCell(cellToChange(level, at), access);
    } else {
      if (isSplit[level].insert(at).second)
        split(level, at);
      addToRange(access, level + 1, low, high);
    }
  }
}

} // namespace kopt
