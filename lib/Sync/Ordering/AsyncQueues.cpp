#include "Sync/Ordering/AsyncQueues.h"

namespace kopt {

AsyncToken AsyncQueues::issue(unsigned thread, unsigned flags) {
  assert((flags & InAnyQueue) && "the access must name its queue");
  Queue &queue = queueOf(thread, flags);
  AsyncToken &own = flags & Writes ? queue.open.writes : queue.open.reads;
  // A wgmma is complete once any thread of its warpgroup has waited for it, so
  // they all share one token.
  AsyncToken &token = flags & InWgmmaQueue
                          ? wgmmaTokens[{wgmmaOwnerOf(thread), queue.commits}]
                          : own;
  if (!token) {
    token = completions.size();
    completions.emplace_back();
  }
  own = token;
  return token;
}

void AsyncQueues::commit(unsigned thread, unsigned flags) {
  Queue &queue = queueOf(thread, flags);
  queue.tracked.push_back(std::exchange(queue.open, {}));
  queue.committed.push_back(std::exchange(queue.tracked, {}));
  ++queue.commits;
}

/// Completes all but the newest groups, as many as the wait leaves in flight.
void AsyncQueues::completeGroups(unsigned thread) {
  const Action &wait = scheduler.actionOf(thread);
  Queue &queue = queueOf(thread, wait.flags);
  int64_t count = static_cast<int64_t>(queue.committed.size()) -
                  std::max<int64_t>(wait.operands[0], 0);
  auto complete = [&](AsyncToken &token) {
    if (token)
      completions[std::exchange(token, 0)].push_back(clocks.now(thread));
  };
  for (; static_cast<int64_t>(queue.groupsRead) < count; ++queue.groupsRead)
    for (Batch &batch : queue.committed[queue.groupsRead])
      complete(batch.reads);
  if (wait.flags & OnlyReads)
    return;
  for (; count > 0; --count, --queue.groupsRead) {
    for (Batch &batch : queue.committed.front())
      complete(batch.writes);
    queue.committed.pop_front();
  }
}

void AsyncQueues::wait(unsigned thread) {
  if (scheduler.actionOf(thread).flags & InWgmmaQueue)
    return wgmmaWaiters.push_back(thread);
  completeGroups(thread);
  scheduler.proceed(thread);
}

/// All the threads of a warpgroup issue a wgmma before any sees it complete, so
/// none may get ahead of the others' commits.
bool AsyncQueues::tryFinishWgmmaWait(unsigned thread) {
  int64_t needed = queueOf(thread, InWgmmaQueue).commits -
                   scheduler.actionOf(thread).operands[0];
  auto [first, end] = setup.warpgroupOf(thread);
  for (unsigned other = end; other-- > first;)
    if (!scheduler.hasExited(other) &&
        queueOf(other, InWgmmaQueue).commits < needed)
      return false;
  completeGroups(thread);
  scheduler.wake(thread);
  return true;
}

bool AsyncQueues::finishWgmmaWaits() {
  size_t before = wgmmaWaiters.size();
  llvm::erase_if(wgmmaWaiters,
                 [&](unsigned thread) { return tryFinishWgmmaWait(thread); });
  return wgmmaWaiters.size() < before;
}

void AsyncQueues::completeAt(const Batch &batch, const Moment &moment) {
  // Copies that no `wait_group` retires are tracked by every later arrival.
  // Leaving out a completion loses order, so it cannot hide a race.
  constexpr size_t mostCompletions = 4;
  for (AsyncToken token : {batch.reads, batch.writes})
    if (token && completions[token].size() < mostCompletions)
      completions[token].push_back(moment);
}

void AsyncQueues::completeTransactionAt(unsigned thread, const Moment &moment) {
  completeAt(std::exchange(queueOf(thread, OnMbarrier).open, {}), moment);
}

void AsyncQueues::completeCopiesAt(unsigned thread, const Moment &moment,
                                   unsigned flags) {
  // The copies stay in their group, but later ones need tokens of their own.
  Queue &queue = queueOf(thread, InCopyQueue | flags);
  if (queue.open.reads || queue.open.writes)
    queue.tracked.push_back(std::exchange(queue.open, {}));
  for (const Group &group : queue.committed)
    for (const Batch &batch : group)
      completeAt(batch, moment);
  for (const Batch &batch : queue.tracked)
    completeAt(batch, moment);
}

void AsyncQueues::onExit(unsigned thread) {
  auto found = queues[thread].find(InBulkQueue);
  if (found == queues[thread].end() || !found->second.lastSharedRead.site)
    return;
  const Queue &bulk = found->second;
  auto isReading = [](const Batch &batch) { return batch.reads != 0; };
  if (isReading(bulk.open) ||
      llvm::any_of(bulk.committed, [&](const Group &group) {
        return llvm::any_of(group, isReading);
      }))
    hazards.report(Hazard::Kind::Abandoned, bulk.lastSharedRead, {thread});
}

uint32_t AsyncQueues::nextWgmmaGroup(unsigned thread) const {
  auto found = queues[thread].find(InWgmmaQueue);
  return found == queues[thread].end() ? 0 : found->second.commits;
}

bool AsyncQueues::isAfterWgmmaGroup(const VectorClock &clock, unsigned thread,
                                    uint32_t group) const {
  unsigned first = wgmmaOwnerOf(thread);
  for (auto each = wgmmaTokens.lower_bound({first, group});
       each != wgmmaTokens.end() && each->first.first == first; ++each)
    if (llvm::any_of(completions[each->second], [&](const Moment &moment) {
          return clock.isAfter(moment);
        }))
      return true;
  return false;
}

void AsyncQueues::appendState(unsigned thread,
                              std::vector<int64_t> &state) const {
  for (const Queue &queue : llvm::make_second_range(queues[thread]))
    state.insert(
        state.end(),
        {static_cast<int64_t>(queue.committed.size() - queue.groupsRead),
         queue.open.reads || queue.open.writes || !queue.tracked.empty()});
}

} // namespace kopt
