// Runs traces on pipes and cores under one schedule, and tracks what is
// complete before what starts.
#pragma once

#include "../Clock.h"
#include "Trace.h"

namespace kopt::pipes {

/// An instruction on one of the cores.
struct Place {
  unsigned core = 0;
  const Instruction *instruction = nullptr;
};

struct Performed : Place {
  /// When it is complete, and what is complete when it starts.
  Moment moment;
  Clock start;
};

struct Stall {
  /// Each waits for the next. The last waits for the first if `isCycle`, and
  /// else for what never comes.
  std::vector<Place> waits;
  bool isCycle = false;
};

struct Execution {
  llvm::DenseMap<const Access *, std::vector<Performed>> accesses;
  std::optional<Stall> stall;
  /// A set that takes a counter past its limit, and one that no wait takes.
  std::optional<Place> overflow, leftOver;
  /// What is complete when each core lets the next task start.
  std::map<unsigned, std::pair<Place, Clock>> releases;
};

Execution execute(Lifted &lifted, ArrayRef<Trace> traces, bool isReversed);

} // namespace kopt::pipes
