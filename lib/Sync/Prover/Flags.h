// The atomic accesses by which a kernel's threads tell each other things: flags
// that one thread sets and another tests, and counters that hand out tickets.
#pragma once

#include "Sync/Prover/SymbolicThread.h"

namespace kopt {

class Flags {
public:
  explicit Flags(const SyncModel &model);

  /// The events that may write `object`.
  ArrayRef<const Event *> writersOf(const MemoryObject *object) const;

  /// Facts about the results of atomic additions that `condition` mentions:
  /// different executions of one addition get disjoint ranges of tickets. This
  /// is what proves `out[atomicAdd(&count, 1)] = x` free of races.
  Term ticketsDiffer(Term condition) const;

  /// The atomic reads on whose value some guard or loop depends.
  std::vector<const Event *> observations;
  std::vector<const Event *> fences;

  /// Whether a plain `store` comes before all executions of an atomic on the
  /// same array, or after them all.
  bool isOutsideAdditions(const Event &store, const Event &addition) const;

private:
  bool onlyGrows(const Event &addition) const;

  const SyncModel &model;
  /// The position of the first event at which a thread may learn of what
  /// another has done further down, such as the test of a flag.
  size_t firstHandOver = 0;
  llvm::DenseMap<const MemoryObject *, SmallVector<const Event *>> writers;
  /// The additions whose results are tickets, by the symbol of the result.
  llvm::DenseMap<const Symbol *, const Event *> tickets;
};

} // namespace kopt
