// Asynchronous accesses: `cp.async`, bulk copies and wgmma.
//
//   cp.async [tile], [in];  cp.async.commit_group;
//   x = tile[0];               // races with this thread's own copy
//   cp.async.wait_group 0;
//   y = tile[0];               // ordered
//
// Such an access may take effect at any time between its issue and the wait
// that covers it. The machine records it at its issue, with a *token*. A wait
// or an mbarrier later adds a moment at which the token is complete, and only a
// thread that knows such a moment is ordered after the access. That accounts
// for every time at which the hardware could have made it.
#pragma once

#include "Semantics/PrimitiveKinds.h"
#include "Sync/Ordering/Scheduler.h"
#include "Sync/Ordering/ThreadClocks.h"

#include <deque>

namespace kopt {

/// Stands for asynchronous accesses that complete together. 0 is none.
using AsyncToken = uint32_t;

/// Each thread has a queue for each flag of InAnyQueue, and the `flags` of an
/// action select one.
class AsyncQueues {
public:
  AsyncQueues(const MachineSetup &setup, Scheduler &scheduler,
              const ThreadClocks &clocks, HazardLog &hazards)
      : setup(setup), scheduler(scheduler), clocks(clocks), hazards(hazards),
        queues(setup.threadCount()) {}

  /// Adds an access to the queue's open group.
  AsyncToken issue(unsigned thread, unsigned flags);
  /// `commit_group`.
  void commit(unsigned thread, unsigned flags);
  /// `wait_group`, at which the thread is blocked. A copy's ends at once, and a
  /// wgmma's in `finishWgmmaWaits`.
  void wait(unsigned thread);
  /// Wakes each thread whose whole warpgroup has committed the groups that it
  /// waits for. Returns whether there was one.
  bool finishWgmmaWaits();

  /// The thread's accesses with the flag OnMbarrier, since the last such call,
  /// complete at `moment`.
  void completeTransactionAt(unsigned thread, const Moment &moment);
  /// All its `cp.async` copies so far, committed or not, complete at `moment`;
  /// or those of the `tcgen05` queue in `flags`.
  void completeCopiesAt(unsigned thread, const Moment &moment,
                        unsigned flags = 0);
  /// Knowing any one of these moments orders a thread after the accesses.
  ArrayRef<Moment> completionsOf(AsyncToken token) const {
    assert(token != 0 && "a synchronous access has no completion");
    return completions[token];
  }

  /// Remembers a bulk copy out of shared memory, for `onExit` to blame.
  void noteBulkRead(const Participant &reader) {
    queues[reader.thread][InBulkQueue].lastSharedRead = reader;
  }
  /// Reports a bulk copy that may still be reading shared memory.
  void onExit(unsigned thread);

  /// The first of the threads whose wgmmas complete together with this one's.
  unsigned wgmmaOwnerOf(unsigned thread) const {
    return setup.endsWgmmaForWarpgroup ? setup.warpgroupOf(thread).first
                                       : setup.warpOf(thread).first;
  }
  /// The number of the wgmma group that the thread will commit next.
  uint32_t nextWgmmaGroup(unsigned thread) const;
  /// Whether `clock` is after the end of that group of the thread's warpgroup,
  /// or of a later one.
  bool isAfterWgmmaGroup(const VectorClock &clock, unsigned thread,
                         uint32_t group) const;
  /// Whether the thread has issued a wgmma, or its warpgroup waited for one.
  bool usesWgmma(unsigned thread) const {
    return queues[thread].contains(InWgmmaQueue);
  }
  /// Appends the number of groups in flight in each of the thread's queues,
  /// and whether there are accesses that it has not committed.
  void appendState(unsigned thread, std::vector<int64_t> &state) const;

  /// Adds the queues to a summary, and words its questions about tokens.
  class Summarizer {
  public:
    /// No wait leaves more than `deepestWait` groups in flight.
    Summarizer(const AsyncQueues &queues, StateSummary &summary,
               int64_t deepestWait);
    /// Whether the token is complete.
    void ask(llvm::hash_code key, AsyncToken token, StateSummary::Use use);
    /// Whether `moment` is past, or else a wgmma of the thread's warpgroup from
    /// `group` on is complete.
    void askAboutWait(llvm::hash_code key, const Moment &moment,
                      unsigned thread, uint32_t group);

    const AsyncQueues &queues;
    StateSummary &summary;

  private:
    /// A hash of where each token waits in the queues.
    llvm::DenseMap<AsyncToken, size_t> places;
    llvm::DenseMap<AsyncToken, StateSummary::Subject> subjects;
  };

private:
  /// Reads and writes differ because `wait_group.read` completes only reads.
  struct Batch {
    AsyncToken reads = 0, writes = 0;
  };
  /// What one `commit_group` closes. An mbarrier that tracks the copies so far
  /// ends a batch, so a group may have several.
  using Group = SmallVector<Batch, 1>;

  struct Queue {
    /// The group that is not yet committed: its earlier batches, and its last.
    Group tracked;
    Batch open;
    /// The groups whose writes no wait has covered, oldest first.
    std::deque<Group> committed;
    /// How many of those have finished reading.
    size_t groupsRead = 0;
    uint32_t commits = 0;
    Participant lastSharedRead;
  };

  Queue &queueOf(unsigned thread, unsigned flags) {
    return queues[thread][queueIn(flags)];
  }
  void completeGroups(unsigned thread);
  void completeAt(const Batch &batch, const Moment &moment);
  bool tryFinishWgmmaWait(unsigned thread);

  const MachineSetup &setup;
  Scheduler &scheduler;
  const ThreadClocks &clocks;
  HazardLog &hazards;
  /// By thread, then by the queue's flag.
  std::vector<std::map<unsigned, Queue>> queues;
  /// By token; the first entry is unused.
  std::vector<SmallVector<Moment, 1>> completions{1};
  /// By `wgmmaOwnerOf` and the number of the group.
  std::map<std::pair<unsigned, uint32_t>, AsyncToken> wgmmaTokens;
  std::vector<unsigned> wgmmaWaiters;
};

} // namespace kopt
