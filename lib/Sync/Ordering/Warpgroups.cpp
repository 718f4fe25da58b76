#include "Sync/Ordering/Warpgroups.h"

namespace kopt {

/// Compares the thread's action with what the rest of its group has run.
void Warpgroups::takeStep(unsigned thread) {
  const Action &action = scheduler.actionOf(thread);
  bool isWgmma = action.kind != Primitive::SetRegisters;
  Step own{scheduler.participant(thread), isWgmma ? 0 : action.operands[0]};
  bool isBlock = action.flags & NeedsWholeBlock;
  auto [first, end] = setup.warpgroupOf(thread);
  Steps &steps = isBlock ? ofBlocks : ofWarpgroups;
  Group &group =
      steps.groups[isBlock ? thread - setup.indexInBlock(thread) : first];
  if (uint32_t number = steps.taken[thread]++; number < group.steps.size()) {
    const Step &theirs = group.steps[number];
    if (theirs.first.site == action.site)
      return;
    if (isWgmma || theirs.registers != own.registers)
      hazards.report(Hazard::Kind::Divergence, theirs.first, own.first);
    else
      hazards.note({FormalFault::Kind::SplitRegisterChange, action.site,
                    theirs.first.site});
    return;
  }
  group.steps.push_back(own);
  if (group.exited)
    hazards.report(Hazard::Kind::Divergence, own.first, {*group.exited});
  else if (isWgmma && !isBlock && end - first < MachineSetup::warpgroupThreads)
    hazards.report(Hazard::Kind::Divergence, own.first, {thread});
}

void Warpgroups::leave(unsigned thread, Steps &steps, unsigned first) {
  Group &group = steps.groups[first];
  group.exited = thread;
  if (steps.taken[thread] < group.steps.size())
    hazards.report(Hazard::Kind::Divergence,
                   group.steps[steps.taken[thread]].first, {thread});
}

void Warpgroups::onExit(unsigned thread) {
  leave(thread, ofWarpgroups, setup.warpgroupOf(thread).first);
  leave(thread, ofBlocks, thread - setup.indexInBlock(thread));
}

/// The change that the warp of `thread`, its first lane, is blocked at.
Warpgroups::Change Warpgroups::changeAt(unsigned thread) const {
  const Action &action = scheduler.actionOf(thread);
  const std::vector<Change> &earlier = changes.at(thread);
  return {clocks.now(thread), action.site,
          earlier.empty() ? action.operands[1] : earlier.back().after,
          action.operands[0]};
}

/// The other warps of the warpgroup must be past their previous change.
void Warpgroups::checkBarrierBefore(unsigned thread, const Change &change) {
  const std::vector<Change> &own = changes[thread];
  if (own.empty())
    return;
  const Change &previous = own.back();
  auto [first, end] = setup.warpgroupOf(thread);
  for (unsigned warp = first; warp < end; warp += warpSize) {
    const std::vector<Change> &theirs = changes[warp];
    if (warp == thread ||
        (theirs.size() >= own.size() &&
         clocks.of(thread).isAfter(theirs[own.size() - 1].moment)))
      continue;
    if (change.before == change.after || previous.before == previous.after)
      hazards.note({FormalFault::Kind::RepeatedRegisterChange, change.site,
                    previous.site});
    else
      hazards.report(Hazard::Kind::Divergence, scheduler.participant(thread),
                     {warp, previous.site},
                     "no barrier separates this 'setmaxnreg' from the "
                     "warpgroup's previous one");
  }
}

/// An increase has just been served. It would be served in every schedule,
/// unless it took registers that an unordered increase has held before.
void Warpgroups::checkCompetitors(unsigned thread) {
  unsigned block = setup.blockOf(thread);
  int64_t contested = 0;
  for (auto each = changes.lower_bound(block * setup.blockThreads);
       each != changes.end() && setup.blockOf(each->first) == block; ++each) {
    const auto &[warp, history] = *each;
    if (warp == thread || history.empty())
      continue;
    int64_t most = history.back().after;
    for (const Change &change : llvm::reverse(history)) {
      if (clocks.of(thread).isAfter(change.moment))
        break;
      if (change.after > change.before)
        most = std::max(most, change.after);
    }
    contested += most - history.back().after;
  }
  if (contested > freeRegisters[block])
    hazards.report(Hazard::Kind::LoosePhase, scheduler.participant(thread),
                   {thread});
}

bool Warpgroups::tryChange(unsigned thread) {
  Change change = changeAt(thread);
  if (bool isPoolKnown = scheduler.actionOf(thread).operands[1] != 0;
      isPoolKnown) {
    int64_t &pool = freeRegisters[setup.blockOf(thread)];
    if (change.after - change.before > pool)
      return false;
    pool -= change.after - change.before;
    if (change.after > change.before)
      checkCompetitors(thread);
  }
  changes[thread].push_back(change);
  scheduler.wake(thread);
  return true;
}

void Warpgroups::arrive(unsigned thread) {
  takeStep(thread);
  const Action &action = scheduler.actionOf(thread);
  if (action.kind != Primitive::SetRegisters || setup.laneOf(thread) != 0)
    return scheduler.proceed(thread);
  changes.try_emplace(thread);
  Change change = changeAt(thread);
  checkBarrierBefore(thread, change);
  if (change.before != 0 &&
      (action.flags & Acquires ? change.after < change.before
                               : change.after > change.before))
    hazards.report(Hazard::Kind::Deadlock, scheduler.participant(thread),
                   {thread},
                   "goes the wrong way, from " + std::to_string(change.before) +
                       " registers to " + std::to_string(change.after));
  if (!tryChange(thread))
    return waiting.push_back(thread);
  llvm::erase_if(waiting, [&](unsigned other) { return tryChange(other); });
}

std::optional<Hazard> Warpgroups::explainDeadlock() const {
  if (waiting.empty())
    return std::nullopt;
  unsigned thread = waiting.front();
  Change change = changeAt(thread);
  Hazard hazard{
      Hazard::Kind::Deadlock, scheduler.participant(thread), {thread}};
  hazard.detail = "never completes: a warp needs " +
                  std::to_string(change.after - change.before) +
                  " more registers for each lane, and the others leave it " +
                  std::to_string(freeRegisters[setup.blockOf(thread)]);
  return hazard;
}

void Warpgroups::appendState(std::vector<int64_t> &state) const {
  for (const std::vector<Change> &history : llvm::make_second_range(changes))
    if (!history.empty())
      state.push_back(history.back().after);
}

} // namespace kopt
