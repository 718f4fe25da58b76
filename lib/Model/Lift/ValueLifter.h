// The term of each LLVM value.
//
// An aggregate or a vector is taken apart into its scalars, the leaves, and has
// a term for each. An integer is its signed value, a float its bits, and a
// pointer the base of its object plus an offset.
//
//   float *p = out + blockIdx.x * 128;  // &out + 512 * blockIdx.x
//   float y = x * x;                    // fmul(x, x), an unknown function
//
// An operation that is not modelled is an unknown function of its operands,
// which allows every result that the real one can give. IntegerArithmetic.h
// says what is assumed about overflow.
#pragma once

#include "Model/Lift/IntegerArithmetic.h"
#include "Model/Lift/LaneTables.h"
#include "Model/Lift/PointerResolver.h"
#include "llvm/IR/Operator.h"

namespace kopt::lift {

/// A term for each leaf of a value, in the order of `leavesOf`.
using Leaves = SmallVector<Term, 1>;

class ValueLifter {
public:
  /// `parameters` has the term of each integer parameter, and null for others.
  ValueLifter(SyncModel &model, std::vector<Term> parameters,
              KnownLaunch &launch, EventRecorder &recorder,
              UnknownValues &unknowns, PointerResolver &pointers,
              LaneTables &laneTables);

  /// An instruction has what `define` last gave it. Constants and parameters
  /// are lifted on first use.
  Leaves valueOf(const llvm::Value &value);
  Term scalarOf(const llvm::Value &value) { return valueOf(value).front(); }
  void define(const llvm::Value &value, Leaves leaves) {
    values[&value] = std::move(leaves);
  }

  /// The result of an instruction or a constant expression that has no effects,
  /// from the values of its operands.
  Leaves compute(const llvm::User &user);

  /// Null unless the parameter is an integer.
  Term parameter(const llvm::Argument &argument) const {
    return parameters[argument.getArgNo()];
  }
  /// Has effect on the instructions that are lifted afterwards.
  void replaceParameter(const llvm::Argument &argument, Term term);

private:
  Leaves liftConstantOrParameter(const llvm::Value &value);
  Term liftAddress(const llvm::GEPOperator &step);
  Term liftLeaf(const llvm::User &user, ArrayRef<Term> operands, unsigned bits);
  Term liftIntegerLeaf(const llvm::User &user, ArrayRef<Term> operands,
                       unsigned bits);
  Term liftComparison(const llvm::ICmpInst &comparison,
                      ArrayRef<Term> operands);
  Term liftCast(const llvm::User &user, Term operand, unsigned bits);
  Term liftShiftPair(const llvm::User &user, Term amount, unsigned bits);
  Term packedFieldOf(const llvm::Value &value, unsigned low, unsigned bits,
                     unsigned depth = 0);

  const SyncModel &model;
  TermPool &pool;
  const llvm::DataLayout &layout;
  UnknownValues &unknowns;
  PointerResolver &pointers;
  LaneTables &laneTables;
  IntegerArithmetic arithmetic;
  std::vector<Term> parameters;
  llvm::DenseMap<const llvm::Value *, Leaves> values;
};

} // namespace kopt::lift
