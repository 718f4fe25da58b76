// How many warps hide a kernel's latency. By Little's law, that is one warp's
// time through the code, divided by the time for which it occupies the busiest
// resource. The method is from V. Volkov, "Understanding Latency Hiding on
// GPUs" (2016); see docs/latency.md.
#pragma once

#include "kernel-opt/Model/Machine.h"
#include "kernel-opt/Performance/Memory.h"
#include "kernel-opt/Target/Card.h"

namespace kopt {

struct LatencyInput {
  const MachineKernel &machine;
  const LaneTracer &tracer;
  const MemoryProfile &memory;
  const Arch &arch;
  /// The card that the user named, if any.
  const std::optional<Card> &card;
  const LaunchReport &launch;
  int64_t registers;
};

/// Adds an `exposed-latency` finding if the resident warps fall short.
Latency analyzeLatency(const LatencyInput &input,
                       std::vector<Diagnostic> &diagnostics);

} // namespace kopt
