// Says when a read of shared or local memory may find a byte that nothing
// wrote.
//
// "Some thread has written it" is a quantifier, so the writers are named. For a
// loop with a runtime trip count, the write's address is solved for a thread
// and an iteration (Prover/Writers.h). For a tile, whose layout may be
// anything, the address is evaluated for every thread and every iteration of
// the short loops around it, which gives a set of bytes for each condition that
// is left over.
//
// A write counts if it comes first in program order. That it has also finished
// is the synchronisation verifier's to prove.
#pragma once

#include "Sync/Prover/Prover.h"

namespace kopt {

class Initialization {
public:
  explicit Initialization(Prover &prover);

  /// The condition, given that `read` runs. Without `enumerates` it is quicker
  /// to build, and holds more often.
  Term mayBeUnwritten(const Event &read, bool enumerates);

  /// When the value that `read` loads is used, given that it runs. True unless
  /// all of its uses are accesses in the same iteration.
  Term isUsed(const Event &read);

private:
  /// The bytes that all threads write in one pass of the loops around a write.
  struct Footprint {
    /// The offsets count from `base`.
    Term base;
    /// By the condition under which they are written.
    llvm::MapVector<Term, std::vector<Interval>> ranges;
  };

  const Footprint *footprintOf(const Event &write, size_t sharedLoops);
  Term isSolved(const Event &write, const Event &byte, int declaringLoop);
  Term isEnumerated(const Event &write, const Event &byte, int declaringLoop);

  Prover &prover;
  const SyncModel &model;
  TermPool &pool;
  llvm::DenseMap<const MemoryObject *, SmallVector<const Event *>> writes;
  llvm::DenseMap<const llvm::Instruction *, SmallVector<const Event *, 1>>
      accesses;
  std::map<std::pair<unsigned, size_t>, std::optional<Footprint>> footprints;
};

} // namespace kopt
