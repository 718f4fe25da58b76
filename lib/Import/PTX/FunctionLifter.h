// The state in which one function's statements are lifted. Operands.cpp reads
// and writes registers, and each of the other Lift*.cpp files has one group of
// instructions.
#pragma once

#include "Import/PTX/SourceLines.h"
#include "kernel-opt/Semantics/InlinePtx.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/NoFolder.h"

namespace kopt::ptx {

using llvm::Value;

/// Whether a parameter is passed through memory, and not as one number.
inline bool isAggregate(const Variable &variable) {
  return variable.elements || variable.lanes > 1;
}

/// `float` or `double` for those two, and otherwise an integer.
llvm::Type *typeOf(ScalarType type, llvm::LLVMContext &context);

/// Adds a variable of shared, global or constant memory to `module`.
llvm::GlobalVariable *createGlobal(const Variable &variable,
                                   llvm::Module &module);

/// The NVPTX address space of an access to `space`.
unsigned addressSpaceOf(std::optional<StateSpace> space);

/// An instruction, with its mnemonic taken apart.
struct Instruction : PtxInstruction {
  explicit Instruction(PtxInstruction parsed);
  Instruction(const Instruction &) = delete;

  bool has(StringRef word) const { return llvm::is_contained(modifiers, word); }
  /// Whether it has no other modifier than these and its types.
  bool hasOnly(std::initializer_list<StringRef> words) const;

  StringRef opcode;
  /// The words after the opcode, apart from the types.
  SmallVector<StringRef> modifiers;
  SmallVector<ScalarType, 2> types;
};

class FunctionLifter {
public:
  FunctionLifter(const Module &syntax, const Function &source,
                 llvm::Function &function,
                 const llvm::StringMap<llvm::GlobalValue *> &globals,
                 SourceLines &lines);

  Error lift();

private:
  /// What a name stands for.
  struct Binding {
    const Variable *variable = nullptr;
    /// The slot of a register or a scalar parameter. It holds an integer.
    llvm::AllocaInst *slot = nullptr;
    /// The address of anything else.
    Value *address = nullptr;
  };
  struct Scope {
    llvm::StringMap<Binding> names;
    /// Declarations such as `%r<100>`, by their prefix.
    llvm::StringMap<const Variable *> ranges;
    llvm::StringMap<llvm::BasicBlock *> labels;
  };

  // Operands.cpp. After an error these go on with a zero of the right type.
  void fail(StringRef part, const Twine &message);
  llvm::AllocaInst *createSlot(llvm::Type *type, const Twine &name = "");
  Binding declare(const Variable &variable, StringRef name, unsigned scope);
  std::optional<Binding> lookUp(StringRef name);
  /// The registers of `{a, b}`, of `a|p` or of a vector, or the one operand.
  Strings elementsOf(StringRef operand);
  Value *readSpecialRegister(StringRef name);
  Value *addressOf(const Binding &binding);
  /// As an integer of its own width. A constant has that of `type`.
  Value *readBits(StringRef operand, ScalarType type);
  Value *read(StringRef operand, ScalarType type);
  /// The integer in `[base + offset]`, without the brackets.
  Value *readAddress(StringRef text) { return readBits(text, {.bits = 64}); }
  Value *toPointer(Value *address, std::optional<StateSpace> space);
  Value *toBits(Value *value);
  llvm::AllocaInst *slotOf(StringRef name);
  /// A wider register gets `value` extended.
  void write(StringRef name, Value *value, bool isSigned = false);
  /// Fails unless the instruction has this many operands.
  bool hasOperands(const Instruction &instruction, size_t count);

  // LiftControl.cpp.
  void bindParameters();
  void liftStatement();
  void liftUnguarded(const Instruction &instruction);
  llvm::BasicBlock *createBlock();
  llvm::BasicBlock *blockOf(StringRef label);
  void liftIndirectBranch(const Instruction &instruction);
  void liftCall(const Instruction &instruction);
  void liftReturn();
  void promoteRegisters();

  // LiftArithmetic.cpp. These give null or false for a form that they lack.
  bool liftArithmetic(const Instruction &instruction);
  Value *computeInteger(const Instruction &instruction);
  Value *multiply(const Instruction &instruction, Value *a, Value *b);
  Value *shift(const Instruction &instruction, Value *value);
  Value *computeBitField(const Instruction &instruction);
  Value *computeFloat(const Instruction &instruction);
  Value *convert(const Instruction &instruction);
  bool liftComparison(const Instruction &instruction);
  bool liftMove(const Instruction &instruction);

  // LiftMemory.cpp.
  bool liftAccess(const Instruction &instruction);
  bool liftParameterAccess(const Instruction &instruction, StringRef address,
                           StringRef data);
  bool liftBlockBarrier(const Instruction &instruction);
  void liftAsInlineAsm(const Instruction &instruction);
  llvm::CallInst *emitAsm(StringRef text, ArrayRef<llvm::Type *> results,
                          ArrayRef<Value *> inputs, bool hasEffects,
                          size_t tiedInputs = 0);

  const Module &syntax;
  const Function &source;
  llvm::Function &function;
  const llvm::StringMap<llvm::GlobalValue *> &globals;
  SourceLines &lines;
  /// Constants are not folded, so that a variable's address stays an
  /// instruction which `recoverPointers` can follow.
  llvm::IRBuilder<llvm::NoFolder> builder;
  std::vector<Scope> scopes;
  std::vector<llvm::AllocaInst *> registers;
  const Statement *statement = nullptr;
  std::string error;
};

} // namespace kopt::ptx
