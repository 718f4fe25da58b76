// The interval domain of the dataflow analysis: what is known of the arguments
// and loop counters on the paths to a point.
//
//   if (i > 0) WaitFlag<V_MTE2>(0);  ...  if (i + 1 < n) SetFlag<V_MTE2>(0);
//
// The flag is paired only because it is set exactly when the next iteration
// waits for it. To see that, the domain keeps a range for each linear form that
// the kernel compares, here `i` and `i - n`, and shifts the ranges when the
// counter advances. A shifted range is widened to the next threshold, a value
// at which some comparison changes, so a form has finitely many ranges.
//
// Every operation keeps all the valuations that it should, and may keep more.
#pragma once

#include "Sync/Prover/Prover.h"

#include <set>

namespace kopt::pipes {

/// A conjunction of bounds on linear forms, sorted by the forms' ids. A form
/// that is missing may have any value.
using Ranges = SmallVector<std::pair<Term, Interval>, 4>;

/// A disjunction of a few Ranges. Past that number, the closest are merged.
class Paths {
public:
  /// Returns the entry that now covers `added`, which may be wider than it.
  /// Returns nothing if it was covered already.
  std::optional<Ranges> add(Ranges added);
  auto begin() const { return all.begin(); }
  auto end() const { return all.end(); }

private:
  SmallVector<Ranges, 1> all;
};

Term toTerm(const Ranges &ranges, TermPool &pool);
/// Records that `term` is 0, in place of any earlier bound on its form.
void setToZero(Ranges &ranges, Term term);
/// Drops the bounds on every form that mentions `variable`.
void forget(Ranges &ranges, Term variable);

/// The transfer functions for branches and back edges.
class RangeDomain {
public:
  /// With `isThorough`, the solver drops each path whose bounds on different
  /// forms contradict each other.
  RangeDomain(Prover &prover, bool isThorough)
      : prover(prover), isThorough(isThorough) {}

  /// Appends to `into` the parts of `ranges` in which `condition` may have the
  /// value `wanted`.
  void assume(Term condition, bool wanted, const Ranges &ranges,
              SmallVector<Ranges, 2> &into);

  /// Splits `ranges` by the choices in `term`, and calls `visit` with each part
  /// and with what `term` is there.
  void forEachCase(Term term, const Ranges &ranges,
                   llvm::function_ref<void(Term, const Ranges &)> visit);
  /// Calls `visit` with each value that `term` can have, and the paths on which
  /// it has it. Unless `term` is constant there, one value stands for all below
  /// `wanted`, and one for all above.
  void forEachValue(Term term, Interval wanted, const Ranges &ranges,
                    llvm::function_ref<void(int64_t, const Ranges &)> visit);

  /// Makes widening keep `term <= value` apart from `term > value`, for each of
  /// `lastValues`.
  void addThresholds(Term term, ArrayRef<int64_t> lastValues);
  /// Adds thresholds for each comparison of a loop counter in `condition`.
  void addThresholdsOf(Term condition);
  bool hasThresholds(Term form) const { return thresholds.contains(form); }

  /// Updates `ranges` for `counter` having grown by one, and widens them. A
  /// form with no thresholds, or that is not linear in `counter`, is dropped.
  void advance(Ranges &ranges, Term counter);

private:
  void narrow(Term term, Interval wanted, Ranges ranges,
              SmallVector<Ranges, 2> &into);

  Prover &prover;
  bool isThorough;
  /// For each form, the values at which a widened range may end.
  llvm::DenseMap<Term, std::set<int64_t>> thresholds;
  llvm::DenseMap<Term, bool> isPossible;
};

} // namespace kopt::pipes
