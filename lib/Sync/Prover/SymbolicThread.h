// The model describes one thread, in variables for its ids and loop counters.
// The prover gets further threads by renaming those variables.
#pragma once

#include "kernel-opt/Model/SyncModel.h"

namespace kopt {

/// A thread at some point of its run, as a renaming of the model's variables.
/// Applied to a term of the model, it gives that term as this thread sees it.
/// The empty renaming is the model's own thread.
class SymbolicThread {
public:
  void set(Term from, Term to) {
    pairs.emplace_back(from, to);
    renaming.set(from, to);
  }
  Term operator()(Term term) const { return renaming(term); }
  /// The terms that stand in for the model's variables.
  auto renamed() const { return llvm::make_second_range(pairs); }
  /// The same renaming without its cache of results, to be added to.
  SymbolicThread copy() const {
    SymbolicThread other;
    for (auto [from, to] : pairs)
      other.set(from, to);
    return other;
  }

private:
  SmallVector<std::pair<Term, Term>, 8> pairs;
  mutable Substitution renaming;
};

/// One execution of an event: by this thread, in the iterations that the
/// thread's loop counters give.
struct EventInstance {
  const Event &event;
  const SymbolicThread &thread;

  /// The condition under which this execution takes place.
  Term runs() const { return thread(event.guard); }
};

/// The condition that each of `terms` has one value in both threads.
Term haveSameValues(TermPool &pool, const SymbolicThread &a,
                    const SymbolicThread &b, ArrayRef<Term> terms);

/// The one thread in the block of `thread` that can run `event`, as under
/// `if (threadIdx.x == 0)`. Nothing if the guard admits several threads, or
/// names one that the block may not have.
std::optional<SymbolicThread> soleThreadRunning(const SyncModel &model,
                                                const Event &event,
                                                const SymbolicThread &thread);

/// The lane of `thread` in its warp.
Term laneOf(const SyncModel &model, const SymbolicThread &thread);

/// The condition that `mask`, as `caller` computes it, has the bit of the lane
/// of `member`.
Term maskNamesLane(const SyncModel &model, Term mask,
                   const SymbolicThread &caller, const SymbolicThread &member);

} // namespace kopt
