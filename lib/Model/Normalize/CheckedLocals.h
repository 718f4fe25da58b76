// Keeps the faults of local variables through their promotion to registers.
//
//   float sum;  if (i < n) sum = in[i];  out[i] = sum;
//   float a[4];  a[4] = 0;
//
// LLVM may give the unwritten `sum` any value, and deletes the store to `a[4]`.
// So each variable starts out holding a mark, which is a value like any other,
// and one that is accessed beyond its end stays in memory.
#pragma once

#include "kernel-opt/Model/Prepare.h"

namespace llvm {
class Instruction;
class Value;
} // namespace llvm

namespace kopt {

/// Stores a mark in each variable where it is declared. It reads the debug
/// records, if there are any.
void markUnwrittenLocals(llvm::Function &function);

/// Gives each access the alignment of its type in the source, where the front
/// end has noted one (Frontend/CastAlignments.h).
void restoreCastAlignments(llvm::Function &function);

struct UnwrittenMark {
  StringRef variable;
  /// The bytes may be padding, which a copy of the struct moves to no harm.
  bool mayBePadding = false;
};
/// Nothing unless `instruction` is a mark.
std::optional<UnwrittenMark> markOf(const llvm::Instruction &instruction);
/// The mark that is stored in a variable which has stayed in memory, or null.
const llvm::Instruction *markIn(const llvm::Value &variable);

/// Gives a use to each operand of an instruction, such as `mma`, whose rule
/// does not compute its results from them.
void keepOperandsOfInstructions(llvm::Function &kernel);

bool isKeptOperand(const llvm::Instruction &use);

/// SROA and instruction simplification, but for the variables that must stay.
void promoteCheckedLocals(llvm::Function &function, const Preparer &preparer);

} // namespace kopt
