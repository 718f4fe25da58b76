// Rewrite rules, which say what each GPU instruction does to memory and to
// other threads.
//
// One operation has several spellings: `__syncwarp()` is an NVVM intrinsic, a
// library may write `bar.warp.sync` in inline PTX, and an MLIR operation lowers
// to one of those two. A rule rewrites every spelling as plain LLVM IR and the
// primitives of Primitive.h, so no engine of the verifier knows an instruction
// by name. An instruction that has no rule becomes Primitive::Unknown, which
// makes the verdict `unknown`, unless the table of Operation.cpp says that it
// has no effect.
//
// To add an instruction, such as
//
//   discard.global.L2 [address], 128;
//
// which leaves those bytes undefined, and so is a write:
//
// 1. Write a function of a Site in ArithmeticRules.cpp, MemoryRules.cpp,
//    SyncRules.cpp, AsyncRules.cpp or TensorCoreRules.cpp. Its comment names
//    the section of the PTX ISA manual that it follows.
//
//      /// "Data Movement and Conversion Instructions: discard".
//      static void discard(Site &site) {
//        site.emit(Primitive::Access, Writes,
//                  {site.in(0), site.in(1), site.anyValue()});
//      }
//
//    The prover and the replay both trust the rule, so neither would notice a
//    wrong one. Clear `isUnderstood` for each form that it does not cover.
// 2. Add `{"discard", discard}` to the table at the end of that file.
// 3. If the intrinsic touches no memory and is not convergent, `expandCall`
//    takes it for arithmetic and applies no rule; list it there. If the PTX has
//    no destination and its first operand is not an `[address]`, list it in
//    `hasDestination` of InlinePtx.cpp.
// 4. Add a faulty kernel and its corrected version to test/Semantics.
//
// What the instruction costs, for the performance analyses, goes in the table
// of Operation.cpp.
#pragma once

#include "kernel-opt/Semantics/Operation.h"
#include "kernel-opt/Semantics/Primitive.h"
#include "llvm/IR/IRBuilder.h"

namespace kopt {

/// Rules hold every value as an `i64`, whatever its type. An integer is
/// sign-extended, a predicate is 0 or 1, and a pointer or float gives its bits.
llvm::Value *toBits(llvm::IRBuilderBase &builder, llvm::Value *value);
llvm::Value *fromBits(llvm::IRBuilderBase &builder, llvm::Value *bits,
                      llvm::Type *type);

/// Gives a load the flag IsNonCoherent, in the way that clang marks `__ldg`.
void markNonCoherent(llvm::LoadInst &load);

/// One PTX instruction or intrinsic call, as its rule sees it.
struct Site {
  Site(llvm::IRBuilderBase &builder, StringRef name, bool isIntrinsic);

  bool has(StringRef word) const { return llvm::is_contained(words, word); }
  /// The word after the first `word`, or "".
  StringRef after(StringRef word) const;
  /// The width of the last type among the words, such as 32 for `u32`.
  unsigned typeBits() const;
  /// The scope among the words; the device's if there is none.
  llvm::SyncScope::ID scopeId() const;

  /// An input, as an `i64`. Asking for one that is missing clears
  /// `isUnderstood`.
  llvm::Value *in(size_t index);
  /// The same, as an integer of `bits`.
  llvm::Value *in(size_t index, unsigned bits);
  llvm::Value *number(int64_t value) const { return builder.getInt64(value); }
  llvm::Value *special(SpecialRegister which, unsigned axis = 0) const;
  /// A value about which the verifier may assume nothing.
  llvm::Value *anyValue() const {
    return emitPrimitive(builder, Primitive::Varying, {});
  }
  /// Adds a primitive whose first operand is `flags`, and returns its result.
  llvm::Value *emit(Primitive primitive, unsigned flags,
                    ArrayRef<llvm::Value *> operands = {}) const;
  /// Says who must run the instruction together: NeedsWholeWarp,
  /// NeedsWarpgroup, or IsWarpUniform for the lanes that have not exited.
  void require(PrimitiveFlag threads) const {
    emit(Primitive::Ballot, threads, {number(-1), number(0)});
  }
  /// Emits code that runs only if `condition` holds.
  void emitIf(llvm::Value *condition, llvm::function_ref<void()> emit) const;
  /// Whether an input is a pointer, or is in PTX's brackets.
  bool isAddress(size_t index) const {
    return llvm::is_contained(addressInputs, index);
  }
  /// Sets the instruction's next result.
  void give(llvm::Value *value) { results.push_back(toBits(builder, value)); }

  llvm::IRBuilderBase &builder;
  /// PTX's mnemonic, or the intrinsic's name without "llvm.nvvm.".
  StringRef name;
  /// The name, split at dots, colons and underscores. That makes the spellings
  /// alike: PTX has `cp.async.wait_all`, and NVVM `cp.async.wait.all`.
  SmallVector<StringRef, 8> words;
  /// An intrinsic's operands may come in another order than PTX's.
  bool isIntrinsic;
  /// An address is one input, and a vector one for each element.
  SmallVector<llvm::Value *> inputs;
  SmallVector<size_t, 2> addressInputs;
  /// For PTX, the text of each input.
  SmallVector<StringRef> spellings;
  /// For PTX, how many inputs its first source operand makes.
  size_t firstVectorLength = 1;
  /// For a wgmma, what its destination registers hold before it.
  SmallVector<llvm::Value *> accumulators;
  size_t resultCount = 0;
  /// Those that the rule leaves out become unknown values.
  SmallVector<llvm::Value *> results;
  /// If false, the instruction also gets effects that are not modelled.
  bool isUnderstood = true;
};

struct RewriteRule {
  /// The first words of the instructions that it is for, separated by spaces.
  StringRef opcodes;
  void (*expand)(Site &);
};

ArrayRef<RewriteRule> arithmeticRules();
ArrayRef<RewriteRule> syncRules();
ArrayRef<RewriteRule> memoryRules();
ArrayRef<RewriteRule> asyncRules();
ArrayRef<RewriteRule> tensorCoreRules();

/// Rewrites PTX that computes with 16-bit floats, or that packs or unpacks a
/// register. Returns false for any other instruction.
bool expandHalfArithmetic(Site &site);

/// Emits code for each block of the cluster that a multicast `mask` names.
void forEachBlockIn(Site &site, llvm::Value *mask,
                    llvm::function_ref<void(llvm::Value *rank)> emit);

/// The shared address in the matrix descriptor that is input `index`.
llvm::Value *addressInDescriptor(Site &site, size_t index);

/// The value of a special register such as "tid.x"; null for any other name.
llvm::Value *readSpecialRegister(const Site &site, StringRef name);

/// Whether the table of Operation.cpp knows that the instruction touches no
/// memory, orders nothing and is no shuffle.
bool isPure(StringRef mnemonic);

/// Applies the rule for `site`, or marks it as unknown, and fills its results.
void expandSite(Site &site);

/// Of the requirements that `Site::require` has added to a basic block, drops
/// those that another implies.
void dropImpliedRequirements(llvm::Function &function);

/// Gives the flag AtAnySite to the barrier intrinsics that are not `.aligned`,
/// if threads may reach different ones.
void relaxBarrierSites(llvm::Function &function);

/// Fills in each `setmaxnreg`'s count of the registers at the kernel's start.
void findStartingRegisters(llvm::Function &kernel);

/// Emits the rewritten `asm` statement before `call`, and returns its results.
SmallVector<llvm::Value *> expandInlinePtx(llvm::CallBase &call);

} // namespace kopt
