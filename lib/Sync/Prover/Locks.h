// The order that spin locks give.
//
//   while (atomicCAS(lock, 0, 1) != 0) {}
//   __threadfence();  *sum += x;  __threadfence();
//   atomicExch(lock, 0);
//
// A word is a lock if it is only ever taken, by an atomic that finds 0 and
// leaves something else, and freed, by a store of 0 from a thread that has
// taken it and not yet freed it. It then has one holder at a time, whatever it
// starts as. So two accesses are ordered if each is made while one lock is
// held, with the fences that acquire and release it. The holder may be another
// thread of the block, with barriers between it and the access.
#pragma once

#include "Sync/Prover/FlagOrder.h"

namespace kopt {

class Locks {
public:
  Locks(Prover &prover, FlagOrder &flagOrder);

  /// The condition that `a` and `b` are made in two holds of one lock.
  Term exclude(const EventInstance &a, const EventInstance &b);

private:
  /// An atomic that tries to take a lock, and the writes that free it after.
  struct Section {
    const Event *take = nullptr;
    SmallVector<const Event *, 1> frees;
  };
  struct Hold {
    Term condition;
    SymbolicThread holder;
  };

  SmallVector<Section> findSections(ArrayRef<const Event *> writes) const;
  bool isFreedOnlyByHolder(const Section &section) const;
  std::optional<SymbolicThread> holderFor(const Event &take,
                                          const EventInstance &use) const;
  std::optional<Hold> holdAround(const Section &section,
                                 const EventInstance &access, Scope scope);

  Prover &prover;
  const SyncModel &model;
  FlagOrder &flagOrder;
  /// Found on first use.
  std::optional<SmallVector<Section>> sections;
};

} // namespace kopt
