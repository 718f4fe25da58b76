#include "Model/Lift/LaneTables.h"

namespace kopt::lift {

/// The term whose value in each lane is that lane's entry of `byLane`.
static Term buildTable(ArrayRef<Term> byLane, Term threadNumber) {
  for (int64_t width = 2; width <= warpSize; width *= 2)
    if (llvm::all_of(llvm::enumerate(byLane), [&](auto entry) {
          return entry.value() == byLane[0] + int64_t(entry.index()) % width;
        }))
      return byLane[0] + floorMod(threadNumber, width);
  Term table = byLane.back();
  for (size_t lane = byLane.size() - 1; lane-- > 0;)
    if (byLane[lane] != byLane[lane + 1])
      table = select(lessEqual(floorMod(threadNumber, warpSize), lane),
                     byLane[lane], table);
  return table;
}

Term LaneTables::tabulate(Term term, llvm::function_ref<Term(Term)> map) {
  constexpr int64_t mostThreads = 1024;
  if (term->dependence != OnThread)
    return {};
  Terms byLane;
  int64_t lastThread =
      std::min(model.threadNumber->range.high, mostThreads - 1);
  for (int64_t number = 0; number <= lastThread; ++number) {
    std::optional<std::array<Term, 3>> ids =
        model.idsOfThread(model.pool.number(number));
    if (!ids)
      return {};
    Substitution inThread;
    for (auto [id, value] : llvm::zip(model.threadId, *ids))
      inThread.set(id, value);
    budget.spend(term->depth);
    Term value = map(inThread(term));
    if (!value || (number >= warpSize && value != byLane[number % warpSize]))
      return {};
    if (number < warpSize)
      byLane.push_back(value);
  }
  return buildTable(byLane, model.threadNumber);
}

Term LaneTables::simplifyMask(Term mask) {
  Term &simplified = simplifiedMasks[mask];
  if (!simplified)
    simplified = tabulate(mask, [](Term value) { return value; });
  if (!simplified)
    simplified = mask;
  return simplified;
}

} // namespace kopt::lift
