// The assumption that a runtime pitch covers the index that is added to it.
//
//   out[row * pitch + column] = x;
//
// With `pitch == 1` this races, yet no caller means that, and often nothing in
// the kernel compares `column` with `pitch`. So where a race needs two
// different rows to overlap, and the caller is free to widen the pitch
// (CallersPitches.h), the proof goes on under the listed assumption that rows
// are disjoint.
#pragma once

#include "Sync/Prover/AccessFamilies.h"
#include "Sync/Prover/Rows.h"

#include <map>

namespace kopt {

class PitchAssumption {
public:
  explicit PitchAssumption(Prover &prover) : prover(prover) {}

  /// Whether `race` is ruled out since each pitch covers its row. That is
  /// proved of the kernel's own pitches. Of the caller's it is assumed, if the
  /// launch does not contradict it and typical arguments avoid the race.
  /// `sameRow` is isInSameRow of the race's difference, and `isRefutedInRow`
  /// says whether that removes it.
  bool refutes(const PotentialFault &race, Term bothRun, Term sameRow,
               llvm::function_ref<bool()> isRefutedInRow);

  /// A pitch that keeps the rows of one block apart may not do so for two.
  bool isAssumedFor(const MemoryObject *object, bool isOneBlock) const {
    return objects[isOneBlock].contains(object);
  }

  /// For the unrolled copies of one store into an array whose pitch is already
  /// assumed. The host often works out their steps, as CUTLASS's iterators do,
  /// and a further assumption then puts copies at different steps in different
  /// rows. Returns whether that, and the solver within each row, rules out a
  /// race.
  bool separatesCopies(Family first, Family second, bool isOneBlock);

private:
  Prover &prover;
  std::array<llvm::DenseSet<const MemoryObject *>, 2> objects;
  /// The address differences for which the assumption was taken.
  llvm::DenseSet<Term> differences;
  /// A variable for each side of a pair, loop depth and bound. It stands in for
  /// the counters of all such loops, so that unrolled copies of a loop ask the
  /// same question, which the solver has cached.
  std::map<std::tuple<size_t, size_t, int64_t>, Term> commonCounters;
};

} // namespace kopt
