#include "Sync/Induction/Coverage.h"

namespace kopt {

void Coverage::addFinishedRun(const PathEvaluator &path,
                              std::vector<int64_t> finalState) {
  size_t state =
      stateNumbers.try_emplace(std::move(finalState), stateNumbers.size())
          .first->second;
  finishedRuns.push_back({path.decisions(), path.tripsByLoop(), state});
}

void Coverage::addCutRun(const PathEvaluator &path) {
  assert(path.cutLoop() && "the run was not cut off");
  cutRuns.push_back({path.decisions(), *path.cutLoop()});
}

bool Coverage::isCovered(const CutRun &cut) {
  Terms bounds = periods.boundsOf(cut.loop);
  // A loop with no bound of its own takes its length from another loop. A place
  // within the loop, as `m` in `k == m`, moves with its length.
  auto movesWithLength = [&](Term uniform) {
    if (llvm::is_contained(bounds, uniform))
      return true;
    return periods.isLoopBound(uniform)
               ? bounds.empty()
               : periods.isComparedWithCounter(uniform);
  };
  auto agree = [&](const Decisions &a, const Decisions &b) {
    budget.spend(1);
    return llvm::all_of(a, [&](const auto &decision) {
      const auto &[uniform, own] = decision;
      Interval other = b.lookup(uniform);
      return movesWithLength(uniform) ||
             (own.low <= other.high && other.low <= own.high);
    });
  };

  std::map<int64_t, SmallVector<const FinishedRun *>> byTrips;
  for (const FinishedRun &run : finishedRuns)
    if (agree(cut.decisions, run.decisions))
      byTrips[run.trips.lookup(cut.loop.counter)].push_back(&run);
  if (byTrips.empty() || byTrips.rbegin()->first < periods.shortestStandIn())
    return false;
  const auto &[trips, longest] = *byTrips.rbegin();
  auto shorter = byTrips.find(trips - periods.period());
  return shorter != byTrips.end() &&
         llvm::all_of(longest, [&](const FinishedRun *run) {
           return llvm::any_of(shorter->second, [&](const FinishedRun *other) {
             return run->state == other->state &&
                    agree(run->decisions, other->decisions);
           });
         });
}

const LoopModel *Coverage::findUncoveredLoop(
    llvm::function_ref<bool(const Decisions &)> canHappen) {
  for (const CutRun &cut : cutRuns)
    if (budget.isSpent() || (!isCovered(cut) && canHappen(cut.decisions)))
      return &cut.loop;
  return nullptr;
}

} // namespace kopt
