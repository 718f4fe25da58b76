// Chooses values for the variables of a condition, one at a time. The solver
// only approximates products, so its own values may not satisfy the condition;
// but each variable that is fixed makes more of the products linear.
#pragma once

#include "Sync/Prover/Prover.h"

namespace kopt {

/// Gives each variable of `preferred` in turn a value with which `condition`
/// can still hold: the preferred one, or else a small one. The values are also
/// substituted into `condition`. Returns nothing if a variable finds no value.
std::optional<Substitution>
concretize(Prover &prover, Term &condition, ArrayRef<Term> differences,
           ArrayRef<std::pair<Term, int64_t>> preferred);

/// Whether a condition with products of several arguments plainly can hold.
/// That is much quicker to see than that the solver cannot refute it.
bool holdsForSmallArguments(Prover &prover, Term condition, Term difference);

/// The most factors that a product in `term` has.
unsigned degreeOf(Term term);

} // namespace kopt
