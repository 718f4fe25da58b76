// The families of terms. Code asks these predicates and never compares
// enumerators, so a new kind of term can go anywhere in its enum.
#pragma once

#include "kernel-opt/Symbolic/Term.h"

namespace kopt {

/// `a / b` or `a % b`.
inline bool isDivision(Term term) {
  return term.is(Term::Kind::Div) || term.is(Term::Kind::Mod);
}

/// `a & b`, `a | b` or `a ^ b`, on the bits of integers.
inline bool isBitOperation(Term term) {
  return term.is(Term::Kind::BitAnd) || term.is(Term::Kind::BitOr) ||
         term.is(Term::Kind::BitXor);
}

/// `a <= 0` or `a == 0`, the two forms that every comparison is brought into.
inline bool isComparison(Term term) {
  return term.is(Term::Kind::NonPositive) || term.is(Term::Kind::Zero);
}

/// A comparison or a logical operation, which has Z3's Boolean sort. The
/// constants 0 and 1 are truth values too, but are translated as integers.
inline bool isFormula(Term term) {
  return term.isTruthValue() && !term.is(Term::Kind::Constant);
}

/// The order of a commutative operation's operands. It is the order in which
/// the terms were made, so it is the same on every run.
inline bool byId(Term a, Term b) { return a->id < b->id; }

} // namespace kopt
