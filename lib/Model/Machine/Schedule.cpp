// Orders the instructions of one machine block, as ptxas's scheduler might.
//
// The registers that a kernel needs, and the latency that it exposes, both
// depend on that order:
//
//   sum = in[0] + in[1] + in[2] + in[3];
//
// Adding each value as soon as it is loaded takes two registers and waits for
// memory four times. Issuing all the loads first takes four and waits once.
// ptxas's choice is not documented, so this file gives both ends of the range.
// The frugal order is a depth-first walk of the dependence graph, and the eager
// order is list scheduling by critical path. Both respect the graph, but both
// are heuristics: neither is a bound on what ptxas does.
#include "kernel-opt/Model/Schedule.h"

#include "llvm/Analysis/AliasAnalysis.h"

#include <numeric>
#include <queue>

namespace kopt {

double latencyOf(const MachineInstruction &instruction, const Timing &timing) {
  const Operation &operation = instruction.operation;
  if (operation.unit == Unit::Memory && operation.space != Space::Local)
    return timing.l2Latency;
  double cycles = operation.expansion == Expansion::None
                      ? timing[operation.unit].latency
                      : 0;
  for (Unit unit : fastPathOf(operation.expansion))
    cycles += timing[unit].latency;
  return cycles;
}

static int &countOf(RegCounts &counts, RegClass regClass) {
  return counts[static_cast<unsigned>(regClass)];
}

/// The registers among `counts` that take room in the per-thread register file.
static int vectorCount(const RegCounts &counts) {
  int sum = 0;
  for (RegClass regClass : {RegClass::Vector, RegClass::Paired, RegClass::Half,
                            RegClass::Address, RegClass::Rematerializable})
    sum += counts[static_cast<unsigned>(regClass)];
  return sum;
}

BlockScheduler::BlockScheduler(const MachineKernel &kernel,
                               const MachineBlock &block)
    : kernel(kernel), block(block), nodes(block.instructions.size()) {
  auto localFor = [&](Reg reg) {
    auto [entry, isNew] = localIndices.try_emplace(reg, locals.size());
    if (isNew)
      locals.push_back({reg, kernel.registers[reg].regClass});
    return entry->second;
  };
  for (auto [index, instruction] : llvm::enumerate(block.instructions)) {
    for (Reg use : instruction.uses) {
      Local &local = locals[nodes[index].uses.emplace_back(localFor(use))];
      ++local.readers;
      if (local.definer)
        addEdge(*local.definer, index);
    }
    for (Reg def : instruction.defs)
      locals[nodes[index].defs.emplace_back(localFor(def))].definer = index;
  }
  for (Reg reg : block.liveOut) {
    if (auto found = localIndices.find(reg); found != localIndices.end())
      ++locals[found->second].readers;
    else
      ++countOf(liveIn, kernel.registers[reg].regClass);
  }
  for (const Local &local : locals)
    countOf(liveIn, local.regClass) += !local.definer;
  addMemoryEdges();
}

void BlockScheduler::addEdge(unsigned from, unsigned to) {
  assert(from < to && "dependences follow the block's own order");
  if (!nodes[from].after.empty() && nodes[from].after.back() == to)
    return;
  nodes[from].after.push_back(to);
  nodes[to].before.push_back(from);
}

/// Whether ptxas would have to assume that two accesses overlap. `__restrict__`
/// reaches it only as loads that are marked invariant, so it tells two global
/// accesses apart only by constant offsets from one base register.
static bool mayOverlap(const MachineInstruction &a,
                       const MachineInstruction &b) {
  Space one = a.operation.space, other = b.operation.space;
  if (one != other && one != Space::Generic && other != Space::Generic)
    return false;
  if (!a.object || !b.object)
    return true;
  if (a.object != b.object)
    return one == Space::Global || !llvm::isIdentifiedObject(a.object) ||
           !llvm::isIdentifiedObject(b.object);
  return a.base != b.base || (a.offsetBytes < b.offsetBytes + b.bytes &&
                              b.offsetBytes < a.offsetBytes + a.bytes);
}

void BlockScheduler::addMemoryEdges() {
  // Accesses further apart than this are not compared, to keep the work linear.
  constexpr size_t window = 64;
  std::vector<unsigned> accesses;
  std::optional<unsigned> lastFence, lastStore;
  for (auto [index, instruction] : llvm::enumerate(block.instructions)) {
    const Operation &operation = instruction.operation;
    // An expansion such as a float division branches to its slow path, and
    // ptxas moves no access across a branch.
    bool isFence = operation.orders || operation.unit == Unit::Branch ||
                   (operation.expansion != Expansion::None &&
                    operation.expansion != Expansion::Divide32);
    if (!isFence && !operation.reads && !operation.writes)
      continue;
    if (lastFence)
      addEdge(*lastFence, index);
    if (isFence) {
      for (unsigned access : accesses)
        addEdge(access, index);
      accesses.clear();
      lastFence = index;
      continue;
    }
    if (operation.writes && lastStore)
      addEdge(*lastStore, index);
    if (!instruction.isInvariant)
      for (unsigned earlier : ArrayRef(accesses).take_back(window)) {
        const MachineInstruction &other = block.instructions[earlier];
        if (operation.writes != other.operation.writes && !other.isInvariant &&
            mayOverlap(instruction, other))
          addEdge(earlier, index);
      }
    if (operation.writes)
      lastStore = index;
    accesses.push_back(index);
  }
}

/// A partial schedule, with the registers that are live at its end.
class BlockScheduler::Progress {
public:
  explicit Progress(const BlockScheduler &scheduler)
      : live(scheduler.liveIn), scheduler(scheduler),
        done(scheduler.nodes.size()) {
    for (const Local &local : scheduler.locals)
      readers.push_back(local.readers);
    for (const Node &node : scheduler.nodes)
      waitingFor.push_back(node.before.size());
  }

  bool isDone(unsigned index) const { return done[index]; }
  bool isReady(unsigned index) const {
    return !done[index] && waitingFor[index] == 0;
  }
  bool isLive(unsigned local) const {
    std::optional<unsigned> definer = scheduler.locals[local].definer;
    return readers[local] > 0 && (!definer || done[*definer]);
  }

  /// How many more vector registers are live after the instruction than before.
  int growth(unsigned index) const {
    RegCounts change{};
    for (unsigned def : scheduler.nodes[index].defs)
      ++countOf(change, scheduler.locals[def].regClass);
    for (unsigned use : scheduler.nodes[index].uses)
      countOf(change, scheduler.locals[use].regClass) -= readers[use] == 1;
    return vectorCount(change);
  }

  /// Appends an instruction to the order. Returns the registers in use just
  /// after it, which include any of its results that nothing reads.
  RegCounts issue(unsigned index) {
    assert(isReady(index) && "an instruction issues once, after its inputs");
    const Node &node = scheduler.nodes[index];
    done[index] = true;
    order.push_back(index);
    for (unsigned next : node.after)
      --waitingFor[next];
    for (unsigned use : node.uses)
      countOf(live, scheduler.locals[use].regClass) -= --readers[use] == 0;
    RegCounts written = live;
    for (unsigned def : node.defs) {
      ++countOf(written, scheduler.locals[def].regClass);
      countOf(live, scheduler.locals[def].regClass) += readers[def] > 0;
    }
    return written;
  }

  RegCounts live;
  Order order;

private:
  const BlockScheduler &scheduler;
  std::vector<bool> done;
  std::vector<int> readers;
  std::vector<int> waitingFor;
};

Order BlockScheduler::sourceOrder() const {
  Order order(nodes.size());
  std::iota(order.begin(), order.end(), 0);
  return order;
}

Order BlockScheduler::frugalOrder() const {
  Progress progress(*this);
  // Issues an instruction, then whatever that lets run at no cost in registers.
  auto issue = [&](unsigned first) {
    SmallVector<unsigned> work{first};
    while (!work.empty()) {
      unsigned index = work.pop_back_val();
      if (!progress.isReady(index) ||
          (index != first && progress.growth(index) > 0))
        continue;
      progress.issue(index);
      llvm::append_range(work, llvm::reverse(nodes[index].after));
    }
  };
  // Issues `root` after all that it depends on, depth first, so that each value
  // is computed just before its first use.
  auto pull = [&](unsigned root) {
    SmallVector<std::pair<unsigned, unsigned>> stack{{root, 0}};
    while (!stack.empty()) {
      auto [index, next] = stack.back();
      ++stack.back().second;
      if (!progress.isDone(index) && next < nodes[index].before.size()) {
        // Take the earliest input first. In a sum that is the running total,
        // so no other term is held while the total is computed.
        SmallVector<unsigned, 4> inputs;
        if (nodes[index].before.size() <= 4)
          llvm::sort(inputs = nodes[index].before);
        stack.emplace_back(
            inputs.empty() ? nodes[index].before[next] : inputs[next], 0);
        continue;
      }
      issue(index);
      stack.pop_back();
    }
  };
  for (auto [index, instruction] : llvm::enumerate(block.instructions))
    if (nodes[index].after.empty() || instruction.hasEffect())
      pull(index);
  assert(progress.order.size() == nodes.size() &&
         "every instruction is placed");
  return std::move(progress.order);
}

Order BlockScheduler::eagerOrder(const Timing &timing,
                                 int mostRegisters) const {
  // An instruction's height is the latency of the longest chain that starts at
  // it. Of those whose operands are ready, the highest issues first.
  std::vector<double> latencies, heights(nodes.size()), readyAt(nodes.size());
  for (const MachineInstruction &instruction : block.instructions)
    latencies.push_back(
        instruction.defs.empty() ? 1 : latencyOf(instruction, timing));
  auto delay = [&](unsigned from, unsigned to) {
    bool feeds = llvm::any_of(nodes[to].uses, [&](unsigned use) {
      return locals[use].definer == from;
    });
    return feeds ? latencies[from] : 1;
  };
  for (unsigned index = nodes.size(); index-- > 0;) {
    heights[index] = latencies[index];
    for (unsigned next : nodes[index].after)
      heights[index] =
          std::max(heights[index], delay(index, next) + heights[next]);
  }

  using Entry = std::pair<double, unsigned>;
  using Queue = std::priority_queue<Entry, std::vector<Entry>, std::greater<>>;
  Queue byTime, byHeight;
  for (auto [index, node] : llvm::enumerate(nodes))
    if (node.before.empty())
      byTime.emplace(0, index);

  Progress progress(*this);
  Order frugal = frugalOrder();
  auto nextFrugal = frugal.begin();
  double now = 0;
  while (progress.order.size() < nodes.size()) {
    for (; !byTime.empty() && (byTime.top().first <= now || byHeight.empty());
         byTime.pop()) {
      if (progress.isDone(byTime.top().second))
        continue;
      now = std::max(now, byTime.top().first);
      byHeight.emplace(-heights[byTime.top().second], byTime.top().second);
    }
    unsigned index = byHeight.top().second;
    if (progress.isDone(index)) {
      byHeight.pop();
      continue;
    }
    // With no register to spare, follow the frugal order, which frees some.
    if (int growth = progress.growth(index);
        growth > 0 && vectorCount(progress.live) + growth > mostRegisters) {
      nextFrugal = std::find_if(nextFrugal, frugal.end(), [&](unsigned each) {
        return !progress.isDone(each);
      });
      assert(nextFrugal != frugal.end() && "an instruction is left to issue");
      index = *nextFrugal;
    }
    now = std::max(now, readyAt[index]);
    progress.issue(index);
    for (unsigned next : nodes[index].after) {
      readyAt[next] = std::max(readyAt[next], now + delay(index, next));
      if (progress.isReady(next))
        byTime.emplace(readyAt[next], next);
    }
    now += 1;
  }
  return std::move(progress.order);
}

void BlockScheduler::trace(
    const Order &order,
    llvm::function_ref<void(unsigned, const RegCounts &)> visit) const {
  // An access reads its operands some time after it issues, so reusing their
  // registers at once would need a wait. ptxas avoids that for about this many
  // instructions, during which the registers count as Draining.
  constexpr size_t drainInstructions = 24;
  std::vector<int> drainedAt(order.size() + drainInstructions + 1);
  std::vector<size_t> readUntil(locals.size());
  int draining = 0;
  Progress progress(*this);
  for (auto [position, index] : llvm::enumerate(order)) {
    RegCounts before = progress.live;
    RegCounts after = progress.issue(index);
    RegCounts live = vectorCount(before) > vectorCount(after) ? before : after;
    draining -= drainedAt[position];
    // A global store of one word from a register is charged a further register
    // pair while it drains.
    if (const MachineInstruction &store = block.instructions[index];
        store.operation.writes && store.operation.space == Space::Global &&
        store.bytes <= 4 && llvm::count_if(store.uses, [&](Reg use) {
                              return kernel.registers[use].regClass !=
                                     RegClass::Predicate;
                            }) > 2) {
      draining += 2;
      drainedAt[position + 1 + drainInstructions] += 2;
    }
    countOf(live, RegClass::Draining) = draining;
    visit(index, live);
    const Operation &operation = block.instructions[index].operation;
    bool isQueued =
        llvm::is_contained({Unit::Memory, Unit::Shared, Unit::Shuffle,
                            Unit::Special, Unit::Convert},
                           operation.unit);
    for (unsigned use : nodes[index].uses) {
      if (isQueued)
        readUntil[use] = position + 1 + drainInstructions;
      if (!progress.isLive(use) && readUntil[use] > position) {
        ++draining;
        ++drainedAt[readUntil[use]];
      }
    }
  }
}

std::vector<Reg> BlockScheduler::liveAt(const Order &order,
                                        unsigned index) const {
  Progress progress(*this);
  for (unsigned each : order) {
    if (each != index || progress.growth(each) >= 0)
      progress.issue(each);
    if (each == index)
      break;
  }
  std::vector<Reg> live;
  llvm::copy_if(block.liveOut, std::back_inserter(live),
                [&](Reg reg) { return !localIndices.contains(reg); });
  for (auto [position, local] : llvm::enumerate(locals))
    if (progress.isLive(position))
      live.push_back(local.reg);
  llvm::erase_if(live, [&](Reg reg) {
    return kernel.registers[reg].regClass == RegClass::Predicate;
  });
  return live;
}

} // namespace kopt
