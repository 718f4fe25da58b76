// The faults that lie in one thread's registers. The HappensBeforeMachine sees
// only memory and barriers, so the interpreter finds these itself, by following
// marks on values (Datum::wgmmaGroup and Datum::trust).
#pragma once

#include "Sync/Ordering/HappensBeforeMachine.h"
#include "Sync/Replay/Datum.h"

namespace kopt {

/// A wgmma owns its accumulators until a wait covers its commit group:
///
///   wgmma.fence;  wgmma.mma_async {d0, ...};  wgmma.commit_group;
///   out[t] = d0;  // a fault: no wgmma.wait_group came first
class AccumulatorCheck {
public:
  void fence() { isFenced = true; }
  void commit() { ++committed; }
  void waitUntilAtMost(int64_t groupsInFlight);

  /// The wgmma `at` takes `accumulator`. Reports it if it needs a `wgmma.fence`
  /// that has not run. Returns the group that its result belongs to.
  uint32_t start(const Datum &accumulator, const Participant &at,
                 HappensBeforeMachine &machine);
  /// The instruction `at` computes with `value` or stores it. Reports it if a
  /// wgmma may still be writing that value.
  void use(const Datum &value, const Participant &at,
           HappensBeforeMachine &machine);

private:
  uint32_t committed = 0, completed = 0;
  const llvm::Instruction *lastWgmma = nullptr;
  /// A `wgmma.fence` has run, and no accumulator has been used since.
  bool isFenced = false;
};

/// A shuffle that reads a lane which does not take part gives an undefined
/// value. Reductions do that all the time and discard the value, so it is a
/// fault only once it reaches a store, or decides a branch before one:
///
///   if (lane < 16) out[lane] = __shfl_down_sync(0xffff, x, 8);
class ShuffleCheck {
public:
  /// The shuffle `at` gave an undefined value. Either its source lane was
  /// absent, or that lane passed on an undefined value of its own.
  void noteUndefined(const Participant &at, bool isSourceAbsent,
                     bool isSourceInMask);
  void noteBranch(const Datum &condition) {
    hasBranched |= condition.trust == Datum::Trust::Undefined;
  }
  /// The instruction `at` writes `value` to shared or global memory.
  void checkStore(const Datum &value, const Participant &at,
                  HappensBeforeMachine &machine) const;

private:
  /// The shuffle to blame. It has no site until there is one.
  Participant origin;
  bool readsOutsideMask = false;
  /// An undefined value has decided a branch.
  bool hasBranched = false;
};

} // namespace kopt
