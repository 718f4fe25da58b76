// The rows that runtime pitches make in an address, and whose they are.
//
//   out[row * pitch + column] = x;   // for each column < width
//
// If `pitch` is an argument of its own, the caller can make it cover any row,
// and may be assumed to. If the kernel computes it from `width`, as in
// `width / 2 * 2`, no caller can widen it. Whether it covers a row is then a
// property of the kernel, which must be proved.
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
  /// The start of the first, less that of the second.
  Term difference;
  std::array<Term, 2> sizes;
};

/// The same question, without the choices in its addresses that are made the
/// same way whenever both accesses run, as in `rows > 0 ? rows : 1`.
RowQuestion settleChoices(Prover &prover, RowQuestion question);

struct SameRows {
  /// That both accesses are in the same row of each pitch that covers its row.
  /// This follows from the race.
  Term condition;
  /// Some pitch is not proved to cover it, but the caller can make it wide.
  bool needsWidePitch = false;
  /// No pitch was left out.
  bool isComplete = true;
};

/// Reads the addresses as numbers whose radices are their pitches, and compares
/// them digit by digit. Each step is a small question, where the solver would
/// seldom find its way through the whole.
SameRows compareRows(Prover &prover, const RowQuestion &question);

} // namespace kopt
