// One thread's SSA values in a replay, and the instructions that only compute a
// value from others.
#pragma once

#include "Sync/Replay/DecodedKernel.h"

namespace kopt {

class Frame {
public:
  explicit Frame(const DecodedKernel &kernel)
      : slots(kernel.frameSize()), constants(kernel.constants()) {}

  const Datum &operator[](Slot slot) const {
    return slot >= DecodedKernel::firstConstant
               ? constants[slot - DecodedKernel::firstConstant]
               : slots[slot];
  }
  void set(Slot slot, Datum value) {
    assert(slot < slots.size() && "only an instruction's slots are written");
    slots[slot] = value;
  }

  size_t size() const { return slots.size(); }

  /// Counts one more run of an access by this thread.
  void countVisit(const DecodedInstruction &access) {
    ++slots[access.visits].bits;
  }
  unsigned visitsOf(const DecodedInstruction &access) const {
    return slots[access.visits].bits;
  }

  /// Assigns the phi nodes of the edge's target, all at once.
  void takeEdge(const DecodedInstruction::Edge &edge);
  /// Runs a `getelementptr`.
  void computeAddress(const DecodedInstruction &step);

  using AccumulatorCallback = llvm::function_ref<void(const Datum &)>;
  /// Runs any other instruction that has no effect. The result of one that is
  /// not modelled is invented. `onAccumulator` is called for each result of a
  /// wgmma that the instruction computes with, as opposed to merely moves.
  void compute(const DecodedInstruction &step,
               AccumulatorCallback onAccumulator);

  /// The first leaf that an insertion or an extraction concerns.
  size_t firstAffectedLeaf(const DecodedInstruction &step) const;

private:
  /// One leaf of an operand. A scalar operand serves for every leaf.
  const Datum &leafOf(const DecodedInstruction &step, size_t operand,
                      size_t leaf) const {
    return (*this)[step.operands[operand] +
                   std::min(leaf, step.leafCounts[operand] - 1)];
  }
  Datum computeLeaf(const DecodedInstruction &step, size_t leaf,
                    AccumulatorCallback onAccumulator) const;
  /// A bit cast between values with different numbers of leaves.
  void reinterpret(const DecodedInstruction &step);

  std::vector<Datum> slots;
  ArrayRef<Datum> constants;
};

} // namespace kopt
