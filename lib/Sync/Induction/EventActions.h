// Turns a model's events into actions of the HappensBeforeMachine.
//
// A run never reads memory, so some guards have no value:
//
//   if (in[t] > 0) tile[t] = 1;
//   __syncthreads();
//
// An access under such a guard is taken to happen, which can only add races. A
// barrier under one cannot be taken either way, since making it would add order
// and leaving it out could hide a deadlock. It is an obstacle, and ends the
// run.
#pragma once

#include "Symbolic/TermEvaluator.h"
#include "Sync/Ordering/MachineSetup.h"
#include "kernel-opt/Model/SyncModel.h"
#include "llvm/ADT/BitVector.h"

namespace kopt {

/// The machine for a run of one block, or of a cluster. The block's size must
/// be known.
MachineSetup setUpRun(SyncModel &model, bool runsCluster);

/// By position: the shared accesses, and whatever may order them. `exchanges`
/// are the warp operations that can be part of a deadlock.
llvm::BitVector chooseEventsToRun(const SyncModel &model,
                                  const llvm::BitVector &exchanges,
                                  llvm::function_ref<bool(Term)> isComputable);

/// The operands whose values a run computes. Of a parity it needs one bit.
Terms operandsToCompute(const Event &event);

/// The value of each variable that says where `thread` is, in a run whose
/// threads are numbered block by block, and of each shared array's address.
void placeThread(const SyncModel &model, unsigned thread,
                 llvm::SmallDenseMap<Term, int64_t, 16> &variables);
void placeArrays(const SyncModel &model,
                 llvm::SmallDenseMap<Term, int64_t, 16> &variables);

/// Whether the access starts inside its variable. The verifier assumes that
/// accesses are in bounds, so one that is not must be under a guard that is
/// false. One that only ends outside its variable is made in full.
bool isInBounds(const Event &access, int64_t address);

/// By the position of an arrival, the phase token that it has just given.
using PhaseTokens = llvm::SmallDenseMap<unsigned, int64_t, 2>;

class ActionBuilder {
public:
  using Evaluate = llvm::function_ref<TermValue(Term, bool mayFork)>;
  struct Result {
    /// Its tag is the position of its event.
    Action action;
    /// If not, an access has no address, and anything else is an obstacle.
    bool hasOperands = false;
  };

  explicit ActionBuilder(const SyncModel &model) : model(model) {}

  /// Nothing if `guard` is false. Without `isPlaced`, an access gets no
  /// address.
  std::optional<Result> build(const Event &event, Term guard, bool isPlaced,
                              PhaseTokens &tokens, Evaluate evaluate);
  /// Keeps the `result` of an action, if it is a phase token.
  static void noteResult(const Action &action, std::optional<int64_t> result,
                         PhaseTokens &tokens);

private:
  TermValue valueOfOperand(const Event &event, size_t index,
                           const PhaseTokens &tokens, Evaluate evaluate);
  /// Adds the phases that `token` may name. Returns false unless it is what an
  /// arrival at the mbarrier of `wait` returns, earlier in the same iteration.
  bool findPhases(const PhaseTokens &tokens, Term token, const Event &wait,
                  llvm::SmallVectorImpl<int64_t> &phases) const;

  const SyncModel &model;
  /// Stands for a value that equals no other. It counts down from -1.
  int64_t lastUniqueValue = 0;
};

} // namespace kopt
