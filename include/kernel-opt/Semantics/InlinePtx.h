// A parser for the PTX inside `asm` statements. It only splits the text into
// instructions and operands, and leaves it to ptxas to reject bad PTX.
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
