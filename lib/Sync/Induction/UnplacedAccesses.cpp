#include "Sync/Induction/UnplacedAccesses.h"

namespace kopt {

UnplacedAccesses::UnplacedAccesses(const SyncModel &model, Periods &periods,
                                   const MachineSetup &setup, Budget &budget)
    : model(model), setup(setup), budget(budget),
      partners(model.events.size()) {
  constexpr size_t mostPairs = 1 << 14;
  SmallVector<const Event *> accesses;
  llvm::BitVector isUnplaced(model.events.size());
  for (const Event &event : model.events) {
    if (event.kind != Primitive::Access || event.has(IsNonCoherent) ||
        !periods.eventsToRun()[event.position])
      continue;
    accesses.push_back(&event);
    isUnplaced[event.position] = periods.isUnplaced(event) ||
                                 !periods.isComputable(event.address()) ||
                                 !periods.isComputable(event.bytes());
  }
  size_t pairs = 0;
  for (unsigned position : isUnplaced.set_bits()) {
    const Event &event = model.events[position];
    for (const Event *other : accesses) {
      if (other->object != event.object ||
          !((event.flags | other->flags) & Writes) ||
          (isUnplaced[other->position] && other->position < position))
        continue;
      if (++pairs > mostPairs)
        return;
      partners[position].push_back(other->position);
      if (other != &event)
        partners[other->position].push_back(position);
    }
  }
}

void UnplacedAccesses::add(const Event &event, const AccessRecord &record,
                           Interval bytes,
                           const HappensBeforeMachine &machine) {
  constexpr int64_t mostComparisons = 1 << 23, comparisonsPerStep = 32;
  unsigned thread = record.by.thread;
  auto mayRaceWith = [&](unsigned position) {
    bool isRemote = event.isRemote || model.events[position].isRemote;
    const auto &earlier = executions[position];
    comparisons += 1 + static_cast<int64_t>(earlier.size());
    return comparisons > mostComparisons ||
           llvm::any_of(earlier, [&](const auto &execution) {
             auto [other, token, low, high] = execution.first;
             return low <= bytes.high && bytes.low <= high &&
                    (isRemote ||
                     setup.blockOf(other) == setup.blockOf(thread)) &&
                    !machine.isOrdered(execution.second, record);
           });
  };
  int64_t before = comparisons;
  for (unsigned position : llvm::to_vector(partners[event.position]))
    if (mayRaceWith(position)) {
      llvm::erase(partners[event.position], position);
      llvm::erase(partners[position], event.position);
    }
  budget.spend((comparisons - before) / comparisonsPerStep);
  executions[event.position][{thread, record.token, bytes.low, bytes.high}] =
      record;
}

llvm::DenseSet<std::pair<unsigned, unsigned>>
UnplacedAccesses::orderedPairs() const {
  llvm::DenseSet<std::pair<unsigned, unsigned>> pairs;
  for (unsigned position = 0; position < partners.size(); ++position)
    for (unsigned other : partners[position])
      if (position <= other)
        pairs.insert({position, other});
  return pairs;
}

} // namespace kopt
