// Adds to the lifting of each instruction what a SafetyModel has besides.
#pragma once

#include "Model/IndexUses.h"
#include "Model/Lift/SafetyModel.h"
#include "Model/Lift/ShuffleLifter.h"
#include "Model/PureBranches.h"

namespace kopt::lift {

class SafetyLifter {
public:
  SafetyLifter(SyncModel &model, const llvm::DominatorTree &dominators,
               const WrappingUses &wrapping, EventRecorder &recorder,
               ValueLifter &values, ShuffleLifter &shuffles)
      : model(model), uses(model.kernel, dominators),
        pureBranches(model.kernel), wrapping(wrapping), recorder(recorder),
        values(values), shuffles(shuffles) {}

  /// `liftPlainly` lifts the instruction as any model does.
  void lift(const llvm::Instruction &instruction,
            llvm::function_ref<void()> liftPlainly);

private:
  struct Overflow {
    Term condition;
    bool isMeant = false, isDoubtful = false;
  };

  void liftIndex(const llvm::Instruction &instruction,
                 llvm::function_ref<void()> liftPlainly);
  bool isWrappingMeant(const llvm::Instruction &instruction, Term value) const;
  void checkOperands(const llvm::Instruction &instruction);
  void checkResult(const llvm::Instruction &instruction);
  bool checkNarrowCounter(const llvm::Instruction &step);
  void add(const llvm::Instruction &instruction, Overflow overflow);
  void recordOverflows(const llvm::BasicBlock &block);

  bool isDoubtful(const llvm::Instruction &instruction,
                  const llvm::Value &operand) const;

  /// The condition that an unwritten variable's value goes into `term`.
  Term whenUnwritten(Term term);
  void checkUnwritten(const llvm::Instruction &instruction, size_t firstEvent);

  SyncModel &model;
  const IndexUses uses;
  PureBranches pureBranches;
  const WrappingUses &wrapping;
  EventRecorder &recorder;
  ValueLifter &values;
  ShuffleLifter &shuffles;
  /// By the block at whose end they are recorded, and then by instruction.
  llvm::DenseMap<
      const llvm::BasicBlock *,
      llvm::MapVector<const llvm::Instruction *, SmallVector<Overflow, 1>>>
      overflows;
  /// The variable of each mark (Normalize/CheckedLocals.h).
  llvm::DenseMap<const llvm::Instruction *, Term> marks;
  llvm::DenseMap<Term, Term> unwritten;
};

} // namespace kopt::lift
