// The values that the dataflow analysis knows exactly on a path.
//
//   for (i = 0; i < n; ++i) { WaitFlag<V_MTE2>(i % 2); ... }
//
// No range of `i` says which flag this waits for. So the analysis keeps paths
// apart by `i % 2`, as if the loop were unrolled twice. It does the same for
// the core's place in its block, and for the buffer that a queue has returned.
// A value that is not kept just stays symbolic, which loses only precision.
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

  /// `set` at the start of the first iteration of the loop of `counter`, and at
  /// the start of the next.
  Set enterLoop(Set set, Term counter);
  Set advance(Set set, Term counter);
  /// `set` without the queue buffers that no step after `position` uses, so
  /// that states which differ only in those can merge.
  Set forgetSlots(Set set, unsigned position);

private:
  /// By the variable's id. A loop counter's value is modulo its period.
  using Values = std::map<unsigned, int64_t>;
  struct Entry {
    Values values;
    Substitution substitution;
  };

  Set intern(const Values &values);
  /// Without the queue buffers that were returned in the loop of `counter`.
  Values withoutSlotsOf(Set set, Term counter) const;

  llvm::DenseMap<unsigned, Term> variablesById;
  std::map<Values, Set> numbers;
  std::deque<Entry> entries;
  /// For each loop counter, the period with which synchronisation depends on
  /// it.
  llvm::DenseMap<Term, int64_t> periods;
  /// The terms such as `i % 2` that those periods fix, with their counters.
  llvm::MapVector<Term, Terms> periodic;
  /// For each result of `AllocTensor` or `DeQue`, the position of its last use.
  llvm::DenseMap<Term, unsigned> lastUses;
};

} // namespace kopt::pipes
