// Reads two addresses as numbers in a mixed radix, whose digits must agree.
//
//   w = i % W;  h = i / W % H;  b = i / (W * H);
//   out[(h * B + b) * W + w] = x;
//
// Whether two threads meet here is a question of the third degree, on which the
// solver spends its budget. But `w` is below `W`, so equal addresses have equal
// `w` and equal `h * B + b`, and so on upwards. And `w`, `h` and `b` are all
// the digits of `i`, so the two threads have one `i`. Each step needs only a
// bound on one digit, which is a small question.
//
// What comes out follows from the overlap, so refuting it refutes the race.
#pragma once

#include "Sync/Prover/Prover.h"

namespace kopt {

struct DigitEquations {
  Term condition;
  /// The sums that `condition` compares, as hints for the solver.
  Terms differences;
};

/// What follows if `setting` holds and `difference` is in `window`. `sameRow`
/// holds too: it has equations between rows, which then need no proof.
DigitEquations splitIntoDigits(Prover &prover, Term setting, Term difference,
                               Interval window, Term sameRow);

/// The operands of a product, or else `part` itself.
Terms factorsOf(Term part);

/// `a / b`, if both are products and `a` has all the factors of `b`. Otherwise
/// null.
Term exactQuotient(Term a, Term b);

/// Whether `term` has a product of unknowns, a division by one, or many
/// divisions of a number as large as the grid.
bool hasDigits(Term term);

} // namespace kopt
