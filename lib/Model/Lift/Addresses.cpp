#include "Model/Lift/Addresses.h"

#include "llvm/ADT/SetVector.h"

namespace kopt::lift {

using Kind = Term::Kind;

/// The bases that `root` gets its value from, through the parts that `passes`.
static Terms findBases(Term root, llvm::function_ref<bool(Term)> passes) {
  Terms bases;
  llvm::SmallSetVector<Term, 8> work;
  work.insert(root);
  for (size_t next = 0; next < work.size(); ++next) {
    Term term = work[next];
    if (!term.dependsOn(OnBase) || term.isTruthValue())
      continue;
    if (term.is(Kind::Apply) && (term->symbol->dependence & OnBase))
      bases.push_back(term);
    else if (passes(term))
      work.insert_range(
          ArrayRef(term->operands).drop_front(term.is(Kind::Select)));
  }
  return bases;
}

bool holdsAddress(Term term) {
  return !findBases(term, [](Term part) {
            // What is narrower than a shared address holds none.
            return !Interval::ofSigned(16).contains(part->range) ||
                   !part.is(Kind::Apply);
          }).empty();
}

Terms basesAddedIn(Term term) {
  return findBases(term, [](Term part) {
    return part.is(Kind::Sum) || part.is(Kind::Product) ||
           part.is(Kind::Select);
  });
}

} // namespace kopt::lift
