// A parser for PTX instructions, in `asm` statements and in whole modules. It
// only splits the text into instructions and operands.
#pragma once

#include "kernel-opt/Support/Basics.h"

namespace llvm {
class CallBase;
class Value;
} // namespace llvm

namespace kopt {

struct PtxInstruction {
  /// The opcode with its modifiers, such as "ld.shared.v4.f32".
  std::string mnemonic;
  /// As written; a `{...}` vector or `[...]` address is one operand.
  Strings operands;
  /// The `@p` or `@!p` guard without its `@`, if there is one.
  std::string guard;
  /// The labels that stand before it.
  Strings labels;
};

/// `text` with spaces in place of its comments, so that everything else keeps
/// its line and column.
std::string blankPtxComments(StringRef text);

/// Parses one instruction, which has no labels and no final semicolon. Returns
/// nothing if `statement` does not start like one.
std::optional<PtxInstruction> parsePtxInstruction(StringRef statement);

/// Splits at the commas that are outside all brackets.
Strings splitPtxOperands(StringRef text);

/// The parts of `{a, b}` or `a|p`, or the address in `[a]`. With
/// `withCoordinates`, those of a surface's `[surface, {x, y}]` too.
SmallVector<StringRef> elementsOfPtxOperand(StringRef operand,
                                            bool withCoordinates = false);

/// Whether the instruction writes the registers of its first operand.
bool hasDestination(const PtxInstruction &instruction);

/// The instructions of `text`, without comments, scopes and directives.
std::vector<PtxInstruction> parseInlinePtx(StringRef text);

/// The N of an operand that is exactly `$N` or `${N...}`, which is how LLVM IR
/// spells the placeholder `%N` of the source.
std::optional<unsigned> placeholderIndex(StringRef operand);

/// The input of the `asm` statement `call` that a placeholder stands for, or
/// null.
const llvm::Value *asmOperand(const llvm::CallBase &call, StringRef operand);

/// The value of a literal, or of a placeholder for a constant.
std::optional<int64_t> asmConstant(const llvm::CallBase &call,
                                   StringRef operand);

} // namespace kopt
