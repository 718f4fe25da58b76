// Evaluates a model's terms along one path through the kernel.
//
// Thread ids and loop counters have values here, but arguments and block ids do
// not. In
//
//   for (int k = 0; k < n; ++k) __syncthreads();
//
// the test `3 < n` has no answer while all that is known is `n >= 3`. The
// evaluator then forks: this path goes on with `n == 3`, and a copy of its
// decisions with `n >= 4` is queued for a later run. The two ranges cover the
// one before, so the paths together cover every launch. Each unknown is decided
// by itself, so some paths may be impossible, which only adds runs.
#pragma once

#include "Symbolic/TermEvaluator.h"
#include "Sync/Induction/Periods.h"
#include "llvm/ADT/MapVector.h"

namespace kopt {

/// By its counter, the last iteration that an unbounded loop has reached.
using TripCounts = llvm::SmallDenseMap<Term, int64_t, 4>;

class PathEvaluator {
public:
  /// Starts from `decisions`, and adds the other side of each fork to
  /// `pending`.
  PathEvaluator(SyncModel &model, Periods &periods, Decisions decisions,
                std::deque<Decisions> &pending, Budget &budget);

  /// Threads are numbered block by block, through the cluster.
  void setThread(unsigned thread);
  void setCounter(const LoopModel &loop, int64_t iteration);

  /// Nothing if the value depends on memory, or on something undecided. Without
  /// `mayFork`, it forks only on the bound of a loop.
  TermValue evaluate(Term term, bool mayFork);

  const Decisions &decisions() const { return decided; }
  /// An unbounded loop has reached this iteration, counted from 0.
  void noteTrips(const LoopModel &loop, int64_t count);
  /// The most that `noteTrips` has been told, in all and by a loop's counter.
  int64_t trips() const { return mostTrips; }
  const TripCounts &tripsByLoop() const { return loopTrips; }
  /// The loop that has gone past the cut-off, which ends the run, or null.
  const LoopModel *cutLoop() const { return firstCutLoop; }
  bool isPastCutOff() const { return firstCutLoop; }

private:
  TermValue compute(Term term, bool mayFork);
  TermValue lookUp(Term term, bool mayFork);
  TermValue compare(Term comparison, bool mayFork);
  /// Whether `known + scale * uniform` is at most 0.
  TermValue isAtMostZero(int64_t known, int64_t scale, Term uniform,
                         bool mayFork);
  /// The value of `last`, a use of LoopModel::last, by running the exit test.
  TermValue lastIterationOf(Term last, const LoopModel &loop, bool mayFork);
  void invalidateCache() { threadStamp = counterStamp = ++lastStamp; }

  SyncModel &model;
  Periods &periods;
  Decisions decided;
  std::deque<Decisions> &pending;
  Budget &budget;
  int64_t mostTrips = 0;
  TripCounts loopTrips;
  const LoopModel *firstCutLoop = nullptr;
  llvm::SmallDenseMap<Term, int64_t, 16> variables;
  llvm::DenseMap<Term, std::optional<SplitComparison>> splits;

  /// By a term's id: a stamp and a value. The value is current if the stamp is
  /// `counterStamp`, or `threadStamp` for a term that has no loop counter in
  /// it. So taking a new stamp clears the cache in constant time.
  std::vector<std::pair<uint64_t, TermValue>> cache;
  uint64_t lastStamp = 0, threadStamp = 0, counterStamp = 0;
  uint64_t evaluations = 0;
};

} // namespace kopt
