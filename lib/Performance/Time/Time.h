// How long a launch takes, and how much each performance finding costs it.
// docs/time.md explains the method.
#pragma once

#include "Performance/Time/BlockCost.h"
#include "Performance/Time/Traffic.h"
#include "kernel-opt/Performance/Latency.h"

namespace kopt {

struct TimeInput {
  const LatencyInput &latency;
  const ConcreteLaunch &launch;
  const Resources &resources;
  /// By the parameter's position, where the host code shows it.
  std::map<int64_t, int64_t> bufferBytes;
};

/// A launch, as the model sees it.
struct TimeModel {
  explicit TimeModel(const TimeInput &input);

  double microsecondsWith(const BlockCost &changed) const {
    return *timeLaunch(changed, grid, card).microseconds;
  }
  /// The cycles for which a block occupies L2 and DRAM with one buffer.
  double l2CyclesOf(const BufferTraffic &buffer) const;
  double dramCyclesOf(double bytes) const;

  const TimeInput &input;
  Card card;
  Timing timing;
  double warps;
  GridShape grid;
  Workload workload;
  std::vector<BufferTraffic> traffic;
  BlockCost cost;
  /// Of one block.
  double spillRequests = 0, flops = 0, peakFlopCycles = 0;
  Strings assumptions;
};

/// Gives each of `findings` that it can the gain from following it, and makes
/// it a remark if that is small. Adds the findings that only a time can show.
TimeReport predictTime(const TimeInput &input,
                       std::vector<Diagnostic> &findings);

/// The second half of that.
std::vector<TimeGain> rankFindings(const TimeModel &model,
                                   std::vector<Diagnostic> &findings);

} // namespace kopt
