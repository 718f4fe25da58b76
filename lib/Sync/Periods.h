// Which of a model's events can be checked by running it, and for how long.
//
// If every address, operand and condition repeats when a loop's counter moves
// on by a period, apart from comparisons that change only near the loop's two
// ends, then a run that is a period longer has no pair of events that a shorter
// one lacks. Runs up to a cut-off then stand for all trip counts.
#pragma once

#include "kernel-opt/Model/SyncModel.h"
#include "llvm/ADT/BitVector.h"

namespace kopt {

/// A comparison's operand as `known + scale * form`, where `form` is the same
/// for all threads and iterations but has no one value.
struct SplitComparison {
  Term known, form;
  int64_t scale = 0;
};

struct Periods {
  Periods(SyncModel &model, bool runsCluster);

  /// Whether a run gives `term` a value, where the decisions allow.
  bool isComputable(Term term);
  /// Nothing if the comparison is to be taken as going either way.
  std::optional<SplitComparison> split(Term comparison);

  /// The events that a run makes.
  llvm::BitVector isRun;
  /// For each loop, whether it holds any of them, and any that synchronises.
  llvm::BitVector isVisited, synchronizes;
  /// A loop that has no such event is run for just this many iterations, each
  /// of which may happen. 0 for the others.
  std::vector<int64_t> sampledTrips;
  /// The forms that bound the other unbounded loops.
  llvm::DenseSet<Term> tripForms;
  int64_t period = 1, cutOff = 0;
  /// An event that synchronises in a way that does not repeat.
  const Event *obstacle = nullptr;

  static bool isUnbounded(const LoopModel &loop);

private:
  bool isMoving(Term part) const;
  std::optional<int64_t> periodOfComparison(Term comparison);
  bool include(Term term);
  void chooseEvents();

  SyncModel &model;
  bool runsCluster;
  PeriodFinder finder;
  llvm::DenseSet<Term> movingCounters, sampledCounters, undecidable;
  llvm::DenseMap<Term, bool> computable;
  /// How far each form moves with one iteration, as a fraction.
  llvm::DenseMap<Term, std::pair<int64_t, int64_t>> paces;
  /// How many iterations from a loop's ends a comparison can change.
  int64_t reach = 0;
  /// The longest trip count that a condition singles out.
  int64_t threshold = 0;
};

} // namespace kopt
