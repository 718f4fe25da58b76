// Summarises a loop as one iteration, whose number is a variable.
//
// A loop's trip count is rarely a constant, so it cannot be unrolled. Instead a
// dry run of the body, with a placeholder for each phi, shows how the phis
// change. Recurrences.h turns that into closed forms in the iteration's number
// k, and the body is lifted again with those.
//
//   for (int i = threadIdx.x; i < n; i += 128)  // i is threadIdx.x + 128 * k
//     out[i] = 0;                               // one event, for every k
//
// The events' guards must then say that iteration k runs. If the loop's
// condition stays false once it is false, as here, that is just the condition
// of iteration k - 1. Otherwise it is k <= last, where `last` is an unknown
// function that the provers constrain. Values that leave the loop have `last`
// for k. Each iteration that really runs is thus an instance of the summary.
//
// A short loop whose closed forms would be hard on the solver, such as the
// halving stride of a reduction, is unrolled instead. Wraparound.h says
// which closed forms wrap. If the closed forms still leave no way out of a
// loop, the code after it is not lifted, and so the kernel is not proved.
#pragma once

#include "Model/Lift/EventRecorder.h"
#include "Model/Lift/Flow.h"
#include "Model/Lift/KnownLaunch.h"
#include "Model/Lift/Recurrences.h"
#include "Model/Lift/StoreForwarding.h"

namespace llvm {
class Loop;
} // namespace llvm

namespace kopt::lift {

/// If `condition` stays false once it is false, as `counter` grows, returns a
/// value of `counter` from which on it is false, or INT64_MAX if none is known.
/// Returns nothing if its form does not show that it stays false.
std::optional<int64_t> boundOfMonotoneCondition(Term condition, Term counter);

/// Lifts one loop, for one time that control reaches it.
class LoopLifter {
public:
  /// Lifts the body once, under `guard`, with these terms for the header's
  /// phis.
  using BodyLifter =
      llvm::function_ref<IterationEnds(Term guard, ArrayRef<Term> phis)>;

  /// `steering` is what `findSteeringValues` gives.
  LoopLifter(SyncModel &model, KnownLaunch &launch, EventRecorder &recorder,
             StoreForwarding &forwarding,
             const llvm::DenseSet<const llvm::Value *> &steering,
             const llvm::Loop &loop, BodyLifter liftBody)
      : model(model), launch(launch), recorder(recorder),
        forwarding(forwarding), steering(steering), loop(loop),
        liftBody(liftBody) {}

  /// `entry` says when a thread reaches the loop, and `initial` what its phis
  /// then are. Returns the exits, whose guards take `entry` for granted.
  Flows lift(Term entry, ArrayRef<Term> initial);

private:
  /// What the dry run of one iteration shows.
  struct Induction {
    Term counter;
    std::vector<Recurrence> recurrences;
    /// When the back edge is taken, in terms of the recurrences' probes.
    Term continues;

    Substitution closedForms() const;
    SmallVector<const Recurrence *> deciding() const;
    bool isWorthUnrolling() const;
    int64_t counterBound(bool onlyIfCounted = false) const;
  };

  Induction findInduction(Term entry, ArrayRef<Term> initial);
  void solve(Induction &induction, ArrayRef<const llvm::PHINode *> phis);
  std::optional<Flows> unroll(Term entry, const Induction &induction);
  bool mayStandStill(Term entry, const Induction &induction);
  void giveUp(Term entry);
  bool needsStepping(const Recurrence &recurrence) const;
  Flows summarize(Term entry, const Induction &induction);
  void describeLastIteration(LoopModel &summary);
  void completeGuards(LoopModel &summary, Term isRunning, size_t firstInnerLoop,
                      size_t firstFact);

  SyncModel &model;
  KnownLaunch &launch;
  EventRecorder &recorder;
  StoreForwarding &forwarding;
  const llvm::DenseSet<const llvm::Value *> &steering;
  const llvm::Loop &loop;
  BodyLifter liftBody;
};

} // namespace kopt::lift
