// Walking terms, and substituting in them.
#include "kernel-opt/Symbolic/Term.h"

#include "Symbolic/TermKinds.h"
#include "llvm/ADT/DenseSet.h"

#include <numeric>

namespace kopt {

using Kind = Term::Kind;

Term rebuild(Term term, ArrayRef<Term> operands) {
  assert(operands.size() == term->operands.size() &&
         "each operand has one replacement");
  TermPool &pool = *term->pool;
  if (llvm::equal(operands, term->operands))
    return term;
  switch (term->kind) {
  case Kind::Constant:
  case Kind::Apply:
    return pool.apply(term->symbol, operands);
  case Kind::Sum: {
    Linear sum;
    sum.constant = term->value;
    for (auto [part, factor] : llvm::zip(operands, term->coefficients))
      sum.add(part, factor);
    return sum.build(pool);
  }
  case Kind::Product:
    return std::accumulate(operands.begin() + 1, operands.end(), operands[0],
                           [](Term a, Term b) { return a * b; });
  case Kind::Div:
    return floorDiv(operands[0], operands[1]);
  case Kind::Mod:
    return floorMod(operands[0], operands[1]);
  case Kind::BitAnd:
    return bitAnd(operands[0], operands[1]);
  case Kind::BitOr:
    return bitOr(operands[0], operands[1]);
  case Kind::BitXor:
    return bitXor(operands[0], operands[1]);
  case Kind::Pow2:
    return pow2(operands[0]);
  case Kind::Select:
    return select(operands[0], operands[1], operands[2]);
  case Kind::NonPositive:
    return lessEqual(operands[0], 0);
  case Kind::Zero:
    return equal(operands[0], 0);
  case Kind::Not:
    return ~operands[0];
  case Kind::And:
    return allOf(pool, operands);
  case Kind::Or:
    return anyOf(pool, operands);
  }
  llvm_unreachable("every kind of term is handled");
}

void Substitution::set(Term from, Term to) {
  if (from.constant())
    return;
  given[from] = to;
  dependence |= from->dependence;
  done.clear();
}

Term Substitution::operator()(Term term) {
  if (!term.dependsOn(dependence))
    return term;
  if (Term known = given.lookup(term))
    return known;
  if (Term known = done.lookup(term))
    return known;
  Terms operands;
  for (Term operand : term->operands)
    operands.push_back((*this)(operand));
  return done[term] = rebuild(term, operands);
}

Term substitute(Term term, Term from, Term to) {
  Substitution substitution;
  substitution.set(from, to);
  return substitution(term);
}

void forEachPart(ArrayRef<Term> roots, unsigned dependence,
                 llvm::function_ref<void(Term)> visit) {
  llvm::SmallDenseSet<Term, 32> seen;
  auto walk = [&](auto &self, Term term) -> void {
    if ((dependence && !term.dependsOn(dependence)) ||
        !seen.insert(term).second)
      return;
    for (Term operand : term->operands)
      self(self, operand);
    visit(term);
  };
  for (Term root : roots)
    walk(walk, root);
}

Terms variablesOf(ArrayRef<Term> roots, unsigned dependence) {
  Terms found;
  forEachPart(roots, dependence, [&](Term part) {
    if (part->operands.empty())
      found.push_back(part);
  });
  llvm::sort(found, byId);
  return found;
}

bool mentions(Term term, Term part) {
  bool found = false;
  forEachPart(term, part->dependence,
              [&](Term each) { found |= each == part; });
  return found;
}

} // namespace kopt
