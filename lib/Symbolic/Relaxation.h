// Linear facts about the terms that linear arithmetic cannot express.
#pragma once

#include "kernel-opt/Symbolic/Term.h"

namespace kopt {

/// `condition` in the terms that the solver takes, with facts about them. A
/// product, a quotient by an unknown and a wide bit operation stay, and are
/// then unknowns of their own.
/// With `splitsPowers`, a power of two is replaced by each of its values.
Term relax(Term condition, ArrayRef<Term> differences, bool splitsPowers);

/// How many low bits a bit operation's narrower operand has, if they are few
/// enough to reason about one by one.
std::optional<unsigned> narrowWidth(Term bitOperation);

} // namespace kopt
