// The registers that are live on each source line, for the HTML report's
// listing.
#include "kernel-opt/Performance/LinePressure.h"

#include "kernel-opt/Model/Schedule.h"
#include "kernel-opt/Model/SourceInfo.h"

#include <map>
#include <numeric>

namespace kopt {

/// The registers that are live at each instruction of a block.
static std::vector<int> countLive(const BlockScheduler &scheduler,
                                  const Order &order) {
  std::vector<int> counts(order.size());
  scheduler.trace(order, [&](unsigned index, RegCounts live) {
    for (RegClass unheld : {RegClass::Predicate, RegClass::Draining})
      live[static_cast<unsigned>(unheld)] = 0;
    counts[index] = std::accumulate(live.begin(), live.end(), 0);
  });
  return counts;
}

std::vector<LinePressure> profileLines(const MachineKernel &kernel) {
  std::map<Location, int> most;
  for (const MachineBlock &block : kernel.blocks) {
    if (block.instructions.empty())
      continue;
    BlockScheduler scheduler(kernel, block);
    std::vector<int> counts = countLive(scheduler, scheduler.sourceOrder()),
                     frugal = countLive(scheduler, scheduler.frugalOrder());
    if (*llvm::max_element(frugal) < *llvm::max_element(counts))
      counts = std::move(frugal);
    for (auto [instruction, count] : llvm::zip(block.instructions, counts))
      if (Location place = locationOf(*instruction.source); place.line > 0) {
        int &known = most[{place.file, place.line}];
        known = std::max(known, count);
      }
  }
  std::vector<LinePressure> lines;
  lines.reserve(most.size());
  for (const auto &[location, registers] : most)
    lines.push_back({location, registers});
  return lines;
}

} // namespace kopt
