// Finds races, by keeping for each byte the accesses that a later one could
// race with.
//
//   tile[t] = in[t];         // recorded with thread t's epoch
//   out[t] = tile[t ^ 1];    // t's clock lacks the epoch of t ^ 1: a race
//
// Each new access is compared with the recorded ones to the same bytes. If one
// of the two writes, and the new one's thread does not know the moment of the
// old one, they race.
//
// A plain store *covers* the records that it follows and whose bytes it
// overwrites. What is ordered after the store is ordered after them too, so
// they are put aside. But what is not ordered after it need not race with it:
//
//   if (t == 0) found = 0;
//   if (in[t] == key) found = 1;    // thread 0's store covers the one above
//
// Another thread's `found = 1` is harmless next to thread 0's, and yet races
// with `found = 0`. So a store keeps the records that it covers, for the
// accesses that it excuses. They go once a store of another value covers that
// store, since no access can be excused by both.
#pragma once

#include "Sync/Ordering/AsyncQueues.h"
#include "Sync/Ordering/ReleaseAcquire.h"
#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/IntrusiveRefCntPtr.h"

namespace kopt {

struct AccessRecord {
  Participant by;
  /// Its thread's epoch when it was issued.
  uint32_t epoch = 0;
  /// 0 unless it is asynchronous.
  AsyncToken token = 0;
  /// Stores with equal `value` store the same bytes.
  int64_t value = 0;
  /// The location and size of the whole access.
  int64_t start = 0;
  int32_t bytes = 0;
  /// Which bytes it touches of the cell that holds this record. All four bits
  /// are set in a larger cell.
  uint8_t byteMask = 0;
  Scope scope = Scope::Device;
  /// As Action::isCertain.
  bool isCertain = true;
};

class ShadowMemory {
public:
  ShadowMemory(const MachineSetup &setup, Budget &budget,
               const ThreadClocks &clocks, const ReleaseAcquire &fences,
               const AsyncQueues &queues, HazardLog &hazards)
      : setup(setup), budget(budget), clocks(clocks), fences(fences),
        queues(queues), hazards(hazards) {}

  bool hasRoomFor(int64_t bytes) const {
    return recordCount + bytes / cellBytes[finest] <= mostRecords;
  }
  /// Reports the hazards between `access` and earlier ones, and records it.
  void add(AccessRecord access);
  /// Whether `old` is complete before an access with `flags` that `thread`
  /// would make now.
  bool happensBefore(const AccessRecord &old, unsigned thread,
                     unsigned flags = 0) const;
  /// Whether `added` is in the async proxy, and no fence shows it `old`.
  bool lacksProxyFence(const AccessRecord &old,
                       const AccessRecord &added) const;

  /// Of the reads that one event makes in one thread, keeps only the latest.
  void forgetRepeatedReads();
  void summarize(AsyncQueues::Summarizer &tokens) const;
  /// Asks whether `record` is complete, and returns the question's key.
  llvm::hash_code
  summarize(const AccessRecord &record, llvm::hash_code place,
            AsyncQueues::Summarizer &tokens,
            StateSummary::Use use = StateSummary::WithOthers) const;
  size_t cellCount() const {
    return cells[0].size() + cells[1].size() + cells[finest].size();
  }

private:
  /// Bulk copies and vectors touch many bytes alike. So a cell is as large as
  /// it can be, until an access to a part of it splits it for good.
  static constexpr int64_t cellBytes[] = {512, 16, 4};
  static constexpr unsigned finest = std::size(cellBytes) - 1;
  /// More, with their cells, could take a compile past 1 GB.
  static constexpr size_t mostRecords = 1'000'000;

  /// A plain store, with the earlier records that it covers.
  struct Store : AccessRecord {
    std::vector<AccessRecord> covered;
  };
  /// How a new access stands to an old one that it conflicts with.
  enum class Relation : uint8_t {
    /// It follows the old one, and touches all of its bytes in the cell.
    Covers,
    /// It is no race, but says nothing of what came before the old one.
    IsExcused,
    Other,
  };
  /// The records of some aligned bytes.
  struct Cell : llvm::RefCountedBase<Cell> {
    SmallVector<Store, 1> writes;
    std::vector<AccessRecord> reads, atomics;
  };

  void addToRange(AccessRecord &access, unsigned level, int64_t start,
                  int64_t end);
  Cell &cellToChange(unsigned level, int64_t index);
  void split(unsigned level, int64_t index);
  void addToCell(Cell &cell, const AccessRecord &added);
  void checkStores(Cell &cell, Store &added);
  void checkOthers(std::vector<AccessRecord> &records, const Cell &cell,
                   Store &added);
  Relation check(const AccessRecord &old, const AccessRecord &added,
                 const Cell &cell);
  bool needsNoOrder(const AccessRecord &old, const AccessRecord &added) const;
  Hazard::Kind classifyRace(const AccessRecord &old, const AccessRecord &added,
                            const Cell &cell) const;
  void dismissObservedAtomics(Cell &cell, unsigned thread) const;

  const MachineSetup &setup;
  Budget &budget;
  const ThreadClocks &clocks;
  const ReleaseAcquire &fences;
  const AsyncQueues &queues;
  HazardLog &hazards;
  /// By location, divided by the level's `cellBytes`. A cell is shared with
  /// snapshots, and with the other parts of a split cell, until it changes.
  llvm::DenseMap<uint64_t, llvm::IntrusiveRefCntPtr<Cell>> cells[finest + 1];
  llvm::DenseSet<uint64_t> isSplit[finest];
  size_t recordCount = 0;
  /// Until an atomic has less than device scope, no two atomics can race.
  bool hasNarrowAtomics = false;
};

} // namespace kopt
