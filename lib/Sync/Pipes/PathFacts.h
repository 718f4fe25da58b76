// What is known on the paths to a point: a range for each of some linear forms,
// or a few such sets of ranges. Every operation keeps all the paths it is
// given.
#pragma once

#include "../Prover.h"

#include <set>

namespace kopt::pipes {

/// Ordered by the form's id. A form that is missing may be anything.
using Ranges = SmallVector<std::pair<Term, Interval>, 4>;

/// A union of Ranges.
class Paths {
public:
  /// Returns what now stands for `added`, or nothing if it was covered already.
  std::optional<Ranges> add(Ranges added);
  auto begin() const { return all.begin(); }
  auto end() const { return all.end(); }

private:
  SmallVector<Ranges, 1> all;
};

Term toTerm(const Ranges &ranges, TermPool &pool);
/// That `term` is 0, whatever `ranges` said of its form before.
void setToZero(Ranges &ranges, Term term);

class PathSolver {
public:
  /// If `isThorough`, the solver drops the paths whose ranges contradict each
  /// other.
  PathSolver(Prover &prover, bool isThorough)
      : prover(prover), isThorough(isThorough) {}

  /// The parts of `ranges` in which `condition` has the value `wanted`.
  void assume(Term condition, bool wanted, const Ranges &ranges,
              SmallVector<Ranges, 2> &into);

  /// Ranges widen to the values that some noted condition tells apart.
  void noteCondition(Term condition);
  void noteCuts(Term form, ArrayRef<int64_t> lastValues);
  bool isNoted(Term form) const { return cuts.contains(form); }

  /// The same facts once `counter` has grown by one.
  void advance(Ranges &ranges, Term counter);

private:
  void narrow(Term sum, Interval wanted, Ranges ranges,
              SmallVector<Ranges, 2> &into);

  Prover &prover;
  bool isThorough;
  /// For each form, the last value of every stretch that is alike.
  llvm::DenseMap<Term, std::set<int64_t>> cuts;
  llvm::DenseMap<Term, bool> isPossible;
};

} // namespace kopt::pipes
