// A scoreboard simulation of one warp.
//
// The warp issues each hot block in the eager schedule (Schedule.h), in order.
// Every register has a time at which its value arrives, and an instruction
// stalls until its operands have:
//
//   x = in[i];        // issues at 0; x arrives at 466, from DRAM
//   out[i] = x * 2;   // stalls for 465 cycles
//
// A loop runs a few passes to reach its steady state, and the passes after
// those are weighted to stand for all the rest. Both sides of a branch run, so
// divergent code errs towards slow. Calls and bulk copies take no time,
// which errs towards fast, and the result then says that it is incomplete.
#include "Performance/Latency/WarpSimulation.h"

#include "kernel-opt/Model/Schedule.h"
#include "kernel-opt/Semantics/InlinePtx.h"
#include "llvm/ADT/BitVector.h"
#include "llvm/IR/InlineAsm.h"

#include <cmath>
#include <deque>

namespace kopt {

void Work::add(const Work &other, double factor) {
  for (auto field :
       {&Work::cycles, &Work::instructions, &Work::bookkeeping, &Work::l2Bytes,
        &Work::dramReadBytes, &Work::dramWriteBytes, &Work::dramWaits,
        &Work::dramLoads, &Work::dramLoadWidths})
    this->*field += factor * other.*field;
  for (unsigned unit = 0; unit < unitCount; ++unit) {
    units[unit] += factor * other.units[unit];
    issued[unit] += factor * other.issued[unit];
  }
}

namespace {

using llvm::Loop;

/// When a result arrives, and where from.
struct Arrival {
  double time = 0;
  const MachineInstruction *producer = nullptr;
  Wait wait = Wait::Arithmetic;
};

/// The N of `cp.async.wait_group N`: how many groups may stay in flight.
size_t groupsLeftInFlight(const llvm::Instruction &wait) {
  const auto &call = llvm::cast<llvm::CallBase>(wait);
  if (const auto *assembly =
          llvm::dyn_cast<llvm::InlineAsm>(call.getCalledOperand())) {
    std::vector<PtxInstruction> instructions =
        parseInlinePtx(assembly->getAsmString());
    return instructions.empty() || instructions.back().operands.empty()
               ? 0
               : asmConstant(call, instructions.back().operands[0]).value_or(0);
  }
  const auto *count =
      call.arg_empty()
          ? nullptr
          : llvm::dyn_cast<llvm::ConstantInt>(call.getArgOperand(0));
  return count ? count->getLimitedValue() : 0;
}

/// Whether each scheduler has its own slice of `unit`, so that a warp's next
/// instruction for it must wait until the slice is free.
bool isPerScheduler(Unit unit) {
  switch (unit) {
  case Unit::Integer:
  case Unit::IntegerMultiply:
  case Unit::Half:
  case Unit::Float:
  case Unit::Double:
  case Unit::Special:
  case Unit::Convert:
  case Unit::Mma:
    return true;
  case Unit::Shuffle:
  case Unit::Shared:
  case Unit::Memory:
  case Unit::Constant:
  case Unit::Barrier:
  case Unit::Branch:
    return false;
  }
  llvm_unreachable("every unit is handled");
}

class Simulator {
public:
  Simulator(const LatencyInput &input, const Timing &timing, HotPaths hot)
      : input(input), machine(input.machine), timing(timing),
        paths(std::move(hot)), arrivals(machine.registers.size()),
        carried(machine.registers.size()), feedsWork(machine.registers.size()),
        orders(machine.blocks.size()) {
    for (auto [index, access] : llvm::enumerate(input.tracer.accesses))
      if (!access.isOpaque)
        accessesOf[access.instruction].push_back(index);
    for (auto [index, block] : llvm::enumerate(machine.blocks)) {
      if (!paths.blocks.contains(block.source))
        continue;
      const Loop *loop = input.tracer.loops.getLoopFor(block.source);
      members[loop].push_back(index);
      if (loop && loop->getHeader() == block.source)
        members[loop->getParentLoop()].push_back(index);
      commits |=
          llvm::any_of(block.instructions, [](const MachineInstruction &each) {
            return each.operation.commitsAsync;
          });
      // The stack pointer's pair, and two that ptxas keeps for itself.
      constexpr int reservedRegisters = 4;
      orders[index] =
          BlockScheduler(machine, block)
              .eagerOrder(timing, static_cast<int>(input.registers) -
                                      reservedRegisters);
    }
    classifyRegisters();
  }

  WarpRun run() {
    runPass(/*loop=*/nullptr, /*weight=*/1);
    endPhase(/*barrier=*/nullptr);
    return std::move(result);
  }

private:
  /// Gives the work since the last barrier to this one.
  void endPhase(const llvm::Instruction *barrier) {
    Work all;
    for (const auto &[loop, region] : result.regions)
      all.add(region.work);
    Work &phase = result.phases[barrier];
    phase.add(all);
    phase.add(std::exchange(workBeforePhase, all), /*factor=*/-1);
  }

  /// Fills `feedsWork` and `carried`.
  void classifyRegisters() {
    std::vector<SmallVector<Reg, 4>> inputs(machine.registers.size());
    std::vector<Reg> work;
    for (const MachineBlock &block : machine.blocks) {
      for (const MachinePhi &phi : block.phis)
        llvm::append_range(inputs[phi.def],
                           llvm::make_second_range(phi.incoming));
      for (const MachineInstruction &instruction : block.instructions) {
        for (Reg def : instruction.defs)
          inputs[def] = instruction.uses;
        if (instruction.operation.unit != Unit::Integer &&
            instruction.operation.unit != Unit::Branch)
          llvm::append_range(work, instruction.uses);
      }
    }
    auto markInputs = [&](llvm::BitVector &marked,
                          llvm::function_ref<bool(Reg)> follows) {
      while (!work.empty()) {
        Reg reg = work.back();
        work.pop_back();
        if (reg == noReg || marked[reg] || !follows(reg))
          continue;
        marked.set(reg);
        llvm::append_range(work, inputs[reg]);
      }
    };
    markInputs(feedsWork, [](Reg) { return true; });

    // A register is on a loop-carried chain if it both derives from a header's
    // phi and feeds a back edge. Registers are numbered in program order, so
    // one forward sweep finds those that derive from a phi.
    llvm::BitVector fromPhi(machine.registers.size());
    for (auto [index, block] : llvm::enumerate(machine.blocks))
      for (const MachinePhi &phi : block.phis)
        for (auto [predecessor, reg] : phi.incoming)
          if (predecessor >= index &&
              !machine.registers[phi.def].source->getType()->isPointerTy() &&
              !isInductionVariable(phi, reg, inputs)) {
            fromPhi.set(phi.def);
            work.push_back(reg);
          }
    for (auto [reg, sources] : llvm::enumerate(inputs))
      if (llvm::any_of(sources, [&](Reg source) {
            return source != noReg && fromPhi[source];
          }))
        fromPhi.set(reg);
    markInputs(carried, [&](Reg reg) { return fromPhi[reg]; });
  }

  /// Whether each iteration only adds a loop-invariant value to `phi`. `next`
  /// is the register that comes round the back edge.
  bool
  isInductionVariable(const MachinePhi &phi, Reg next,
                      const std::vector<SmallVector<Reg, 4>> &inputs) const {
    if (next == noReg)
      return true;
    const auto *step =
        llvm::dyn_cast<llvm::BinaryOperator>(machine.registers[next].source);
    const Loop *loop = input.tracer.loops.getLoopFor(
        machine.blocks[machine.registers[phi.def].block].source);
    return step && loop && step->getOpcode() == llvm::Instruction::Add &&
           inputs[next].size() <= 3 &&
           llvm::any_of(step->operand_values(),
                        [&](const llvm::Value *operand) {
                          return loop->isLoopInvariant(operand);
                        });
  }

  /// Runs the body of `loop` once, or the whole kernel if it is null. The pass
  /// stands for `weight` real ones.
  void runPass(const Loop *loop, double weight) {
    result.regions[loop].passes += weight;
    for (unsigned index : members.lookup(loop)) {
      const MachineBlock &block = machine.blocks[index];
      if (const Loop *inner = input.tracer.loops.getLoopFor(block.source);
          inner != loop)
        runLoop(*inner, block,
                weight * paths.frequency.lookup_or(block.source, 1));
      else
        runBlock(index, result.regions[loop],
                 weight * paths.frequency.lookup_or(block.source, 1),
                 /*isInLoop=*/loop != nullptr);
    }
  }

  /// Runs a few passes to reach the steady state, then a few that are weighted
  /// to stand for all the remaining ones.
  void runLoop(const Loop &loop, const MachineBlock &header, double weight) {
    constexpr size_t mostSteps = 2000000;
    double passes = std::max(paths.trips.lookup(&loop) / header.copies, 1.0);
    // A pipeline of asynchronous copies takes longer to fill, and then stalls
    // only once in as many passes as it has stages.
    auto [warmUp, measured] = steps > mostSteps ? std::pair(0, 1)
                              : commits         ? std::pair(6, 12)
                                                : std::pair(2, 1);
    warmUp = static_cast<int>(std::min<double>(warmUp, passes - 1));
    measured = static_cast<int>(std::min<double>(measured, passes - warmUp));
    result.regions[&loop].tripsAreGuessed = paths.guessed.contains(&loop);
    for (int pass = 0; pass < warmUp; ++pass)
      runPass(&loop, weight);
    double start = now, repeats = (passes - warmUp) / measured;
    for (int pass = 0; pass < measured; ++pass)
      runPass(&loop, weight * repeats);
    // Advance the clock over the passes that were skipped, so that loads from
    // before the loop have arrived. The cap keeps the clock's precision.
    now += std::min((now - start) * (repeats - 1), 1e5);
  }

  void runBlock(unsigned index, Region &region, double weight, bool isInLoop) {
    const MachineBlock &block = machine.blocks[index];
    SmallVector<Arrival> incoming;
    for (const MachinePhi &phi : block.phis) {
      Arrival &latest = incoming.emplace_back();
      for (auto [predecessor, reg] : phi.incoming)
        if (reg != noReg && arrivals[reg].time > latest.time)
          latest = arrivals[reg];
    }
    for (auto [phi, arrival] : llvm::zip(block.phis, incoming))
      arrivals[phi.def] = arrival;

    double start = now;
    for (unsigned position : orders[index]) {
      const MachineInstruction &instruction = block.instructions[position];
      // Code that only some warps reach takes its full time, since the thread
      // block waits for them, but loads the units only by their share.
      double share =
          input.memory.reachedShare.lookup(instruction.source->getParent());
      if (share > 0)
        issue(instruction, region, weight, weight * share, isInLoop);
      if (share > 0 && instruction.operation.unit == Unit::Barrier) {
        region.work.cycles += weight * (now - std::exchange(start, now));
        endPhase(instruction.source);
      }
    }
    region.work.cycles += weight * (now - start);
  }

  /// Advances the clock to `arrival`, and records that `consumer` waited for
  /// it.
  void stall(const Arrival &arrival, const MachineInstruction &consumer,
             Region &region, double weight) {
    if (arrival.time <= now || !arrival.producer)
      return;
    const MachineInstruction &producer = *arrival.producer;
    StallSite fresh{producer.source, consumer.source, arrival.wait,
                    producer.operation.unit,
                    !producer.defs.empty() && carried[producer.defs[0]]};
    StallSite &site =
        region.stalls.insert({{producer.source, consumer.source}, fresh})
            .first->second;
    site.cycles += weight * (arrival.time - now);
    site.occurrences += weight;
    if (arrival.wait == Wait::Dram)
      region.work.dramWaits +=
          weight * (arrival.time - now) / timing.dramLatency;
    now = arrival.time;
  }

  /// Charges an access to the caches and DRAM, and returns its latency.
  Arrival chargeAccess(const MachineInstruction &instruction, Work &work,
                       double load) {
    const Operation &operation = instruction.operation;
    Arrival arrival{timing[operation.unit].latency, &instruction,
                    operation.unit == Unit::Shared ? Wait::Shared : Wait::L1};
    auto known = accessesOf.lookup(instruction.source);
    // The tracer has no addresses for a texture or local
    // memory. They are taken to be coalesced, and to hit L2, or L1 if local.
    if (known.empty()) {
      work.units[static_cast<unsigned>(operation.unit)] +=
          load * std::max<int64_t>(instruction.bytes / 4, 1);
      if (operation.unit == Unit::Memory && operation.space != Space::Local) {
        work.l2Bytes += load * instruction.bytes * warpSize;
        arrival = {timing.l2Latency, &instruction, Wait::L2};
      }
      result.isIncomplete |= operation.isAsync ||
                             llvm::isa<llvm::MemIntrinsic>(instruction.source);
      return arrival;
    }
    // A wide IR value is several machine instructions, each of which sees all
    // of its accesses here, so they share the load. A `cp.async` really makes
    // both of its accesses, the global read and the shared write.
    // A wmma fragment is one instruction here, with several requests.
    if (!operation.isAsync && !input.tracer.accesses[known[0]].fragment)
      load /= known.size();
    for (size_t index : known) {
      const Access &access = input.tracer.accesses[index];
      const AccessProfile &profile = input.memory.accesses[index];
      result.hasGathers |= profile.certainty == Certainty::Unknown;
      work.units[static_cast<unsigned>(
          access.space == Space::Shared ? Unit::Shared : Unit::Memory)] +=
          load * profile.wavefronts;
      double replays = std::max(profile.wavefronts - 1, 0.0) * 2;
      if (access.space == Space::Shared) {
        arrival.time =
            std::max(arrival.time, timing[Unit::Shared].latency + replays);
        continue;
      }
      double bytes = load * profile.freshSectors * sectorBytes;
      double dramShare = profile.dramShare.value_or(!profile.isReused);
      bool usesDram = dramShare >= 0.5 && profile.missShare > 0;
      double missShare =
          access.kind == Access::Kind::Atomic ? 1 : profile.missShare;
      work.l2Bytes +=
          access.kind == Access::Kind::Load
              ? bytes
              : load * std::max(profile.freshSectors, profile.wavefronts) *
                    sectorBytes;
      if (usesDram)
        (access.kind == Access::Kind::Load ? work.dramReadBytes
                                           : work.dramWriteBytes) += bytes;
      if (usesDram && access.kind == Access::Kind::Load) {
        work.dramLoads += load;
        work.dramLoadWidths += load * access.bytes;
      }
      double hit = timing[Unit::Memory].latency;
      double latency =
          hit + replays +
          missShare * (std::lerp(timing.l2Latency, timing.dramLatency,
                                 profile.missShare > 0 ? dramShare : 0) -
                       hit);
      if (latency > arrival.time)
        arrival = {latency, &instruction,
                   usesDram        ? Wait::Dram
                   : missShare > 0 ? Wait::L2
                                   : Wait::L1};
    }
    return arrival;
  }

  /// Follows `cp.async`: copies join the open group, a commit closes it, and a
  /// wait stalls for the oldest groups.
  void trackAsync(const MachineInstruction &instruction, const Arrival &arrival,
                  Region &region, double weight) {
    const Operation &operation = instruction.operation;
    if (operation.isAsync && arrival.time > openGroup.time)
      openGroup = arrival;
    if (operation.commitsAsync ||
        (operation.waitsForAsync &&
         groupsLeftInFlight(*instruction.source) == 0))
      groups.push_back(std::exchange(openGroup, {}));
    for (; operation.waitsForAsync &&
           groups.size() > groupsLeftInFlight(*instruction.source);
         groups.pop_front())
      stall(groups.front(), instruction, region, weight);
  }

  /// Issues one instruction, which stands for `weight` executions. `load` is
  /// `weight` times the share of the warps that run it.
  void issue(const MachineInstruction &instruction, Region &region,
             double weight, double load, bool isInLoop) {
    // The range checks and branches that an expansion such as a division issues
    // besides the dependent instructions of its fast path.
    constexpr double expansionOverhead = 3;
    // A taken branch refills the pipeline.
    constexpr double branchCycles = 8;
    ++steps;
    const Operation &operation = instruction.operation;
    // ptxas loads an argument well ahead, and outside any loop.
    if (operation.unit == Unit::Constant && !operation.reads)
      return;
    Arrival latest;
    for (Reg use : instruction.uses)
      if (arrivals[use].time > latest.time)
        latest = arrivals[use];
    stall(latest, instruction, region, weight);
    result.isIncomplete |=
        operation.expansion == Expansion::Call ||
        (operation.orders && operation.unit == Unit::Integer);
    double size =
        operation.weight *
        (operation.unit == Unit::Mma && operation.orders ? wgmmaTimeShare : 1);

    Work &work = region.work;
    Arrival arrival{latencyOf(instruction, timing), &instruction,
                    operation.unit == Unit::Shuffle ? Wait::Shared
                                                    : Wait::Arithmetic};

    bool onlyCounts =
        isInLoop && (operation.unit == Unit::Branch ||
                     (operation.unit == Unit::Integer &&
                      llvm::none_of(instruction.defs,
                                    [&](Reg def) { return feedsWork[def]; })));
    ArrayRef<Unit> path = fastPathOf(operation.expansion);
    if (operation.reads || operation.writes)
      arrival = chargeAccess(instruction, work, load);
    else if (!onlyCounts)
      for (Unit unit : path.empty() ? ArrayRef(operation.unit) : path)
        work.units[static_cast<unsigned>(
            unit == Unit::Shuffle ? Unit::Shared : unit)] += load * size;
    if (onlyCounts) {
      work.bookkeeping += load;
    } else {
      work.instructions +=
          load * (path.empty() ? 1 : path.size() + expansionOverhead);
      for (Unit unit : path.empty() ? ArrayRef(operation.unit) : path)
        work.issued[static_cast<unsigned>(unit)] += load;
    }

    // The unit may still be busy with this warp's previous instruction.
    double &unitFree = unitFreeAt[static_cast<unsigned>(operation.unit)];
    now = std::max(now, unitFree);
    if (isPerScheduler(operation.unit)) {
      double busy =
          size * input.arch.schedulers / timing[operation.unit].throughput;
      unitFree = now + busy;
      arrival.time = std::max(arrival.time, busy);
    }
    arrival.time += now;
    for (Reg def : instruction.defs)
      arrivals[def] = arrival;
    if (operation.reads && missesL1(arrival.wait)) {
      llvm::erase_if(loadsDoneAt, [&](double time) { return time <= now; });
      loadsDoneAt.push_back(arrival.time);
      region.loadsInFlight =
          std::max<int64_t>(region.loadsInFlight, loadsDoneAt.size());
    }
    now += operation.unit == Unit::Branch && !operation.orders
               ? branchCycles
               : timing.warpIssueInterval;
    trackAsync(instruction, arrival, region, weight);
    // Nothing passes a barrier, or the branch around a slow path.
    if (operation.unit == Unit::Barrier)
      arrival.wait = Wait::Barrier;
    if (operation.unit == Unit::Barrier ||
        (!path.empty() && operation.expansion != Expansion::Divide32 &&
         operation.expansion != Expansion::Math))
      stall(arrival, instruction, region, weight);
  }

  const LatencyInput &input;
  const MachineKernel &machine;
  const Timing &timing;
  HotPaths paths;
  std::vector<Arrival> arrivals;
  /// The registers on a dependence chain from one iteration to the next, other
  /// than those of induction variables and pointers.
  llvm::BitVector carried;
  /// The registers that an access or non-integer arithmetic depends on. Integer
  /// code that defines none of them is loop overhead.
  llvm::BitVector feedsWork;
  std::vector<Order> orders;
  llvm::DenseMap<const Loop *, std::vector<unsigned>> members;
  llvm::DenseMap<const llvm::Instruction *, SmallVector<size_t, 2>> accessesOf;

  WarpRun result;
  Work workBeforePhase;
  double now = 0;
  size_t steps = 0;
  /// Whether the kernel commits groups of `cp.async`.
  bool commits = false;
  std::array<double, unitCount> unitFreeAt{};
  std::vector<double> loadsDoneAt;
  Arrival openGroup;
  std::deque<Arrival> groups;
};

} // namespace

WarpRun simulateWarp(const LatencyInput &input, const Timing &timing) {
  return simulateWarp(input, timing, findHotPaths(input.tracer, input.memory));
}

WarpRun simulateWarp(const LatencyInput &input, const Timing &timing,
                     HotPaths paths) {
  return Simulator(input, timing, std::move(paths)).run();
}

} // namespace kopt
