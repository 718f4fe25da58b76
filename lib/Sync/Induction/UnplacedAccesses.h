// Orders the accesses whose address a run cannot compute.
//
//   if (t == 0) tensor_load(tile[k % 2], full[k % 2]);
//   wait(full[k % 2]);
//   sum += tile[k % 2][index[t] & 127];
//
// The run does not know which element is read, and the race prover does not
// know what an mbarrier orders. So the read is taken to touch every byte that
// it could, here one stage. If the runs still order it with every execution of
// the copy, that pair of events cannot race. Any other pair is left to the race
// prover, which knows the addresses.
#pragma once

#include "Sync/Induction/Periods.h"
#include "Sync/Ordering/HappensBeforeMachine.h"
#include "llvm/ADT/MapVector.h"

namespace kopt {

class UnplacedAccesses {
public:
  UnplacedAccesses(const SyncModel &model, Periods &periods,
                   const MachineSetup &setup, Budget &budget);

  void beginRun() { executions.clear(); }
  /// Whether `add` has any use for the executions of this event.
  bool isWatched(const Event &event) const {
    return !partners[event.position].empty();
  }
  /// `record` has just been made, somewhere in `bytes` of the event's object.
  void add(const Event &event, const AccessRecord &record, Interval bytes,
           const HappensBeforeMachine &machine);

  /// The positions of two accesses, the lower first, that the runs so far have
  /// always ordered within a block, and within the cluster if one is remote.
  llvm::DenseSet<std::pair<unsigned, unsigned>> orderedPairs() const;

private:
  /// A thread, a token, and the first and last byte. Of the executions that
  /// agree in these, the latest stands for the others.
  using Key = std::tuple<unsigned, AsyncToken, int64_t, int64_t>;

  const SyncModel &model;
  const MachineSetup &setup;
  Budget &budget;
  /// By position, the events that conflict with it and are ordered so far.
  std::vector<SmallVector<unsigned, 0>> partners;
  llvm::DenseMap<unsigned, llvm::MapVector<Key, AccessRecord>> executions;
  int64_t comparisons = 0;
};

} // namespace kopt
