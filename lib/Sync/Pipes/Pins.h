// Values that a path fixes exactly: the core's place in its block, each loop
// counter's residue, and the buffers that queues have given.
#pragma once

#include "Program.h"

namespace kopt::pipes {

/// Numbers each set of pins. 0 is the empty set.
class Pins {
public:
  Pins(const Lifted &lifted, ArrayRef<Step> steps);

  unsigned with(unsigned set, Term variable, int64_t value);
  /// `term` with what the set fixes put in.
  Term reduce(unsigned set, Term term) { return entries[set].values(term); }

  unsigned enter(unsigned set, Term counter);
  unsigned advance(unsigned set, Term counter);
  /// Without the buffers that no step after `position` names.
  unsigned forgetSlots(unsigned set, unsigned position);

private:
  using Values = std::map<unsigned, int64_t>;
  struct Entry {
    Values pinned;
    Substitution values;
  };

  unsigned intern(const Values &pinned);
  Values withoutSlotsOf(unsigned set, Term counter) const;

  /// By id.
  llvm::DenseMap<unsigned, Term> variables;
  std::map<Values, unsigned> numbers;
  std::deque<Entry> entries;
  llvm::DenseMap<Term, int64_t> periods;
  /// The terms that repeat with some counters' periods, and those counters.
  llvm::MapVector<Term, Terms> periodic;
  llvm::DenseMap<Term, unsigned> lastUses;
};

} // namespace kopt::pipes
