#include "Performance/Time/BlockCost.h"

#include "llvm/Support/MathExtras.h"

#include <cmath>

namespace kopt {

/// The exponent with which a latency and a throughput limit combine, where the
/// limit is one of the SM, and where it is one of memory.
static constexpr double onChipExponent = 3, memoryExponent = 2.5;

static double combine(double a, double b, double exponent) {
  return std::pow(std::pow(std::max(a, 0.0), exponent) +
                      std::pow(std::max(b, 0.0), exponent),
                  1 / exponent);
}

double overlapped(double a, double b) { return combine(a, b, onChipExponent); }

static double busiestOf(const std::map<StringRef, double> &resources) {
  double most = 0;
  for (const auto &[name, cycles] : resources)
    most = std::max(most, cycles);
  return most;
}

void BlockCost::relieve(StringRef resource, double cycles) {
  double before = busiestOf(ofSM);
  ofSM[resource] = std::max(ofSM[resource] - cycles, 0.0);
  aloneCycles = std::max(aloneCycles - (before - busiestOf(ofSM)),
                         overlapped(warpCycles, busiestOf(ofSM)));
}

int64_t blocksPerWave(const Card &card, int64_t blocksPerSM,
                      int64_t clusterBlocks) {
  // These sizes give what cudaOccupancyMaxActiveClusters reports on a Hopper
  // with 132 SMs. Other cards are taken to have GPCs of 16.
  constexpr int64_t usualSMs = 16;
  SmallVector<int64_t> groups{8, 16, 16, 16, 16, 16, 18, 18, 2, 2, 2, 2};
  if (card.sms != llvm::sum_of(groups) || card.arch->capability != 90) {
    groups.assign(card.sms / usualSMs, usualSMs);
    groups.push_back(card.sms % usualSMs);
  }
  int64_t blocks = 0;
  for (int64_t sms : groups)
    if (sms >= clusterBlocks)
      blocks += sms * blocksPerSM / clusterBlocks * clusterBlocks;
  return std::max(blocks, clusterBlocks);
}

TimeReport timeLaunch(const BlockCost &cost, const GridShape &grid,
                      const Card &card) {
  // The duration that a profiler gives an empty kernel.
  constexpr double emptyMicroseconds = 1.3;
  int64_t wave = blocksPerWave(card, grid.blocksPerSM, grid.clusterBlocks);
  double sms = static_cast<double>(wave) / grid.blocksPerSM,
         ofSM = busiestOf(cost.ofSM), ofCard = busiestOf(cost.ofCard);
  auto roundCycles = [&](double blocks) {
    // The block's own use of its SM is in `aloneCycles` already.
    double others = std::pow(std::ceil(blocks / sms), onChipExponent) - 1;
    return blocks == 0
               ? 0
               : std::max(
                     overlapped(cost.aloneCycles,
                                ofSM * std::pow(others, 1 / onChipExponent)),
                     combine(cost.aloneCycles, blocks * ofCard,
                             memoryExponent));
  };
  int64_t fullWaves = grid.blocks / wave;
  double cycles =
      fullWaves * roundCycles(wave) + roundCycles(grid.blocks % wave);

  TimeReport time{emptyMicroseconds + cycles / card.clockMHz};
  for (const auto &[name, each] : cost.ofSM)
    time.demands.push_back(
        {name.str(), each * std::ceil(grid.blocks / sms) / card.clockMHz});
  for (const auto &[name, each] : cost.ofCard)
    time.demands.push_back({name.str(), each * grid.blocks / card.clockMHz});
  llvm::erase_if(time.demands, [&](const ResourceTime &demand) {
    return demand.microseconds * 100 < cycles / card.clockMHz;
  });
  llvm::stable_sort(time.demands, [](const auto &a, const auto &b) {
    return a.microseconds > b.microseconds;
  });
  // No resource is the bound unless it is busy for most of the time.
  constexpr double busyShare = 0.6;
  time.bound = cycles / card.clockMHz < emptyMicroseconds ? "launch"
               : !time.demands.empty() && time.demands[0].microseconds >=
                                              busyShare * *time.microseconds
                   ? time.demands[0].resource
                   : "latency";
  return time;
}

} // namespace kopt
