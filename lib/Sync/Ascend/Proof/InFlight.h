// Tracks what happens after one operation that has been issued, and may not be
// complete yet.
//
//   DataCopy(tile, in, n);     // in flight on MTE2; nothing is ordered after
//   it SetFlag<MTE2_V>(0);        // the flag is WaitFlag<MTE2_V>(0);       //
//   and now all later work of V is
//
// This is happens-before seen from a single operation, so a bit set does the
// job of a vector clock, and has finitely many values. A bit is set only where
// order is certain. Tracking ends once every pipe that has a conflicting access
// is ordered after the operation.
#pragma once

#include "Sync/Ascend/Proof/Dataflow.h"

namespace kopt::pipes {

/// The part of a dataflow state that says what is in flight.
struct InFlight {
  /// A bit for each pipe, three for `DataSyncBarrier`, and one for each
  /// SyncObject.
  using Bits = unsigned __int128;

  /// The tracker's number for the operation, or 0 if none is tracked.
  unsigned number = 0;
  /// What is certain to come after the operation's completion.
  Bits orderedAfter = 0;

  explicit operator bool() const { return number != 0; }
  auto operator<=>(const InFlight &) const = default;
};

class InFlightTracker {
public:
  /// An access, or else a cross-core wait that holds only one pipe.
  struct Operation {
    const Access *access = nullptr;
    Term offset;
    int64_t atomicMode = 0;
    const Step *wait = nullptr;

    Pipe pipe() const { return access ? access->pipe : wait->pipe; }
  };

  InFlightTracker(LiftedKernel &lifted, ArrayRef<Step> steps);

  /// Whether `a` and the later `b` race if they overlap and are not
  /// synchronised.
  bool mayConflict(const Access &a, const Access &b) const;
  /// False if nothing that follows `access` can race with it.
  bool needsTracking(const Access &access) const;

  InFlight startAccess(const Access &access, Term offset, int64_t atomicMode);
  InFlight startWait(const Step &wait);
  const Operation &operationOf(const InFlight &inFlight) const;

  /// Whether the operation is complete before any later work of `pipe` starts.
  static bool precedesWorkOf(const InFlight &inFlight, Pipe pipe);
  /// Whether it is complete once the earlier work of `pipe` is.
  bool completesWith(const InFlight &inFlight, Pipe pipe) const;

  /// Whether automatic synchronisation makes `later`, an access at `offset`,
  /// wait for the operation's instruction. It is then complete before all that
  /// follows.
  bool isAwaitedBy(const InFlight &inFlight, const Access &later, Term offset);

  /// Notes an access that certainly runs, and that the operation precedes. A
  /// `DataSyncBarrier` that waits for that access then waits for the operation.
  void noteOrderedAccess(InFlight &inFlight, const Access &access) const;
  /// Adds the order that `effect` gives. Returns whether the operation still
  /// needs tracking.
  bool apply(const Effect &effect, InFlight &inFlight);

private:
  using Bits = InFlight::Bits;

  bool certainlyTouches(const Access &access, Term distance,
                        const Access &running);
  Bits memoryBitOf(const Access &access) const;
  Bits bitOf(const SyncObject &object);

  LiftedKernel &lifted;
  const bool hasDataBarriers;
  /// The pipes that must be ordered after an access before tracking ends. They
  /// include the scalar unit if another core or task may conflict with it.
  llvm::DenseMap<const Access *, Bits> conflictingPipes;
  /// By InFlight::number, so the first is unused.
  std::vector<Operation> operations{1};
  llvm::DenseMap<std::tuple<const Access *, Term, int64_t>, unsigned>
      accessNumbers;
  llvm::DenseMap<const Step *, unsigned> waitNumbers;
  std::map<SyncObject, unsigned> objectBits;
  llvm::DenseMap<const Access *, const Step *> stepOf;
  /// The answers of `certainlyTouches`.
  llvm::DenseMap<std::tuple<const Access *, Term, const Access *>, bool>
      touches;
};

} // namespace kopt::pipes
