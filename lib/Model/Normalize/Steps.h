// The normaliser's steps that have files of their own.
#pragma once

#include "Model/Assumptions.h"
#include "kernel-opt/Model/Normalize.h"

namespace kopt {

/// Marks a volatile access that is atomic only because its array has a flag.
inline constexpr StringRef besideFlagMetadata = "kopt.beside_flag";

/// Marks an `llvm.assume` that stands for an abort, on the way to which the
/// thread has done something that can race.
inline constexpr StringRef afterWorkMetadata = "kopt.after_work";

/// Records that a step has taken a shortcut, for the lifter to list.
void noteAssumption(llvm::Function &kernel, Assumption assumption);
SmallVector<Assumption> notedAssumptions(const llvm::Function &kernel);

/// Rewrites a multiplication and a shift that stand for a division as that.
void recognizeMagicDivisions(llvm::Function &kernel);

/// Makes constants of the addresses that `tcgen05.alloc` gives. Returns whether
/// the kernel uses tensor memory.
bool placeTensorMemory(llvm::Function &kernel);

/// For optimised code: keeps a thread from loading what it would throw away.
void limitLoadsToTheirUses(llvm::Function &kernel);

/// Makes a return of PTX's `exit`, and an `unreachable` of `trap`.
void lowerExitsAndTraps(llvm::Function &kernel);

/// Replaces each branch to a certain abort by an `llvm.assume`. The accesses
/// and barriers on the way to the abort stay.
void assumeNoAbort(llvm::Function &kernel);

/// Leaves a mark for each string that a `printf` reads.
void markPrintedStrings(llvm::Function &kernel);
bool isPrintedString(const llvm::Instruction &instruction);
/// Replaces those marks by loops that read the strings.
void readPrintedStrings(llvm::Function &kernel);

/// Moves the arrays in local objects to allocas of their own. Returns whether
/// there was any.
bool splitMemberArrays(llvm::Function &kernel);

} // namespace kopt
