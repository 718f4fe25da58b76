// Asks the solver questions about two or three symbolic threads of a model.
//
// A kernel has too many threads and iterations to enumerate, but a race or a
// divergent barrier involves only two threads. So the prover takes two copies
// of the model's variables, and asks whether any values of them go wrong:
//
//   tile[t] = in[t];  __syncthreads();  out[t] = tile[63 - t];
//
// Two writes collide if `t == t' && t != t'`, which the solver refutes for all
// threads at once. This class owns the threads and adds what is known (the
// launch, the ranges of ids, how loops end) to each question. Leaving a fact
// out only makes more questions satisfiable, so the answer `No` is sound.
#pragma once

#include "Sync/Prover/Flags.h"
#include "Sync/Prover/PotentialFault.h"

namespace kopt {

class Prover {
  /// Declared first, because the members below refer into it.
  std::deque<SymbolicThread> threads{1};

public:
  /// Which of the model's variables a new thread has its own copies of.
  enum Renames : unsigned {
    NewThread = OnThread,
    NewBlock = OnBlock,
    NewCounters = OnCounter,
  };

  Prover(SyncModel &model, Budget &budget, bool isLockstep);

  /// `base`, with fresh variables for what `renames` names.
  const SymbolicThread &addThread(const SymbolicThread &base, unsigned renames);

  /// Whether `condition` can hold in some run of the launch. `differences` and
  /// `isQuick` are as for Solver::canHold.
  Solver::Answer canHold(Term condition, ArrayRef<Term> differences = {},
                         bool isQuick = false);
  /// `condition`, and the known facts that bear on it. With `onlyNearFacts`,
  /// it leaves out those that bring in further arguments or host variables.
  Term complete(Term condition, bool onlyNearFacts = false);
  /// As `complete`, with the facts that share no variable with it too. A
  /// witness needs those, since it gives every variable a value.
  Term withAllFacts(Term condition);

  Term isSame(const SymbolicThread &a, const SymbolicThread &b,
              ArrayRef<Term> terms) const {
    return haveSameValues(pool, a, b, terms);
  }
  /// These two compare places within a block, whichever blocks the threads are
  /// in.
  Term isSameThread(const SymbolicThread &a, const SymbolicThread &b) const {
    return isSame(a, b, model.threadVariables);
  }
  Term isSameWarp(const SymbolicThread &a, const SymbolicThread &b) const {
    return isSame(a, b, floorDiv(model.threadNumber, warpSize));
  }
  Term isSameBlock(const SymbolicThread &a, const SymbolicThread &b) const {
    return isSame(a, b, model.blockVariables);
  }
  /// Whether `a` would come before `b` in program order, if one thread ran
  /// both.
  Term precedes(const EventInstance &a, const EventInstance &b) const;

  /// Whether the kernel branches on a value that it reads atomically.
  bool hasSignals() const { return !flags.observations.empty(); }

  SyncModel &model;
  TermPool &pool;
  Budget &budget;
  Solver solver;
  /// The lanes of a warp run each instruction together, as before sm_70.
  const bool isLockstep;
  /// The model's own thread, any thread of its block, and any thread of any
  /// block. The last two have loop counters of their own.
  const SymbolicThread &self, &sameBlockThread, &otherBlockThread;
  const Flags flags;
  /// A question about a loop's body also covers the threads that never leave
  /// the loop, whose counters run past every bound.
  bool doubtsLoopEnds = false;
  /// That each pitch which has been assumed to be wide exceeds the inputs that
  /// set the width of its rows. No further one may contradict these.
  Terms widePitchOrder;

private:
  Term describeLoopEnd(Term last, const LoopModel &loop,
                       ArrayRef<const SymbolicThread *> involved,
                       bool isInside);
};

/// What the user's assumptions say of the array elements that `condition`
/// reads.
Term boundElements(SyncModel &model, Term condition);

/// How many loops, from the outermost, two lists of enclosing loops share.
size_t commonDepth(ArrayRef<int> a, ArrayRef<int> b);

} // namespace kopt
