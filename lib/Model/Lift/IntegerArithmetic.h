// LLVM's fixed-width integer operations as terms over the mathematical
// integers.
//
// An exact translation would wrap every result modulo 2^32, and then no index
// would be linear. So an integer stands for its signed value, and index
// arithmetic is taken not to overflow. Only what an author may mean to wrap
// does wrap: narrow types, hashes, packed fields, and whatever overflows for
// certain, given the launch.
//
//   int i = blockIdx.x * blockDim.x + threadIdx.x;  // a polynomial
//   unsigned char stage = k + 1;                    // modulo 256
//   unsigned hash = key * 2654435761u;              // modulo 2^32
//
// The terms are exact for each launch in which no index overflows, which is an
// assumption of every proof.
//
// An unsigned operation has a case for a set top bit, which would burden every
// `threadIdx.x < n`. For an argument that case is left out, as a listed
// assumption, unless the host sets the bit or the kernel looks for it.
#pragma once

#include "Model/Lift/KnownLaunch.h"
#include "Model/Lift/UnknownValues.h"
#include "llvm/IR/InstrTypes.h"
#include "llvm/IR/Intrinsics.h"

namespace kopt::lift {

/// `value` modulo 2^bits, as a signed number. A single bit is 0 or 1.
Term wrapToSigned(Term value, unsigned bits);

/// The unsigned value of the `bits` bits whose signed value is `term`. No term
/// can hold that for 64 bits, so those keep their signed value.
Term asUnsigned(Term term, unsigned bits);

/// Exact for operands that are within their type.
Term compareIntegers(llvm::CmpInst::Predicate predicate, Term a, Term b,
                     unsigned bits);

/// Null if the intrinsic is not modelled, or not for these operands.
Term liftIntegerIntrinsic(llvm::Intrinsic::ID id, ArrayRef<Term> operands,
                          unsigned bits);

/// The operations that may need an unknown value or an assumption.
class IntegerArithmetic {
public:
  IntegerArithmetic(SyncModel &model, KnownLaunch &launch,
                    EventRecorder &recorder, UnknownValues &unknowns)
      : model(model), launch(launch), recorder(recorder), unknowns(unknowns) {}

  /// `opcode` is that of an integer BinaryOperator of at most 64 bits.
  Term binary(unsigned opcode, Term a, Term b, unsigned bits,
              bool hasNoSignedWrap);

  /// Keeps the whole value if it looks like an index.
  Term truncate(Term value, unsigned bits);

  /// As `compareIntegers` and `asUnsigned`, but these may assume that an
  /// argument's top bit is clear.
  Term compare(llvm::CmpInst::Predicate predicate, Term a, Term b,
               unsigned bits);
  Term zeroExtend(Term term, unsigned bits);

private:
  Term signBitOf(Term term);
  bool assumePositive(Term divisor);
  Term divide(unsigned opcode, Term a, Term b, unsigned bits);
  void noteUseOfAddressBits(Term value);

  SyncModel &model;
  KnownLaunch &launch;
  EventRecorder &recorder;
  UnknownValues &unknowns;
};

} // namespace kopt::lift
