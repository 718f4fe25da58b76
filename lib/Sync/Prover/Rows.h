// Compares two addresses row by row, where runtime pitches make the rows.
//
//   out[(core * rows + i) * width + j] = x;   // for each i < rows and j <
//   width
//
// `width` covers `j`, so two equal addresses have the same `core * rows + i`,
// and `rows` covers `i`, so they have the same `core`. A pitch that the caller
// chooses (CallersPitches.h) needs no such proof, but an assumption.
#pragma once

#include "Sync/Prover/Prover.h"

namespace kopt {

/// Whether `factor` is one runtime value for the whole launch.
bool isPitch(Term factor);

/// The condition that two offsets, a `difference` apart, lie in the same row of
/// each runtime pitch in it. Plain true if it has no pitch.
Term isInSameRow(Term difference);

/// Two accesses that may overlap.
struct RowQuestion {
  /// That both run, and that they also race.
  Term bothRun, race;
  /// What else is known, and says nothing of how the kernel relates its inputs.
  Term facts;
  std::array<Term, 2> starts, sizes;
  /// How many pitches are tried as the outermost, the commonest first.
  size_t mostPitchesTried = 1;

  Term difference() const { return starts[0] - starts[1]; }
};

/// The same question, without the choices in its addresses that are made the
/// same way whenever both accesses run, as in `rows > 0 ? rows : 1`. Pitches
/// that differ by a constant become one.
RowQuestion settleChoices(Prover &prover, const RowQuestion &question);

/// The cases of a question whose addresses test the inputs or the block, as
/// where the first blocks take one row more than the others.
SmallVector<RowQuestion> splitIntoCases(const RowQuestion &question);

struct SameRows {
  /// That both accesses are in the same row of each pitch that covers its row.
  /// This follows from the race.
  Term condition;
  /// The pitches that are not proved to cover it, but that the caller can
  /// widen.
  Terms widePitches;
  /// Whether `isInSameRow` of the difference follows too.
  bool impliesSameRow = true;
};

/// Reads the addresses as numbers whose radices are their pitches, and compares
/// them digit by digit. Each step is a small question, where the solver would
/// seldom find its way through the whole.
SameRows compareRows(Prover &prover, const RowQuestion &question);

} // namespace kopt
