// A kernel's IR in a form that is quick to interpret. A replay runs each
// instruction once for every thread, so whatever can be worked out from the IR
// alone is worked out here, once: where each value is kept, the values of
// constants and arguments, and what each branch does to the phi nodes.
#pragma once

#include "Sync/Replay/ReplayMemory.h"

namespace llvm {
class Argument;
class BasicBlock;
} // namespace llvm

namespace kopt {

/// Where one scalar is kept. The leaves of a value have consecutive slots.
using Slot = unsigned;

/// An instruction other than a phi node.
struct DecodedInstruction {
  /// One way out of a branch.
  struct Edge {
    /// The index of the instruction to run next.
    unsigned target = 0;
    /// The assignments to the target's phi nodes, as (to, from).
    SmallVector<std::pair<Slot, Slot>, 0> moves;
  };

  const llvm::Instruction *instruction = nullptr;
  unsigned opcode = 0;
  std::optional<Primitive> primitive;
  Slot result = 0;
  SmallVector<Slot, 3> operands;
  /// How many leaves each operand has. Empty for a `getelementptr`.
  SmallVector<size_t, 3> leafCounts;
  /// The scalars of the result, or of the value that a store writes.
  SmallVector<Leaf, 1> leaves;
  /// A `getelementptr` gives `offsetBytes` plus each operand times its scale.
  /// An `alloca` lies at `offsetBytes` among the thread's local variables.
  SmallVector<int64_t, 3> scales;
  int64_t offsetBytes = 0;
  /// If a `getelementptr` indexes an array of pointers, the array's size.
  int64_t tableBytes = 0;
  unsigned flags = 0;
  Scope scope = Scope::Device;
  /// Of an access: the slot that counts how often the thread has run it.
  Slot visits = 0;
  SmallVector<Edge, 0> edges;
};

class DecodedKernel {
public:
  /// Slots from here on hold constants and arguments, which all threads share.
  static constexpr Slot firstConstant = 1U << 31;

  /// Gives addresses in `memory` to the objects that the kernel names.
  DecodedKernel(const SyncModel &model, const Scenario &scenario,
                ReplayMemory &memory);

  /// The kernel starts at the first.
  ArrayRef<DecodedInstruction> instructions() const { return code; }
  ArrayRef<Datum> constants() const { return constantValues; }
  /// How many slots a thread has of its own. One is spare, for the result of a
  /// last instruction that has none.
  unsigned frameSize() const { return usedSlots + 1; }

private:
  DecodedInstruction decode(const llvm::Instruction &instruction);
  void
  addEdges(DecodedInstruction &branch,
           const llvm::DenseMap<const llvm::BasicBlock *, unsigned> &starts);
  Slot slotOf(const llvm::Value &value);
  SmallVector<Datum, 1> evaluateArgument(const llvm::Argument &parameter) const;
  SmallVector<Datum, 1> evaluateConstant(const llvm::Value &value);

  const SyncModel &model;
  const Scenario &scenario;
  ReplayMemory &memory;
  const llvm::DataLayout &layout;
  std::vector<DecodedInstruction> code;
  llvm::DenseMap<const llvm::Value *, Slot> slots;
  std::vector<Datum> constantValues;
  unsigned usedSlots = 0;
};

} // namespace kopt
