// Runs the traces of several cores on their pipes, and computes happens-before
// with vector clocks.
//
// The scalar unit puts each instruction in its pipe's queue, and each pipe
// works through its queue until a wait blocks it. An access is never taken to
// be complete just because its pipe has moved on: only a signal or a barrier
// adds it to a clock. So one schedule shows every race of these traces, and a
// state in which nothing can move is a real deadlock.
#pragma once

#include "Sync/Ascend/Replay/Trace.h"
#include "Sync/Ordering/VectorClock.h"

namespace kopt::pipes {

/// An instruction on one of the cores.
struct Place {
  unsigned core = 0;
  const Instruction *instruction = nullptr;
};

/// An access that has run.
struct Performed : Place {
  /// Its completion.
  Moment moment;
  /// What is certainly complete when it starts.
  VectorClock start;
};

/// A deadlock.
struct Stall {
  /// Each needs a signal that the next holds up. The last needs one that the
  /// first holds up if `isCycle`, and otherwise one that is never issued.
  std::vector<Place> waits;
  bool isCycle = false;
};

struct Execution {
  llvm::DenseMap<const Access *, std::vector<Performed>> accesses;
  std::optional<Stall> stall;
  /// A `CrossCoreSetFlag` that takes a counter past its limit, and one that no
  /// wait consumes.
  std::optional<Place> overflow, leftOver;
  /// What is complete when each core lets the next task start.
  std::map<unsigned, std::pair<Place, VectorClock>> releases;
};

/// Runs each core as far as it can go before the next, starting from the last
/// if `isReversed`. A deadlock is looked for only if every trace is whole.
Execution execute(LiftedKernel &lifted, ArrayRef<Trace> traces,
                  bool isReversed);

} // namespace kopt::pipes
