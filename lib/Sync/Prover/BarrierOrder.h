// The happens-before order that barriers give to two symbolic threads.
//
// Two accesses are ordered if some execution of some barrier lies between
// them, and both threads take part in it:
//
//   for (k = 0; k < n; ++k) {
//     tile[t] = x;  __syncthreads();  x = tile[t ^ 1];  __syncthreads();
//   }
//
// The read of iteration k and the write of iteration k' > k have the second
// barrier of iteration k between them. "Some execution" is a quantifier, which
// the solver handles badly, so only the executions next to either access are
// tried. That can miss an order but never invents one, which keeps a proof
// sound.
#pragma once

#include "Sync/Prover/Prover.h"

namespace kopt {

/// Whether it is a block barrier that waits for the whole block, as
/// `__syncthreads()` does and a named barrier with a count does not.
bool isWholeBarrier(const Event &event);

/// Whether `later` is in the async proxy, and so sees the ordinary write
/// `earlier` only after a proxy fence.
bool needsProxyFence(const Event &earlier, const Event &later);
/// Whether `fence` is a proxy fence for the space that `access` is in.
bool isProxyFenceFor(const Event &fence, const Event &access);

/// A grid barrier that is made of atomics; see Progress/GridBarriers.h.
struct HandMadeBarrier {
  /// The loop in which a block waits for the others.
  const LoopModel *spin = nullptr;
  /// What any thread does before `arrive` happens before what any does after
  /// `wait`. One is null if its fence is missing.
  const Event *arrive = nullptr, *wait = nullptr;
  /// The accesses that it is made of, which have no race.
  SmallVector<const Event *> accesses;
};

class BarrierOrder {
public:
  /// Only the barriers in `convergent` order anything; checkConvergence finds
  /// them.
  BarrierOrder(Prover &prover, const llvm::DenseSet<const Event *> &convergent,
               std::vector<HandMadeBarrier> handMade = {});

  /// A condition under which `a` happens before `b`, through a barrier or, for
  /// one thread, in program order. It may be false although they are ordered.
  Term isOrdered(const EventInstance &a, const EventInstance &b) const;
  /// Whether, in one block, a barrier lies between every execution of `a` and
  /// every execution of `b`. It looks at positions only, and asks no solver.
  bool alwaysSeparates(const Event &a, const Event &b) const;
  /// Whether any barrier spans several blocks.
  bool hasWideBarrier() const;

  const std::vector<HandMadeBarrier> handMade;

private:
  struct Barrier {
    /// They are one event, unless it is a cluster barrier or is hand-made.
    const Event *arrive, *wait;
    /// `Scope::Thread` stands for a warp barrier, whose mask says who takes
    /// part.
    Scope scope;

    bool spansBlocks() const {
      return scope == Scope::Cluster || scope == Scope::Device;
    }
  };

  void findNearestBarriers();
  SmallVector<const Barrier *> candidatesBetween(const EventInstance &a,
                                                 const EventInstance &b,
                                                 bool isOneBlock) const;
  Term separates(const Barrier &barrier, const EventInstance &a,
                 const EventInstance &b, ArrayRef<Term> counters) const;
  Term isOrderedInOneProxy(const EventInstance &a,
                           const EventInstance &b) const;
  Term isDrainedBefore(const EventInstance &a, const EventInstance &b) const;

  Prover &prover;
  const SyncModel &model;
  TermPool &pool;
  std::vector<Barrier> barriers;
  /// For each event, the position of the last barrier before it and of the
  /// first after it, among those that every thread runs that runs the event.
  /// -1 stands for none.
  std::vector<int> barrierBefore, barrierAfter;
};

} // namespace kopt
