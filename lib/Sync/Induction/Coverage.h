// Checks that the runs which finished stand for those that were cut off.
//
//   for (int k = 0; k < n; ++k) __syncthreads();
//   if (mode) { for (int k = 0; k < 64 * m; ++k) __syncthreads();  use(tile); }
//
// A run that is cut off in a loop never reaches what follows, so by itself it
// proves nothing. It needs stand-ins: finished runs that agree with it on
// everything but that loop's length, and in which the loop is long. Here the
// first loop has them. The second has none, since even `m == 1` is past the
// cut-off, and so no run has made the accesses of `use`.
//
// The longest stand-ins must also leave the barriers and queues in the same
// state as those that are one period shorter. That is the induction step: it
// rules out a count that drifts, and would go wrong only much later.
#pragma once

#include "Sync/Induction/PathEvaluator.h"

#include <map>

namespace kopt {

class Coverage {
public:
  Coverage(Periods &periods, Budget &budget)
      : periods(periods), budget(budget) {}

  void addFinishedRun(const PathEvaluator &path,
                      std::vector<int64_t> finalState);
  void addCutRun(const PathEvaluator &path);

  /// The loop of a cut run that lacks stand-ins and `canHappen`, or null.
  const LoopModel *
  findUncoveredLoop(llvm::function_ref<bool(const Decisions &)> canHappen);

private:
  struct FinishedRun {
    Decisions decisions;
    TripCounts trips;
    /// Runs that leave the same state have the same number here.
    size_t state = 0;
  };
  struct CutRun {
    Decisions decisions;
    LoopModel loop;
  };

  bool isCovered(const CutRun &cut);

  Periods &periods;
  Budget &budget;
  std::vector<FinishedRun> finishedRuns;
  std::vector<CutRun> cutRuns;
  std::map<std::vector<int64_t>, size_t> stateNumbers;
};

} // namespace kopt
