// Adds up what one block asks of each resource, from its workload, its traffic
// and a simulation of one of its warps. The constants come from
// bench/time-constants.cu.
#include "Performance/Time/Time.h"

#include "Performance/Latency/WarpSimulation.h"
#include "kernel-opt/Model/SourceInfo.h"
#include "kernel-opt/Semantics/InlinePtx.h"
#include "llvm/ADT/SetOperations.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/Operator.h"

#include <cmath>

namespace kopt {

/// What L2 can do in a cycle, for each SM: sectors, and requests for different
/// lines.
static constexpr double l2ReadSectors = 1.07, l2ReadLines = 0.54,
                        l2WriteSectors = 0.48, l2WriteLines = 0.245;

static StringRef resourceOf(Unit unit) {
  switch (unit) {
  case Unit::Integer:
  case Unit::IntegerMultiply:
    return "integer";
  case Unit::Half:
    return "fp16";
  case Unit::Float:
    return "fp32";
  case Unit::Double:
    return "fp64";
  case Unit::Special:
  case Unit::Convert:
    return "special";
  // Shuffles, shared memory and the L1 cache have one data path.
  case Unit::Shuffle:
  case Unit::Shared:
  case Unit::Memory:
    return l1Resource;
  case Unit::Constant:
    return "constant";
  case Unit::Barrier:
    return "barrier";
  case Unit::Mma:
    return "tensor";
  case Unit::Branch:
    return issueResource;
  }
  llvm_unreachable("every unit is handled");
}

/// The cycles for which `warps` that each do `work` occupy the SM's resources.
static std::map<StringRef, double> demandsOf(const Work &work, double warps,
                                             const Timing &timing) {
  std::map<StringRef, double> demands;
  for (auto [index, count] : llvm::enumerate(work.units)) {
    auto unit = static_cast<Unit>(index);
    double &cycles = demands[resourceOf(unit)],
           own = warps * count / timing[unit].throughput;
    // An integer multiply has a pipe of its own.
    cycles =
        unit == Unit::IntegerMultiply ? std::max(cycles, own) : cycles + own;
  }
  demands[issueResource] =
      warps * (work.instructions + work.bookkeeping) / timing.issueWidth;
  return demands;
}

/// The bytes that an instruction makes the copy engine bring into shared
/// memory. A tensor map hides them, but the mbarrier must be told to expect
/// them.
static std::optional<int64_t> expectedBytesOf(const llvm::Instruction &step) {
  const auto *call = llvm::dyn_cast<llvm::CallBase>(&step);
  if (!call)
    return std::nullopt;
  if (const auto *text =
          llvm::dyn_cast<llvm::InlineAsm>(call->getCalledOperand()))
    for (const PtxInstruction &each : parseInlinePtx(text->getAsmString()))
      if (StringRef(each.mnemonic).contains("expect_tx") &&
          !each.operands.empty())
        return asmConstant(*call, each.operands.back());
  const auto *bytes =
      call->getCalledOperand()->getName().contains("expect.tx")
          ? llvm::dyn_cast<llvm::ConstantInt>(call->getArgOperand(1))
          : nullptr;
  return bytes ? std::optional(bytes->getSExtValue()) : std::nullopt;
}

/// Floating-point operations in one lane's execution.
static double flopsOf(const MachineInstruction &instruction) {
  constexpr double flopsOfMma = 2.0 * 16 * 8 * 16 / warpSize;
  const Operation &operation = instruction.operation;
  if (operation.unit == Unit::Mma)
    return flopsOfMma * operation.weight;
  if (!llvm::is_contained({Unit::Half, Unit::Float, Unit::Double},
                          operation.unit) ||
      llvm::isa<llvm::CastInst, llvm::CmpInst>(instruction.source))
    return 0;
  const llvm::Instruction &source = *instruction.source;
  bool isFused =
      source.getNumOperands() > 3 ||
      (source.getOpcode() != llvm::Instruction::FMul &&
       llvm::any_of(source.operand_values(), [](const llvm::Value *operand) {
         return llvm::Operator::getOpcode(operand) == llvm::Instruction::FMul &&
                operand->hasOneUse();
       }));
  return isFused ? 2 : 1;
}

double TimeModel::l2CyclesOf(const BufferTraffic &buffer) const {
  double lines = 0;
  for (size_t index : buffer.accesses)
    lines += workload.accesses[index].wavefronts;
  lines *= buffer.l2Bytes / buffer.requestedBytes;
  return std::max(buffer.l2Bytes / sectorBytes /
                      (buffer.isWritten ? l2WriteSectors : l2ReadSectors),
                  lines / (buffer.isWritten ? l2WriteLines : l2ReadLines)) /
         card.sms;
}

double TimeModel::dramCyclesOf(double bytes) const {
  constexpr double efficiency = 0.875;
  return bytes * card.clockMHz / (efficiency * card.bandwidthGBps * 1000);
}

/// Tells the simulation which level serves each load.
static void placeLoads(TimeModel &model) {
  const LaneTracer &tracer = model.input.latency.tracer;
  for (const BufferTraffic &buffer : model.traffic)
    for (size_t index : buffer.accesses) {
      AccessProfile &profile = model.workload.memory.accesses[index];
      // Warps that share a line keep in step, since whichever is ahead waits
      // for it. So a warp waits for each line that is new to itself.
      profile.missShare =
          std::max(model.workload.accesses[index].isScattered
                       ? 0
                       : model.input.latency.memory.accesses[index].missShare,
                   std::min(buffer.l2Bytes / buffer.requestedBytes, 1.0));
      profile.dramShare =
          tracer.accesses[index].kind == Access::Kind::Atomic
              ? 0
              : std::min(buffer.dramBytes / std::max(buffer.l2Bytes, 1e-9),
                         1.0);
    }
}

/// A barrier keeps a block's warps in one phase, so each phase takes as long as
/// the slower of one warp's latency and all the warps' use of a resource.
static void addWarps(TimeModel &model) {
  const LatencyInput &given = model.input.latency;
  const Workload &workload = model.workload;
  LatencyInput input{given.machine, given.tracer, workload.memory, given.arch,
                     given.card,    given.launch, given.registers};
  auto timeAlone = [&](const WarpRun &run) {
    double warp = 0, block = 0;
    for (const auto &[barrier, work] : run.phases) {
      double busiest = 0;
      for (const auto &[name, cycles] :
           demandsOf(work, model.warps, model.timing))
        busiest = std::max(busiest, cycles);
      warp += work.cycles;
      // One warp's own use of the resource is in its latency.
      block += std::max(
          busiest, overlapped(work.cycles, busiest * (1 - 1 / model.warps)));
    }
    model.cost.warpCycles = std::max(model.cost.warpCycles, warp);
    model.cost.aloneCycles = std::max(model.cost.aloneCycles, block);
  };
  WarpRun all = simulateWarp(input, model.timing, workload.paths);
  Work total;
  for (const auto &[barrier, work] : all.phases)
    total.add(work);
  model.cost.ofSM = demandsOf(total, model.warps, model.timing);
  if (workload.roles.empty())
    timeAlone(all);
  // Specialised warps run side by side.
  for (const auto &blocks : workload.roles) {
    HotPaths own = workload.paths;
    llvm::set_intersect(own.blocks, blocks);
    timeAlone(simulateWarp(input, model.timing, std::move(own)));
  }
  model.cost.relieve(issueResource,
                     workload.mergedRequests / model.timing.issueWidth);
}

/// Bulk copies, spills, and the arithmetic for the roofline.
static void addInstructions(TimeModel &model) {
  const Workload &workload = model.workload;
  double bulkBytes = 0, hottest = 0, timesOfHottest = 0;
  for (const MachineBlock &block : model.input.latency.machine.blocks) {
    if (!workload.paths.blocks.contains(block.source))
      continue;
    double times = workload.executions.lookup(block.source) / block.copies,
           all = times * model.warps *
                 workload.memory.reachedShare.lookup(block.source);
    if (double size = all * block.instructions.size(); size > hottest)
      std::tie(hottest, timesOfHottest) = std::pair(size, all);
    for (const MachineInstruction &instruction : block.instructions) {
      const Operation &operation = instruction.operation;
      if (operation.unit == Unit::Shared && operation.orders)
        if (std::optional<int64_t> bytes = expectedBytesOf(*instruction.source))
          bulkBytes += times * static_cast<double>(*bytes);
      double flops = all * warpSize * flopsOf(instruction);
      model.flops += flops;
      if (flops > 0)
        model.peakFlopCycles +=
            (operation.unit == Unit::Mma
                 ? all * operation.weight *
                       (model.card.arch->capability == 90 ? wgmmaTimeShare : 1)
                 : flops / (2 * warpSize)) /
            model.timing[operation.unit].throughput;
    }
  }
  if (bulkBytes > 0) {
    model.cost.ofCard[l2Resource] +=
        bulkBytes / sectorBytes / l2ReadSectors / model.card.sms;
    model.cost.ofSM[l1Resource] += bulkBytes / cacheLineBytes;
    model.assumptions.emplace_back("bulk copies find their data in L2");
  }
  if (int64_t words = model.input.resources.spillBytes / 4) {
    model.spillRequests = 2 * timesOfHottest * static_cast<double>(words);
    model.cost.relieve(l1Resource, -model.spillRequests);
    model.cost.relieve(issueResource,
                       -model.spillRequests / model.timing.issueWidth);
    model.assumptions.emplace_back(
        "each spilled register is stored and loaded once in the hottest code");
  }
}

static void addMemory(TimeModel &model, double l2Bytes) {
  // L2 serves the atomics on one address in turn.
  constexpr double atomicCycles = 3.5;
  const LaneTracer &tracer = model.input.latency.tracer;
  double written = 0;
  for (const BufferTraffic &buffer : model.traffic) {
    model.cost.ofCard[l2Resource] += model.l2CyclesOf(buffer);
    model.cost.ofCard[dramResource] += model.dramCyclesOf(buffer.dramBytes);
    written += buffer.isWritten ? buffer.dramBytes : 0;
    double atomics = 0, addresses = 1;
    for (size_t index : buffer.accesses)
      if (const AccessLoad &load = model.workload.accesses[index];
          tracer.accesses[index].kind == Access::Kind::Atomic) {
        atomics += std::max(load.collisions, load.sectors);
        addresses =
            buffer.leastDramBytes * model.grid.blocks / (2 * sectorBytes);
      }
    double &busiest = model.cost.ofCard["atomics"];
    busiest =
        std::max(busiest, atomicCycles * atomics / std::max(addresses, 1.0));
  }
  // The last writes are still in L2 when the kernel ends.
  model.cost.ofCard[dramResource] -=
      model.dramCyclesOf(std::min(written, l2Bytes / 2 / model.grid.blocks));
  if (llvm::any_of(model.workload.accesses,
                   std::mem_fn(&AccessLoad::isScattered)))
    model.assumptions.emplace_back("addresses that depend on data are random");
}

TimeModel::TimeModel(const TimeInput &input)
    : input(input),
      card(input.latency.card.value_or(typicalCard(input.latency.arch))),
      timing(timingOf(input.latency.arch)),
      warps(llvm::divideCeil(input.launch.block.count(), warpSize)),
      workload(measureWorkload(input.latency.tracer, input.launch,
                               input.latency.arch)) {
  // An open grid is taken to have this many waves.
  constexpr int64_t manyWaves = 1000;
  const LaunchReport &launch = input.latency.launch;
  grid.blocksPerSM = launch.occupancy.blocksPerSM;
  grid.clusterBlocks =
      std::max<int64_t>(launch.cluster.value_or(Dim3()).count(), 1);
  int64_t wave = blocksPerWave(card, grid.blocksPerSM, grid.clusterBlocks);
  grid.blocks = launch.grid ? std::max<int64_t>(launch.grid->count(), 1)
                            : manyWaves * wave;
  double allBlocks = static_cast<double>(grid.blocks);
  for (AccessLoad &load : workload.accesses)
    load.gridExtentBytes *= allBlocks / workload.tracedBlocks;
  if (launch.grid && workload.busyShare < 1) {
    grid.blocks =
        std::max<int64_t>(std::llround(allBlocks * workload.busyShare), 1);
    assumptions.emplace_back("blocks differ as a sample of them does");
  }
  int64_t resident = std::min<int64_t>(grid.blocksPerSM,
                                       llvm::divideCeil(grid.blocks, card.sms));

  // From sm_70, L1 and shared memory are parts of one array, which has 28 KiB
  // or so more than shared memory can take.
  constexpr double spareBytes = 28 << 10, usualL2Bytes = 4 << 20;
  const Arch &arch = input.latency.arch;
  double shared = resident * launch.occupancy.allocatedSharedBytesPerBlock,
         l1Bytes = spareBytes +
                   (arch.major() >= 7 ? arch.sharedBytesPerSM() - shared : 0),
         l2Bytes = card.l2Bytes > 0 ? card.l2Bytes : usualL2Bytes;
  traffic =
      estimateTraffic(input.latency.tracer, workload,
                      {l1Bytes, l2Bytes, static_cast<double>(resident),
                       static_cast<double>(std::min(wave, grid.blocks)),
                       static_cast<double>(grid.blocks), input.bufferBytes});
  placeLoads(*this);
  addWarps(*this);
  addInstructions(*this);
  addMemory(*this, l2Bytes);

  // An SM starts a block every so often, and a block's place stays empty for a
  // while after it ends.
  constexpr double startCycles = 163, gapCycles = 308, gapPerWarp = 3.2;
  cost.ofCard[blocksResource] =
      startCycles / card.sms * allBlocks / grid.blocks;
  for (double *cycles : {&cost.warpCycles, &cost.aloneCycles})
    *cycles += gapCycles + gapPerWarp * warps;
  if (!input.latency.card)
    assumptions.push_back("the card is like the " + card.name);
  if (llvm::any_of(workload.paths.guessed, [&](const llvm::Loop *loop) {
        return workload.paths.blocks.contains(loop->getHeader()) &&
               !llvm::is_contained(workload.openLoops, loop);
      }))
    assumptions.emplace_back("a loop whose bound is data runs 32 times");
  if (workload.hasUncountedLoop)
    assumptions.emplace_back(
        "a loop that could not be counted stops after 64 passes");
}

static Roofline findRoofline(const TimeModel &model) {
  const Card &card = model.card;
  double blocks = model.grid.blocks;
  Roofline roofline{model.flops * blocks};
  for (const BufferTraffic &buffer : model.traffic)
    roofline.bytes += buffer.leastDramBytes * blocks;
  // The peak is that of the kernel's own mix of units.
  double flopsPerCycle =
      model.flops > 0 ? model.flops / model.peakFlopCycles
                      : 2 * warpSize * model.timing[Unit::Float].throughput;
  roofline.peakTeraflops = flopsPerCycle * card.sms * card.clockMHz / 1e6;
  roofline.peakGBps = card.bandwidthGBps;
  roofline.microseconds =
      std::max(roofline.flops / roofline.peakTeraflops / 1e6,
               roofline.bytes / roofline.peakGBps / 1e3);
  return roofline;
}

/// Turns the figures for the made-up sizes into those of one block or
/// iteration.
static void divideByOpenSizes(TimeReport &time, const TimeModel &model) {
  const Workload &workload = model.workload;
  bool hasGrid = model.input.latency.launch.grid.has_value();
  double count = hasGrid ? 1 : model.grid.blocks;
  auto timesOf = [&](const llvm::Loop *loop) {
    return workload.executions.lookup(loop->getHeader());
  };
  time.per = hasGrid ? "" : "block";
  if (!workload.openLoops.empty()) {
    const llvm::Loop *loop = *llvm::max_element(
        workload.openLoops,
        [&](const auto *a, const auto *b) { return timesOf(a) < timesOf(b); });
    count *= timesOf(loop);
    Location place = locationOf(*loop->getHeader()->getTerminator());
    time.per += (hasGrid ? "" : " and ") +
                std::string("pass of the compiled loop") +
                (place.line ? " at line " + std::to_string(place.line) : "");
  }
  time.nanosecondsEach = 1000 * *std::exchange(time.microseconds, {}) / count;
  for (ResourceTime &demand : time.demands)
    demand.microseconds /= count;
  for (TimeGain &gain : time.gains)
    gain.microseconds /= count;
  for (double *figure : {&time.roofline->flops, &time.roofline->bytes,
                         &time.roofline->microseconds})
    *figure /= count;
}

TimeReport predictTime(const TimeInput &input,
                       std::vector<Diagnostic> &findings) {
  TimeModel model(input);
  TimeReport time = timeLaunch(model.cost, model.grid, model.card);
  time.roofline = findRoofline(model);
  time.gains = rankFindings(model, findings);
  time.assumptions = model.assumptions;
  if (!input.latency.launch.grid || !model.workload.openLoops.empty())
    divideByOpenSizes(time, model);
  return time;
}

} // namespace kopt
