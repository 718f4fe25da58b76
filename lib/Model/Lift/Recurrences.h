// Closed forms for the values that a loop carries from one iteration to the
// next. They are the invariants that a prover would otherwise have to be given.
//
// Each value is known by its first value and by how the next follows from it.
// The common patterns are solved exactly, in the iteration's number k:
//
//   i += blockDim.x;          // linear:    i0 + k * blockDim.x
//   stride /= 2;              // geometric: stride0 / 2^k
//   stage = (stage + 1) % 3;  // periodic:  k % 3
//   at += min(n - at, tile);  // linear, but for its last step
//
// Each form is matched against the step, or checked by induction, or found by
// stepping until the values repeat. Any other value becomes an unknown function
// of all that it is computed from, which allows every value that it can have.
// Like the steps that they come from, the forms take it that no index
// overflows, unless they are told that a value wraps.
#pragma once

#include "Model/Lift/Choices.h"

namespace kopt::lift {

/// A scalar that a loop carries: one leaf of a phi in its header.
struct Recurrence {
  /// A placeholder variable for its value in the current iteration.
  Term probe;
  /// Its value in the first iteration, and in the one after the current.
  Term initial, next;
  unsigned bits = 0;
  /// An address, a branch or synchronisation depends on it. Only then is more
  /// than a linear form looked for.
  bool isSteering = false;
  /// Its arithmetic wraps around, and the closed form must too.
  bool wraps = false;

  /// Its value in the iteration `counter`; null until it is found.
  Term closedForm;
  /// The closed form is hard on the solver: it wraps, is geometric or is
  /// unknown.
  bool isIrregular = false;
  /// The closed form is linear but for a choice, which unrolling removes.
  bool hasShortLastStep = false;
  /// No pattern fits, so the closed form has an unknown function.
  bool isApproximate = false;
  /// Set if that function only says which of a few values it is.
  std::optional<Choice> choice;
};

/// Gives each recurrence of one loop a closed form, if need be as an unknown
/// function. `continues` says when the back edge is taken, and `canHold` is
/// false only of a condition that never holds.
void solveRecurrences(llvm::MutableArrayRef<Recurrence> recurrences,
                      Term counter, Term continues,
                      llvm::function_ref<bool(Term)> canHold);

} // namespace kopt::lift
