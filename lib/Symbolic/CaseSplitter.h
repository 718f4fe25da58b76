// Makes an operation linear by listing the values of one of its operands.
//
// In a reduction, `stride` is 1, 2, 4 and so on, and the index is a product:
//
//   sums[2 * stride * t] += sums[2 * stride * t + stride];
//
// `stride * t` becomes `stride <= 1 ? t : stride <= 2 ? 2 * t : ...`, in which
// every branch is linear. The cases cover the operand's whole range, so the
// result has the same value as the term.
#pragma once

#include "kernel-opt/Symbolic/Term.h"

namespace kopt {

class CaseSplitter {
public:
  /// A power of two with few possible exponents is always split. With
  /// `splitsPowers`, every power of two is.
  explicit CaseSplitter(bool splitsPowers) : splitsPowers(splitsPowers) {}

  /// A term with the same value. It may still have non-linear parts.
  Term operator()(Term term);

private:
  bool isPivotPower(Term term) const;
  /// The first part of `term` whose values are worth listing, or null.
  Term findPivot(Term term) const;
  /// Splits the outermost operation. Null if it has no pivot.
  Term split(Term term);

  llvm::DenseMap<Term, Term> done;
  bool splitsPowers;
  unsigned splits = 0;
};

} // namespace kopt
