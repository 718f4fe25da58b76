// The orders in which ptxas could issue a block, and the registers they hold.
#pragma once

#include "kernel-opt/Model/Machine.h"
#include "llvm/ADT/DenseMap.h"

namespace kopt {

/// Positions in a block's instruction list.
using Order = std::vector<unsigned>;

/// Registers of each class.
using RegCounts = std::array<int, regClassCount>;

/// Cycles from an instruction's issue to its result, with cache hits.
double latencyOf(const MachineInstruction &instruction, const Timing &timing);

/// The dependence graph of one block, and some orders that respect it.
class BlockScheduler {
public:
  BlockScheduler(const MachineKernel &kernel, const MachineBlock &block);

  Order sourceOrder() const;

  /// Aims at the fewest registers, by computing each value just before its use.
  Order frugalOrder() const;

  /// Aims at the shortest time, by starting long-latency instructions early,
  /// for as long as at most `mostRegisters` are live.
  Order eagerOrder(const Timing &timing, int mostRegisters) const;

  /// Calls `visit` for each instruction with what is live while it runs: the
  /// larger of what is live before it and after it.
  void trace(const Order &order,
             llvm::function_ref<void(unsigned, const RegCounts &)> visit) const;

  /// The registers that `trace` counts at instruction `index`.
  std::vector<Reg> liveAt(const Order &order, unsigned index) const;

private:
  class Progress;

  struct Node {
    SmallVector<unsigned, 4> before;
    SmallVector<unsigned, 4> after;
    /// Positions in `locals`.
    SmallVector<unsigned, 4> uses;
    SmallVector<unsigned, 2> defs;
  };

  /// A register that the block reads or writes.
  struct Local {
    Reg reg;
    RegClass regClass;
    std::optional<unsigned> definer;
    /// The instructions that read it, plus one if it is live after the block.
    int readers = 0;
  };

  void addEdge(unsigned from, unsigned to);
  void addMemoryEdges();

  const MachineKernel &kernel;
  const MachineBlock &block;
  std::vector<Node> nodes;
  std::vector<Local> locals;
  llvm::DenseMap<Reg, unsigned> localIndices;
  RegCounts liveIn{};
};

} // namespace kopt
