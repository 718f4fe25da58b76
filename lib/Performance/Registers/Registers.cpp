// Estimates the registers that ptxas will give a kernel, without running it.
//
// Counting the live values is not enough, because ptxas spends registers to
// hide latency. For
//
//   sum = in[0] + in[1] + in[2] + in[3];
//
// it keeps four loads in flight although two registers would do. So each block
// is scheduled both frugally and eagerly (Schedule.h). The frugal peak decides
// the best occupancy that ptxas can reach. The estimate is what the eager
// schedule wants, up to the most registers that still give that occupancy.
//
// The weights are fitted to ptxas's counts (RegisterModels.cpp). The estimate
// may err either way, so it comes with a range and never causes an error.
#include "kernel-opt/Performance/Registers.h"

#include "kernel-opt/Model/SourceInfo.h"
#include "llvm/ADT/MapVector.h"
#include "llvm/IR/Instructions.h"

#include <cmath>

namespace kopt {

/// How far the range reaches from the estimate. About nine in ten of the
/// kernels that the model was fitted on lie within it.
static constexpr double rangeShare = 0.2;

static double scratchOf(Expansion expansion, const RegisterModel &model) {
  switch (expansion) {
  case Expansion::None:
    return 0;
  case Expansion::Divide32:
    return model.divide32;
  case Expansion::Divide64:
    return model.divide64;
  case Expansion::FloatDivide:
  case Expansion::Math:
    return model.floatDivide;
  case Expansion::FloatRoot:
    return model.floatRoot;
  case Expansion::DoubleDivide:
    return model.doubleDivide;
  case Expansion::DoubleRoot:
    return model.doubleRoot;
  case Expansion::Call:
    return model.call;
  }
  return 0;
}

/// The physical registers that the model expects the live values of `point` to
/// take. A slow path's scratch registers count for less as pressure rises.
static double weigh(const PressurePoint &point, const RegisterModel &model) {
  auto count = [&](RegClass regClass) {
    return point.live[static_cast<unsigned>(regClass)];
  };
  double live = model.packing * count(RegClass::Vector) +
                (point.isRelaxed ? model.pairPacking : model.addressPacking) *
                    count(RegClass::Address) +
                model.pairPacking * count(RegClass::Paired) +
                model.halfPacking * count(RegClass::Half) +
                model.drainShare * count(RegClass::Draining) +
                model.uniformShare * count(RegClass::Uniform) +
                model.cheapShare * count(RegClass::Rematerializable);
  return live + scratchOf(point.expansion, model) /
                    (1 + live / std::max(model.scratchHalving, 1.0));
}

static PressurePoint highest(ArrayRef<PressurePoint> points,
                             const RegisterModel &model) {
  if (points.empty())
    return {};
  return *llvm::max_element(
      points, [&](const PressurePoint &a, const PressurePoint &b) {
        return weigh(a, model) < weigh(b, model);
      });
}

static double peakOf(ArrayRef<PressurePoint> points,
                     const RegisterModel &model) {
  return weigh(highest(points, model), model);
}

/// The fewest registers in which ptxas is likely to fit `block`.
static double needsOf(const BlockPressure &block, const RegisterModel &model) {
  return std::min(peakOf(block.source, model), peakOf(block.frugal, model));
}

PressureProfile profilePressure(const MachineKernel &kernel, const Arch &arch) {
  Timing timing = timingOf(arch);
  // The profile must serve any model while one is fitted, so the peaks are
  // chosen with fixed weights.
  RegisterModel neutral;
  neutral.uniformShare = neutral.cheapShare = 0.5;
  PressureProfile profile;
  for (const MachineBlock &block : kernel.blocks) {
    BlockScheduler scheduler(kernel, block);
    // A slow path adds scratch registers that depend on the model, so keep the
    // highest point for each kind of expansion.
    auto peaks = [&](const Order &order, bool isRelaxed = false) {
      SmallVector<PressurePoint, 1> points;
      scheduler.trace(order, [&](unsigned index, const RegCounts &live) {
        PressurePoint point{live, block.instructions[index].operation.expansion,
                            index, isRelaxed};
        if (!isRelaxed)
          point.live[static_cast<unsigned>(RegClass::Draining)] = 0;
        auto *known = llvm::find_if(points, [&](const PressurePoint &old) {
          return old.expansion == point.expansion;
        });
        if (known == points.end())
          points.push_back(point);
        else if (weigh(point, neutral) > weigh(*known, neutral))
          *known = point;
      });
      return points;
    };
    profile.push_back(
        {peaks(scheduler.sourceOrder()), peaks(scheduler.frugalOrder()),
         peaks(scheduler.eagerOrder(timing, arch.registersPerThread),
               /*isRelaxed=*/true)});
  }
  return profile;
}

int64_t registerCap(const Arch &arch, const LaunchBounds &bounds) {
  int64_t cap = std::min<int64_t>(arch.registersPerThread,
                                  bounds.maxRegisters.value_or(INT64_MAX));
  if (std::optional<int64_t> threads = bounds.mostThreads();
      threads && *threads <= arch.threadsPerBlock()) {
    // ptxas ignores a block count that no register count could reach.
    int64_t blocks = bounds.minBlocks.value_or(1);
    if (blocks > computeOccupancy(arch, {*threads}).blocksPerSM)
      blocks = 1;
    cap = std::min(cap, mostRegistersFor(arch, *threads, blocks));
  }
  return cap;
}

/// Occupancy falls in steps as registers grow. This is the most registers that
/// give the same occupancy as `registers`.
static int64_t topOfStep(const Arch &arch, int64_t threads, double registers) {
  int64_t blocks =
      computeOccupancy(arch, {threads, std::llround(registers)}).blocksPerSM;
  return mostRegistersFor(arch, threads, std::max<int64_t>(blocks, 1));
}

RegisterEstimate estimateRegisters(const PressureProfile &profile,
                                   const Arch &arch, const LaunchBounds &bounds,
                                   const RegisterModel &model) {
  // The stack pointer's pair, and two registers that ptxas always adds.
  constexpr double fewest = 4;
  double frugal = 0, eager = 0;
  for (const BlockPressure &block : profile) {
    frugal = std::max(frugal, needsOf(block, model));
    eager = std::max(eager, peakOf(block.eager, model));
  }
  double extra = std::max(eager - frugal, 0.0);
  double needed = frugal + std::min(model.reserved, fewest + frugal);
  double slack = model.hoisting * extra + model.looseness * std::sqrt(frugal);
  double wanted =
      fewest + frugal +
      model.slackLimit * std::tanh(slack / std::max(model.slackLimit, 1.0));

  // ptxas picks the best occupancy that it can reach, for blocks of 128 threads
  // unless it knows better, and then spends what that leaves on its schedule.
  int64_t cap = registerCap(arch, bounds);
  int64_t threads = std::min<int64_t>(bounds.mostThreads().value_or(128),
                                      arch.threadsPerBlock());
  auto targetFor = [&](double registers) {
    return bounds.minBlocks || bounds.maxRegisters
               ? cap
               : std::min(cap, topOfStep(arch, threads,
                                         registers + model.insistence * extra));
  };

  RegisterEstimate estimate;
  estimate.needed = std::llround(needed);
  // The smallest kernels are little but address pairs, so their counts are
  // even.
  constexpr double evenUpTo = 13;
  // A kernel that is just over a step of occupancy is squeezed back under it,
  // unless it is too small to have anything to recompute.
  constexpr double squeezedFrom = 40, squeeze = 0.05;
  estimate.registers = std::min<int64_t>(
      targetFor(estimate.needed > squeezedFrom ? needed * (1 - squeeze)
                                               : needed),
      wanted < evenUpTo ? 2 * std::llround(wanted / 2) : std::llround(wanted));
  estimate.spillBytes =
      4 *
      std::max<int64_t>(std::llround(needed * (1 - rangeShare / 2)) - cap, 0);
  double margin = 1 + rangeShare * estimate.registers;
  estimate.range.low = std::max<int64_t>(
      std::min<double>(fewest, cap), std::llround(estimate.registers - margin));
  estimate.range.high = std::max(
      estimate.registers,
      std::min<int64_t>(std::llround(estimate.registers + 1.5 * margin),
                        targetFor(needed * (1 + rangeShare))));
  return estimate;
}

/// A name for a value that holds no variable.
static std::string describeTemporary(const llvm::Value &value,
                                     const Location &location) {
  std::string kind = value.getType()->isPointerTy()     ? "address"
                     : llvm::isa<llvm::LoadInst>(value) ? "load"
                                                        : "value";
  return location.line > 0
             ? kind + " from line " + std::to_string(location.line)
             : kind;
}

PeakPressure findPeakPressure(const MachineKernel &kernel,
                              const PressureProfile &profile,
                              const RegisterModel &model) {
  assert(!profile.empty() && profile.size() == kernel.blocks.size() &&
         "the profile is of this kernel");
  auto pressure = llvm::max_element(
      profile, [&](const BlockPressure &a, const BlockPressure &b) {
        return needsOf(a, model) < needsOf(b, model);
      });
  const MachineBlock &block = kernel.blocks[pressure - profile.begin()];
  if (block.instructions.empty())
    return {};
  bool reorders =
      peakOf(pressure->frugal, model) < peakOf(pressure->source, model);
  unsigned at = highest(reorders ? pressure->frugal : pressure->source, model)
                    .instruction;
  BlockScheduler scheduler(kernel, block);

  PeakPressure peak;
  for (unsigned index = at; index < block.instructions.size() && !peak.location;
       ++index)
    peak.location = locationOf(*block.instructions[index].source);
  for (Reg reg : scheduler.liveAt(
           reorders ? scheduler.frugalOrder() : scheduler.sourceOrder(), at)) {
    const auto &source =
        *llvm::cast<llvm::Instruction>(kernel.registers[reg].source);
    Location location = locationOf(source);
    std::string name = variableName(source);
    for (const llvm::User *user : source.users())
      if (name.empty() &&
          llvm::isa<llvm::ExtractElementInst, llvm::ExtractValueInst,
                    llvm::CastInst, llvm::PHINode>(user))
        name = variableName(*user);
    if (name.empty())
      name = describeTemporary(source, location);
    auto known = llvm::find_if(peak.values, [&](const LiveValue &value) {
      return value.name == name;
    });
    ++(known == peak.values.end()
           ? peak.values.emplace_back(LiveValue{name, 0, location})
           : *known)
          .registers;
    ++peak.registers;
  }
  llvm::sort(peak.values, [](const LiveValue &a, const LiveValue &b) {
    return std::tie(b.registers, a.name) < std::tie(a.registers, b.name);
  });
  return peak;
}

} // namespace kopt
