// Linear facts about the operations that linear arithmetic cannot express.
//
// The solver sees a product of unknowns as an uninterpreted function. To show
// that two threads of
//
//   if (x < width) out[y * width + x] = 0;
//
// write different elements, it must be told that `(y - y') * width` is 0 if
// `y == y'`, and at least `width` away from 0 otherwise. This file finds the
// products, divisions and bit operations of a question, and states such lemmas
// about them. Each lemma is true of all integers, so adding it loses no
// solution. The limits on their number only make some proofs fail.
#pragma once

#include "kernel-opt/Symbolic/Term.h"

namespace kopt {

/// A condition that holds exactly when `condition` does: it is split into cases
/// where that makes it linear, and has lemmas about the rest. `differences` are
/// the distances between addresses that the condition tests, and choose the
/// lemmas about rows and columns. `splitsPowers` is as for CaseSplitter.
Term relax(Term condition, ArrayRef<Term> differences, bool splitsPowers);

/// How many bits a bit operation's narrower operand has, if it is not negative
/// and they are few enough to encode one by one.
std::optional<unsigned> narrowWidth(Term bitOperation);

} // namespace kopt
