// Bounds an index by an expression in the arguments and the launch's extents.
//
//   if (row < rows && column < width) out[row * width + column] = 0;
//
// Each comparison in the guard is a sum that is at most 0. Subtracting a
// multiple of one, by a factor that is not negative, can only raise the index,
// and the multiple is chosen so that the thread's variables cancel. Here
// `width * (row + 1 - rows)` and `column + 1 - width` leave `rows * width - 1`.
// That is the extent which the kernel needs of `out`, and a polynomial that the
// solver can compare with a size, where it could not with the index itself.
#pragma once

#include "Sync/Prover/Prover.h"

namespace kopt {

class Extents {
public:
  explicit Extents(Prover &prover) : prover(prover), pool(prover.pool) {}

  /// A term that is the same throughout a launch, and is at least `value`
  /// wherever `guard` holds. Null if none is found.
  Term upperBound(Term value, Term guard);
  /// A condition on the launch that holds if `condition` does in some thread.
  Term weaken(Term condition, Term guard);

private:
  struct Context {
    Term guard;
    /// Sums that are at most 0, the guard's first.
    Terms sums;
  };

  Context contextOf(Term guard, Term value) const;
  Term bound(Term value, const Context &context, unsigned depth);
  Term cancel(Term value, const Context &context, Term counter);
  Term boundChoice(Term value, Term choice, const Context &context,
                   unsigned depth);
  Term boundPart(Term part, const Context &context, unsigned depth);
  bool isNever(Term condition, const Context &context);
  bool isNonNegative(Term value, const Context &context) {
    return isNever(less(value, 0), context);
  }

  Prover &prover;
  TermPool &pool;
  llvm::DenseMap<Term, bool> refuted;
};

} // namespace kopt
