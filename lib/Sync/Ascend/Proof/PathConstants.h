// The values that the dataflow analysis knows exactly on a path.
//
//   for (i = 0; i < n; ++i) { WaitFlag<V_MTE2>(i % 2); ... }
//
// No range of `i` says which flag this waits for. So the analysis keeps paths
// apart by `i % 2`, as if the loop were unrolled twice. It does the same for
// the core's place in its block, for the buffer that a queue has returned, and
// for what a loop carries without a closed form (CarriedUnknowns.h). A value
// that is not kept just stays symbolic, which loses only precision.
#pragma once

#include "Sync/Ascend/LiftedKernel.h"

namespace kopt::pipes {

/// Interns sets of known values, so that a dataflow state holds just a number.
class PathConstants {
public:
  using Set = unsigned;
  static constexpr Set none = 0;

  PathConstants(const LiftedKernel &lifted, ArrayRef<Step> steps);

  /// `set`, in which `variable` now has `value`.
  Set with(Set set, Term variable, int64_t value);
  /// `term`, with the values of `set` put in.
  Term simplify(Set set, Term term) { return entries[set].substitution(term); }

  /// `set` at the start of the first iteration of `loop`, and at the start of
  /// the next, without what the loop carries.
  Set enterLoop(Set set, const LoopModel &loop);
  Set advance(Set set, const LoopModel &loop);
  /// `set` after the iteration that leaves `loop`. Nothing if `set` shows that
  /// this iteration cannot be the last.
  std::optional<Set> leaveLoop(Set set, const LoopModel &loop);
  /// `set` without the values that no step after `position` uses, so that
  /// states which differ only in those can merge.
  Set forgetUnused(Set set, unsigned position);

  /// The unknowns of `loop` that are worth following, each with the term for
  /// what is kept of it in the next iteration.
  SmallVector<std::pair<Term, Term>> carriedBy(const LoopModel &loop) const;
  /// As `with`, for one of those. It is followed no further once it has had too
  /// many values, or no `value`.
  Set carry(Set set, Term unknown, std::optional<int64_t> value);

private:
  /// By the variable's id. One that has a period is known modulo that.
  using Values = std::map<unsigned, int64_t>;
  struct Entry {
    Values values;
    Substitution substitution;
  };
  /// A term that a step or a back edge evaluates.
  struct Use {
    Term term;
    /// The innermost loop around it, and the position of the last event before.
    int loop = -1;
    unsigned position = 0;
    bool isOfSync = false;
  };

  void findEnds();
  /// Calls `visit` with each part of `term`, such as `i % 2`, that repeats as a
  /// variable grows, with that variable and the period.
  void forEachCycle(Term term,
                    llvm::function_ref<void(Term, Term, int64_t)> visit) const;
  void addPeriod(const Symbol *symbol, int64_t period);
  void choosePeriods(ArrayRef<Use> ofSteps);
  /// `ofSteps`, and the next values of the unknowns that those depend on.
  std::vector<Use> withCarried(ArrayRef<Use> ofSteps) const;
  void noteLifetimes(const Use &use);

  Set intern(const Values &values);
  /// Without what belongs to one iteration of `loop`, but with its counter.
  Values withoutIteration(Set set, const LoopModel &loop) const;
  Set startIteration(Values values, const LoopModel &loop, bool isFirst);

  const SyncModel &model;
  const CarriedUnknowns &carried;
  llvm::DenseMap<unsigned, Term> variablesById;
  std::map<Values, Set> numbers;
  std::deque<Entry> entries;
  /// For each loop's counter, the terms that stand for its last iteration.
  llvm::MapVector<Term, Terms> ends;
  /// The period with which the steps depend on a counter, on the number of a
  /// last iteration, or on a running sum.
  llvm::DenseMap<const Symbol *, int64_t> periods;
  /// The terms such as `i % 2` that those periods fix, with their variables.
  llvm::MapVector<Term, Terms> periodic;
  /// The carried unknowns that are followed, with the values that they have
  /// had.
  llvm::DenseMap<const Symbol *, std::set<int64_t>> followed;
  /// The counters of their loops, whose first iterations are told apart.
  llvm::DenseSet<Term> carriers;
  /// For each unknown, and each test for a first iteration, the position of its
  /// last use.
  llvm::DenseMap<Term, unsigned> lastUses;
};

} // namespace kopt::pipes
