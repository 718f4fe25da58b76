// Advice on occupancy. Each suggestion changes the block's demand, computes the
// occupancy again, and is kept only if more warps become resident. It says
// nothing about whether the kernel would then run faster, which is the latency
// analysis's question.
#include "kernel-opt/Performance/Advice.h"

#include "kernel-opt/Support/Text.h"
#include "llvm/Support/FormatVariadic.h"

namespace kopt {

using llvm::formatv;

static std::string fewer(int64_t number, StringRef noun) {
  return counted(number, "fewer " + noun.str());
}

static BlockDemand withBlockSize(const AdviceInput &input, int64_t threads) {
  BlockDemand demand = input.demand;
  demand.threads = threads;
  if (input.sharedBytesFor)
    demand.sharedBytes = input.sharedBytesFor(threads);
  return demand;
}

std::vector<Advice> adviseOn(const AdviceInput &input) {
  const Arch &arch = input.arch;
  const BlockDemand &demand = input.demand;
  Occupancy now = computeOccupancy(arch, demand);
  std::vector<Advice> advice;
  // Adds the advice only if the change gains warps.
  auto offer = [&](StringRef kind, const std::string &change,
                   const BlockDemand &changed, const std::string &caveat = "") {
    Occupancy then = computeOccupancy(arch, changed);
    if (then.warpsPerSM <= now.warpsPerSM)
      return false;
    std::string gain =
        changed.threads == demand.threads
            ? formatv("{0} for {1}", counted(then.blocksPerSM, "block"),
                      now.blocksPerSM)
            : formatv("{0} for {1}", counted(then.warpsPerSM, "warp"),
                      now.warpsPerSM);
    advice.push_back({kind.str(),
                      formatv("{0}: {1} ({2}){3}", change, gain,
                              percent(then.fraction), caveat),
                      then.blocksPerSM, then.warpsPerSM});
    return true;
  };

  // One more block fits only if the kernel uses less of every resource that
  // limits it now.
  int64_t blocks = now.blocksPerSM + 1;
  BlockDemand eased = demand;
  Strings changes, kinds;
  if (llvm::is_contained(now.limiters, Limiter::Registers)) {
    eased.registersPerThread = mostRegistersFor(arch, demand.threads, blocks);
    changes.push_back(fewer(
        demand.registersPerThread - eased.registersPerThread, "register"));
    kinds.emplace_back("registers");
  }
  if (llvm::is_contained(now.limiters, Limiter::Shared)) {
    eased.sharedBytes = mostSharedBytesFor(arch, demand, blocks);
    changes.push_back(
        fewer(demand.sharedBytes - eased.sharedBytes, "shared byte"));
    kinds.emplace_back("shared");
  }
  if (llvm::is_contained(now.limiters, Limiter::Barriers)) {
    eased.barriers = arch.barriersPerSM() / blocks;
    changes.push_back(fewer(demand.barriers - eased.barriers, "barrier"));
    kinds.emplace_back("barriers");
  }
  if (llvm::is_contained(now.limiters, Limiter::TensorMemory)) {
    eased.tensorColumns =
        llvm::bit_floor<uint64_t>(tensorColumnsPerSM / blocks);
    changes.push_back(fewer(demand.tensorColumns - eased.tensorColumns,
                            "tensor memory column"));
    kinds.emplace_back("tensor");
  }
  bool isPossible =
      !kinds.empty() && eased.sharedBytes >= 0 &&
      (eased.registersPerThread > 0 || demand.registersPerThread == 0);
  if (isPossible &&
      offer(kinds.size() == 1 ? kinds[0] : "combined", listed(changes),
            eased) &&
      kinds == Strings{"registers"}) {
    std::string risk =
        formatv("; caps registers at {0}", eased.registersPerThread);
    if (std::optional<int64_t> needed = input.registersNeeded)
      risk += *needed <= eased.registersPerThread
                  ? ", with little risk of spills"
                  : formatv(", and would spill about {0} B",
                            4 * (*needed - eased.registersPerThread))
                        .str();
    else
      risk += ", and may spill";
    offer("launch-bounds",
          formatv("__launch_bounds__({0}, {1})", demand.threads, blocks), eased,
          risk);
  }

  if (demand.carveOutPercent) {
    BlockDemand largest = demand;
    largest.carveOutPercent.reset();
    offer("carve-out", "the largest shared memory carve-out", largest);
  }
  if (input.mostThreads > 0) {
    int64_t best =
        bestBlockSize(arch, demand, input.mostThreads, input.sharedBytesFor);
    offer("block-size", "blocks of " + counted(best, "thread"),
          withBlockSize(input, best));
  }
  return advice;
}

std::optional<Headroom> findHeadroom(const Arch &arch,
                                     const BlockDemand &demand) {
  int64_t blocks = computeOccupancy(arch, demand).blocksPerSM;
  if (blocks == 0)
    return std::nullopt;
  return Headroom{mostRegistersFor(arch, demand.threads, blocks) -
                      demand.registersPerThread,
                  mostSharedBytesFor(arch, demand, blocks) -
                      demand.sharedBytes};
}

Sweep sweepOccupancy(const AdviceInput &input) {
  const Arch &arch = input.arch;
  // Neighbouring values with the same occupancy form one step.
  auto add = [&](std::vector<SweepStep> &steps, int64_t from, int64_t to,
                 const BlockDemand &demand) {
    Occupancy occupancy = computeOccupancy(arch, demand);
    if (!steps.empty() && steps.back().blocksPerSM == occupancy.blocksPerSM &&
        steps.back().warpsPerSM == occupancy.warpsPerSM)
      steps.back().to = to;
    else
      steps.push_back({from, to, occupancy.blocksPerSM, occupancy.warpsPerSM});
  };
  Sweep sweep;
  for (int64_t threads = warpSize; threads <= arch.threadsPerBlock();
       threads += warpSize)
    add(sweep.blockSize, threads - warpSize + 1, threads,
        withBlockSize(input, threads));
  BlockDemand demand = input.demand;
  for (demand.registersPerThread = 1;
       demand.registersPerThread <= arch.registersPerThread;
       ++demand.registersPerThread)
    add(sweep.registers, demand.registersPerThread, demand.registersPerThread,
        demand);
  demand = input.demand;
  for (demand.sharedBytes = 0; demand.sharedBytes <= arch.sharedBytesPerBlock();
       demand.sharedBytes += arch.sharedUnitBytes)
    add(sweep.sharedBytes,
        std::max<int64_t>(demand.sharedBytes - arch.sharedUnitBytes + 1, 0),
        demand.sharedBytes, demand);
  return sweep;
}

} // namespace kopt
