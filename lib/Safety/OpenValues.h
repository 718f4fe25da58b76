// The values that a launch leaves open, and ways to fix them all.
//
// The host's facts define most arguments and extents by a few of its variables,
// as `gridDim.x == (n + 255) / 256` does. The others are open. Once those are
// fixed, a question is linear, so that the solver's answer to it is real.
#pragma once

#include "Sync/Prover/Prover.h"

namespace kopt {

class OpenValues {
public:
  explicit OpenValues(Prover &prover);

  /// A launch with a value for each open variable.
  struct Choice {
    /// Puts their values, and the ones that follow from them, into a term.
    mutable Substitution apply;
  };

  /// The open variables that bear on `condition`.
  Terms variablesIn(Term condition);
  /// Those that `term` itself is made of.
  Terms variablesOfTerm(Term term);
  /// Whether the grid is made of `variable`.
  bool sizesGrid(Term variable) const {
    return llvm::is_contained(inGrid, variable);
  }
  /// The largest value, if the facts keep `variable` small.
  std::optional<int64_t> largestOf(Term variable);

  /// Gives each variable the value that it is asked to have, or one near that
  /// if the facts rule it out. Nothing if that fails.
  std::optional<Choice> choose(llvm::function_ref<int64_t(Term)> wanted);

private:
  Prover &prover;
  /// Replaces each variable that the facts define.
  Substitution definitions;
  SmallVector<std::pair<Term, Term>> defined;
  /// The facts, in the open variables alone.
  Term facts;
  Terms variables, inGrid;
  llvm::DenseMap<Term, std::optional<int64_t>> largest;
};

} // namespace kopt
