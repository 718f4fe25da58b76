// Evaluates a SteppedModel's terms for one thread.
//
// A slot holds a number, or a term in values that are the same for all threads.
// So with the slots filled in, a test such as `k + 1 < steps(tile)` is about
// one such value, and it is the same one in the producer and in the consumer.
// If the path has not decided it, the evaluator asks for a fork.
#pragma once

#include "Symbolic/TermEvaluator.h"
#include "Sync/FixedPoint/StepPlan.h"
#include "Sync/Induction/Decisions.h"

namespace kopt {

// NOLINTNEXTLINE(readability-identifier-naming): LLVM hashes vectors with it.
inline llvm::hash_code hash_value(Term term) { return term ? term->id : 0; }

/// By the slot's number. Null for a slot that has no value.
using SlotValues = SmallVector<Term, 8>;

class SteppedEvaluator {
public:
  /// Which undecided conditions are worth a fork.
  enum class Forks : uint8_t { Never, IfSameInAllThreads, Always };
  /// Whether `uniform` is at most `threshold`.
  struct Fork {
    Term uniform;
    int64_t threshold = 0;
  };

  SteppedEvaluator(StepPlan &plan, const Decisions &decided, Budget &budget);

  /// Must be called again once `values` or the decisions have changed.
  void setThread(unsigned thread, const SlotValues &values);
  /// Nothing if it depends on memory, or needs a fork.
  TermValue evaluate(Term term, Forks forks);
  /// What a slot gets: `term` with all that is known filled in, or null.
  Term valueToKeep(Term term);
  /// `term` with the thread's ids and slots filled in. Null unless that leaves
  /// only what is the same for all threads.
  Term instantiate(Term term);
  Interval rangeOf(Term uniform) const {
    return decided.contains(uniform) ? decided.lookup(uniform) : uniform->range;
  }

  /// Once this is set, the values that were returned since mean nothing.
  std::optional<Fork> fork;

private:
  TermValue compute(Term term, Forks forks);
  TermValue compare(Term comparison, Forks forks);
  TermValue isAtMostZero(int64_t known, int64_t scale, Term uniform,
                         Forks forks);
  TermValue choose(Term uniform, Forks forks);

  struct Cached {
    uint64_t stamp = 0;
    TermValue value;
    Forks forks = Forks::Never;
  };

  StepPlan &plan;
  const Decisions &decided;
  Budget &budget;
  const SlotValues *slots = nullptr;
  std::optional<unsigned> placedThread;
  llvm::SmallDenseMap<Term, int64_t, 16> variables;
  /// By a term and the values of its leaves.
  llvm::DenseMap<Terms, Term> instances;
  llvm::DenseMap<Term, std::optional<SplitComparison>> splits;
  /// By a term's id.
  std::vector<Cached> cache;
  uint64_t stamp = 0, evaluations = 0;
};

} // namespace kopt
