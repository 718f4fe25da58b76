// Predicts the machine instructions that ptxas will make of a kernel's LLVM IR.
//
// IR values are a poor guide to registers and instructions. In
//
//   out[i] = a * in[i] + b;
//
// the arguments are read from the constant bank and take no register, each
// address is one IMAD.WIDE into a register pair, and the arithmetic is one
// FFMA. The selector splits every value into 32-bit words, and makes the
// fusions, the predication and the unrolling that ptxas usually makes.
//
// It records only each instruction's unit, operands and results, not what it
// computes. The result is an estimate that may err either way, for the register
// estimate and the latency model; docs/measurements.md gives the measured
// error.
#pragma once

#include "kernel-opt/Model/Machine.h"
#include "kernel-opt/Model/Uniformity.h"
#include "llvm/Analysis/LoopInfo.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/Instructions.h"

namespace kopt {

/// A value's registers, low word first.
using Regs = SmallVector<Reg, 4>;

class Selector {
public:
  Selector(llvm::Function &function, const Arch &arch);
  MachineKernel run();

private:
  /// A pointer's registers, and a constant that its users fold in.
  struct Address {
    Regs regs;
    int64_t offsetBytes = 0;
  };

  /// The 32-bit registers that a value of `type` takes.
  unsigned wordsOf(llvm::Type *type) const;
  /// One entry for each word, which is `noReg` for a constant or an argument.
  Regs regsOf(const llvm::Value *value) const;
  Regs regsOfOperands(llvm::User::const_op_range operands) const;
  /// The class of a word of `source` if it is held in a per-thread register.
  RegClass vectorClassOf(const llvm::Value &source) const;
  Reg newReg(const llvm::Value &source);
  /// Appends an instruction for `current` and returns its results.
  Regs emit(const Operation &operation, unsigned results, ArrayRef<Reg> uses);
  Reg emit(Unit unit, ArrayRef<Reg> uses) {
    return emit({unit}, 1, uses).front();
  }
  MachineInstruction &lastEmitted() {
    return kernel.blocks[blockIndex].instructions.back();
  }

  Regs select(const llvm::Instruction &instruction);
  Regs selectAggregate(const llvm::Instruction &instruction);

  // SelectBlocks.cpp
  unsigned unrollFactorOf(ArrayRef<const llvm::BasicBlock *> hyperblock) const;
  void selectOneCopy(ArrayRef<const llvm::BasicBlock *> hyperblock);
  Regs selectJoin(const llvm::PHINode &phi);
  void selectBlock(ArrayRef<const llvm::BasicBlock *> hyperblock);

  // SelectArithmetic.cpp
  const llvm::Instruction *
  fusable(const llvm::Value *operand,
          std::initializer_list<unsigned> opcodes) const;
  Regs elementwise(const Operation &operation,
                   ArrayRef<const llvm::Value *> operands);
  Regs selectFloat(const llvm::Instruction &instruction);
  Regs selectInteger(const llvm::Instruction &instruction);
  Regs selectWideInteger(const llvm::Instruction &instruction);
  Regs selectCast(const llvm::CastInst &cast);
  Regs narrowed(const llvm::Value *value) const;
  Regs addScaled(Regs base, const llvm::Value *index, bool isShift);

  // SelectMemory.cpp
  Regs selectAddress(const llvm::GetElementPtrInst &address);
  Regs selectAccess(const llvm::Value &pointer, llvm::Type *type,
                    const llvm::Value *stored, bool reads);
  Regs materialized(Regs regs);
  Regs selectCall(const llvm::CallBase &call);
  Regs selectInlinePtx(const llvm::CallBase &call);
  Regs selectOperation(const llvm::CallBase &call, Operation operation);

  const Arch &arch;
  const llvm::DataLayout &layout;
  llvm::DominatorTree dominators;
  llvm::LoopInfo loops;
  Uniformity uniformity;
  MachineKernel kernel;
  llvm::DenseMap<const llvm::Value *, Address> values;
  /// Addresses already built in this block for a kernel's pointer arguments.
  llvm::DenseMap<const llvm::Value *, Regs> materializedPointers;
  /// The IR instruction that is being selected.
  const llvm::Instruction *current = nullptr;
  /// If it is an address, the constant offset that it leaves to its users.
  int64_t currentOffsetBytes = 0;
  /// The predicate of the code being selected, which is an operand of its
  /// accesses.
  Reg guard = noReg;
  unsigned blockIndex = 0;
  /// False in all but the last iteration of an unrolled loop body.
  bool isLastCopy = true;
};

} // namespace kopt
