// From LLVM IR back to the author's lines and names.
#pragma once

#include "kernel-opt/Report/Report.h"

namespace llvm {
class DIFile;
class DILocation;
class Function;
class Instruction;
class Value;
} // namespace llvm

namespace kopt {

/// The innermost inlined frame that is not in a compiler or toolkit header.
Location locationOf(const llvm::DILocation *location);

Location locationOf(const llvm::DIFile *file, unsigned line);

/// The calls through which an instruction was inlined, innermost first, from
/// the frame that locationOf gives outwards.
std::vector<Note> callersOf(const llvm::Instruction &instruction);

/// An instruction with no line borrows one from its first user that has one.
Location locationOf(const llvm::Instruction &instruction);

/// Without debug information, only the module's source file.
Location locationOf(const llvm::Function &function);

/// The variable that `value` holds or is the storage of, or "".
std::string variableName(const llvm::Value &value);

} // namespace kopt
