// A kernel as ptxas would select it: 32-bit registers, fused instructions and
// folded addresses. The register estimate and the latency model both read it.
#pragma once

#include "kernel-opt/Semantics/Operation.h"

namespace llvm {
class BasicBlock;
class Function;
class Instruction;
class Value;
} // namespace llvm

namespace kopt {

using Reg = uint32_t;
/// An immediate or a constant-bank operand, which takes no register.
inline constexpr Reg noReg = UINT32_MAX;

enum class RegClass : uint8_t {
  /// A per-thread register with no other constraint.
  Vector,
  /// A vector register that must lie in an aligned pair or quad.
  Paired,
  /// One word of an argument pointer plus an index. When registers are short,
  /// ptxas can compute it again with one instruction.
  Address,
  /// A 16-bit value, of which ptxas may pack two into a register.
  Half,
  /// One value for the warp, which the uniform datapath could hold.
  Uniform,
  /// Cheap to make again from special registers and constants.
  Rematerializable,
  Predicate,
  /// Dead, but not yet reused, since an access that reads it may still be
  /// queued. No register has this class; it appears only in RegCounts.
  Draining,
};

inline constexpr unsigned regClassCount = 8;

struct MachineRegister {
  RegClass regClass = RegClass::Vector;
  /// The position of the block that defines it.
  unsigned block = 0;
  /// The IR value of which it holds a word.
  const llvm::Value *source = nullptr;
};

struct MachineInstruction {
  Operation operation;
  SmallVector<Reg, 2> defs;
  SmallVector<Reg, 4> uses;
  const llvm::Instruction *source = nullptr;

  /// An access touches `bytes` bytes of `object`, at `base + offsetBytes`.
  const llvm::Value *object = nullptr;
  Reg base = noReg;
  int64_t offsetBytes = 0;
  int64_t bytes = 0;
  /// A load that no store of the kernel can affect.
  bool isInvariant = false;

  bool hasEffect() const {
    return operation.writes || operation.orders || operation.isAsync ||
           operation.unit == Unit::Branch;
  }
};

struct MachinePhi {
  Reg def = noReg;
  /// A predecessor, and the register that comes from it.
  SmallVector<std::pair<unsigned, Reg>, 2> incoming;
};

/// One or more IR blocks, which predication makes into straight-line code.
struct MachineBlock {
  /// The first of the IR blocks that it holds.
  const llvm::BasicBlock *source = nullptr;
  std::vector<MachinePhi> phis;
  std::vector<MachineInstruction> instructions;
  SmallVector<unsigned, 2> predecessors;
  /// If it is a loop body that ptxas would unroll, the iterations that it
  /// holds.
  unsigned copies = 1;
  std::vector<Reg> liveOut;
};

struct MachineKernel {
  llvm::Function *function = nullptr;
  /// In reverse post-order.
  std::vector<MachineBlock> blocks;
  std::vector<MachineRegister> registers;
};

/// Selects instructions for a kernel that Preparer::flatten has prepared. The
/// result is a prediction of ptxas's choices, and may err either way.
MachineKernel selectInstructions(llvm::Function &function, const Arch &arch);

/// Removes what no effect depends on, then fills each block's `liveOut`.
void computeLiveness(MachineKernel &kernel);

/// The space that `pointer` points into, seen through casts and phis. Kernel
/// arguments and loaded pointers are taken to be global.
Space spaceOfPointer(const llvm::Value &pointer);

} // namespace kopt
