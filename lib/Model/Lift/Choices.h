// The closed form of a value that a loop only ever picks from a few others.
//
//   if (hasNext) std::swap(current, next);  // one of two buffers
//   if (hasNext) tile = queue.DeQue<T>();   // some buffer of one queue
//
// No formula in the iteration's number says which it is, so an unknown function
// does. Unlike an unknown in place of the whole value, this still shows the
// objects that a pointer may lead to. How that function goes on from one
// iteration to the next is recorded too, for a prover that follows the loop.
#pragma once

#include "kernel-opt/Symbolic/Term.h"

namespace kopt::lift {

struct Recurrence;

struct Choice {
  /// Nothing unless each step gives `recurrence` the value of one of `all`, a
  /// value that is fixed during the loop, or an address in a fixed object.
  /// `variables` are all that the steps depend on.
  static std::optional<Choice> find(const Recurrence &recurrence,
                                    ArrayRef<Recurrence> all, Term counter,
                                    ArrayRef<Term> variables);

  Term closedForm() const;
  Choice substituted(Substitution &substitution) const;
  /// If the loop hands on the value `next`, each unknown with its own next
  /// value.
  SmallVector<std::pair<Term, Term>, 2> stepsTo(Term next) const;

  /// What the value may be. The first is the initial value.
  Terms values;
  /// The place in `values` of the one that it is.
  Term place;
  /// The unknown that stands for the varying part of the addresses in `values`.
  /// Null if nothing varies.
  Term offset;
};

} // namespace kopt::lift
