// Answers the lifter's questions about what the launch already decides.
//
// The lifter assumes that an index does not overflow, or that a divisor is
// positive, only where the code leaves that open. Here it does not:
//
//   unsigned x = threadIdx.x << 24;  // overflows for certain in thread 128
//   if (n < 0) y = x / n;            // this divisor cannot be positive
#pragma once

#include "kernel-opt/Model/SyncModel.h"
#include "llvm/ADT/SetVector.h"

namespace kopt::lift {

class KnownLaunch {
public:
  KnownLaunch(SyncModel &model, Budget &budget)
      : model(model), budget(budget), solver(budget) {}

  /// Notes that the bound of `counter` is a trip count which the code spells
  /// out, and does not merely follow from the type of an argument.
  void noteCountedLoop(Term counter) { counted.insert(counter); }

  /// Whether `term` is made only of variables that do take all the values of
  /// their ranges: thread ids, the block ids of a constant grid, and the
  /// counters of counted loops.
  bool isDetermined(Term term) const;

  /// False only if `condition` holds in no launch that satisfies the facts.
  bool canHold(Term condition);

  /// Whether the host's facts, and the tests of the arguments in `guard`, show
  /// that `condition` is false. All threads agree on `condition`.
  bool rulesOut(Term condition, Term guard);

  /// Whether `violation`, a condition on `value`, holds for arguments that the
  /// host's code spells out: one side of a choice, one of several launches, or
  /// any that keep `value` in a small range.
  bool hostShows(Term value, Term violation);

  /// Notes that `condition` is assumed where `guard` holds.
  void noteAssumed(Term condition, Term guard);
  /// Whether the kernel has a branch for the case that `condition` is false.
  bool isTestedByKernel(Term condition) const {
    return tested.contains(condition);
  }
  /// Ends a pass over the kernel. Returns whether it found such a branch for
  /// something that was assumed, so that the next pass must do without.
  bool finishPass();

private:
  Terms valuesSpelledFor(Term argument) const;

  SyncModel &model;
  Budget &budget;
  Solver solver;
  llvm::DenseSet<Term> counted;
  llvm::DenseMap<Term, bool> answers, shown;
  llvm::SetVector<std::pair<Term, Term>> assumed;
  llvm::DenseSet<Term> tested;
};

} // namespace kopt::lift
