// What each part of the machine adds to a StateSummary. Every member that a
// later action reads must be here, unless it only words a hazard.
#include "Sync/Ordering/HappensBeforeMachine.h"

namespace kopt {

static int64_t numberOf(const llvm::Instruction *site) {
  return reinterpret_cast<intptr_t>(site);
}

void Scheduler::summarize(StateSummary &summary) const {
  for (const Thread &thread : threads) {
    summary.addCounters(static_cast<int64_t>(thread.state));
    if (thread.state != State::Blocked)
      continue;
    const Action &action = thread.action;
    // Only the parity of a phase matters.
    int64_t second = action.kind == Primitive::MbarrierWait
                         ? action.operands[1] & 1
                         : action.operands[1];
    summary.addCounters({action.tag, action.operands[0], second});
  }
}

void ThreadClocks::summarize(StateSummary &summary) const {
  for (const Thread &thread : threads)
    summary.addClock(thread.clock);
  for (const Block &block : blocks)
    summary.addClock(block.exited);
}

void ReleaseAcquire::summarize(StateSummary &summary) const {
  assert(!setup.ordersByAtomics && "the clocks in flags are not summarised");
  using Member = const VectorClock &(*)(const Thread &);
  constexpr Member members[] = {
      [](const Thread &each) -> auto & { return each.released.block; },
      [](const Thread &each) -> auto & { return each.released.cluster; },
      [](const Thread &each) -> auto & { return each.released.device; },
      [](const Thread &each) -> auto & { return each.observed.block; },
      [](const Thread &each) -> auto & { return each.releasedInits; },
      [](const Thread &each) -> auto & { return each.acquiredInits; }};
  for (Member member : members) {
    bool isUsed = llvm::any_of(
        threads, [&](const Thread &each) { return !member(each).isEmpty(); });
    summary.addCounters(isUsed);
    if (isUsed)
      for (const Thread &thread : threads)
        summary.addClock(member(thread));
  }
}

AsyncQueues::Summarizer::Summarizer(const AsyncQueues &queues,
                                    StateSummary &summary, int64_t deepestWait)
    : queues(queues), summary(summary) {
  for (auto [thread, own] : llvm::enumerate(queues.queues)) {
    for (const auto &[flag, queue] : own) {
      auto place = [&](const Batch &batch, int64_t depth) {
        for (auto [token, isWrite] :
             {std::pair(batch.reads, false), std::pair(batch.writes, true)})
          if (token)
            places[token] += llvm::hash_combine(
                thread, flag, isWrite, std::min(depth, deepestWait + 1));
      };
      place(queue.open, /*depth=*/-1);
      for (const Batch &batch : queue.tracked)
        place(batch, /*depth=*/0);
      for (auto [index, group] :
           llvm::enumerate(llvm::reverse(queue.committed)))
        for (const Batch &batch : group)
          place(batch, static_cast<int64_t>(index) + 1);
    }
    summary.addCounters(
        static_cast<int64_t>(queues.nextWgmmaGroup(thread)) -
        queues.nextWgmmaGroup(queues.setup.warpgroupOf(thread).first));
  }
}

void AsyncQueues::Summarizer::ask(llvm::hash_code key, AsyncToken token,
                                  StateSummary::Use use) {
  auto [entry, isNew] = subjects.try_emplace(token);
  if (isNew)
    entry->second = summary.anyOf(queues.completions[token]);
  summary.ask(llvm::hash_combine(key, places.lookup(token)), entry->second,
              use);
}

void AsyncQueues::Summarizer::askAboutWait(llvm::hash_code key,
                                           const Moment &moment,
                                           unsigned thread, uint32_t group) {
  // Groups complete in order, so the first stands for the later ones.
  unsigned owner = queues.wgmmaOwnerOf(thread);
  if (auto first = queues.wgmmaTokens.lower_bound({owner, group});
      first != queues.wgmmaTokens.end() && first->first.first == owner) {
    SmallVector<Moment> either{moment};
    llvm::append_range(either, queues.completions[first->second]);
    summary.ask(llvm::hash_combine(key, places.lookup(first->second)),
                summary.anyOf(either, /*implied=*/1), StateSummary::Alone);
  } else {
    summary.ask(key, moment, StateSummary::Alone);
  }
}

llvm::hash_code ShadowMemory::summarize(const AccessRecord &record,
                                        llvm::hash_code place,
                                        AsyncQueues::Summarizer &tokens,
                                        StateSummary::Use use) const {
  // A value below 0 is one that no later store has.
  llvm::hash_code key = llvm::hash_combine(
      place, record.by.thread, record.by.tag, record.by.flags, record.start,
      record.bytes, record.byteMask, record.scope, record.isCertain,
      record.by.flags & Reads ? 0 : std::max<int64_t>(record.value, -1));
  bool asksIssue =
      !record.token || isInTensorCore(record.by.flags) || !record.isCertain;
  if (record.token && asksIssue)
    use = StateSummary::WithOthers;
  if (record.token)
    tokens.ask(key, record.token, use);
  if (asksIssue)
    tokens.summary.ask(key, clocks.momentOf(record.by.thread, record.epoch),
                       use);
  return key;
}

void ShadowMemory::summarize(AsyncQueues::Summarizer &tokens) const {
  tokens.summary.addCounters(hasNarrowAtomics);
  for (auto [level, ofLevel] : llvm::enumerate(cells))
    for (const auto &[index, cell] : ofLevel) {
      llvm::hash_code place = llvm::hash_combine(level, index);
      for (const Store &store : cell->writes) {
        // Only a store of the same value, or a copy that may not be made, leads
        // back to what a store covers.
        bool leadsBack =
            !store.covered.empty() && (store.value >= 0 || !store.isCertain ||
                                       (store.by.flags & IsCollective));
        llvm::hash_code key = summarize(store, place, tokens,
                                        leadsBack ? StateSummary::WithOthers
                                                  : StateSummary::Alone);
        if (leadsBack)
          for (const AccessRecord &record : store.covered)
            summarize(record, key, tokens);
      }
      for (const AccessRecord &record :
           llvm::concat<const AccessRecord>(cell->reads, cell->atomics))
        summarize(record, place, tokens, StateSummary::Alone);
    }
}

void Warpgroups::summarize(StateSummary &summary) const {
  for (const Steps *steps : {&ofWarpgroups, &ofBlocks})
    for (const auto &[first, group] : steps->groups) {
      unsigned end = steps == &ofBlocks ? first + setup.blockThreads
                                        : setup.warpgroupOf(first).end;
      size_t fewest = group.steps.size();
      summary.addCounters({first, group.exited.has_value()});
      for (uint32_t taken : ArrayRef(steps->taken).slice(first, end - first)) {
        summary.addCounters(static_cast<int64_t>(group.steps.size() - taken));
        fewest = std::min<size_t>(fewest, taken);
      }
      for (const Step &step : llvm::drop_begin(group.steps, fewest))
        summary.addCounters({numberOf(step.first.site), step.registers});
    }
  for (const auto &[warp, history] : changes)
    for (auto [index, change] : llvm::enumerate(history)) {
      summary.addCounters({warp, change.before, change.after});
      summary.ask(llvm::hash_combine(this, index), change.moment,
                  StateSummary::WithOthers);
    }
  summary.addCounters(freeRegisters);
}

void Barriers::summarize(StateSummary &summary) const {
  auto add = [&](const Barrier &barrier) {
    summary.addCounters(
        {barrier.arrived, barrier.expected,
         barrier.arrived ? numberOf(barrier.firstArrival.site) : 0});
    summary.addClock(barrier.published);
    summary.addClock(barrier.released);
    if (barrier.lastPhase)
      summary.ask(llvm::hash_value(this), *barrier.lastPhase,
                  StateSummary::Alone);
  };
  add(grid);
  for (const auto &barriers : blockBarriers) {
    summary.addCounters(static_cast<int64_t>(barriers.size()));
    for (const auto &[id, barrier] : barriers) {
      summary.addCounters(id);
      add(barrier);
    }
  }
  for (unsigned thread = 0; thread < isCounted.size(); ++thread)
    if (scheduler.isBlocked(thread))
      summary.addCounters(isCounted[thread]);
}

void Clusters::summarize(AsyncQueues::Summarizer &tokens) const {
  assert(barriers.size() == 1 && "a run has at most one cluster");
  StateSummary &summary = tokens.summary;
  const Barrier &barrier = barriers.front();
  int64_t completed = barrier.completedPhases;
  // The next phase starts from what the last one knows of initialisations.
  int64_t oldest = std::max<int64_t>(completed - 1, 0);
  for (auto [index, thread] : llvm::enumerate(threads))
    if (!scheduler.hasExited(index) && !barrier.phases.empty()) {
      summary.addCounters({thread.arrivals - completed,
                           thread.waits - completed, thread.waits == 0});
      oldest = std::min<int64_t>(oldest, thread.waits);
    }
  summary.addCounters(static_cast<int64_t>(barrier.phases.size()) - oldest);
  for (const Phase &phase : llvm::drop_begin(barrier.phases, oldest)) {
    summary.addClock(phase.released);
    summary.addClock(phase.releasedInits);
    summary.addClock(phase.completed);
    summary.addClock(phase.completedInits);
  }
  for (auto [index, block] : llvm::enumerate(blocks)) {
    summary.addCounters(block.waits - completed);
    summary.ask(llvm::hash_combine(this, index), summary.startOf(index),
                StateSummary::Alone);
    for (const auto &[record, arrivals] : block.remoteAccesses)
      if (record.token || block.waits <= arrivals)
        memory.summarize(
            record, llvm::hash_combine(this, index, arrivals - block.waits),
            tokens);
    for (const AccessRecord &copy : block.ownCopies)
      memory.summarize(copy, llvm::hash_value(this), tokens);
  }
}

void Mbarriers::summarize(AsyncQueues::Summarizer &tokens) const {
  StateSummary &summary = tokens.summary;
  summary.addCounters(static_cast<int64_t>(mbarriers.size()));
  for (const auto &[location, each] : mbarriers) {
    summary.addCounters(
        {static_cast<int64_t>(location), each.isInitialized,
         each.expectedArrivals, each.pendingArrivals, each.pendingBytes,
         each.phase % 2, each.hasUnsizedCopy, each.delivered.bytes,
         each.delivered.unsizedCopies, each.bytesExpectedByArrivals,
         each.remoteArrival != nullptr, each.completedRemoteArrival != nullptr,
         static_cast<int64_t>(each.extensions.size())});
    summary.addClock(each.released);
    summary.addClock(each.unreleased);
    summary.addClock(each.completed);
    if (!each.agent)
      continue;
    summary.addCounters(each.agent->agent);
    for (uint32_t back : {0, 1})
      summary.ask(llvm::hash_combine(this, back),
                  each.startOf(each.phase - std::min(each.phase, back)),
                  StateSummary::Alone);
    for (auto [index, extension] : llvm::enumerate(each.extensions)) {
      summary.addCounters({extension.by.thread, extension.expectedBytes,
                           extension.later.bytes,
                           extension.later.unsizedCopies});
      summary.ask(llvm::hash_combine(this, location, index), extension.moment,
                  StateSummary::WithOthers);
    }
    for (const auto &[waiter, moment, group] : each.finishedWaits)
      tokens.askAboutWait(llvm::hash_combine(location, waiter.thread), moment,
                          waiter.thread, group);
  }
}

void TensorColumns::summarize(StateSummary &summary) const {
  for (const auto &[index, block] : blocks) {
    summary.addCounters({index, block.mayAllocate});
    for (int64_t column = 0; column < tensorColumns; ++column)
      if (block.allocated[column])
        summary.addCounters(-1 - column);
  }
}

void HappensBeforeMachine::summarize(StateSummary &summary, int64_t deepestWait,
                                     bool includesAccesses) {
  scheduler.summarize(summary);
  clocks.summarize(summary);
  fences.summarize(summary);
  warpgroups.summarize(summary);
  barriers.summarize(summary);
  tensorColumns.summarize(summary);
  AsyncQueues::Summarizer tokens(queues, summary, deepestWait);
  clusters.summarize(tokens);
  mbarriers.summarize(tokens);
  memory.forgetRepeatedReads();
  if (includesAccesses)
    memory.summarize(tokens);
  else
    summary.forgetQuestions();
}

} // namespace kopt
