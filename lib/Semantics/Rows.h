// The rows that say what each instruction does to memory and to other threads.
// Each names the section of the PTX ISA manual that it follows.
#pragma once

#include "kernel-opt/Semantics/Operation.h"
#include "kernel-opt/Semantics/Primitive.h"
#include "llvm/IR/IRBuilder.h"

namespace kopt {

/// Registers hold 64 bits, whatever their type.
llvm::Value *toBits(llvm::IRBuilderBase &builder, llvm::Value *value);
llvm::Value *fromBits(llvm::IRBuilderBase &builder, llvm::Value *bits,
                      llvm::Type *type);

/// One instruction or intrinsic call that is being rewritten.
struct Site {
  Site(llvm::IRBuilderBase &builder, StringRef name, bool isIntrinsic);

  bool has(StringRef word) const { return llvm::is_contained(words, word); }
  /// The word after the first `word`, or "".
  StringRef after(StringRef word) const;
  /// The width of the last type among the words, such as 32 for `u32`.
  unsigned typeBits() const;
  /// The scope among the words; the device's if there is none.
  llvm::SyncScope::ID scopeId() const;

  llvm::Value *number(int64_t value) const { return builder.getInt64(value); }
  /// An input; a missing one makes the instruction unknown.
  llvm::Value *in(size_t index);
  llvm::Value *in(size_t index, unsigned bits);
  llvm::Value *special(SpecialRegister which, unsigned axis = 0) const;
  llvm::Value *emit(Primitive primitive, unsigned flags,
                    ArrayRef<llvm::Value *> operands = {}) const;
  /// Gives the next result.
  void give(llvm::Value *value) { results.push_back(toBits(builder, value)); }

  llvm::IRBuilderBase &builder;
  StringRef name;
  /// The name, split at dots, colons and underscores.
  SmallVector<StringRef, 8> words;
  /// An intrinsic's operands may come in another order than PTX's.
  bool isIntrinsic;
  /// An address is one input, and a vector one for each element.
  SmallVector<llvm::Value *> inputs;
  /// For each input of PTX, its text.
  SmallVector<StringRef> spellings;
  /// The elements of PTX's first source operand.
  size_t firstVectorLength = 1;
  /// What the destination of a warpgroup product holds before it.
  SmallVector<llvm::Value *> accumulators;
  size_t resultCount = 0;
  /// Those that a row leaves out may be anything.
  SmallVector<llvm::Value *> results;
  bool isUnderstood = true;
};

struct Row {
  /// Opcodes, separated by spaces.
  StringRef opcodes;
  void (*expand)(Site &);
};

ArrayRef<Row> arithmeticRows();
ArrayRef<Row> syncRows();
ArrayRef<Row> memoryRows();
ArrayRef<Row> asyncRows();

/// The value of a special register such as "tid.x"; null if it is none.
llvm::Value *readSpecialRegister(const Site &site, StringRef name);

/// Applies the row for `site`, or marks it as unknown, and fills its results.
void expandSite(Site &site);

/// Rewrites an `asm` statement before `call`, and returns its results.
SmallVector<llvm::Value *> expandInlinePtx(llvm::CallBase &call);

} // namespace kopt
